"""The gradients of a `Network`, and of its loss on partly labelled scans."""

import numpy as np

from ..learning.convolution import convolve_and_correlate, slope_of_weights, tile_for, transformed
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


def backpropagate(network: Network, trace: Trace, error: np.ndarray, slopes: Slopes) -> np.ndarray:
    """Put each layer's gradient into `slopes`, given that of the answer. Returns that of the input."""

    def back(layer: Layer, error: np.ndarray) -> np.ndarray:
        taken, given = trace.pop(layer)
        error = error if layer is network.up else error * (given > 0)
        rows = error.reshape(-1, error.shape[3])
        if layer.weights.ndim == 2:
            earlier, weights = (rows @ layer.weights.T).reshape(taken.shape), taken.reshape(len(rows), -1).T @ rows
        else:
            products = transformed(_reversed(layer.weights), tile_for(error.shape))
            earlier, slope = convolve_and_correlate(error, products, taken)
            weights = _reversed(slope_of_weights(slope))
        slopes[layer] = Layer(weights, np.ones(len(rows), np.float32) @ rows)
        return earlier

    error = back(network.up, error)
    error += back(network.after, error)
    if network.inner:
        error += unfold(backpropagate(network.inner, trace, fold(error), slopes), error.shape)
    error += back(network.before, error)
    return back(network.down, error)


def _reversed(weights: np.ndarray) -> np.ndarray:
    """The filter that carries errors from a convolution's outputs to its inputs."""
    return weights[::-1, ::-1, ::-1].swapaxes(3, 4)
