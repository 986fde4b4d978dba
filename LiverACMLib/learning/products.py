"""Matrix products inside kernels.

Ours are small and many. Through BLAS, each would cost a call, a copy, and more passes for its biases and its floor.
"""

from typing import Any

import numpy as np

from ..scan.lanes import LANES, larger, load, repeat, store
from ..scan.parallel import in_slabs, inlined, kernel

# A matrix within an array: the array, the flat index of its first element, and the distance between its rows.
Matrix = tuple[np.ndarray, int, int]

NO_FLOOR: Any = np.float32(-np.inf)
_ROWS_AT_ONCE = 24
_IN_ORDER = np.zeros((0, 1), np.int32)


@inlined
def multiply(
    left: Matrix, step: int, right: Matrix, start: Matrix, floor: float, out: Matrix, rows: int, depth: int,
    columns: int,
) -> None:  # fmt: skip
    """out = max(start + left @ right, floor), for whole lanes of columns. The columns of `left` are `step` apart."""
    (a, a_first, a_row), (b, b_first, b_row), (c, c_first, c_row), (d, d_first, d_row) = left, right, start, out
    for i in range(0, rows, 6):  # six rows of lanes fill the registers of AVX2; past the last row, that one is repeated
        last = rows - 1
        j, k, m, n, p = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last), min(i + 5, last)
        for column in range(0, columns, LANES):
            at = c_first + column
            one, two, three = load(c, at + i * c_row), load(c, at + j * c_row), load(c, at + k * c_row)
            four, five, six = load(c, at + m * c_row), load(c, at + n * c_row), load(c, at + p * c_row)
            for term in range(depth):
                lanes, at = load(b, b_first + term * b_row + column), a_first + term * step
                one = one + lanes * repeat(a, at + i * a_row)
                two = two + lanes * repeat(a, at + j * a_row)
                three = three + lanes * repeat(a, at + k * a_row)
                four = four + lanes * repeat(a, at + m * a_row)
                five = five + lanes * repeat(a, at + n * a_row)
                six = six + lanes * repeat(a, at + p * a_row)
            at = d_first + column
            store(d, at + i * d_row, larger(one, floor))
            store(d, at + j * d_row, larger(two, floor))
            store(d, at + k * d_row, larger(three, floor))
            store(d, at + m * d_row, larger(four, floor))
            store(d, at + n * d_row, larger(five, floor))
            store(d, at + p * d_row, larger(six, floor))


def in_whole_lanes(array: np.ndarray) -> np.ndarray:
    """As contiguous float32, with zeros after its last column."""
    padded = np.zeros((*array.shape[:-1], -(-array.shape[-1] // LANES) * LANES), np.float32)
    padded[..., : array.shape[-1]] = array
    return padded


def affine(
    image: np.ndarray, weights: np.ndarray, biases: np.ndarray, floor: float, sources: np.ndarray = _IN_ORDER
) -> np.ndarray:
    """max(voxel @ weights + biases, floor), as a row for each voxel, or for the voxels in each row of `sources`."""
    image, padded = image.reshape(-1, image.shape[-1]), in_whole_lanes(biases)
    if image.shape[1] * sources.shape[1] != len(weights):
        raise ValueError("the weights are for another number of inputs")
    out = np.empty((len(sources) or len(image), len(padded)), np.float32)
    in_slabs(_affine, len(out), image, sources, in_whole_lanes(weights), padded, np.float32(floor), out, _IN_ORDER)
    return out[:, : len(biases)]


def add_affine(
    image: np.ndarray, weights: np.ndarray, biases: np.ndarray, out: np.ndarray, targets: np.ndarray
) -> None:
    """Share each voxel @ weights + biases out among the voxels of `out` in its row of `targets`."""
    image, out = (one.reshape(-1, one.shape[-1]) for one in (image, out))
    in_slabs(_affine, len(image), image, _IN_ORDER, weights, biases, NO_FLOOR, out, targets)


@kernel
def _affine(
    start: int, stop: int, image: np.ndarray, sources: np.ndarray, weights: np.ndarray, biases: np.ndarray,
    floor: np.float32, out: np.ndarray, targets: np.ndarray,
) -> None:  # fmt: skip
    """A source or a target of -1 lies beyond the image."""
    (depth, columns), taken, given = weights.shape, image.shape[1], out.shape[1]
    inputs, outputs = np.empty((_ROWS_AT_ONCE, depth), np.float32), np.empty((_ROWS_AT_ONCE, columns), np.float32)
    for first in range(start, stop, _ROWS_AT_ONCE):
        rows = min(_ROWS_AT_ONCE, stop - first)
        for row in range(rows if len(sources) else 0):
            for part in range(sources.shape[1]):
                voxel, at = sources[first + row, part], row * depth + part * taken
                for channel in range(0, taken, LANES):
                    store(inputs, at + channel, load(image, max(voxel, 0) * taken + channel) * (voxel >= 0))
        left = (inputs, 0, depth) if len(sources) else (image, first * depth, depth)
        answer = (outputs, 0, columns) if len(targets) else (out, first * columns, columns)
        multiply(left, 1, (weights, 0, columns), (biases, 0, 0), floor, answer, rows, depth, columns)
        for row in range(rows if len(targets) else 0):
            for part in range(targets.shape[1]):
                voxel, at = targets[first + row, part], row * columns + part * given
                for channel in range(0, given if voxel >= 0 else 0, LANES):
                    place = voxel * given + channel
                    store(out, place, load(out, place) + load(outputs, at + channel))
