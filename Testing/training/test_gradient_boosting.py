import numpy as np
import pytest

from LiverACMLib.learning.trees import Trees
from LiverACMLib.training.adamw import AdamW
from LiverACMLib.training.gradient_boosting import GradientBoosting, as_arrays
from Testing.phantoms import noise


def answers(features):
    """The first needs two features at once, which no sum of stumps can learn."""
    return np.column_stack([(features[:, 0] > 80) ^ (features[:, 1] > 170), features[:, 2] > 230])


def test_trees_of_depth_two_learn_an_interaction_and_a_rare_class():
    features, unseen = noise((6000, 8)), noise((2000, 8), 1)
    trees = GradientBoosting(40).fit(features, answers(features).astype(np.float32), np.arange(6000), 0)
    assert ((trees.predict(unseen.T.copy()).T > 0.5) == answers(unseen)).mean(axis=0).min() > 0.99


@pytest.mark.parametrize("levels", [256, 2])
def test_the_arrays_predict_as_the_booster_that_they_came_from(levels):
    features = noise((3000, 8)) // (256 // levels) * (256 // levels)  # with two levels, many nodes cannot be split
    booster = GradientBoosting.booster(30, 8, 0).fit(
        features, answers(features)[:, 0] if levels > 2 else features[:, 0] > 0
    )
    columns, thresholds, leaves = as_arrays(booster)
    trees = Trees(np.int32([columns]), np.uint8([thresholds]), np.float32([leaves]))
    assert trees.predict(features.T.copy())[0] == pytest.approx(booster.predict_proba(features)[:, 1], abs=1e-5)


def test_the_exponential_loss_gives_true_probabilities():
    features = noise((40_000, 1)) // 128
    targets = np.random.default_rng(1).random((40_000, 1)) < np.where(features, 0.8, 0.1)
    trees = GradientBoosting(30).fit(features, targets.astype(np.float32), np.arange(40_000), 0)
    assert trees.predict(np.array([[0, 1]], np.uint8))[0] == pytest.approx([0.1, 0.8], abs=0.03)


def test_later_trees_learn_from_the_rows_that_the_first_got_wrong():
    features = noise((150_000, 3))  # one draw would hold only a few of the rows that the second feature rules out
    targets = ((features[:, 0] > 250) & (features[:, 1] > 20) & (features[:, 2] > 20))[:, None].astype(np.float32)
    found = GradientBoosting(60).fit(features, targets, np.arange(len(features)), 0).predict(features.T.copy())
    assert np.sum((found[0] > 0.5) != targets[:, 0]) < 20


@pytest.mark.parametrize("learner", [GradientBoosting(20), AdamW((16,), 600)])
def test_an_unknown_target_is_not_taken_for_background(learner):
    features = noise((8000, 4))
    targets = (features[:, :2] > 128).astype(np.float32)
    targets[1500:, 1] = np.nan
    found = learner.fit(features, targets, np.arange(8000), 0).predict(np.array([[30, 220]] * 4, np.uint8))
    assert found == pytest.approx(np.array([[0, 1], [0, 1]]), abs=0.1)
