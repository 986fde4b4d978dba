"""A scan that is drawn from its training case each time it is sampled, so that hundreds take next to no memory."""

from collections.abc import Callable, Sequence

import numpy as np

from ...scan.filters import recode
from ...scan.parallel import each
from ...scan.volume import FULL, Grid, Volume
from ...structures import Structure
from ..cases import Case
from .appearance import Appearance, thickened
from .pathology import overlay
from .warps import no_warp


class AugmentedScan:
    """A `ScanWithAir`. It starts as the case itself; a function such as `vary_liver` then sets its changes."""

    def __init__(self, case: Case) -> None:
        self.case, self.axes, self.grid, self.organs = case, case.axes, case.ct.grid, dict(case.organs)
        self.altered = False
        self.warp = no_warp(self.grid)
        self.recoded: list[tuple[Volume, np.ndarray]] = []  # where, and by which table
        self.painted_over: list[tuple[Volume, Volume]] = []  # where, and with what
        self.resected: dict[Structure, Volume] = {}  # the part that is gone from an organ's label
        self.grown: dict[Structure, Volume] = {}  # and what is added to it
        self.appearance: Appearance | None = None
        self.thickened_mm = 0.0

    @property
    def slice_mm(self) -> float:
        return max(self.case.slice_mm, self.thickened_mm)

    def sample(self, grid: Grid) -> Volume:
        ct = self.warp.apply(self.case.ct, grid)
        for where, table in self.recoded:
            overlay(ct, where, recode(ct.crop(grid.box_between(*where.grid.bounds)), table))
        for where, paint in self.painted_over:
            overlay(ct, where, paint)
        if self.appearance:
            ct = self.appearance.apply(ct)
        return thickened(ct, self.thickened_mm) if self.thickened_mm else ct

    def sample_air(self, grid: Grid) -> Volume:
        """A scan that was clipped to a soft-tissue window shows no air."""
        if self.case.air is None or (self.appearance and self.appearance.window[0] > 0):
            return Volume(np.full(grid.shape, FULL, np.uint8), grid)
        return self.warp.apply(self.case.air, grid)

    def truth(self, organ: Structure, grid: Grid) -> Volume:
        """The organ's share of each voxel, on the part of `grid` that can hold any."""
        share = self.organs.get(organ)
        bounds = share and self.warp.bounds_of(*share.grid.bounds)
        if not (share and bounds):
            return grid.nothing()
        if grown := self.grown.get(organ):
            bounds = np.minimum(bounds[0], grown.grid.bounds[0]), np.maximum(bounds[1], grown.grid.bounds[1])
        share = self.warp.apply(share, grid.crop(grid.box_between(*bounds)))
        if grown:
            overlay(share, grown, grown.with_voxels(np.full_like(grown.voxels, FULL)))
        if removed := self.resected.get(organ):
            overlay(share, removed, removed.with_voxels(np.zeros_like(removed.voxels)))
        return share


Variation = Callable[[AugmentedScan, np.random.Generator], None]


def augmented(
    cases: Sequence[Case], sources: Sequence[int], vary: Variation, random: np.random.Generator
) -> list[AugmentedScan]:
    """The cases themselves, then a varied copy of each case that `sources` names."""
    sources = [*range(len(cases)), *sources]
    randoms = random.spawn(len(sources))

    def copy(number: int) -> AugmentedScan:
        scan = AugmentedScan(cases[sources[number]])
        if number >= len(cases):
            scan.altered = True
            vary(scan, randoms[number])
        return scan

    return each(copy, range(len(sources)))
