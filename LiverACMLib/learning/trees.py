"""Boosted trees as plain arrays: the classifiers of the papers' recipes."""

from dataclasses import dataclass

import numpy as np

from ..scan.parallel import kernel
from .perceptron import logistic


@dataclass(frozen=True, eq=False)
class Stumps:
    """Each stump casts its vote where its feature is above its threshold, and the opposite vote elsewhere."""

    features: np.ndarray
    thresholds: np.ndarray
    votes: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Probabilities (n,) for bytes of shape (features, n). The sum of votes estimates half the log-odds."""
        above = (features[self.features] > self.thresholds[:, None]).astype(np.float32)
        return logistic(2 * (2 * self.votes @ above - self.votes.sum()))


@dataclass(frozen=True, eq=False)
class Trees:
    """An ensemble of depth two for each output.

    `features` and `thresholds` are (outputs, trees, 3): the root, then its low and its high child.
    """

    features: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray  # (outputs, trees, 4), in half log-odds

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Probabilities (outputs, n) for bytes of shape (features, n)."""
        sums = np.zeros((len(self.leaves), features.shape[1]), np.float32)
        for total, *ensemble in zip(sums, self.features, self.thresholds, self.leaves, strict=True):
            add_trees(features, *ensemble, total)
        return logistic(2 * sums)


@kernel
def add_trees(
    columns: np.ndarray, features: np.ndarray, thresholds: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    for tree in range(len(values)):
        root, low, high = columns[features[tree, 0]], columns[features[tree, 1]], columns[features[tree, 2]]
        at_root, at_low, at_high = thresholds[tree]
        first, second, third, fourth = values[tree]
        for i in range(len(sums)):
            if_low, if_high = second if low[i] > at_low else first, fourth if high[i] > at_high else third
            sums[i] += if_high if root[i] > at_root else if_low
