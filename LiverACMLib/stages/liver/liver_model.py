"""A trained liver model, and how it is stored."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from ...learning.autocontext import Step, steps_from_trees, steps_to_trees
from ...learning.calibration import Calibration
from ...learning.modelfile import Tree
from ...learning.network import Network, network_from_tree, network_to_tree
from ...scan.volume import Grid, Volume
from .align import Atlas


@dataclass(frozen=True)
class Switches:
    """The other settings are there to measure what mean-shift and the fuzzy integral add."""

    mean_shift: Literal["with prior", "without prior", "off"] = "with prior"
    fusion: Literal["choquet", "mean"] = "choquet"


@dataclass(frozen=True)
class LiverLimits:
    """When a find is dropped or doubted, besides the calibration's threshold."""

    sure: float = 0.8  # below this expected Dice, a find must have `least_unsure_ml`, or it is likelier bowel or heart
    least_unsure_ml: float = 100.0
    beyond_doubt: float = 0.965  # an outline that is better than the typical liver's is kept wherever it lies
    least_fit: float = 0.82  # to the best atlas; whole training livers reach 0.85, and resected ones less
    most_rival: float = 0.5  # a second find of this share of its size is another liver; no spleen is located so well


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
    limits: LiverLimits = LiverLimits()
    network: Network | None = None
    name: str = "unsaved liver model"


_VOXEL_STAGES = "orientation", "locate", "outline", "surface"


def liver_to_tree(model: LiverModel) -> Tree:
    spaces = [
        {"atlas": asdict(space.atlas), "steps": steps_to_trees(space.steps), "accuracy": space.accuracy}
        for space in model.spaces
    ]
    stages = {stage: steps_to_trees(getattr(model, stage)) for stage in _VOXEL_STAGES}
    settings = {name: asdict(getattr(model, name)) for name in ("switches", "calibration", "limits")}
    return {"spaces": spaces, **stages, **settings, "network": model.network and network_to_tree(model.network)}


def liver_from_tree(tree: Tree) -> LiverModel:
    if not tree["spaces"]:
        raise ValueError("a liver model needs an atlas")
    spaces = tuple(
        AtlasSpace(
            Atlas(**{name: _volume(image) for name, image in space["atlas"].items() if image}),
            steps_from_trees(space["steps"]),
            float(space["accuracy"]),
        )
        for space in tree["spaces"]
    )
    orientation, locate, outline, surface = (steps_from_trees(tree[stage]) for stage in _VOXEL_STAGES)
    settings = Switches(**tree["switches"]), Calibration(**tree["calibration"]), LiverLimits(**tree["limits"])
    return LiverModel(
        orientation, locate, spaces, outline, surface, *settings, tree["network"] and network_from_tree(tree["network"])
    )


def _volume(tree: Tree) -> Volume:
    grid = Grid(tuple(tree["grid"]["shape"]), tree["grid"]["spacing"], tree["grid"]["origin"])
    return Volume(np.ascontiguousarray(tree["voxels"], np.uint8).reshape(grid.shape), grid)
