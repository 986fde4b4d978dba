"""A trained liver model, and how it is stored."""

import functools
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..learning.autocontext import Step, step_from_tree, step_to_tree
from ..learning.calibration import Calibration
from ..learning.modelfile import Tree, read_model, write_model
from ..scan.volume import Grid, Volume
from .align import Atlas

BUNDLED = Path(__file__).parents[1] / "models" / "liver.npz"


@dataclass(frozen=True)
class Switches:
    """The other settings are there to measure what mean-shift and the fuzzy integral add."""

    mean_shift: Literal["with prior", "without prior", "off"] = "with prior"
    fusion: Literal["choquet", "mean"] = "choquet"


@dataclass(frozen=True, eq=False)
class AtlasSpace:
    """An atlas, the sequence trained in its space, and that sequence's out-of-fold Dice."""

    atlas: Atlas
    steps: tuple[Step, ...]
    accuracy: float


@dataclass(frozen=True, eq=False)
class LiverModel:
    """A stage with no steps is left out: the paper's recipe has only the atlas spaces."""

    orientation: tuple[Step, ...]
    locate: tuple[Step, ...]
    spaces: tuple[AtlasSpace, ...]
    outline: tuple[Step, ...]
    surface: tuple[Step, ...]
    switches: Switches
    calibration: Calibration
    name: str = "unsaved liver model"


_VOXEL_STAGES = "orientation", "locate", "outline", "surface"


def save_model(model: LiverModel, path: Path) -> None:
    spaces = [
        {"atlas": asdict(space.atlas), "steps": list(map(step_to_tree, space.steps)), "accuracy": space.accuracy}
        for space in model.spaces
    ]
    stages = {stage: list(map(step_to_tree, getattr(model, stage))) for stage in _VOXEL_STAGES}
    settings = {"switches": asdict(model.switches), "calibration": asdict(model.calibration)}
    write_model(path, {"method": "liver", "spaces": spaces, **stages, **settings})


def load_model(path: Path) -> LiverModel:
    model, digest = read_model(path, _from_tree)
    # A user's file name is left out: it may name a patient, and the digest tells models apart.
    return replace(model, name=f"{'bundled' if path == BUNDLED else 'custom'} liver model {digest[:12]}")


def choose_model(model: LiverModel | str | os.PathLike[str] | None) -> LiverModel:
    if isinstance(model, LiverModel):
        return model
    return bundled_model() if model is None else load_model(Path(model))


@functools.cache
def bundled_model() -> LiverModel:
    return load_model(BUNDLED)


def _from_tree(tree: Tree) -> LiverModel:
    if tree["method"] != "liver" or not tree["spaces"]:
        raise ValueError("not a liver model")
    spaces = tuple(
        AtlasSpace(
            Atlas(**{name: _volume(image) for name, image in space["atlas"].items() if image}),
            tuple(map(step_from_tree, space["steps"])),
            float(space["accuracy"]),
        )
        for space in tree["spaces"]
    )
    orientation, locate, outline, surface = (tuple(map(step_from_tree, tree[stage])) for stage in _VOXEL_STAGES)
    return LiverModel(
        orientation, locate, spaces, outline, surface, Switches(**tree["switches"]), Calibration(**tree["calibration"])
    )


def _volume(tree: Tree) -> Volume:
    grid = Grid(tuple(tree["grid"]["shape"]), tree["grid"]["spacing"], tree["grid"]["origin"])
    return Volume(np.ascontiguousarray(tree["voxels"], np.uint8).reshape(grid.shape), grid)
