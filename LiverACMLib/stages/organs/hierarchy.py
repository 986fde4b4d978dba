"""Hierarchical auto-context: supervoxels from coarse to fine, each level reading what the one before it found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...learning.maps import TISSUE, Maps
from ...learning.probes import NO_READOUTS, Sites
from ...scan.interpolate import interpolate
from ...scan.oriented import Scan
from ...scan.volume import FULL, HALF, Grid, Volume
from ...structures import Structure
from .descriptors import DESCRIPTORS, describe, distances
from .monogenic import edge_cue
from .prepare import prepare
from .supervoxels import Supervoxels, find_supervoxels, touching

# 5, 10, 20 and 30 thousand of these fill the 40 litres of the box around a trunk.
SIZES_MM = tuple(round((40e6 / count) ** (1 / 3), 1) for count in (5_000, 10_000, 20_000, 30_000))
BODY_READOUTS, READOUTS_PER_CLASS = 2, 3  # position in the body, then beside each class found so far
_CONTEXT_MM = 6.0
_LEAST_VOXELS = 20  # about 4 mL at that spacing; a smaller find is no landmark
_SURE = 200  # the byte of probability above which a voxel tells an organ's brightness


@dataclass(frozen=True)
class Settings:
    """What a recipe decides besides its classifiers."""

    spacing_mm: float = 3.0
    window_hu: tuple[float, float] = (-125.0, 240.0)
    least_hope: int = 3  # a supervoxel is left out unless its parent gave some organ this byte
    smoothness: float = 0.05  # the CRF's λ; at 0, the finest level decides alone


@dataclass(eq=False)
class Level:
    """A level as the CRF needs it. Distances are between descriptors, from 0 to 1."""

    edges: np.ndarray
    distances: np.ndarray
    parents: np.ndarray  # -1 for none
    parent_distances: np.ndarray
    probabilities: np.ndarray  # bytes (classes, n): the parents' until this level is classified


class Hierarchy:
    """A `Labelling` whose spacing is the size of the supervoxels.

    A site's descriptors are followed by its parent's probability of each class.
    """

    def __init__(self, scan: Scan, whole: Maps, settings: Settings, classes: Sequence[Structure]) -> None:
        self.whole, self.classes, self.levels = whole, classes, list[Level]()
        self.context: dict[str, Volume] = {}  # by class, at 6 mm
        self.supervoxels: Supervoxels
        self._least_hope, self._axes = settings.least_hope, scan.axes
        self.image = prepare(scan, whole, settings.spacing_mm, settings.window_hu)
        self._phase = edge_cue(self.image)
        self._descriptors = np.empty((0, DESCRIPTORS), np.uint8)
        self._asking = False
        self.centre = centre_of_body(whole)

    def ask(self, spacing_mm: float) -> Sites:
        if not self._asking:
            self._descend(spacing_mm)
            self._asking = True
        descriptors = np.vstack([self._descriptors.T, self.levels[-1].probabilities])
        maps = Maps(self.whole, **self.context)
        readouts = np.vstack([offsets_from(self.centre, self._axes, 0.6)[1:], self.beside(list(self.context), 0.6)])
        return Sites(self.supervoxels.points, maps, np.linalg.inv(self._axes), None, readouts, descriptors)

    def answer(self, probabilities: np.ndarray) -> None:
        self.levels[-1].probabilities, self._asking = probabilities, False
        grid = self.image.grid
        stride = round(_CONTEXT_MM / grid.spacing[0])
        numbers = np.ascontiguousarray(self.supervoxels.numbers.voxels[::stride, ::stride, ::stride])
        coarse = Grid(numbers.shape, grid.spacing * stride, grid.origin)
        painted = np.pad(probabilities, ((0, 0), (0, 1))).take(numbers, axis=1)
        self.context = {one.name: Volume(voxels, coarse) for one, voxels in zip(self.classes, painted, strict=True)}

    def beside(self, names: Sequence[str], bytes_per_mm: float) -> np.ndarray:
        """Three readouts for each of these classes. Those of one that has not been found read HALF everywhere."""
        rows = [NO_READOUTS]
        for organ in map(self.context.__getitem__, names):
            voxels = np.flatnonzero(organ.voxels >= HALF)
            centre = organ.grid.points(voxels).sum(axis=1) / max(len(voxels), 1)
            rows.append(offsets_from(centre, self._axes, bytes_per_mm if len(voxels) > _LEAST_VOXELS else 0))
        return np.vstack(rows)

    def brightness(self, name: str) -> float:
        """The median byte of an organ, which tells the contrast phase; 0 if it has not been found."""
        organ = self.context[name]
        points = organ.grid.points(np.flatnonzero(organ.voxels > _SURE)[::5])
        return float(np.median(interpolate(self.whole.get("body"), points)[0])) if points.size else 0.0

    def _descend(self, size_mm: float) -> None:
        found = find_supervoxels(self.image, self._phase, size_mm)
        parents = np.full(len(found.sizes), -1, np.int32)
        inherited = np.zeros((len(self.classes), len(found.sizes)), np.uint8)
        if self.levels:
            parents = found.commonest(self.supervoxels.numbers)
            inherited = np.pad(self.levels[-1].probabilities, ((0, 0), (0, 1)))[:, parents]
            kept = inherited.max(axis=0) >= self._least_hope
            found, parents, inherited = found.only(kept), parents[kept], inherited[:, kept]
        edges = touching(found)
        descriptors = describe(self.image, found, edges)
        children = np.flatnonzero(parents >= 0).astype(np.int32)
        to_parents = distances(descriptors, self._descriptors, np.array([children, parents[children]]))
        self.levels.append(
            Level(edges, distances(descriptors, descriptors, edges) / FULL, parents, to_parents / FULL, inherited)
        )
        self.supervoxels, self._descriptors = found, descriptors


def centre_of_body(whole: Maps) -> np.ndarray:
    body = whole.get("body", 12.0)
    return body.grid.centre_of((body.voxels > TISSUE) + 1e-9)


def offsets_from(centre: np.ndarray, axes: np.ndarray, bytes_per_mm: float) -> np.ndarray:
    """Three readouts: how far a point lies above, behind and to the left of `centre`, about HALF."""
    return np.column_stack([bytes_per_mm * axes, HALF - bytes_per_mm * axes @ centre])
