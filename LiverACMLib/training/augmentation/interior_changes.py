"""Vary the inside of a liver: its pose, the contrast in its veins, and lesions that no training scan has."""

import numpy as np
from scipy.spatial.transform import Rotation

from ...scan.filters import blur, recode
from ...scan.oriented import hu_to_byte
from ...scan.resample import at_spacing
from ...scan.volume import FULL, HALF, Volume, as_bytes
from ...stages.layers.interior import LEVEL
from ..layer_cases import LayerCase
from .appearance import repeated_noise, thickened
from .masses import mass
from .pathology import clouds
from .warps import random_pose

_LARGE = 0.55  # of the lesions that a patch is centred on. With fewer, the network takes a large tumour for liver.


def any_pose(random: np.random.Generator, is_turned: bool) -> np.ndarray:
    """One that `is_turned` faces any way and may be mirrored. Its slices stay level, being thicker than a voxel."""
    pose = random_pose(random) * np.exp(random.normal(0, 0.12))
    if is_turned:
        pose = Rotation.from_rotvec([random.uniform(0, 2 * np.pi), 0, 0]).as_matrix() @ pose * random.choice([-1, 1], 3)
    return np.asarray(pose)


def rescanned(random: np.random.Generator, ct: Volume) -> Volume:
    """Most labelled scans are clipped, so real veins are often far brighter than theirs."""
    above, gain = np.arange(FULL + 1) - LEVEL, np.exp(random.normal(0, 0.18))
    brighter = np.maximum(above - 8, 0) * (random.exponential(0.7) if random.random() < 0.4 else 0)
    ct = recode(ct, as_bytes(LEVEL + random.normal(0, 3) + gain * above + brighter))
    noise = repeated_noise(ct.grid.shape, int(random.integers(1000)))
    blotches = clouds(random, ct, random.uniform(2.5, 4)) * random.uniform(0, 6) if random.random() < 0.3 else 0
    return ct.with_voxels(as_bytes(ct.voxels + noise * np.float32(random.exponential(2.5)) + blotches))


def unenhanced(random: np.random.Generator, ct: Volume, liver: Volume) -> Volume:
    """Before contrast has reached them, veins are darker than the liver, and look like lesions in any one slice."""
    smooth = blur(ct).voxels - np.float32(LEVEL)
    change = random.uniform(1.1, 1.7) * np.maximum(smooth - 2, 0) + random.uniform(0.1, 0.5) * np.minimum(smooth, 0)
    return ct.with_voxels(as_bytes(ct.voxels - change * np.where(smooth > 0, 1, liver.voxels / np.float32(FULL))))


def add_lesions(
    random: np.random.Generator, ct: Volume, liver: Volume, case: LayerCase, first: np.ndarray | None, is_clicked: bool
) -> np.ndarray:
    """Paint a few into a patch, and return their share of each voxel. Each keeps the scan's own noise.

    They are of a kind: dark, bright, or with a bright rim. One that is clicked may be too faint to be found unaided.
    """
    added, coarse = np.zeros(ct.grid.shape, np.float32), at_spacing(liver, 6.0)
    places = coarse.grid.points(random.choice(np.flatnonzero(coarse.voxels >= 0.8 * coarse.voxels.max()), 3)).T
    is_bright, rim, level = random.random() < 0.27, random.exponential(6), hu_to_byte(case.interior.level_hu)
    faintest = 5 if is_clicked else 9
    usual = random.uniform(faintest + 3, 45) if is_bright else -np.exp(random.uniform(np.log(faintest), np.log(55)))
    for number, centre in enumerate([places[0] if first is None else first, *places[1 : random.integers(1, 4)]]):
        is_large = not number and random.random() < (0.05 if first is None else 0.25 if is_clicked else _LARGE)
        is_mosaic = is_large and random.random() < 0.6
        radius_mm = random.uniform(18, 58) if is_large else np.exp(random.uniform(np.log(3.5), np.log(17)))
        centre = centre + is_large * radius_mm * random.uniform(-0.5, 0.5, 3)  # a patch holds only a part of such a one
        radii = radius_mm * np.exp(random.normal(0, 0.13, 3))
        box = ct.grid.box_between(centre - 1.3 * radii - 6, centre + 1.3 * radii + 6)
        near = ct.crop(box)
        opacity, paint = mass(random, near.grid, centre, radii, level, 0)
        lumps = 1 + 0.25 * clouds(random, near, 0.8 * radius_mm) - (FULL - blur(opacity, 4).voxels) / np.float32(140)
        opacity = near.with_voxels(as_bytes(np.minimum(FULL * np.clip(3 * lumps, 0, 1), liver.voxels[box])))
        inside = opacity.voxels >= HALF
        if not inside.any():
            continue
        soft = thickened(blur(opacity, int(random.integers(0, 4))), max(case.slice_mm, 1.5)).voxels / np.float32(FULL)
        texture = (paint.voxels - paint.voxels[inside].mean()) * min(radius_mm / 25, 1) * min(abs(usual) / 25, 1)
        tissue = LEVEL + (_mosaic(random, near) if is_mosaic else usual * random.uniform(0.8, 1.25) + texture)
        halo = rim * 4 * soft * (1 - soft) * (2 if is_mosaic else rim > 8)  # a carcinoma mostly has a capsule
        ct.voxels[box] = as_bytes(near.voxels + soft * (tissue - blur(near, 2).voxels) + halo)
        np.maximum(added[box], opacity.voxels / np.float32(FULL), out=added[box])
    return added


def _mosaic(random: np.random.Generator, like: Volume) -> np.ndarray:
    """A carcinoma: on average about as bright as liver, but made of nodules, patchy, and full of crooked vessels."""
    nodules = clouds(random, like, random.uniform(14, 28)) * random.uniform(6, 20)
    patches = sum(clouds(random, like, size_mm) * random.uniform(3, 11) for size_mm in (5, 11))
    vessels = np.exp(-12 * (clouds(random, like, 11) ** 2 + clouds(random, like, 11) ** 2))
    return np.asarray(random.uniform(-22, 18) + nodules + patches + random.exponential(25) * vessels)
