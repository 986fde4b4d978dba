"""Scans as a network learns from them: the class of each voxel, and the inputs of any patch."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..learning.network import evened, fold
from ..scan.filters import recode
from ..scan.volume import FULL, HALF, Box, Volume, as_bytes
from ..stages.overview import inputs_from
from ..structures import Structure
from .augmentation.augmented_scan import AugmentedScan

_PLACES = 64  # that are kept of each class in each scan, to centre patches on


@dataclass(frozen=True, eq=False)
class Lesson:
    """Its classes are numbered from 1, and 0 is all else."""

    patient: str
    by_people: int  # how many structures people drew in it
    numbers: np.ndarray
    known: np.ndarray  # by number
    inputs: Callable[[Box, np.random.Generator], np.ndarray]  # with eight voxels folded into one

    @functools.cached_property
    def places(self) -> dict[int, np.ndarray]:
        """By number, some of its voxels."""
        sparse = self.numbers[::2, ::2, ::2]
        found = {number: 2 * np.argwhere(sparse == number) for number in np.unique(sparse).tolist()}
        return {number: own[np.linspace(0, len(own) - 1, _PLACES).astype(int)] for number, own in found.items()}

    def patch(
        self, number: int, size: np.ndarray, is_fine: bool, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The inputs around a voxel of one class, and each class's true share (classes, voxels) of what is answered."""
        shape = np.array(self.numbers.shape)
        wanted = self.places[number][random.integers(_PLACES)] - size * random.uniform(0.2, 0.8, 3)
        low = wanted.astype(int).clip(0, np.maximum(shape - size, 0))
        box = tuple(map(slice, low, np.minimum(low + size, shape)))
        parts = fold(evened(self.numbers[box])[..., None]).reshape(-1, 1 if is_fine else 8)
        cells = parts * np.int32(len(parts)) + np.arange(len(parts))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(self.known) * len(parts)).astype(np.float32)
        return self.inputs(box, random), (counts / parts.shape[1]).reshape(len(self.known), -1)


def lesson_of_organs(scan: AugmentedScan, ct: Volume, centre: np.ndarray, classes: Sequence[Structure]) -> Lesson:
    """`ct` is the box to learn from, at 3 mm, and `centre` that of the body."""
    numbers = np.zeros(ct.grid.shape, np.uint8)
    for number, organ in enumerate(classes, 1):
        numbers[scan.truth(organ, ct.grid).within(ct.grid).voxels >= HALF] = number

    def inputs(box: Box, random: np.random.Generator) -> np.ndarray:
        knots = np.linspace(0, FULL, 6)
        shading = as_bytes(np.interp(np.arange(FULL + 1), knots, knots + random.normal(0, [0, 5, 6, 10, 12, 8])))
        return inputs_from(recode(ct.crop(box), shading), centre, scan.axes)

    known = np.array([False, *(organ in scan.case.known for organ in classes)])
    return Lesson(scan.case.patient, len(scan.case.known - scan.case.model_labelled), numbers, known, inputs)
