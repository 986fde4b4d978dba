import numpy as np
import pytest

from LiverACMLib.learning.network import fold, network_from_tree, network_to_tree, softmax, unfold
from LiverACMLib.training.backpropagation import backpropagate, slope_of_loss
from LiverACMLib.training.muon import orthogonalised
from LiverACMLib.training.network_trainer import untrained

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.normal(size=(7, 9, 10, 5)).astype(np.float32)  # odd lengths are padded on the way down


def test_each_layers_gradient_is_how_the_answer_changes_with_it():
    random, trace, slopes = np.random.default_rng(1), {}, {}
    network, wanted = untrained(5, (16, 32, 16), 3, random), random.normal(size=(7, 9, 10, 3)).astype(np.float32)
    network.apply(IMAGE, trace)
    backpropagate(network, IMAGE, trace, wanted, slopes)
    for layer in network.layers:
        for values, slope in (layer.weights, slopes[layer].weights), (layer.biases, slopes[layer].biases):
            step, before, outcomes = 4e-4 * slope / np.linalg.norm(slope), values.copy(), []
            for sign in 1, -1:
                values[...] = before + sign * step
                outcomes.append(np.sum(network.apply(IMAGE) * wanted, dtype=float))
            values[...] = before
            assert (outcomes[0] - outcomes[1]) / 8e-4 == pytest.approx(np.linalg.norm(slope), rel=0.05)


def test_the_loss_is_cross_entropy_and_dice_with_unknown_organs_as_background():
    random, known = np.random.default_rng(2), np.array([False, True, False, True])
    scores = random.normal(size=(3, 4, 5, 4))
    shares = random.dirichlet(np.ones(4), 60).T * [[1], [1], [0], [1]]
    shares /= shares.sum(axis=0)

    def loss(scores):
        found = softmax(scores)
        entropy = -(shares[0] * np.log(found[0] + found[2]) + (shares * np.log(found))[known].sum(axis=0)).mean()
        dice = (2 * (found * shares).sum(axis=1) + 1) / ((found**2 + shares**2).sum(axis=1) + 10)
        return entropy + 0.2 * (1 - dice[known]).sum()

    change = 1e-5 * random.normal(size=scores.shape)
    expected = (loss(scores + change) - loss(scores - change)) / 2
    assert np.vdot(slope_of_loss(scores, shares, known), change) == pytest.approx(expected, rel=1e-4)


def test_finding_an_organ_that_nobody_drew_costs_nothing():
    scores, all_background = np.zeros((2, 2, 2, 3), np.float32), np.repeat([[1.0], [0], [0]], 8, axis=1)
    scores[..., 2] = 15
    assert np.abs(slope_of_loss(scores, all_background, np.array([False, True, False]))).max() < 1e-6
    assert slope_of_loss(scores, all_background, np.array([False, True, True]))[..., 2].min() > 0.1


def test_folding_loses_nothing():
    assert fold(IMAGE).shape == (4, 5, 5, 40)
    assert np.array_equal(unfold(fold(IMAGE), IMAGE.shape), IMAGE)


def test_a_stored_network_answers_as_before():
    network = untrained(5, (16, 16), 3, np.random.default_rng(3))
    assert network_from_tree(network_to_tree(network)).apply(IMAGE) == pytest.approx(network.apply(IMAGE), abs=5e-3)


@pytest.mark.parametrize("shape", [(200, 12), (12, 200)])
def test_a_step_keeps_its_directions_and_evens_their_lengths(shape):
    left, _, right = np.linalg.svd(RANDOM.normal(size=shape), full_matrices=False)
    step = orthogonalised(((left * np.geomspace(1, 30, 12)) @ right).astype(np.float32))
    within = left.T @ step @ right.T
    assert within == pytest.approx(np.eye(12), abs=0.35)
