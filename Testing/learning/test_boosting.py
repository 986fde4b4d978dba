import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.learning.boosting import AdaBoost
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
