"""Scans as a network learns from them: the class of each voxel, and the inputs of any patch."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..learning.network import evened, fold
from ..scan.filters import recode
from ..scan.volume import FULL, HALF, Box, Volume, as_bytes
from ..stages.overview import inputs_from
from ..structures import Structure
from .augmentation.augmented_scan import AugmentedScan

_PLACES = 64  # that are kept of each class in each scan, to centre patches on


@dataclass(frozen=True, eq=False)
class Patch:
    """Its classes are numbered from 1, and 0 is all else."""

    inputs: np.ndarray  # with eight voxels folded into one
    shares: np.ndarray  # (classes, voxels): each class's true share of what is answered
    known: np.ndarray  # by number


class Lesson(Protocol):
    @property
    def patient(self) -> str: ...

    @property
    def kind(self) -> tuple[int, ...]:
        """Equal for the scans that have the same structures drawn."""

    @property
    def places(self) -> Mapping[int, np.ndarray]:
        """By number, where patches of that class may be taken."""

    def patch(self, number: int, size: np.ndarray, is_fine: bool, random: np.random.Generator) -> Patch:
        """Around one of those places. If it is fine, each voxel is answered for, and not each eight."""


@dataclass(frozen=True, eq=False)
class _LessonOfOrgans:
    patient: str
    kind: tuple[int, ...]
    numbers: np.ndarray
    known: np.ndarray
    inputs: Callable[[Box, np.random.Generator], np.ndarray]

    @functools.cached_property
    def places(self) -> dict[int, np.ndarray]:
        sparse = self.numbers[::2, ::2, ::2]
        found = {number: 2 * np.argwhere(sparse == number) for number in np.unique(sparse).tolist()}
        return {number: own[np.linspace(0, len(own) - 1, _PLACES).astype(int)] for number, own in found.items()}

    def patch(self, number: int, size: np.ndarray, is_fine: bool, random: np.random.Generator) -> Patch:
        shape = np.array(self.numbers.shape)
        wanted = self.places[number][random.integers(_PLACES)] - size * random.uniform(0.2, 0.8, 3)
        low = wanted.astype(int).clip(0, np.maximum(shape - size, 0))
        box = tuple(map(slice, low, np.minimum(low + size, shape)))
        parts = fold(evened(self.numbers[box])[..., None]).reshape(-1, 1 if is_fine else 8)
        cells = parts * np.int32(len(parts)) + np.arange(len(parts))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(self.known) * len(parts)).astype(np.float32)
        return Patch(self.inputs(box, random), (counts / parts.shape[1]).reshape(len(self.known), -1), self.known)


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
    kind = len(scan.case.known - scan.case.model_labelled), *known.tolist()
    return _LessonOfOrgans(scan.case.patient, kind, numbers, known, inputs)
