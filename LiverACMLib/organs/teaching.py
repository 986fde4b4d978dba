"""What a partly and roughly labelled scan can teach about each supervoxel, and which are worth learning from."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage

from ..labels import NAMES
from ..scan.interpolate import interpolate
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from .augmentation import AugmentedTrunk
from .hierarchy import Hierarchy
from .refine import Claim
from .supervoxels import Supervoxels

_ORGANS = len(NAMES)
_FRINGE_MM = 6.0


def true_classes(scan: AugmentedTrunk, grid: Grid) -> Volume:
    """Each voxel's label. The background just outside a model-made label, which may fall short, has it plus eight."""
    classes = np.zeros(grid.shape, np.uint8)
    for label in sorted(scan.case.known):
        share = scan.truth(label, grid)
        box, inside = classes[grid.box_between(*share.grid.bounds)], share.voxels >= HALF
        if label in scan.case.model_labelled:
            fringe = ndimage.binary_dilation(inside, iterations=round(_FRINGE_MM / grid.spacing[0]))
            box[fringe & (box == 0)] = label + _ORGANS
        box[inside] = label
    return Volume(classes, grid)


def targets(supervoxels: Supervoxels, classes: Volume, known: Collection[int]) -> np.ndarray:
    """(n, organs): each organ's share of each supervoxel, or NaN where the labels do not say."""
    shares = supervoxels.shares(classes, 1 + 2 * _ORGANS).astype(np.float32)
    organs, fringes = shares[:, 1 : 1 + _ORGANS], shares[:, 1 + _ORGANS :]
    # An organ that is not annotated may be anywhere but inside those that are.
    unknown = ~np.isin(list(NAMES), list(known)) & (organs.sum(axis=1, keepdims=True) < 0.5)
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


def by_confidence_in_organs(wanted: np.ndarray, inherited: np.ndarray) -> np.ndarray:
    """Most where the level before was confident of an organ or missed one, and the more so the smaller the organ."""
    claims = np.where(np.isnan(wanted), 0, np.maximum(wanted, inherited.T / FULL))
    weights = (claims / np.sqrt(claims.sum(axis=0) + 10)).sum(axis=1)
    return (weights + 0.7 * weights.sum() / max(len(weights), 1) + 1e-6) * ~np.isnan(wanted).all(axis=1)


def misled(random: np.random.Generator, hierarchy: Hierarchy, claim: Claim) -> Claim:
    """The claim with one end missing, or with a neighbour that looks alike taken in.

    The surface stage would otherwise meet too few such mistakes, and just repeat them.
    """
    inside, points = claim.own >= HALF, hierarchy.supervoxels.points
    if inside.sum() < 10:
        return claim
    brightness = interpolate(hierarchy.whole.get("body"), points)[0]
    unlike = np.abs(brightness - np.median(brightness[inside]))
    apart_mm = np.linalg.norm(points - random.choice(points[:, inside], axis=1)[:, None], axis=0)
    radius_mm = random.uniform(20, 45)
    if random.random() < 0.45:
        lost = np.clip((radius_mm - apart_mm) / 12 + 0.5, 0, 1)
        return Claim(claim.label, as_bytes(claim.own * (1 - lost)), claim.others)
    seed = np.argmin(np.where(inside, np.inf, apart_mm + unlike))
    beyond_mm = np.linalg.norm(points - points[:, seed, None], axis=0) + np.abs(brightness - brightness[seed]) / 2
    taken = np.clip((radius_mm - beyond_mm) / 12 + 0.5, 0, 1) * random.uniform(0.75, 1.05)
    return Claim(claim.label, np.maximum(claim.own, as_bytes(FULL * taken)), as_bytes(claim.others * (1 - taken)))
