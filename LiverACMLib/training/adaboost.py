"""Discrete AdaBoost on decision stumps (Freund and Schapire, 1997), the learner of the liver paper's recipe.

Scikit-learn's sorts every feature in every round; docs/speed.md has the measurement.
"""

from dataclasses import dataclass

import numpy as np

from ..learning.trees import Stumps
from ..scan.parallel import kernel


@dataclass(frozen=True)
class AdaBoost:
    """A `Learner`. Features are bytes, so a histogram finds each one's best threshold with no sorting."""

    rounds: int

    def fit(self, features: np.ndarray, targets: np.ndarray, rows: np.ndarray, seed: int) -> Stumps:
        columns, sides = np.ascontiguousarray(features[rows].T), np.where(targets[rows] >= 0.5, 1.0, -1.0)
        stumps = Stumps(*(np.zeros(self.rounds, kind) for kind in (np.int32, np.uint8, np.float32)))
        weights = np.ones(len(rows))
        for turn in range(self.rounds):
            weights /= weights.sum()
            feature, threshold, edge = _best_stump(columns, weights * sides)
            vote = np.arctanh(np.clip(edge, -0.999, 0.999))
            stumps.features[turn], stumps.thresholds[turn], stumps.votes[turn] = feature, threshold, vote
            weights *= np.exp(-vote * sides * np.where(columns[feature] > threshold, 1, -1))
        return stumps


@kernel
def _best_stump(columns: np.ndarray, pulls: np.ndarray) -> tuple[int, int, float]:
    """The feature and threshold with the largest edge: the weight that it gets right less that which it gets wrong."""
    best, total = (0, 0, 0.0), pulls.sum()
    histograms = np.empty((4, 256))  # four, so that a run of equal bytes does not wait on one sum
    for feature in range(len(columns)):
        histograms.fill(0)
        column = columns[feature]
        for i in range(len(column)):
            histograms[i & 3, column[i]] += pulls[i]
        edge = total
        for threshold in range(256):
            for part in range(4):
                edge -= 2 * histograms[part, threshold]
            if abs(edge) > abs(best[2]):
                best = feature, threshold, edge
    return best
