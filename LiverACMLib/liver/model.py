"""A trained liver model, and how it is stored."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from ..learning.autocontext import Step, step_from_tree, step_to_tree
from ..learning.calibration import Calibration
from ..learning.modelfile import Tree
from ..scan.volume import Grid, Volume
from .align import Atlas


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


def liver_to_tree(model: LiverModel) -> Tree:
    spaces = [
        {"atlas": asdict(space.atlas), "steps": list(map(step_to_tree, space.steps)), "accuracy": space.accuracy}
        for space in model.spaces
    ]
    stages = {stage: list(map(step_to_tree, getattr(model, stage))) for stage in _VOXEL_STAGES}
    settings = {"switches": asdict(model.switches), "calibration": asdict(model.calibration)}
    return {"method": "liver", "spaces": spaces, **stages, **settings}


def liver_from_tree(tree: Tree) -> LiverModel:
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
