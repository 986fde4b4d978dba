import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from LiverACMLib.learning.convolution import add_convolved, convolve_and_correlate
from LiverACMLib.learning.network import evened, fine_maps, fold, fold_bytes, unfold
from LiverACMLib.learning.perceptron import Perceptron
from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.training.network_trainer import untrained

SHAPES = st.tuples(st.integers(1, 21), st.integers(1, 21), st.integers(1, 21))


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def by_scipy(image, weights):
    def output(k):
        return sum(ndimage.correlate(image[..., c], weights[..., c, k], mode="constant") for c in range(16))

    return np.stack([output(k) for k in range(16)], axis=-1)


def convolved(image, weights, biases):
    add_convolved(image, weights, biases, out := np.empty_like(image))
    return out


@settings(max_examples=15, deadline=None, derandomize=True)
@given(SHAPES)
def test_it_adds_scipys_correlation_for_any_shape(shape):
    image, weights, biases = normal(0, *shape, 16), normal(1, 3, 3, 3, 16, 16), normal(2, 16)
    expected = image + np.maximum(by_scipy(image, weights) + biases, 0)
    assert np.abs(convolved(image, weights, biases) - expected).max() < 5e-3


@pytest.mark.parametrize("shape", [(3, 6, 7), (9, 21, 14)])
def test_the_filters_gradient_is_the_effect_of_each_weight(shape):
    image, weights, other = normal(0, *shape, 16), normal(1, 3, 3, 3, 16, 16), normal(2, *shape, 16)
    slope = convolve_and_correlate(image, weights, other, out := np.ones_like(image))
    assert np.abs(out - 1 - by_scipy(image, weights)).max() < 5e-3
    for seed in range(3, 6):
        change = normal(seed, *weights.shape)
        assert np.vdot(slope, change) == pytest.approx(np.vdot(by_scipy(image, change), other), 2e-3)


def test_threads_change_nothing():
    arguments = normal(0, 30, 40, 40, 16), normal(1, 3, 3, 3, 16, 16), normal(2, 16)
    with using_threads(1):
        alone = convolved(*arguments)
    with using_threads(3):
        assert np.array_equal(convolved(*arguments), alone)


def test_a_network_is_its_layers_one_after_another():
    def expected(level, image):
        def convolution(layer, image):
            return image + np.maximum(by_scipy(image, layer.weights) + layer.biases, 0)

        image = convolution(level.before, np.maximum(image @ level.down.weights + level.down.biases, 0))
        image += unfold(expected(level.inner, fold(image)), image.shape) if level.inner else 0
        return convolution(level.after, image) @ level.up.weights + level.up.biases

    network, image = untrained(5, (16, 16, 16), 3, np.random.default_rng(0)), normal(0, 7, 9, 10, 5)
    for layer in network.layers:
        layer.biases[...] = normal(1, len(layer.biases))
    assert np.abs(network.apply(image) - expected(network, image)).max() < 1e-3


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 70), min_size=2, max_size=4), st.integers(0, 120))
def test_a_perceptron_predicts_what_its_activations_end_in(sizes, count):
    pairs = list(itertools.pairwise(sizes))
    weights = tuple(normal(0, outputs, inputs) / 40 for inputs, outputs in pairs)
    perceptron = Perceptron(weights, tuple(normal(1, outputs, 1) for _, outputs in pairs))
    features = np.random.default_rng(0).integers(0, 256, (sizes[0], count), np.uint8)
    expected = perceptron.activations(features.astype(np.float32))[-1]
    assert np.allclose(perceptron.predict(features), expected, atol=1e-4)


def test_arrays_that_do_not_fit_never_reach_a_kernel():
    network = untrained(5, (16, 16), 3, np.random.default_rng(0))
    for change in {"before": network.down}, {"up": network.inner.down}, {"inner": network}:
        with pytest.raises(ValueError, match="do not fit"):
            replace(network, **change)
    with pytest.raises(ValueError, match="number of inputs"):
        network.apply(normal(0, 4, 4, 4, 6))
    with pytest.raises(ValueError, match="number of inputs"):
        Perceptron((normal(0, 1, 9),), (normal(0, 1, 1),)).predict(np.zeros((8, 20), np.uint8))


def test_bytes_are_folded_and_fine_answers_unfolded_as_numpy_does_it():
    random = np.random.default_rng(0)
    voxels, ways = random.integers(0, 256, (5, 6, 7), np.uint8), random.random((256, 3), np.float32)
    fold_bytes(voxels, ways, inputs := np.zeros((3, 3, 4, 24), np.float32))
    assert np.array_equal(inputs, fold(ways[evened(voxels)]))
    odds = np.exp(3 * ways[voxels])
    expected = np.moveaxis(255 * odds / odds.sum(axis=-1, keepdims=True), -1, 0)[1:]
    assert np.abs(fine_maps(3 * inputs, voxels.shape) - expected).max() <= 0.501
