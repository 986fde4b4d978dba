import copy

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from LiverACMLib.learning.perceptron import Perceptron
from LiverACMLib.training.adamw import AdamW, _adamw, backpropagate
from Testing.phantoms import noise


def test_the_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    shapes = (5, 4), (3, 5), (1, 3)
    network = Perceptron(
        tuple(map(random.standard_normal, shapes)), tuple(random.normal(size=(n, 1)) for n, _ in shapes)
    )
    inputs, targets, slopes = random.normal(size=(4, 30)), random.random(30), copy.deepcopy(network)
    backpropagate(network, inputs, targets, slopes)

    def loss():
        found = network.activations(inputs)[-1][0]
        return -np.mean(targets * np.log(found) + (1 - targets) * np.log(1 - found))

    for values, slope in zip(network.weights + network.biases, slopes.weights + slopes.biases, strict=True):
        for index in np.ndindex(values.shape):
            before = loss()
            values[index] += 1e-6
            assert (loss() - before) / 1e-6 == pytest.approx(slope[index], abs=1e-3)
            values[index] -= 1e-6


def test_the_first_update_decays_then_steps_by_the_rate_against_the_slope():
    state = np.float32([[1, 1], [30, -0.002], [0, 0], [0, 0], [0, 3]])
    _adamw(state, 0.1, 0.5, 1)
    assert state[0] == pytest.approx([0.95 - 0.1, 1.1 + 0.1], abs=1e-4)


def test_it_learns_exclusive_or_from_the_given_rows_alone():
    features = noise((12_000, 3))
    truth = (features[:, 0] > 127) ^ (features[:, 1] > 127)
    targets = np.where(np.arange(12_000) < 4000, truth, ~truth).astype(np.float32)
    network = AdamW((32, 16), 2400).fit(features, targets, np.arange(4000), seed=0)
    assert np.mean((network.predict(features[4000:].T) > 0.5) == truth[4000:]) > 0.96


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_it_agrees_with_scikit_learn():
    features, unseen = noise((20_000, 4)), noise((2000, 4), 1)
    chance = 1 / (1 + np.exp((np.hypot(*(features[:, :2].T - 128.0)) - 90) / 15))
    truth = np.random.default_rng(2).random(20_000) < chance
    ours = AdamW((32, 16), 2000, weight_decay=0, dropout=0).fit(features, np.float32(truth), np.arange(20_000), 0)
    theirs = MLPClassifier((32, 16), max_iter=30, random_state=0).fit(features / 64 - 2, truth)
    assert np.abs(ours.predict(unseen.T) - theirs.predict_proba(unseen / 64 - 2)[:, 1]).mean() < 0.03
