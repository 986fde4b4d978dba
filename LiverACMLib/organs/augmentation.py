"""Copies of a case in which each organ changes on its own: its size, its brightness, or whether it is there."""

from dataclasses import replace

import numpy as np

from ..labels import BLADDER, KIDNEYS, LIVER, LUNGS, SPLEEN
from ..learning.appearance import Appearance, phase_table, random_appearance, thickened
from ..learning.pathology import clouds, overlay
from ..learning.warps import random_pose, random_warp, swollen
from ..scan.filters import blur, recode
from ..scan.oriented import hu_to_byte
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from .cases import TrunkCase

_REMOVED = {SPLEEN: 0.11, KIDNEYS[0]: 0.07, KIDNEYS[1]: 0.09, BLADDER: 0.05}  # how often
# Not the pancreas: darkening it would draw into the image an edge that no scan shows.
_UNENHANCED_HU = {SPLEEN: (32, 52), KIDNEYS[0]: (10, 40), KIDNEYS[1]: (10, 40)}
_GROWTH = {SPLEEN: (0.75, 1.6), KIDNEYS[0]: (0.75, 1.2), KIDNEYS[1]: (0.75, 1.2), BLADDER: (0.7, 1.5)}


class AugmentedTrunk:
    """A `ScanWithAir` that is drawn from its case each time it is sampled. Unless `altered`, it is the case itself."""

    def __init__(self, case: TrunkCase, random: np.random.Generator, altered: bool = True) -> None:
        self.case, self.axes, self.grid, self.altered = case, case.axes, case.ct.grid, altered
        pose, bend_mm = (random_pose(random), random.uniform(2, 11)) if altered else (np.eye(3), 0)
        self._warp = random_warp(random, self.grid, np.mean(self.grid.bounds, axis=0), pose, bend_mm)
        self._organs = dict(case.organs)
        self._removals: list[tuple[Volume, Volume]] = []
        self._washouts: list[tuple[Volume, np.ndarray]] = []  # where, and the table that takes the contrast out
        self._appearance: Appearance | None = None
        self._thickened_mm = 0.0
        if not altered:
            return
        for label, growth in _GROWTH.items():
            if label in case.organs and random.random() < 0.35:
                low, high = case.organs[label].grid.bounds
                self._warp = swollen(self._warp, (low + high) / 2, random.uniform(*growth), 0.45 * np.mean(high - low))
        self.grid = self._field_of_view(random)
        for label, chance in _REMOVED.items():
            if label in case.organs and random.random() < chance:
                self._removals.append(self._removal(random, label))
                del self._organs[label]
        if random.random() < 0.3:
            level = random.random()  # one for all, so that the kidneys stay alike
            self._washouts = [self._washout(label, level) for label in _UNENHANCED_HU if label in self._organs]
        self._appearance = self._random_appearance(random)
        self._thickened_mm = random.uniform(4, 8) if random.random() < 0.1 else 0.0

    def sample(self, grid: Grid) -> Volume:
        ct = self._warp.apply(self.case.ct, grid)
        for where, table in self._washouts:
            overlay(ct, where, recode(ct.crop(grid.box_between(*where.grid.bounds)), table))
        for removed in self._removals:
            overlay(ct, *removed)
        if self._appearance:
            ct = self._appearance.apply(ct)
        return thickened(ct, self._thickened_mm) if self._thickened_mm else ct

    def sample_air(self, grid: Grid) -> Volume:
        if self._appearance and self._appearance.window[0] > 0:
            return Volume(np.full(grid.shape, FULL, np.uint8), grid)
        return self._warp.apply(self.case.air, grid)

    def truth(self, label: int, grid: Grid) -> Volume:
        """The organ's share of each voxel, on the part of `grid` that can hold any."""
        organ = self._organs.get(label)
        if organ and (bounds := self._warp.bounds_of(*organ.grid.bounds)):
            return self._warp.apply(organ, grid.crop(grid.box_between(*bounds)))
        return Volume(np.zeros((1, 1, 1), np.uint8), grid.crop((slice(0, 1),) * 3))

    def _field_of_view(self, random: np.random.Generator) -> Grid:
        """The whole scan, or a slab of it."""
        low, high = self._warp.usable(self.grid)
        if random.random() < 0.55 and high[0] - low[0] > 120:
            length = random.uniform(110, high[0] - low[0])
            low[0] = np.clip(random.uniform(low[0] - 30, high[0] - length + 60), low[0], high[0] - length)
            high[0] = low[0] + length
        return self.grid.crop(self.grid.box_between(low, high))

    def _removal(self, random: np.random.Generator, label: int) -> tuple[Volume, Volume]:
        """The organ's bed, and what falls into it: this patient's own bowel and fat, from nearby."""
        bed = self.truth(label, self.grid.with_spacing(3.0))
        shift = (
            random.uniform([50, -10, -20], [100, 20, 20])
            if label == BLADDER
            else random.uniform([-80, -90, -25], [0, -45, 25])
        )
        donor = replace(bed.grid, origin=bed.grid.origin + shift)
        tissue = self._warp.apply(self.case.ct, donor).voxels
        # What lies in another organ or in front of the patient becomes fat, and now and then all of it does.
        fat = np.maximum.reduce([self._warp.apply(organ, donor).voxels for organ in self.case.organs.values()]) > 20
        fat |= (tissue == 0) | (random.random() < 0.15)
        paint = np.where(fat, np.uint8(hu_to_byte(random.uniform(-110, -80))), tissue)
        others = [self._warp.apply(organ, bed.grid).voxels for own, organ in self._organs.items() if own != label]
        spared = np.maximum.reduce([0 * bed.voxels, *others])
        return bed.with_voxels(np.minimum(as_bytes(6.0 * blur(bed).voxels), FULL - spared)), bed.with_voxels(paint)

    def _washout(self, label: int, level: float) -> tuple[Volume, np.ndarray]:
        """Without contrast a kidney is darker than muscle, which no change to the whole scan can imitate."""
        organ = self.truth(label, self.grid.with_spacing(3.0))
        inside = self._warp.apply(self.case.ct, organ.grid).voxels[organ.voxels >= min(240, organ.voxels.max())]
        fat, plain = hu_to_byte(-90), hu_to_byte(np.interp(level, [0, 1], _UNENHANCED_HU[label]))
        enhanced = float(np.clip(np.percentile(inside, 30), plain, FULL - 1))
        table = np.interp(range(FULL + 1), [0, fat, enhanced, FULL], [0, fat, plain, plain + 0.15 * (FULL - enhanced)])
        return organ.with_voxels(as_bytes(3.0 * blur(organ).voxels)), as_bytes(table)

    def _random_appearance(self, random: np.random.Generator) -> Appearance:
        """Disease in one organ, and the contrast phase of each."""
        grid = self.grid.with_spacing(3.0)
        organs = {label: self.truth(label, grid) for label in self._organs if label not in LUNGS}
        diseased = [organs[label] for label in (LIVER, LIVER, LIVER, SPLEEN, *KIDNEYS) if label in organs]
        organ = diseased[random.integers(len(diseased))] if diseased else self.truth(0, grid)
        appearance = random_appearance(random, self._warp.apply(self.case.ct, organ.grid), organ)
        if self._washouts:
            phase = phase_table(random.uniform(0.05, 0.3), random.normal(0, 3), keep_bone=random.random() < 0.7)
            noise_hu, level = random.uniform(5, 16), hu_to_byte(45)
            appearance = replace(appearance, phase=phase, noise_hu=noise_hu, level=level)
        shift = np.full(grid.shape, HALF, np.float32)
        shift[grid.box_between(*organ.grid.bounds)] = appearance.shift.voxels
        kidneys, excreted = random.normal(0, 18), random.uniform(40, 200) if random.random() < 0.15 else 0
        changes = {SPLEEN: random.normal(0, 10), KIDNEYS[0]: kidneys, KIDNEYS[1]: kidneys, BLADDER: excreted}
        for label in [] if self._washouts else sorted(changes.keys() & organs.keys()):
            share = np.clip(blur(organs[label]).voxels * (1.6 / FULL) - (0.6 if label == BLADDER else 0.1), 0, 1)
            shift[grid.box_between(*organs[label].grid.bounds)] += changes[label] * share
        if organs and random.random() < 0.4:
            _add_bowel_contrast(random, Volume(shift, grid), list(organs.values()))
        return replace(appearance, shift=Volume(as_bytes(shift), grid), fluid=None)


def _add_bowel_contrast(random: np.random.Generator, shift: Volume, organs: list[Volume]) -> None:
    """Brighten patches between the organs: filled bowel beside a kidney looks much like more kidney."""
    solid = np.zeros(shift.grid.shape, np.uint8)
    for organ in organs:
        part = solid[shift.grid.box_between(*organ.grid.bounds)]
        np.maximum(part, organ.voxels, out=part)
    whole = shift.with_voxels(solid)
    box = shift.grid.box_between(*whole.bounds_above(HALF, 30) or shift.grid.bounds)
    near = whole.crop(box)
    halo = np.minimum(resample(blur(at_spacing(near, 6.0), 10), near.grid).voxels / np.float32(10), 1)
    patches = np.clip(3 * (clouds(random, near, random.uniform(20, 45)) - random.uniform(0.2, 0.9)), 0, 1)
    outside = np.maximum(1 - blur(near).voxels * np.float32(3 / FULL), 0)
    shift.voxels[box] += random.uniform(35, 127) * halo * patches * outside
