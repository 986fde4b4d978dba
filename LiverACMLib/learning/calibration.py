"""Predict a result's Dice from signs of trouble that need no reference."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Calibration:
    """A linear model of log(1 - Dice), and the expected Dice below which a result needs review.

    The threshold is None when there were too few patients for the model to be trusted.
    """

    weights: np.ndarray
    intercept: float
    threshold: float | None

    def expected_dice(self, signs: np.ndarray) -> np.ndarray:
        """A model reads as many of the signs as there were when it was trained."""
        return np.asarray(1 - np.exp(np.minimum(signs[..., : len(self.weights)] @ self.weights + self.intercept, 0)))
