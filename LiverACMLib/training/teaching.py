"""What a partly and roughly labelled scan can teach about each supervoxel, and which are worth learning from."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..learning.maps import Maps
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ..stages.organs.context import Claim
from ..stages.organs.supervoxels import Supervoxels
from ..structures import Structure
from .augmentation.augmented_scan import AugmentedScan

_FRINGE_MM = 6.0


def true_classes(scan: AugmentedScan, classes: Sequence[Structure], grid: Grid) -> Volume:
    """Each voxel's class, counted from 1.

    A model-made label may fall short, so the background just outside it has that number plus the count of classes.
    """
    numbers = np.zeros(grid.shape, np.uint8)
    for number, organ in enumerate(classes, 1):
        share = scan.truth(organ, grid)
        box, inside = numbers[grid.box_between(*share.grid.bounds)], share.voxels >= HALF
        if organ in scan.case.model_labelled:
            fringe = ndimage.binary_dilation(inside, iterations=round(_FRINGE_MM / grid.spacing[0]))
            box[fringe & (box == 0)] = number + len(classes)
        box[inside] = number
    return Volume(numbers, grid)


def targets(supervoxels: Supervoxels, truth: Volume, is_known: Sequence[bool]) -> np.ndarray:
    """(n, classes): each class's share of each supervoxel, or NaN where the labels do not say."""
    shares = supervoxels.shares(truth, 1 + 2 * len(is_known)).astype(np.float32)
    organs, fringes = np.hsplit(shares[:, 1:], 2)
    # An organ that is not annotated may be anywhere but inside those that are.
    unknown = np.logical_not(is_known) & (organs.sum(axis=1, keepdims=True) < 0.5)
    return np.where(unknown | (fringes > 0.5), np.nan, organs)


def by_confidence(wanted: np.ndarray, inherited: np.ndarray) -> np.ndarray:
    """The paper's weights: how sure the level before was of its best class, and nothing where it was unsure.

    The paper does not say how it balanced its classes. Left alone, the trees give up every small organ.
    """
    best = inherited.max(axis=0) / FULL
    confidence = np.maximum(best, 1 - best)
    organs = np.nan_to_num(wanted) >= 0.5
    rarity = np.sqrt((organs * (len(wanted) / np.maximum(organs.sum(axis=0), 1))).max(axis=1).clip(1))
    return np.where(confidence > 0.6, confidence, 0) * rarity * ~np.isnan(wanted).all(axis=1)


def misled(random: np.random.Generator, whole: Maps, claim: Claim) -> Claim:
    """The claim with one end missing, or with a neighbour that looks alike taken in.

    The surface stage would otherwise meet too few such mistakes, and just repeat them.
    """
    own, others = claim.own.voxels.ravel(), claim.others.voxels.ravel()
    inside, points = own >= HALF, claim.own.grid.all_points()
    if inside.sum() < 40:
        return claim
    brightness = resample(whole.get("body"), claim.own.grid).voxels.ravel().astype(np.float32)
    unlike = np.abs(brightness - np.median(brightness[inside]))
    apart_mm = np.linalg.norm(points - random.choice(points[:, inside], axis=1)[:, None], axis=0)
    radius_mm = random.uniform(20, 45)
    if random.random() < 0.55:
        own = as_bytes(own * np.clip((apart_mm - radius_mm) / 12 + 0.5, 0, 1))
    else:
        seed = np.argmin(np.where(inside, np.inf, apart_mm + unlike))
        beyond_mm = np.linalg.norm(points - points[:, seed, None], axis=0) + np.abs(brightness - brightness[seed]) / 2
        taken = np.clip((radius_mm - beyond_mm) / 12 + 0.5, 0, 1) * random.uniform(0.6, 1.0)
        own, others = np.maximum(own, as_bytes(FULL * taken)), as_bytes(others * (1 - taken))
    return Claim(claim.organ, claim.own.with_voxels(own), claim.own.with_voxels(others))
