"""Muon (Jordan et al., 2024): momentum whose steps are made orthogonal, so that every direction learns at one pace.

On a CPU a network gets only a few thousand updates, and learns several times as much from them as with Adam.
"""

import numpy as np

_MOMENTUM = 0.95
_POLYNOMIAL = 3.4445, -4.775, 2.0315  # applied again and again, it takes every singular value to about one
_ROUNDS = 4
_LEAST_SIZE = 2000  # a smaller array, such as the biases, takes Adam's steps
_ADAM_RATE = 0.27  # against Muon's


class Muon:
    """Updates one array in place."""

    def __init__(self, values: np.ndarray, decay: float) -> None:
        self._values, self._decay, self._steps = values, decay, 0
        self._mean, self._square = np.zeros_like(values), np.zeros_like(values)

    def step(self, slope: np.ndarray, rate: float) -> None:
        self._steps += 1
        slope = slope + np.float32(1e-14)  # keeps a dead unit's momentum from decaying into slow denormal numbers
        self._mean += (1 - _MOMENTUM) * (slope - self._mean)
        if self._values.size < _LEAST_SIZE:
            self._square += max(0.01, 1 / self._steps) * (slope * slope - self._square)
            self._values -= _ADAM_RATE * rate * self._mean / (np.sqrt(self._square) + 1e-8)
            return
        ahead = _MOMENTUM * self._mean + (1 - _MOMENTUM) * slope
        self._values *= 1 - rate * self._decay
        self._values -= rate * orthogonalised(ahead.reshape(-1, ahead.shape[-1])).reshape(ahead.shape)


def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """By Newton-Schulz iteration, on the small side's Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-20))
    gram = matrix.T @ matrix
    whole = identity = np.eye(len(gram), dtype=np.float32)
    for _ in range(_ROUNDS):
        factor = _POLYNOMIAL[0] * identity + _POLYNOMIAL[1] * gram + _POLYNOMIAL[2] * gram @ gram
        whole, gram = whole @ factor, factor @ gram @ factor
    return matrix @ whole
