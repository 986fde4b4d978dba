"""Masses that grow out of the liver or press into it, and fluid that lies on it."""

import numpy as np
from scipy import ndimage

from ...scan.filters import blur
from ...scan.oriented import hu_to_byte
from ...scan.resample import at_spacing
from ...scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ...structures import LIVER
from ..cases import SPACING_MM
from .augmented_scan import AugmentedScan
from .pathology import clouds
from .warps import displaced

_OWN = 0.6  # the share of masses that are the liver's own
_BENIGN = 0.3  # and of those, the ones that look like liver and hang from its lower edge, as nodular hyperplasia can


def add_mass(scan: AugmentedScan, random: np.random.Generator) -> None:
    """Grow a mass from just within the liver's underside, or from just beyond it.

    The two look alike. What tells them apart is what tells a radiologist: the liver wraps its own mass like a claw,
    and is dented by another's, often with a line of fat between.
    """
    liver = scan.truth(LIVER, scan.grid.with_spacing(3.0))
    is_own, radius_mm = random.random() < _OWN, random.uniform(18, 62)
    is_benign = is_own and random.random() < _BENIGN
    depth_mm = random.uniform(0, 3 if is_benign else 12) if is_own else -random.uniform(4, 6 + radius_mm / 3)
    centre = _seed(random, liver, depth_mm, 30 if is_benign else 1)
    if centre is None:
        return
    level, noise = _tissue_of(scan)
    radii = radius_mm * np.exp(random.normal(0, 0.12, 3))
    scan.warp = displaced(scan.warp, centre, radii)
    fine = scan.grid.with_spacing(SPACING_MM)
    grid = fine.crop(fine.box_between(centre - 1.3 * radii, centre + 1.3 * radii))
    opacity, paint = mass(random, grid, centre, radii, level, noise, 0.2 if is_benign else 1)
    if is_own:
        scan.grown[LIVER] = opacity.with_voxels(as_bytes(1.6 * blur(opacity).voxels))  # with the fat that it squeezes
    else:
        scan.resected[LIVER] = opacity
    scan.painted_over.append((opacity, paint))


def mass(
    random: np.random.Generator, grid: Grid, centre: np.ndarray, radii: np.ndarray, level: float, noise: float,
    contrast: float = 1,
) -> tuple[Volume, Volume]:  # fmt: skip
    """Where a lumpy tumour lies, and how it looks in a liver at the byte `level`: mottled, and often dead within."""
    blank = Volume(np.zeros(grid.shape, np.uint8), grid)
    distance = grid.distances_from(centre, radii) + 0.05 * clouds(random, blank, random.uniform(15, 30))
    fluid = hu_to_byte(random.uniform(5, 30))
    living = max(level + random.normal(-14, 16), fluid)
    dead = np.clip(4 * (random.uniform(-0.3, 0.95) - distance + 0.2 * clouds(random, blank, 14)), 0, 1)
    paint = living + (fluid - living) * dead + random.uniform(1, 9) * clouds(random, blank, random.uniform(6, 16))
    paint = level + contrast * (paint - level) + noise * random.standard_normal(grid.shape, np.float32)
    opacity = ((1 - distance) * radii.mean() / 2.5 + 0.5) * FULL
    return blank.with_voxels(as_bytes(opacity)), blank.with_voxels(as_bytes(paint))


def add_effusion(scan: AugmentedScan, random: np.random.Generator) -> None:
    """Fill the back of the lung above the liver with fluid, or with lung that has collapsed."""
    grid = scan.grid.with_spacing(3.0)
    liver = scan.truth(LIVER, grid)
    bounds = liver.bounds_above(HALF)
    if bounds is None:
        return
    low, high = bounds[0], bounds[1] + np.array([70, 25, 0])
    ct = scan.warp.apply(scan.case.ct, grid.crop(grid.box_between(low - np.array([0, 0, 15]), high)))
    dark, count = ndimage.label(blur(ct).voxels < 4)
    sizes = np.bincount(dark[-8:].ravel(), minlength=count + 1)
    sizes[[0, *np.unique(dark[:, [0, -1]]), *np.unique(dark[..., 0])]] = 0  # the air around the patient
    if not sizes.any():
        return
    lung = ndimage.binary_dilation(dark == sizes.argmax(), iterations=2)
    behind_mm = ct.grid.origin[1] + 3.0 * np.arange(ct.grid.shape[1]) - high[1] + random.uniform(50, 140)
    fluid = hu_to_byte(random.uniform(0, 25))
    collapsed = np.clip(3 * (clouds(random, ct, 35) - random.uniform(0.3, 1.5)), 0, 1) * random.uniform(15, 70)
    wet = lung * np.clip(behind_mm / 6, 0, 1)[:, None] * (ct.voxels < fluid)
    paint = fluid + collapsed + random.normal(0, 3, ct.grid.shape)
    scan.painted_over.append((ct.with_voxels(as_bytes(FULL * wet)), ct.with_voxels(as_bytes(paint))))


def _seed(random: np.random.Generator, liver: Volume, depth_mm: float, tries: int) -> np.ndarray | None:
    """A point at this depth in the liver, or beyond it if that is negative, where it faces the abdomen's organs.

    It is the lowest of so many `tries`.
    """
    coarse = at_spacing(liver, 6.0)
    smooth = blur(coarse, 3).voxels.astype(np.float32)
    if min(smooth.shape) < 2:
        return None
    inwards = np.reshape(np.gradient(smooth), (3, -1))
    inwards /= np.linalg.norm(inwards, axis=0) + 1e-6
    edge = (np.abs(coarse.voxels.ravel() - np.float32(HALF)) < 60) & (np.array([0.8, -0.1, -0.6]) @ inwards > 0.5)
    if not edge.any():
        return None
    chosen = random.choice(np.flatnonzero(edge), tries).min(keepdims=True)
    return np.asarray(coarse.grid.points(chosen) + depth_mm * inwards[:, chosen])[:, 0]


def _tissue_of(scan: AugmentedScan) -> tuple[float, float]:
    """The liver's usual byte, and its noise at the case's spacing."""
    share = scan.case.organs[LIVER]
    ct, inside = scan.case.ct.within(share.grid), share.voxels == share.voxels.max()
    grain = ct.voxels[inside] - blur(ct).voxels[inside].astype(np.float32)
    return float(np.median(ct.voxels[inside])), 1.6 * float(np.median(np.abs(grain)))
