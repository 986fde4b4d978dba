"""A model is a set of named parts. A file holds any of them, and the bundled ones stand in for the rest."""

import functools
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from .learning.migration import up_to_date
from .learning.modelfile import Tree, read_model, write_model
from .stages.anatomy import AnatomyModel, anatomy_from_tree, anatomy_to_tree
from .stages.clicks import ClickModel, clicks_from_tree, clicks_to_tree
from .stages.liver.liver_model import LiverModel, liver_from_tree, liver_to_tree

if TYPE_CHECKING:  # elsewhere imported when needed, so that the liver alone never waits for it
    from .stages.layers.layer_model import LayerModel
    from .stages.organs.organ_model import OrganModel

BUNDLED = Path(__file__).with_name("models")


@dataclass(frozen=True, eq=False)
class Model:
    liver: LiverModel | None = None
    organs: "OrganModel | None" = None
    anatomy: AnatomyModel | None = None
    clicks: ClickModel | None = None
    layers: "LayerModel | None" = None


ModelChoice = Model | str | os.PathLike[str] | None


def chosen_model(model: ModelChoice) -> Model:
    return model if isinstance(model, Model) else Model() if model is None else load_model(Path(model))


@functools.cache
def bundled(part: str) -> Model:
    return load_model(BUNDLED / f"{part}.npz")


def save_model(model: Model, path: Path) -> None:
    tree = {"liver": liver_to_tree(model.liver)} if model.liver else {}
    if model.organs:
        from .stages.organs.organ_model import organs_to_tree

        tree["organs"] = organs_to_tree(model.organs)
    if model.layers:
        from .stages.layers.layer_model import layers_to_tree

        tree["layers"] = layers_to_tree(model.layers)
    tree |= {"anatomy": anatomy_to_tree(model.anatomy)} if model.anatomy else {}
    write_model(path, tree | ({"clicks": clicks_to_tree(model.clicks)} if model.clicks else {}))


def load_model(path: Path) -> Model:
    model, digest = read_model(path, _from_tree)
    # A user's file name is left out: it may name a patient, and the digest tells models apart.
    name = f"{'bundled' if path.parent == BUNDLED else 'custom'} {{}} model {digest[:12]}"
    return Model(
        model.liver and replace(model.liver, name=name.format("liver")),
        model.organs and replace(model.organs, name=name.format("organ")),
        model.anatomy,
        model.clicks,
        model.layers and replace(model.layers, name=name.format("layer")),
    )


def _from_tree(tree: Tree, version: int) -> Model:
    tree = up_to_date(tree, version)
    if not tree.keys() & {"liver", "organs", "anatomy", "clicks", "layers"}:
        raise ValueError("a model needs a part")
    model = Model(
        liver=liver_from_tree(tree["liver"]) if "liver" in tree else None,
        anatomy=anatomy_from_tree(tree["anatomy"]) if "anatomy" in tree else None,
        clicks=clicks_from_tree(tree["clicks"]) if "clicks" in tree else None,
    )
    if "organs" in tree:
        from .stages.organs.organ_model import organs_from_tree

        model = replace(model, organs=organs_from_tree(tree["organs"]))
    if "layers" in tree:
        from .stages.layers.layer_model import layers_from_tree

        model = replace(model, layers=layers_from_tree(tree["layers"]))
    return model
