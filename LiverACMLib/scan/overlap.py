"""How well two masks agree."""

import numpy as np

from .resample import resample
from .volume import HALF, Volume


def dice(first: np.ndarray, second: np.ndarray, second_elsewhere: int = 0) -> float:
    """The Dice coefficient of two masks; 1 if both are empty. The second may have more voxels beyond the array."""
    total = np.count_nonzero(first) + np.count_nonzero(second) + second_elsewhere
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0


def dice_of_maps(found: Volume, truth: Volume) -> float:
    """The two share a spacing but not a box. Finding nothing scores 0, even where there is nothing."""
    mask, inside = found.voxels >= HALF, resample(truth, found.grid).voxels >= HALF
    elsewhere = int(np.sum(truth.voxels >= HALF) - inside.sum())
    return dice(mask, inside, elsewhere) if mask.any() else 0.0


def jaccard_from(dice: float) -> float:
    """In per cent."""
    return 100 * dice / (2 - dice)
