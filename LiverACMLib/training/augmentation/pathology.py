"""Synthetic disease, as maps on the grid of an organ's mask."""

import numpy as np

from ...scan.filters import blur
from ...scan.oriented import hu_to_byte
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Volume, as_bytes


def lesions(random: np.random.Generator, organ: Volume, level: float, background: float) -> np.ndarray:
    """Bytes to add to an organ at `level`: `background`, but for lumpy, mottled masses.

    Most are dark, as tumours and cysts are; a few are bright with contrast or embolisation material.
    """
    shift = np.full(organ.grid.shape, background, np.float32)
    lumps, mottle = clouds(random, organ, 18), clouds(random, organ, 9)
    many, bright = random.random() < 0.3, random.random() < 0.14
    count = random.integers(6, 25) if many else random.integers(1, 4)
    for centre in organ.grid.points(random.choice(np.flatnonzero(organ.voxels >= HALF), count)).T:
        radii = (random.uniform(5, 22) if many else random.uniform(12, 35 if bright else 65)) * np.exp(
            random.normal(0, 0.15, 3)
        )
        box = organ.grid.box_between(centre - 1.5 * radii, centre + 1.5 * radii)
        distance = organ.grid.crop(box).distances_from(centre, radii)
        depth_mm = (1 - distance + 0.12 * lumps[box]) * radii.mean()
        darkest = min(hu_to_byte(5) - level - background, -20)
        contrast = random.uniform(15, 120) if bright else random.uniform(darkest, -10)
        mass = background + contrast * (1 + random.uniform(0, 0.35) * mottle[box])
        shift[box] += np.clip(depth_mm / random.uniform(2, 10), 0, 1) * (mass - shift[box])
    return shift


def clutter(random: np.random.Generator, organ: Volume) -> np.ndarray:
    """Bytes to add around the organ. Its neighbours brighten and darken, so that now and then each looks just like it.

    Some also fill with contrast or fluid, or else any odd mass that touches the organ would pass for a lesion.
    """
    shift = clouds(random, organ, 45) * random.exponential(8)
    if random.random() < 0.3:
        filling = random.uniform(50, 127) if random.random() < 0.65 else random.uniform(-50, -20)
        shift += filling * np.clip(3 * (clouds(random, organ, random.uniform(25, 55)) - 0.7), 0, 1)
    return shift * np.minimum(resample(blur(at_spacing(organ, 6.0), 14), organ.grid).voxels / 12, 1)


def ascites(random: np.random.Generator, organ: Volume) -> Volume:
    """How far the fat in each voxel has turned to fluid: an uneven layer around the organ."""
    halo = resample(blur(at_spacing(organ, 6.0), int(random.integers(2, 10))), organ.grid)
    return organ.with_voxels(as_bytes(halo.voxels * (16 + 10 * clouds(random, organ, 40)) - 100))


def resection(random: np.random.Generator, organ: Volume) -> tuple[Volume, Volume]:
    """The part of the organ that a surgeon took, from its right or its left, and the fat and bowel in its place."""
    points = organ.grid.all_points()
    direction = np.array([0, 0, random.choice([-1, 1])]) + random.normal(0, 0.25, 3)
    beyond_mm = (direction / np.linalg.norm(direction) @ points).reshape(organ.grid.shape) + 3 * clouds(
        random, organ, 25
    )
    beyond_mm -= np.quantile(beyond_mm[organ.voxels >= min(HALF, organ.voxels.max())], random.uniform(0.4, 0.85))
    removed = np.clip(beyond_mm / 3, 0, 1) * np.minimum(4.0 * blur(organ).voxels, FULL)
    bowel = np.interp(clouds(random, organ, 16), [0.2, 0.6, 1.0, 1.4], [hu_to_byte(hu) for hu in (-95, 60, 20, -125)])
    bowel[beyond_mm < random.uniform(-20, 35)] = hu_to_byte(random.uniform(0, 25))  # fluid gathers at the cut
    return organ.with_voxels(as_bytes(removed)), organ.with_voxels(as_bytes(bowel))


def overlay(volume: Volume, opacity: Volume, paint: Volume) -> None:
    box = volume.grid.box_between(*opacity.grid.bounds)
    share = resample(opacity, volume.grid.crop(box)).voxels * np.float32(1 / FULL)
    volume.voxels[box] = as_bytes(
        (1 - share) * volume.voxels[box] + share * resample(paint, volume.grid.crop(box)).voxels
    )


def clouds(random: np.random.Generator, like: Volume, size_mm: float) -> np.ndarray:
    """Smooth noise of about unit strength, with features of about `size_mm`."""
    grid = like.grid.with_spacing(size_mm)
    coarse = Volume(as_bytes(random.normal(HALF, 50, grid.shape)), grid)
    return (resample(coarse, like.grid).voxels - np.float32(HALF)) / 30
