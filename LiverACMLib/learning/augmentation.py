"""Copies of a training case that pass for other patients, other phases and other scanners."""

from collections.abc import Sequence

import numpy as np

from ..scan.parallel import each
from ..scan.resample import at_spacing
from ..scan.volume import HALF, Grid, Volume
from .appearance import Appearance, random_appearance, thickened
from .cases import Case
from .pathology import overlay, resection
from .warps import Warp, pulled, random_pose, random_warp


class AugmentedScan:
    """A `Scan` that is drawn from its case each time it is sampled, so it takes next to no memory.

    With `altered` false it is the case itself.
    """

    def __init__(self, case: Case, random: np.random.Generator, altered: bool = True) -> None:
        self.patient, self.model_labelled = case.patient, case.model_labelled
        self.axes = case.axes
        self._case = case
        low, high = case.organ.grid.bounds
        pose = random_pose(random) if altered else np.eye(3)
        bend_mm = random.uniform(2, 10) if altered else 0
        self._warp = random_warp(random, case.ct.grid, (low + high) / 2, pose, bend_mm)
        if altered and random.random() < 0.35:
            self._warp = _with_long_lobe(random, self._warp, case.organ)
        self._organ_bounds = self._warp.bounds_of(low, high) or (low, high)
        self.grid = case.ct.grid
        self._appearance: Appearance | None = None
        self._resection: tuple[Volume, Volume] | None = None
        self._thickened_mm = 0.0
        if altered:
            if random.random() < 0.08:
                self._resection = resection(random, self.truth(self.grid.with_spacing(3.0)))
            self.grid = self._field_of_view(random)
            organ = self.truth(self.grid.with_spacing(3.0))
            self._appearance = random_appearance(random, self._warp.apply(case.ct, organ.grid), organ)
            self._thickened_mm = random.uniform(4, 9) if random.random() < 0.15 else 0.0
        self.slice_mm = max(case.slice_mm, self._thickened_mm)

    def sample(self, grid: Grid) -> Volume:
        ct = self._warp.apply(self._case.ct, grid)
        if self._resection:
            overlay(ct, *self._resection)
        if self._appearance:
            ct = self._appearance.apply(ct)
        return thickened(ct, self._thickened_mm) if self._thickened_mm else ct

    def truth(self, grid: Grid) -> Volume:
        """The organ's share of each voxel, on the part of `grid` that can hold any."""
        organ = self._warp.apply(self._case.organ, grid.crop(grid.box_between(*self._organ_bounds)))
        if self._resection:
            removed = self._resection[0]
            overlay(organ, removed, removed.with_voxels(np.zeros_like(removed.voxels)))
        return organ

    def _field_of_view(self, random: np.random.Generator) -> Grid:
        """Mostly the abdomen; else the whole scan, a tight crop, or a slab with part of the organ or none."""
        whole = self._case.ct.grid
        low, high = self._warp.usable(whole)
        organ = self.truth(whole.with_spacing(6.0)).bounds_above(HALF) or self._organ_bounds
        bottom, top = organ[0][0], organ[1][0]
        kind = random.choice(["abdomen", "whole", "tight", "upper", "lower"], p=[0.44, 0.24, 0.08, 0.12, 0.12])
        cut = bottom + random.uniform(-0.1, 1.1) * (top - bottom)
        if kind == "abdomen":
            low[0], high[0] = max(low[0], bottom - random.uniform(0, 90)), min(high[0], top + random.uniform(-10, 60))
        elif kind == "tight":
            low = np.maximum(low, organ[0] - random.uniform(0, 30, 3))
            high = np.minimum(high, organ[1] + random.uniform(0, 30, 3))
        elif kind == "upper":
            low[0] = max(low[0], min(cut, high[0] - 40))
        elif kind == "lower":
            high[0] = min(high[0], max(cut, low[0] + 40))
        return whole.crop(whole.box_between(low, high))


def augmented_copies(cases: Sequence[Case], count: int, random: np.random.Generator) -> list[AugmentedScan]:
    """The cases themselves, then altered copies with the same number for each patient."""
    owners = np.unique([case.patient for case in cases], return_inverse=True)[1]
    by_patient = [np.flatnonzero(owners == owner) for owner in range(owners.max() + 1)]
    altered = [random.choice(by_patient[turn % len(by_patient)]) for turn in range(count - len(cases))]
    sources, randoms = [*range(len(cases)), *altered], random.spawn(count)
    return each(lambda n: AugmentedScan(cases[sources[n]], randoms[n], altered=n >= len(cases)), range(count))


def _with_long_lobe(random: np.random.Generator, warp: Warp, organ: Volume) -> Warp:
    """Draw out the left tip towards the spleen, or the lower tip towards the pelvis: few real cases are so shaped."""
    outwards, towards = ([0, 0, 1], [0, 0.7, 0.7]) if random.random() < 0.75 else ([-1, 0, 0], [-1, 0, 0])
    coarse = at_spacing(organ, 6.0)
    points = coarse.grid.points(np.flatnonzero(coarse.voxels >= min(HALF, coarse.voxels.max())))
    pull = (towards + random.normal(0, 0.2, 3)) * random.uniform(20, 50)
    return pulled(warp, points[:, np.argmax(outwards @ points)], pull, reach_mm=45)
