"""A multi-layer perceptron as plain arrays."""

import functools
from dataclasses import dataclass

import numpy as np

from ..scan.lanes import LANES, load, store
from ..scan.parallel import kernel
from .products import NO_FLOOR, in_whole_lanes, multiply

_AT_ONCE = 3 * LANES


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Rectified hidden layers and logistic outputs. Weights are (outputs, inputs), biases (outputs, 1)."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    def activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Every layer's values for float32 inputs (features, n): the inputs first, the probabilities last."""
        layers = [inputs]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            values = weights @ layers[-1]
            values += biases
            layers.append(np.maximum(values, 0, out=values) if len(layers) < len(self.weights) else values)
        layers[-1] = logistic(layers[-1])
        return layers

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Probabilities (n,), or (outputs, n) if there are several, for bytes of shape (features, n)."""
        if [len(features), *map(len, self.weights[:-1])] != [weights.shape[1] for weights in self.weights]:
            raise ValueError("the weights are for another number of inputs")  # which the kernel would not notice
        log_odds = np.empty((len(self.biases[-1]), features.shape[1]), np.float32)
        _predict(np.ascontiguousarray(features, np.uint8), *self._packed, self._packed[1].max(), log_odds)
        return logistic(log_odds if len(log_odds) > 1 else log_odds[0])

    @functools.cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray]:
        """In one vector, each layer's biases and then its row for each input; and each layer's inputs and outputs."""
        layers = [in_whole_lanes(np.hstack(pair).T) for pair in zip(self.biases, self.weights, strict=True)]
        return np.concatenate(layers, axis=None), np.array([(len(one) - 1, one.shape[1]) for one in layers])


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)  # a form that cannot overflow


@kernel
def _predict(features: np.ndarray, packed: np.ndarray, sizes: np.ndarray, widest: int, log_odds: np.ndarray) -> None:
    count, room = features.shape[1], _AT_ONCE * widest
    values = np.empty(2 * room, np.float32)  # layers take turns to read one half and write the other
    for first in range(0, count, _AT_ONCE):
        rows = min(_AT_ONCE, count - first)
        for feature in range(len(features)):
            for row in range(0, rows - LANES + 1, LANES):
                store(values, feature * _AT_ONCE + row, load(features, feature * count + first + row))
            for row in range(rows - rows % LANES, rows):
                values[feature * _AT_ONCE + row] = features[feature, first + row]
        taken, step, at = (values, 0, 1), _AT_ONCE, 0
        for layer in range(len(sizes)):
            inputs, outputs = sizes[layer, 0], sizes[layer, 1]
            given, floor = (values, room - taken[1], outputs), np.float32(0) if layer < len(sizes) - 1 else NO_FLOOR
            multiply(taken, step, (packed, at + outputs, outputs), (packed, at, 0), floor, given, rows, inputs, outputs)
            taken, step, at = given, 1, at + (inputs + 1) * outputs
        for output in range(len(log_odds)):
            for row in range(rows):
                log_odds[output, first + row] = values[taken[1] + row * taken[2] + output]
