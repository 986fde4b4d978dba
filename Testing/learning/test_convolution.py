import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from LiverACMLib.learning.convolution import convolve, convolve_and_correlate, slope_of_weights, transformed
from LiverACMLib.learning.network import evened, fine_maps, fold, fold_bytes
from LiverACMLib.scan.parallel import using_threads

SHAPES = st.tuples(st.integers(1, 21), st.integers(1, 21), st.integers(1, 21))


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def by_scipy(image, weights):
    def output(k):
        return sum(ndimage.correlate(image[..., c], weights[..., c, k], mode="constant") for c in range(3))

    return np.stack([output(k) for k in range(weights.shape[4])], axis=-1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(SHAPES, st.sampled_from([2, 4]))
def test_it_is_scipys_correlation_for_any_shape(shape, tile):
    image, weights = normal(0, *shape, 3), normal(1, 3, 3, 3, 3, 2)
    assert convolve(image, transformed(weights, tile)) == pytest.approx(by_scipy(image, weights), abs=3e-3)


@pytest.mark.parametrize("tile", [2, 4])
def test_the_filters_gradient_is_the_effect_of_each_weight(tile):
    image, weights, other = normal(0, 9, 21, 30, 3), normal(1, 3, 3, 3, 3, 2), normal(2, 9, 21, 30, 2)
    out, slope = convolve_and_correlate(image, transformed(weights, tile), other)
    assert out == pytest.approx(by_scipy(image, weights), abs=3e-3)
    for seed in range(3, 6):
        change = normal(seed, *weights.shape)
        assert np.vdot(slope_of_weights(slope), change) == pytest.approx(np.vdot(by_scipy(image, change), other), 2e-3)


def test_threads_change_nothing():
    image, products = normal(0, 30, 40, 40, 3), transformed(normal(1, 3, 3, 3, 3, 2), 4)
    with using_threads(1):
        alone = convolve(image, products)
    with using_threads(3):
        assert np.array_equal(convolve(image, products), alone)


def test_bytes_are_folded_and_fine_answers_unfolded_as_numpy_does_it():
    random = np.random.default_rng(0)
    voxels, ways = random.integers(0, 256, (5, 6, 7), np.uint8), random.random((256, 3), np.float32)
    fold_bytes(voxels, ways, inputs := np.zeros((3, 3, 4, 24), np.float32))
    assert np.array_equal(inputs, fold(ways[evened(voxels)]))
    odds = np.exp(3 * ways[voxels])
    expected = np.moveaxis(255 * odds / odds.sum(axis=-1, keepdims=True), -1, 0)[1:]
    assert np.abs(fine_maps(3 * inputs, voxels.shape) - expected).max() <= 0.501
