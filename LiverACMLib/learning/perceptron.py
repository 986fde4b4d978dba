"""A multi-layer perceptron as plain arrays."""

from dataclasses import dataclass

import numpy as np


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
        outputs = self.activations(features.astype(np.float32))[-1]
        return outputs if len(outputs) > 1 else outputs[0]


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)  # a form that cannot overflow
