"""Vary the inside of a liver: its pose, the contrast in its veins, and lesions that no training scan has."""

import numpy as np
from scipy import ndimage

from ...scan.filters import blur, recode
from ...scan.oriented import hu_to_byte
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Box, Volume, as_bytes
from ...stages.layers.interior import CLASSES, HEPATIC, LESION, LEVEL, PORTAL, Interior
from ...stages.layers.shape import Shape
from ..layer_cases import LayerCase
from ..lessons import Lesson
from .appearance import repeated_noise, thickened
from .masses import mass
from .pathology import clouds
from .warps import no_warp, random_pose, random_warp

_LEAST_SHARE = {PORTAL: 105, HEPATIC: 105, LESION: HALF}  # at a half, thin veins would fall apart
_UNENHANCED, _CLICKED = 0.12, 0.3  # the shares of the copies, and of the patches with a lesion


def lesson_of_interior(case: LayerCase, random: np.random.Generator | None) -> Lesson:
    """Of a varied copy or, without `random`, of the case itself."""
    grid, own = case.interior.ct.grid, case.interior
    warp = no_warp(grid)
    if random:
        pose = random_pose(random) * random.uniform(0.9, 1.05)
        warp = random_warp(random, grid, np.mean(grid.bounds, axis=0), pose, bend_mm=random.uniform(1, 6))
    shape = Shape.of(warp.apply(own.shape.liver, own.shape.liver.grid), own.shape.axes)
    ct, numbers = warp.apply(own.ct, grid), np.zeros(grid.shape, np.uint8)
    for number, share in case.shares.items():
        numbers[warp.apply(share, grid).voxels >= _LEAST_SHARE[number]] = number
    known = np.array([False, *(number in case.shares for number in CLASSES)])
    if random:
        liver = resample(shape.liver, grid)
        if random.random() < _UNENHANCED:
            ct, known[[PORTAL, HEPATIC]] = _unenhanced(random, ct, liver), True
            numbers[numbers != LESION] = 0
        if known[LESION] and random.random() < 0.75:
            _add_lesions(random, ct, numbers, liver, case)
        ct = thickened(ct, random.uniform(3, 6)) if random.random() < 0.15 else ct
    interior = Interior.of(ct, own.level_hu, shape)

    def inputs(box: Box, random: np.random.Generator) -> np.ndarray:
        patch = _rescanned(random, ct.crop(box))
        lesions = patch.with_voxels(numbers[box] == LESION)
        return interior.inputs(patch, click_in(random, lesions) if random.random() < _CLICKED else None)

    return Lesson(case.patient, len(case.shares), numbers, known, inputs)


def click_in(random: np.random.Generator, lesions: Volume) -> np.ndarray | None:
    """Near the middle of one lesion of a mask."""
    if not lesions.voxels.any():
        return None
    pieces, count = ndimage.label(lesions.voxels)
    own = pieces == 1 + random.integers(count)
    depth = blur(lesions.with_voxels(own * np.uint8(FULL)), 3).voxels * own
    return lesions.grid.points(random.choice(np.flatnonzero(own & (depth >= 0.8 * depth.max())), 1))[:, 0]


def _rescanned(random: np.random.Generator, ct: Volume) -> Volume:
    """Most labelled scans are clipped, so real veins are often far brighter than theirs."""
    above, gain = np.arange(FULL + 1) - LEVEL, np.exp(random.normal(0, 0.18))
    brighter = np.maximum(above - 8, 0) * (random.exponential(0.7) if random.random() < 0.4 else 0)
    ct = recode(ct, as_bytes(LEVEL + random.normal(0, 3) + gain * above + brighter))
    noise = repeated_noise(ct.grid.shape, int(random.integers(1000)))
    blotches = clouds(random, ct, random.uniform(2.5, 4)) * random.uniform(0, 6) if random.random() < 0.3 else 0
    return ct.with_voxels(as_bytes(ct.voxels + noise * np.float32(random.exponential(2.5)) + blotches))


def _unenhanced(random: np.random.Generator, ct: Volume, liver: Volume) -> Volume:
    """Before contrast has reached them, veins are darker than the liver, and look like lesions in any one slice."""
    smooth = blur(ct).voxels - np.float32(LEVEL)
    change = random.uniform(1.1, 1.7) * np.maximum(smooth - 2, 0) + random.uniform(0.1, 0.5) * np.minimum(smooth, 0)
    return ct.with_voxels(as_bytes(ct.voxels - change * np.where(smooth > 0, 1, liver.voxels / np.float32(FULL))))


def _add_lesions(random: np.random.Generator, ct: Volume, numbers: np.ndarray, liver: Volume, case: LayerCase) -> None:
    """Those of one patient are of a kind: dark, bright, or with a bright rim. Each keeps the scan's own noise."""
    coarse = at_spacing(liver, 6.0)
    places = np.flatnonzero(coarse.voxels >= 0.8 * coarse.voxels.max())
    is_bright, rim, level = random.random() < 0.22, random.exponential(6), hu_to_byte(case.interior.level_hu)
    usual = random.uniform(12, 45) if is_bright else -np.exp(random.uniform(np.log(11), np.log(60)))
    has_mosaic = random.random() < 0.25
    for number, centre in enumerate(coarse.grid.points(random.choice(places, random.integers(2, 14))).T):
        is_large = (is_mosaic := has_mosaic and not number) or random.random() < 0.05
        radius_mm = random.uniform(18, 58) if is_large else np.exp(random.uniform(np.log(3.5), np.log(17)))
        radii = radius_mm * np.exp(random.normal(0, 0.13, 3))
        box = ct.grid.box_between(centre - 1.3 * radii - 6, centre + 1.3 * radii + 6)
        near = ct.crop(box)
        opacity, paint = mass(random, near.grid, centre, radii, level, 0)
        lumps = 1 + 0.25 * clouds(random, near, 0.8 * radius_mm) - (FULL - blur(opacity, 4).voxels) / 140
        opacity = near.with_voxels(as_bytes(np.minimum(FULL * np.clip(3 * lumps, 0, 1), liver.voxels[box])))
        inside = opacity.voxels >= HALF
        if not inside.any():
            continue
        soft = thickened(blur(opacity, int(random.integers(0, 4))), max(case.slice_mm, 1.5)).voxels / np.float32(FULL)
        texture = (paint.voxels - paint.voxels[inside].mean()) * min(radius_mm / 25, 1) * min(abs(usual) / 25, 1)
        tissue = LEVEL + (_mosaic(random, near) if is_mosaic else usual * random.uniform(0.8, 1.25) + texture)
        halo = rim * 4 * soft * (1 - soft) if rim > 8 else 0
        ct.voxels[box] = as_bytes(near.voxels + soft * (tissue - blur(near, 2).voxels) + halo)
        numbers[box][inside] = LESION


def _mosaic(random: np.random.Generator, like: Volume) -> np.ndarray:
    """A carcinoma in the arterial phase: on average as bright as liver, but patchy, and full of crooked vessels."""
    patches = sum(clouds(random, like, size_mm) * random.uniform(4, 11) for size_mm in (5, 12))
    vessels = np.exp(-12 * (clouds(random, like, 11) ** 2 + clouds(random, like, 11) ** 2))
    return np.asarray(random.uniform(-12, 22) + patches + random.uniform(0, 70) * vessels)
