"""Model files, which hold a model of the liver, of the other organs, or both; and the ones that are bundled."""

import functools
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError
from .learning.autocontext import Step, step_from_tree
from .learning.modelfile import Tree, read_model, write_model
from .liver.model import LiverModel, liver_from_tree, liver_to_tree

if TYPE_CHECKING:
    from .organs.model import OrganModel  # elsewhere imported when needed, so that the liver alone never waits for it

BUNDLED = Path(__file__).with_name("models")


@dataclass(frozen=True, eq=False)
class Model:
    liver: LiverModel | None = None
    organs: "OrganModel | None" = None
    anatomy: Step | None = None  # for measuring on unseen patients; a user's model file has none


ModelChoice = Model | str | os.PathLike[str] | None


def choose_model(model: ModelChoice, organs: str = "liver") -> "tuple[LiverModel, OrganModel | None]":
    """The parts that `organs` needs. A bundled one stands in for any that `model` lacks."""
    if organs not in ("liver", "all"):
        raise InputError(f'organs={organs!r} is not available; use "liver" or "all".')
    own = model if isinstance(model, Model) else Model() if model is None else load_model(Path(model))
    if organs == "liver" and own.organs and not own.liver:
        raise InputError("This model knows only the other organs; use it with all organs, or choose a liver model.")
    liver = own.liver or bundled("liver").liver
    assert liver
    return liver, (own.organs or bundled("organs").organs) if organs == "all" else None


def choose_anatomy(model: ModelChoice) -> Step:
    return (isinstance(model, Model) and model.anatomy) or load_anatomy(BUNDLED / "anatomy.npz")


@functools.cache
def load_anatomy(path: Path) -> Step:
    return read_model(path, step_from_tree)[0]


def name_of(*parts: "LiverModel | OrganModel | None") -> str:
    return " and ".join(part.name for part in parts if part)


@functools.cache
def bundled(part: str) -> Model:
    return load_model(BUNDLED / f"{part}.npz")


def save_model(model: Model, path: Path) -> None:
    tree = liver_to_tree(model.liver) if model.liver else {}
    if model.organs:
        from .organs.model import organs_to_tree

        tree["organs"] = organs_to_tree(model.organs)
    write_model(path, tree)


def load_model(path: Path) -> Model:
    model, digest = read_model(path, _from_tree)
    # A user's file name is left out: it may name a patient, and the digest tells models apart.
    name = f"{'bundled' if path.parent == BUNDLED else 'custom'} {{}} model {digest[:12]}"
    return Model(
        model.liver and replace(model.liver, name=name.format("liver")),
        model.organs and replace(model.organs, name=name.format("organ")),
    )


def _from_tree(tree: Tree) -> Model:
    if "organs" not in tree:
        return Model(liver_from_tree(tree))
    from .organs.model import organs_from_tree

    return Model(liver_from_tree(tree) if "method" in tree else None, organs_from_tree(tree["organs"]))
