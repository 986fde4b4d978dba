"""Vary a scan around its liver: pose, shape, disease, contrast phase and field of view."""

from collections.abc import Sequence

import numpy as np

from ...scan.resample import at_spacing
from ...scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ...structures import LIVER
from ..cases import Case
from .appearance import random_appearance
from .augmented_scan import AugmentedScan, augmented
from .masses import add_effusion, add_mass
from .pathology import resection
from .warps import Warp, pulled, random_pose, random_warp


def copies_for_liver(cases: Sequence[Case], count: int, random: np.random.Generator) -> list[AugmentedScan]:
    """`count` scans in all, with the same number of copies for each patient."""
    owners = np.unique([case.patient for case in cases], return_inverse=True)[1]
    by_patient = [np.flatnonzero(owners == owner) for owner in range(owners.max() + 1)]
    sources = [random.choice(by_patient[turn % len(by_patient)]) for turn in range(count - len(cases))]
    return augmented(cases, sources, vary_liver, random)


def vary_liver(scan: AugmentedScan, random: np.random.Generator) -> None:
    liver = scan.organs[LIVER]
    scan.warp = random_warp(
        random, scan.grid, np.mean(liver.grid.bounds, axis=0), random_pose(random), bend_mm=random.uniform(2, 10)
    )
    if random.random() < 0.35:
        scan.warp = _with_long_lobe(random, scan.warp, liver)
    if random.random() < 0.08:
        removed, filling = resection(random, scan.truth(LIVER, scan.grid.with_spacing(3.0)))
        scan.resected[LIVER], scan.painted_over = removed, [(removed, filling)]
    elif random.random() < 0.22:
        add_mass(scan, random)
    if random.random() < 0.12:
        add_effusion(scan, random)
    scan.grid = _field_of_view(random, scan)
    liver = scan.truth(LIVER, scan.grid.with_spacing(3.0))
    scan.appearance = random_appearance(random, scan.warp.apply(scan.case.ct, liver.grid), liver)
    scan.thickened_mm = random.uniform(4, 9) if random.random() < 0.15 else 0.0


def misled(random: np.random.Generator, probability: Volume) -> Volume:
    """Often the located liver with a lobe missing or a neighbour taken in.

    Locating seldom makes such a mistake, and later stages that have met too few of them just repeat it.
    """
    liver = np.flatnonzero(probability.voxels >= HALF)
    if random.random() < 0.3 or len(liver) < 1000:
        return probability
    direction = random.normal([-0.3, 0, 0.7], 0.7)  # mostly towards the left and the feet
    direction /= np.linalg.norm(direction)
    points = probability.grid.points(liver)
    tip, radius_mm = points[:, np.argmax(direction @ points)], random.uniform(35, 90)
    adding = random.random() < 0.4
    if adding:
        tip, radius_mm = tip + 0.3 * radius_mm * direction, 0.55 * radius_mm
    distances = np.linalg.norm(probability.grid.all_points() - tip[:, None], axis=0)
    share = np.clip((radius_mm - distances) / 12 + 0.5, 0, 1) * random.uniform(0.85, 1.1)
    return probability.with_voxels(as_bytes((1 - share) * probability.voxels.ravel() + share * FULL * adding))


def _field_of_view(random: np.random.Generator, scan: AugmentedScan) -> Grid:
    """Mostly the abdomen; else the whole scan, a tight crop, or a slab with part of the organ or none."""
    whole = scan.case.ct.grid
    low, high = scan.warp.usable(whole)
    organ = scan.truth(LIVER, whole.with_spacing(6.0)).bounds_above(HALF) or scan.organs[LIVER].grid.bounds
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


def _with_long_lobe(random: np.random.Generator, warp: Warp, organ: Volume) -> Warp:
    """Draw out the left tip towards the spleen, or the lower tip towards the pelvis: few real cases are so shaped."""
    outwards, towards = ([0, 0, 1], [0, 0.7, 0.7]) if random.random() < 0.75 else ([-1, 0, 0], [-1, 0, 0])
    coarse = at_spacing(organ, 6.0)
    points = coarse.grid.points(np.flatnonzero(coarse.voxels >= min(HALF, coarse.voxels.max())))
    pull = (towards + random.normal(0, 0.2, 3)) * random.uniform(20, 50)
    return pulled(warp, points[:, np.argmax(outwards @ points)], pull, reach_mm=45)
