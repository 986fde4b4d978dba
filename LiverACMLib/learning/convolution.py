"""3 × 3 × 3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016), for float32 (z, y, x, channels).

Tiles of the image and the filter are each taken to a basis in which convolving is one product for each element, which
needs an eighth of the multiplications. Beyond its edges an image is zero. Filters are (3, 3, 3, inputs, outputs), with
as many outputs as inputs, in whole lanes.
"""

import functools

import numpy as np

from ..scan.lanes import LANES, Lanes, larger, load, store, zeros
from ..scan.parallel import in_slabs, inlined, kernel
from .products import NO_FLOOR, multiply

_TILE, _ELEMENTS = 4, 6**3
_TILES_AT_ONCE = 12  # they stay in the cache from the image to the answer
_FEW_VOXELS = 400  # an image of fewer does not repay transforming the filter
# Toom and Cook's scheme at 0, 1, -1, 2, -2 and infinity: this is its matrix for the filter along one axis.
_ALONG_AXIS = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_TO_BASIS = functools.reduce(np.kron, [_ALONG_AXIS] * 3).astype(np.float32)
_NO_IMAGE, _NO_SLOPE = np.zeros((0, 0, 0, 0), np.float32), np.zeros((0, 0), np.float32)


def add_convolved(image: np.ndarray, weights: np.ndarray, biases: np.ndarray, out: np.ndarray) -> None:
    """out[v] = image[v] + max(biases + the sum over offsets k of image[v + k - 1] @ weights[k], 0)"""
    if image[..., 0].size < _FEW_VOXELS:
        sums = _neighbourhoods(image) @ weights.reshape(-1, len(biases)) + biases
        np.add(image, np.maximum(sums, 0).reshape(image.shape), out=out)
        return
    products = _TO_BASIS @ weights.reshape(27, -1)
    in_slabs(_convolve, _tiles_in(image), image, products, biases, np.float32(0), image, out, _NO_IMAGE, _NO_SLOPE)


def convolve_and_correlate(image: np.ndarray, weights: np.ndarray, other: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Add the plain convolution to `out`. Returns the gradient of `weights` for its inner product with `other`."""
    channels = image.shape[3]
    if image[..., 0].size < _FEW_VOXELS:
        rows = _neighbourhoods(image)
        out += (rows @ weights.reshape(-1, channels)).reshape(out.shape)
        return np.reshape(rows.T @ other.reshape(-1, channels), weights.shape)
    products, biases = _TO_BASIS @ weights.reshape(27, -1), np.zeros(channels, np.float32)
    _convolve(0, _tiles_in(image), image, products, biases, NO_FLOOR, out, out, other, slope := np.zeros_like(products))
    return np.reshape(_TO_BASIS.T @ slope, weights.shape)


def _neighbourhoods(image: np.ndarray) -> np.ndarray:
    padded = np.zeros(np.add(image.shape, (2, 2, 2, 0)), np.float32)
    padded[1:-1, 1:-1, 1:-1] = image
    cubes = np.lib.stride_tricks.sliding_window_view(padded, (3, 3, 3, image.shape[3]))
    return cubes.reshape(-1, 27 * image.shape[3])


def _tiles_in(image: np.ndarray) -> int:
    return int(np.prod([-(-length // _TILE) for length in image.shape[:3]]))


@kernel
def _convolve(
    start: int, stop: int, image: np.ndarray, products: np.ndarray, biases: np.ndarray, floor: np.float32,
    onto: np.ndarray, out: np.ndarray, other: np.ndarray, slope: np.ndarray,
) -> None:  # fmt: skip
    channels, at_once = image.shape[3], _TILES_AT_ONCE * (2 if len(slope) else 1)
    # Each product takes the place of the element before its own, so a tile has room for one more.
    size, nothing = (_ELEMENTS + 1) * channels, np.zeros(channels, np.float32)
    tiles, others = np.empty((at_once, size), np.float32), np.empty((at_once if len(slope) else 0, size), np.float32)
    for first in range(start, stop, at_once):
        count = min(at_once, stop - first)
        for tile in range(count):
            _to_basis(image, first + tile, tiles, tile * size + channels, False)
            if len(slope):
                _to_basis(other, first + tile, others, tile * size, True)
        for element in range(_ELEMENTS):
            at, square = element * channels, element * channels * channels
            if len(slope):
                sums = slope, square, channels
                turned = tiles, at + channels, 1
                multiply(turned, size, (others, at, size), sums, NO_FLOOR, sums, channels, count, channels)
            left, right = (tiles, at + channels, size), (products, square, channels)
            multiply(left, 1, right, (nothing, 0, 0), NO_FLOOR, (tiles, at, size), count, channels, channels)
        for tile in range(count):
            _from_basis(tiles, tile * size, first + tile, biases, floor, onto, out)


@inlined
def _corner(image: np.ndarray, tile: int) -> tuple[int, int, int]:
    rows, columns = -(-image.shape[1] // _TILE), -(-image.shape[2] // _TILE)
    return _TILE * (tile // (rows * columns)), _TILE * (tile // columns % rows), _TILE * (tile % columns)


@inlined
def _to_basis(image: np.ndarray, tile: int, out: np.ndarray, first: int, as_output: bool) -> None:
    """A tile with the voxels around it; or the tile alone, by the transpose of `_from_basis`."""
    (depth, height, width, channels), (z, y, x) = image.shape, _corner(image, tile)
    if not as_output:
        z, y, x = z - 1, y - 1, x - 1
    size = _TILE if as_output else _TILE + 2
    for channel in range(0, channels, LANES):
        for k in range(size):
            for j in range(size):
                row = ((z + k) * height + y + j) * width * channels + channel
                end = width if 0 <= z + k < depth and 0 <= y + j < height else 0
                a, b = _voxel(image, row, x, end), _voxel(image, row, x + 1, end)
                c, d = _voxel(image, row, x + 2, end), _voxel(image, row, x + 3, end)
                e, f = _voxel(image, row, x + 4, end), _voxel(image, row, x + 5, end)
                _spread(a, b, c, d, e, f, out, first + channel + (36 * k + 6 * j) * channels, channels, as_output)
            for i in range(6):
                _spread_line(out, first + channel + (36 * k + i) * channels, 6 * channels, as_output)
        for i in range(36):
            _spread_line(out, first + channel + i * channels, 36 * channels, as_output)


@inlined
def _voxel(image: np.ndarray, row: int, x: int, end: int) -> Lanes:
    return load(image, row + x * image.shape[3]) if 0 <= x < end else zeros()


@inlined
def _spread_line(tiles: np.ndarray, at: int, step: int, as_output: bool) -> None:
    a, b, c = load(tiles, at), load(tiles, at + step), load(tiles, at + 2 * step)
    d, e, f = load(tiles, at + 3 * step), load(tiles, at + 4 * step), load(tiles, at + 5 * step)
    _spread(a, b, c, d, e, f, tiles, at, step, as_output)


@inlined
def _spread(
    a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes, f: Lanes, out: np.ndarray, at: int, step: int, as_output: bool
) -> None:
    if as_output:
        store(out, at, a)
        store(out, at + 5 * step, d)
        _sum_and_difference(a + c, b + d, out, at + step, step)
        _sum_and_difference(a + 4 * c, 2 * b + 8 * d, out, at + 3 * step, step)
    else:
        store(out, at, 4 * a + (e - 5 * c))
        store(out, at + 5 * step, 4 * b + (f - 5 * d))
        _sum_and_difference(e - 4 * c, d - 4 * b, out, at + step, step)
        _sum_and_difference(e - c, 2 * (d - b), out, at + 3 * step, step)


@inlined
def _sum_and_difference(even: Lanes, odd: Lanes, out: np.ndarray, at: int, step: int) -> None:
    store(out, at, even + odd)
    store(out, at + step, even - odd)


@inlined
def _from_basis(
    tiles: np.ndarray, first: int, tile: int, biases: np.ndarray, floor: np.float32, onto: np.ndarray, out: np.ndarray
) -> None:
    (depth, height, width, channels), (z, y, x) = out.shape, _corner(out, tile)
    for channel in range(0, channels, LANES):
        for i in range(36):
            _collect_line(tiles, first + channel + i * channels, 36 * channels)
        for k in range(min(_TILE, depth - z)):
            plane = first + channel + 36 * k * channels
            for i in range(6):
                _collect_line(tiles, plane + i * channels, 6 * channels)
            for j in range(min(_TILE, height - y)):
                line, row = plane + 6 * j * channels, (((z + k) * height + y + j) * width + x) * channels + channel
                _collect_line(tiles, line, channels)
                for at in range(0, min(_TILE, width - x) * channels, channels):
                    answer = larger(load(tiles, line + at) + load(biases, channel), floor)
                    store(out, row + at, load(onto, row + at) + answer)


@inlined
def _collect_line(tiles: np.ndarray, at: int, step: int) -> None:
    """From six elements, four that take the places of the first."""
    b, c = load(tiles, at + step), load(tiles, at + 2 * step)
    inner_sum, inner_difference = b + c, b - c
    d, e = load(tiles, at + 3 * step), load(tiles, at + 4 * step)
    outer_sum, outer_difference = d + e, d - e
    store(tiles, at, load(tiles, at) + inner_sum + outer_sum)
    store(tiles, at + step, inner_difference + 2 * outer_difference)
    store(tiles, at + 2 * step, inner_sum + 4 * outer_sum)
    store(tiles, at + 3 * step, inner_difference + 8 * outer_difference + load(tiles, at + 5 * step))
