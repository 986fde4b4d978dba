"""Gradient-boosted trees of depth two on the exponential loss (Friedman, 2001), one ensemble for each output.

Scikit-learn's fast booster lacks this loss, and neither of its boosters takes targets that are unknown.
"""

from dataclasses import dataclass

import numpy as np

from ..scan.parallel import kernel
from .perceptron import logistic

_RATE = 0.3
_SPLIT_SAMPLES = 3000  # drawn by weight to choose each tree's splits; its leaves are fitted to all rows


@dataclass(frozen=True, eq=False)
class Trees:
    """`features` and `thresholds` are (outputs, trees, 3): the root, then its low and its high child."""

    features: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray  # (outputs, trees, 4), in half log-odds

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Probabilities (outputs, n) for bytes of shape (features, n)."""
        sums = np.zeros((len(self.leaves), features.shape[1]), np.float32)
        for total, *ensemble in zip(sums, self.features, self.thresholds, self.leaves, strict=True):
            _add_trees(features, *ensemble, total)
        return logistic(2 * sums)


@dataclass(frozen=True)
class GradientBoosting:
    """A `Learner` of several outputs. A row teaches only the outputs whose target is not NaN."""

    rounds: int

    def fit(self, features: np.ndarray, targets: np.ndarray, rows: np.ndarray, seed: int) -> Trees:
        random, shape = np.random.default_rng(seed), (targets.shape[1], self.rounds)
        trees = Trees(
            np.zeros((*shape, 3), np.int32), np.zeros((*shape, 3), np.uint8), np.zeros((*shape, 4), np.float32)
        )
        for output, wanted in enumerate(targets.T):
            known = rows[~np.isnan(wanted[rows])]
            is_organ, columns = wanted[known] >= 0.5, np.ascontiguousarray(features[known].T)
            prior = 0.5 * np.log((is_organ.sum() + 0.01) / (len(known) - is_organ.sum() + 1))
            weights = np.exp(np.where(is_organ, -prior, prior))
            for turn in range(self.rounds if is_organ.any() else 0):
                drawn = _draw(weights, random.random())
                tree = trees.features[output, turn], trees.thresholds[output, turn]
                _grow(features[known[drawn]], is_organ[drawn], *tree)
                _fit_leaves(columns, is_organ, *tree, weights, trees.leaves[output, turn])
            trees.leaves[output, 0] += prior
        return trees


@kernel
def _draw(weights: np.ndarray, offset: float) -> np.ndarray:
    """Rows at even steps along the running sum of the weights."""
    drawn, step = np.empty(_SPLIT_SAMPLES, np.int64), weights.sum() / _SPLIT_SAMPLES
    row, reached = 0, weights[0]
    for turn in range(_SPLIT_SAMPLES):
        while reached < (turn + offset) * step and row < len(weights) - 1:
            row += 1
            reached += weights[row]
        drawn[turn] = row
    return drawn


def _grow(rows: np.ndarray, is_organ: np.ndarray, features: np.ndarray, thresholds: np.ndarray) -> None:
    features[0], thresholds[0] = _best_split(rows, is_organ)
    high = rows[:, features[0]] > thresholds[0]
    for node, side in (1, ~high), (2, high):
        features[node], thresholds[node] = _best_split(rows[side], is_organ[side])


@kernel
def _best_split(rows: np.ndarray, is_organ: np.ndarray) -> tuple[int, int]:
    """The split that leaves the least squared error in the gradient, which is +1 or -1 for rows of equal weight."""
    counts = np.zeros((2, rows.shape[1], 256), np.uint16)
    for i in range(len(rows)):
        row, histograms = rows[i], counts[int(is_organ[i])]
        for feature in range(len(row)):
            histograms[feature, row[feature]] += 1
    pull = 2 * int(is_organ.sum()) - len(rows)
    best, best_gain = (0, 255), 0.0
    for feature in range(rows.shape[1]):
        low, low_pull = 0, 0
        for threshold in range(255):
            others, organs = int(counts[0, feature, threshold]), int(counts[1, feature, threshold])
            low, low_pull = low + organs + others, low_pull + organs - others
            gain = low_pull**2 * (len(rows) - low) + (pull - low_pull) ** 2 * low
            if gain > best_gain * low * (len(rows) - low):
                best, best_gain = (feature, threshold), gain / (low * (len(rows) - low))
    return best


@kernel
def _leaves_of(columns: np.ndarray, features: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    root, low, high = columns[features[0]], columns[features[1]], columns[features[2]]
    at_root, at_low, at_high = thresholds[0], thresholds[1], thresholds[2]
    leaves = np.empty(len(root), np.uint8)
    for i in range(len(root)):
        if_low, if_high = np.uint8(low[i] > at_low), np.uint8(2 + (high[i] > at_high))
        leaves[i] = if_high if root[i] > at_root else if_low
    return leaves


@kernel
def _fit_leaves(
    columns: np.ndarray, is_organ: np.ndarray, features: np.ndarray, thresholds: np.ndarray, weights: np.ndarray,
    values: np.ndarray,
) -> None:  # fmt: skip
    """Take a Newton step in each leaf, and bring each row's weight, which is its loss, up to date."""
    leaves, sums = _leaves_of(columns, features, thresholds), np.zeros((4, 2))
    for i in range(len(leaves)):
        sums[leaves[i], int(is_organ[i])] += weights[i]
    factors = np.empty((4, 2))
    for leaf in range(4):
        values[leaf] = _RATE * (sums[leaf, 1] - sums[leaf, 0]) / (sums[leaf, 1] + sums[leaf, 0] + 1e-300)
        factors[leaf, 0], factors[leaf, 1] = np.exp(values[leaf]), np.exp(-values[leaf])
    for i in range(len(leaves)):
        weights[i] *= factors[leaves[i], int(is_organ[i])]


@kernel
def _add_trees(
    columns: np.ndarray, features: np.ndarray, thresholds: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    for tree in range(len(values)):
        leaves = _leaves_of(columns, features[tree], thresholds[tree])
        for i in range(len(sums)):
            sums[i] += values[tree, leaves[i]]
