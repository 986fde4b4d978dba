"""The configuration that Sudha and Arumuga Maria Devi published, as a setting of the same pipeline."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..learning.probes import Probes, neighbours
from ..stages.liver.align import Atlas
from .adaboost import AdaBoost
from .atlases import image_atlases
from .cases import Case
from .liver_recipe import Recipe
from .sequence_trainer import StepPlan

_MM = 3.0
_PATCH = 7
_RADII = 0, 1, 3, 5, 7, 10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90, 100, 125, 150, 175, 200  # voxels
_BOXES = (1, 1, 1), (3, 3, 3), (3, 7, 7), (7, 3, 7), (7, 7, 3), (3, 3, 7), (3, 7, 3), (7, 3, 3)


@dataclass(frozen=True)
class PaperRecipe(Recipe):
    """No locating, no augmentation and no surface stage; four AdaBoost classifiers in each atlas space."""

    atlases: int = 5
    samples: int = 40_000
    network: None = None
    rounds: int = 120

    def copies_of(self, cases: int) -> int:
        return cases

    def atlases_from(self, cases: Sequence[Case], random: np.random.Generator) -> list[Atlas]:
        return image_atlases(cases, self.atlases, random)

    def locate(self, random: np.random.Generator) -> list[StepPlan]:
        return []

    orientation = outline = surface = locate

    def sequence(self, random: np.random.Generator, atlas: int) -> list[StepPlan]:
        here = neighbours(_MM, 0)
        means = (Probes("ct", _MM, 0, here, box=(side,) * 3) for side in (1, 3, _PATCH))
        appearance = (*means, *(_haar(random, box) for box in _BOXES))
        rays = [ray for ray in neighbours(_MM, 3) if ray.any()]
        sites = np.unique([radius * ray for radius in _RADII for ray in rays], axis=0)
        context = tuple(Probes("context", _MM, 0, sites, box=(side,) * 3) for side in (1, 3))
        return [
            StepPlan(_MM, appearance + (context if step else ()), AdaBoost(self.rounds), readouts=3)
            for step in range(4)
        ]


def _haar(random: np.random.Generator, box: tuple[int, int, int]) -> Probes:
    """Up to 24 differences between the means of two boxes of one size, both inside the patch."""
    centres = np.array(
        list(itertools.product(*(range((side - _PATCH) // 2, (_PATCH - side) // 2 + 1) for side in box)))
    )
    pairs = random.permutation(np.column_stack(np.triu_indices(len(centres), 1)))[:24]
    first, second = (_MM * centres[pairs.T]).astype(np.float32)
    return Probes("ct", _MM, 0, first, box=box, less=second)
