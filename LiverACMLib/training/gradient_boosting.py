"""Gradient-boosted trees of depth two on the exponential loss (Friedman, 2001), fitted by scikit-learn."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from ..learning.trees import Trees, add_trees
from ..scan.volume import FULL

_RATE = 0.3
_TRIED = 48  # features at each split; the time goes on sorting them
_ROUNDS_PER_DRAW = 15
_ROWS = 1000  # that are drawn of each side


@dataclass(frozen=True)
class GradientBoosting:
    """A `Learner` of several outputs. A row teaches only the outputs whose target is not NaN.

    The library cannot sort every row in reasonable time, so it gets a sample. On this loss, going on from some trees is
    the same as starting anew with each row weighted by its loss, so every few trees the rows are drawn again by that.
    """

    rounds: int  # for all rows; fewer rows get fewer

    def fit(self, features: np.ndarray, targets: np.ndarray, rows: np.ndarray, seed: int) -> Trees:
        rounds = max(1, self.rounds * len(rows) // len(features))
        random, shape = np.random.default_rng(seed), (targets.shape[1], rounds)
        trees = Trees(
            np.zeros((*shape, 3), np.int32), np.zeros((*shape, 3), np.uint8), np.zeros((*shape, 4), np.float32)
        )
        columns = np.ascontiguousarray(features[rows].T)
        for output, wanted in enumerate(targets[rows].T):
            sides, scores = (np.flatnonzero(wanted < 0.5), np.flatnonzero(wanted >= 0.5)), np.zeros(len(rows), "f4")
            trees.leaves[output, 0] = 0.5 * np.log((len(sides[1]) + 0.01) / (len(sides[0]) + 0.01))
            for first in range(0, rounds if all(map(len, sides)) else 0, _ROUNDS_PER_DRAW):
                losses = np.exp(scores[sides[0]], dtype=float), np.exp(-scores[sides[1]], dtype=float)
                drawn = [
                    random.choice(side, _ROWS, p=loss / loss.sum()) for side, loss in zip(sides, losses, strict=True)
                ]
                part = output, slice(first, first + _ROUNDS_PER_DRAW)
                booster = self.booster(len(trees.leaves[part]), len(columns), int(random.integers(2**31))).fit(
                    features[rows[np.concatenate(drawn)]],
                    np.repeat([0, 1], _ROWS),
                    np.repeat([loss.sum() / sum(map(np.sum, losses)) for loss in losses], _ROWS),
                )
                trees.features[part], trees.thresholds[part], trees.leaves[part] = as_arrays(booster)
                add_trees(columns, trees.features[part], trees.thresholds[part], trees.leaves[part], scores)
        return trees

    @staticmethod
    def booster(rounds: int, features: int, seed: int) -> GradientBoostingClassifier:
        return GradientBoostingClassifier(
            loss="exponential",
            learning_rate=_RATE,
            n_estimators=rounds,
            max_depth=2,
            max_features=min(features, _TRIED),
            random_state=seed,
        )


def as_arrays(booster: GradientBoostingClassifier) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One output of `Trees`. A node that was not split sends everything down its low side, to itself."""
    features, thresholds, leaves = [], [], []
    for (estimator,) in booster.estimators_:
        tree = estimator.tree_
        is_leaf = tree.children_left < 0
        children = np.where(is_leaf, np.arange(tree.node_count), [tree.children_left, tree.children_right]).T
        splits = [0, *children[0]]
        features.append(np.where(is_leaf, 0, tree.feature)[splits])
        thresholds.append(np.where(is_leaf, FULL, np.floor(tree.threshold))[splits])
        leaves.append(booster.learning_rate * tree.value[children[children[0]].ravel(), 0, 0])
    # Bytes of zero reach each tree's first leaf, so the rest of their score is the booster's starting value.
    leaves[0] += booster.decision_function(np.zeros((1, booster.n_features_in_)))[0] - sum(one[0] for one in leaves)
    return np.array(features), np.array(thresholds), np.array(leaves)
