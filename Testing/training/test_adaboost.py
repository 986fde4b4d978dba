import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import AdaBoostClassifier

from LiverACMLib.training.adaboost import AdaBoost
from Testing.phantoms import noise


@given(st.integers(0, 1000))
def test_the_first_stump_is_the_best_of_all_and_votes_by_its_error(seed):
    features, truth = noise((41, 4), seed), noise(41, seed + 1) > 127
    errors = np.mean((features[..., None] > np.arange(256)) != truth[:, None, None], axis=0)
    least = np.minimum(errors, 1 - errors).min()
    stumps = AdaBoost(1).fit(features, truth, np.arange(41), seed=0)
    assert np.mean((stumps.predict(features.T) > 0.5) != truth) == pytest.approx(least)
    assert abs(stumps.votes[0]) == pytest.approx(0.5 * np.log((1 - least) / least), abs=1e-5)


def test_many_stumps_learn_a_slanted_border():
    features = noise((4000, 3))
    truth = features[:, 0] > features[:, 2]
    stumps = AdaBoost(100).fit(features, truth, np.arange(2000), seed=0)
    assert np.mean((stumps.predict(features[2000:].T) > 0.5) == truth[2000:]) > 0.96


def test_it_agrees_with_scikit_learn():
    features, unseen = noise((3000, 6)), noise((3000, 6), 1)
    truth = features[:, :3].sum(axis=1) > 380
    ours = AdaBoost(150).fit(features, truth, np.arange(3000), seed=0).predict(unseen.T) > 0.5
    theirs = AdaBoostClassifier(n_estimators=150).fit(features, truth).predict(unseen)
    assert np.mean(ours == theirs) > 0.95
    assert (
        np.mean(ours == (unseen[:, :3].sum(axis=1) > 380)) > np.mean(theirs == (unseen[:, :3].sum(axis=1) > 380)) - 0.01
    )
