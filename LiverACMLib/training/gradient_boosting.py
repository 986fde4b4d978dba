"""Gradient-boosted trees of depth two on the exponential loss (Friedman, 2001), fitted by scikit-learn."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from ..learning.trees import Trees
from ..scan.volume import FULL

_RATE = 0.3
_TRIED = 24  # features at each split; the time goes on sorting them
_MOST_ROWS = 6000  # of each class; weights make up for the rest, so a rare organ keeps all its rows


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
            sides = rows[wanted[rows] < 0.5], rows[wanted[rows] >= 0.5]
            trees.leaves[output, 0] = 0.5 * np.log((len(sides[1]) + 0.01) / (len(sides[0]) + 0.01))
            if not all(map(len, sides)):
                continue
            drawn = [random.permutation(side)[:_MOST_ROWS] for side in sides]
            counts = list(map(len, drawn))
            booster = self.booster(features.shape[1], seed).fit(
                features[np.concatenate(drawn)],
                np.repeat([0, 1], counts),
                np.repeat(np.divide(list(map(len, sides)), counts), counts),
            )
            trees.features[output], trees.thresholds[output], trees.leaves[output] = as_arrays(booster)
        return trees

    def booster(self, features: int, seed: int) -> GradientBoostingClassifier:
        return GradientBoostingClassifier(
            loss="exponential",
            learning_rate=_RATE,
            n_estimators=self.rounds,
            max_depth=2,
            subsample=0.25,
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
