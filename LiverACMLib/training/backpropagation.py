"""The gradients of a `Network`, and of its loss on partly labelled scans."""

import numpy as np

from ..learning.convolution import convolve_and_correlate
from ..learning.network import Layer, Network, Trace, fold, softmax, unfold

Slopes = dict[Layer, Layer]

_OVERLAP_WEIGHT = 0.2  # of each organ's 1 - Dice, beside the cross-entropy, which alone gives up the small organs
_LEAST_VOXELS = 2  # of an organ in a patch, for its Dice to mean anything


def slope_of_loss(scores: np.ndarray, shares: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The gradient of the `scores`, given each class's true share (classes, voxels), the background first.

    A class that is not `known` counts as background, in the answer as in the labels (Shi et al., 2021).
    """
    probabilities = softmax(scores.reshape(1, 1, -1, len(known)))
    merged = np.where(known[:, None], probabilities, probabilities[~known].sum(axis=0))
    slope = shares[known * np.arange(len(known))] / merged * np.float32(-1 / shares.shape[1])
    for row in np.flatnonzero(known & (shares.sum(axis=1) > _LEAST_VOXELS)):
        found, true = probabilities[row], shares[row]
        total = found @ found + true @ true + 10
        slope[row] += 2 * _OVERLAP_WEIGHT / total * ((2 * found @ true + 1) / total * found - true)
    slope *= probabilities
    slope -= probabilities * slope.sum(axis=0)
    return np.ascontiguousarray(slope.T).reshape(scores.shape)


def backpropagate(network: Network, taken: np.ndarray, trace: Trace, error: np.ndarray, slopes: Slopes) -> np.ndarray:
    """Put each layer's gradient into `slopes`, given that of the answer to `taken`. Returns that of the first image."""

    def slope_of(layer: Layer, image: np.ndarray, error: np.ndarray) -> None:
        rows = error.reshape(-1, error.shape[3])
        slopes[layer] = Layer(image.reshape(len(rows), -1).T @ rows, _total(rows))

    def back_through(layer: Layer, image: np.ndarray, given: np.ndarray) -> None:
        own = error * (given > image)
        weights = convolve_and_correlate(own, _reversed(layer.weights), image, error)
        slopes[layer] = Layer(_reversed(weights), _total(own.reshape(-1, own.shape[3])))

    first, second, third, last = trace.pop(network)
    slope_of(network.up, last, error)
    error = _back(network.up, error)
    back_through(network.after, third, last)
    if inner := network.inner:
        error += unfold(_back(inner.down, backpropagate(inner, fold(second), trace, fold(error), slopes)), error.shape)
    back_through(network.before, first, second)
    error *= first > network.floor
    slope_of(network.down, taken, error)
    return error


def _back(layer: Layer, error: np.ndarray) -> np.ndarray:
    return np.reshape(error.reshape(-1, error.shape[3]) @ layer.weights.T, (*error.shape[:3], -1))


def _total(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.ones(len(rows), np.float32) @ rows)  # several times as fast as a sum down the columns


def _reversed(weights: np.ndarray) -> np.ndarray:
    """The filter that carries errors from a convolution's outputs to its inputs."""
    return weights[::-1, ::-1, ::-1].swapaxes(3, 4)
