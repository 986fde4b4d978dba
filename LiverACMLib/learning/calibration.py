"""Predict a result's Dice from signs of trouble that need no reference."""

from dataclasses import dataclass

import numpy as np

from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume

LEAST_PATIENTS = 10
GOOD_DICE = 0.95
BEYOND_DOUBT = 0.965  # an outline that is expected to be better than the typical liver's is never thrown away
# The share of good out-of-fold results that the threshold may send to review. Most of those are of degraded copies,
# by classifiers that saw half the patients, so far fewer of users' good results are.
_FALSE_ALARMS = 0.15
_RIDGE = 3.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """A linear model of log(1 - Dice), and the expected Dice below which a result needs review.

    The threshold is None when there were too few patients for the model to be trusted.
    """

    weights: np.ndarray
    intercept: float
    threshold: float | None

    def expected_dice(self, signs: np.ndarray) -> np.ndarray:
        return np.asarray(1 - np.exp(np.minimum(signs @ self.weights + self.intercept, 0)))


def hesitation(probability: Volume) -> np.ndarray:
    return np.minimum(probability.voxels, FULL - probability.voxels)


def dice_between(found: Volume, truth: Volume) -> float:
    """The two share a spacing but not a box, and what lies outside the found box counts as missed."""
    mask = found.voxels >= HALF
    shared = np.count_nonzero(mask & (resample(truth, found.grid).voxels >= HALF))
    return float(2 * shared / max(mask.sum() + np.sum(truth.voxels >= HALF), 1))


def calibrate(signs: np.ndarray, dice: np.ndarray, patients: int) -> Calibration:
    """Fit by ridge regression to out-of-fold results: a row of `signs` for each Dice."""
    errors = np.log(np.maximum(1 - dice, 0.005))
    mean, spread = signs.mean(axis=0), np.maximum(signs.std(axis=0), 0.05)
    scaled = (signs - mean) / spread
    weights = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(mean)), scaled.T @ errors) / spread
    intercept = float(errors.mean() - mean @ weights)
    good = Calibration(weights, intercept, None).expected_dice(signs[dice > GOOD_DICE])
    if patients < LEAST_PATIENTS or len(good) < LEAST_PATIENTS:
        return Calibration(weights, intercept, None)
    return Calibration(weights, intercept, float(np.clip(np.quantile(good, _FALSE_ALARMS), 0.93, GOOD_DICE)))
