"""Hierarchical auto-context: supervoxels from coarse to fine, each level reading what the one before it found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...learning.maps import Maps
from ...learning.probes import Sites, offsets_from
from ...scan.oriented import Scan
from ...scan.volume import FULL, Grid, Volume
from ...structures import Structure
from ..overview import centre_of_body
from .context import Context
from .descriptors import DESCRIPTORS, describe, distances
from .monogenic import edge_cue
from .organ_model import Settings
from .prepare import prepare
from .supervoxels import Supervoxels, find_supervoxels, touching

# 5, 10, 20 and 30 thousand of these fill the 40 litres of the box around a trunk.
SIZES_MM = tuple(round((40e6 / count) ** (1 / 3), 1) for count in (5_000, 10_000, 20_000, 30_000))
BODY_READOUTS = 2  # position in the body; that beside each class found so far follows
_CONTEXT_MM = 6.0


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
        self.classes, self.levels = classes, list[Level]()
        self.context = Context(whole, centre_of_body(whole), scan.axes, {})
        self.supervoxels: Supervoxels
        self._least_hope = settings.least_hope
        self.image = prepare(scan, whole, settings.spacing_mm, settings.window_hu)
        self._phase = edge_cue(self.image)
        self._descriptors = np.empty((0, DESCRIPTORS), np.uint8)
        self._asking = False

    def ask(self, spacing_mm: float) -> Sites:
        if not self._asking:
            self._descend(spacing_mm)
            self._asking = True
        descriptors = np.vstack([self._descriptors.T, self.levels[-1].probabilities])
        known = self.context
        readouts = np.vstack([offsets_from(known.centre, known.axes, 0.6)[1:], known.beside(list(known.maps), 0.6)])
        maps = Maps(known.whole, **known.maps)
        return Sites(self.supervoxels.points, maps, np.linalg.inv(known.axes), None, readouts, descriptors)

    def answer(self, probabilities: np.ndarray) -> None:
        self.levels[-1].probabilities, self._asking = probabilities, False
        grid = self.image.grid
        stride = round(_CONTEXT_MM / grid.spacing[0])
        numbers = np.ascontiguousarray(self.supervoxels.numbers.voxels[::stride, ::stride, ::stride])
        coarse = Grid(numbers.shape, grid.spacing * stride, grid.origin)
        painted = np.pad(probabilities, ((0, 0), (0, 1))).take(numbers, axis=1)
        maps = {one.name: Volume(voxels, coarse) for one, voxels in zip(self.classes, painted, strict=True)}
        self.context = replace(self.context, maps=maps)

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
