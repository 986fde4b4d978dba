"""Fit a perceptron by AdamW on the cross-entropy.

Scikit-learn's perceptron takes no fractional or unknown labels; docs/speed.md has the comparison.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..learning.perceptron import Perceptron
from ..scan.parallel import kernel

BATCH = 512
PEAK_RATE = 4e-3
ADAPTING_RATE, ADAPTING_DECAY = 3e-4, 30.0


@dataclass(frozen=True)
class AdamW:
    """A `Learner` of perceptrons. `updates` is the number of batches for all rows; fewer rows get fewer.

    Given a `start`, it learns more slowly, and the weights decay towards that network's and not towards zero.
    """

    hidden: tuple[int, ...]
    updates: int
    start: Perceptron | None = None
    # With a few dozen patients, holding a network back helps more on new ones than widening it or training longer.
    weight_decay: float = 0.5
    dropout: float = 0.1

    def fit(self, features: np.ndarray, targets: np.ndarray, rows: np.ndarray, seed: int) -> Perceptron:
        random = np.random.default_rng(seed)
        glimpse = features[random.choice(rows, 20_000)].astype(np.float32)
        mean, scale = glimpse.mean(axis=0), 1 / np.maximum(glimpse.std(axis=0), 8)
        sizes = [features.shape[1], *self.hidden, targets[0].size]
        state = np.zeros((5, sum((inputs + 1) * outputs for inputs, outputs in itertools.pairwise(sizes))), np.float32)
        network, slopes = _laid_over(state[0], sizes), _laid_over(state[1], sizes)
        for weights in network.weights:
            weights[...] = random.normal(0, weights.shape[1] ** -0.5, weights.shape)
        rate, decay = PEAK_RATE, self.weight_decay
        if self.start:
            begun = _reading(self.start, -mean * scale, 1 / scale)
            for ours, theirs in zip(network.weights + network.biases, begun.weights + begun.biases, strict=True):
                ours[...] = theirs
            state[4], rate, decay = state[0], ADAPTING_RATE, ADAPTING_DECAY

        updates = max(1, self.updates * len(rows) // len(features))
        order = np.concatenate([random.permutation(rows) for _ in range(updates * BATCH // len(rows) + 1)])
        inputs = np.empty((BATCH, sizes[0]), np.float32)
        kept = ((random.random((BATCH + 997, sizes[0])) >= self.dropout) / (1 - self.dropout)).astype(np.float32)
        for update in range(updates):
            batch = order[update * BATCH : (update + 1) * BATCH]
            _standardise(features, batch, mean, scale, inputs)
            inputs *= kept[update % 997 :][:BATCH]
            backpropagate(network, inputs.T, targets[batch].T, slopes)
            progress = (update + 1) / updates
            _adamw(state, rate * min(20 * progress, 1.01 - progress), decay, update + 1)

        return _reading(network, mean, scale)  # so that it takes bytes as they are


def _reading(network: Perceptron, shift: np.ndarray, scale: np.ndarray) -> Perceptron:
    """The network that makes of x what this one makes of (x - shift) * scale."""
    first = network.weights[0] * scale
    return Perceptron((first, *network.weights[1:]), (network.biases[0] - first @ shift[:, None], *network.biases[1:]))


def backpropagate(network: Perceptron, inputs: np.ndarray, targets: np.ndarray, slopes: Perceptron) -> None:
    """Write the gradient of the mean cross-entropy into the arrays of `slopes`. A NaN target teaches nothing."""
    *layers, probabilities = network.activations(inputs)
    error = np.where(np.isnan(targets), 0, probabilities - targets) / np.float32(inputs.shape[1])
    for depth in reversed(range(len(layers))):
        np.matmul(error, layers[depth].T, out=slopes.weights[depth])
        error.sum(axis=1, keepdims=True, out=slopes.biases[depth])
        if depth:
            error = np.dot(network.weights[depth].T, error)
            error *= layers[depth] > 0


def _laid_over(flat: np.ndarray, sizes: Sequence[int]) -> Perceptron:
    """A perceptron whose arrays are views of one vector, so that one kernel call updates them all."""
    shapes = [shape for inputs, outputs in itertools.pairwise(sizes) for shape in ((outputs, inputs), (outputs, 1))]
    parts = np.split(flat, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    arrays = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return Perceptron(tuple(arrays[0::2]), tuple(arrays[1::2]))


@kernel
def _standardise(features: np.ndarray, rows: np.ndarray, mean: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(rows)):
        row, target = features[rows[i]], out[i]
        for j in range(len(row)):
            target[j] = (np.float32(row[j]) - mean[j]) * scale[j]


@kernel
def _adamw(state: np.ndarray, rate: float, decay: float, step: int) -> None:
    """One update. The rows of `state` are parameters, gradient, its running mean and mean square, and anchors."""
    values, slopes, means, squares, anchors = state[0], state[1], state[2], state[3], state[4]
    stride = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    pull, tiny = np.float32(rate * decay), np.float32(1e-14)
    for i in range(len(values)):
        slope = slopes[i] + tiny  # keeps a dead unit's moments from decaying into slow denormal numbers
        means[i] += np.float32(0.1) * (slope - means[i])
        squares[i] += np.float32(0.01) * (slope * slope - squares[i])
        values[i] -= pull * (values[i] - anchors[i]) + stride * means[i] / (np.sqrt(squares[i]) + np.float32(1e-8))
