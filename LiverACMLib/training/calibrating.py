"""Fit a `Calibration` to out-of-fold results."""

import numpy as np
from sklearn.linear_model import Ridge

from ..learning.calibration import Calibration

LEAST_PATIENTS = 10
GOOD_DICE = 0.95
# The share of good out-of-fold results that the threshold may send to review. Most of those are of degraded copies,
# by classifiers that saw half the patients, so far fewer of users' good results are.
_FALSE_ALARMS = 0.15
_LOWEST_THRESHOLD = 0.93  # an outline that is expected to be worse is reviewed, however usual that is for the model


def calibrate(signs: np.ndarray, dice: np.ndarray, patients: int) -> Calibration:
    """By ridge regression, from a row of `signs` for each Dice."""
    spread = np.maximum(signs.std(axis=0), 0.05)  # a sign that hardly varies here must not get a huge weight
    ridge = Ridge(alpha=3.0).fit(signs / spread, np.log(np.maximum(1 - dice, 0.005)))
    weights, intercept = ridge.coef_ / spread, float(ridge.intercept_)
    good = Calibration(weights, intercept, None).expected_dice(signs[dice > GOOD_DICE])
    if patients < LEAST_PATIENTS or len(good) < LEAST_PATIENTS:
        return Calibration(weights, intercept, None)
    threshold = np.clip(np.quantile(good, _FALSE_ALARMS), _LOWEST_THRESHOLD, GOOD_DICE)
    return Calibration(weights, intercept, float(threshold))
