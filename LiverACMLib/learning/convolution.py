"""3 × 3 × 3 convolution by Winograd's minimal filtering (Lavin and Gray, 2016), for float32 (z, y, x, channels).

Tiles of the image and the filter are each taken to a basis in which convolving is one product for each element. That
needs an eighth of the multiplications, and leaves them all to BLAS. Beyond its edges an image is zero.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ..scan.parallel import each, kernel

_TAPS = 5  # the most entries in a row of any of the matrices below
_TILES_AT_ONCE = 64  # enough for a matrix product to run at speed, and few enough to stay in the cache


@dataclass(frozen=True, eq=False)
class _Basis:
    """Along one axis, for a tile of n voxels: matrices from its n + 2 inputs, from the filter, and to its outputs."""

    image: np.ndarray
    weights: np.ndarray
    output: np.ndarray


def _basis_at(points: list[float]) -> _Basis:
    """Toom and Cook's: evaluate both polynomials at these points and at infinity, multiply, and interpolate."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]])

    size = len(points) + 1
    return _Basis(np.linalg.inv(evaluation(size)).T.round(12), evaluation(3), evaluation(size - 2).T)


_BASES = {2: _basis_at([0, 1, -1]), 4: _basis_at([0, 1, -1, 2, -2])}


def tile_for(shape: tuple[int, ...]) -> int:
    """A larger tile saves more on the image, but makes the filter larger, which a small image does not repay."""
    return 4 if np.prod(shape[:3]) > 8 * shape[3] else 2


def transformed(weights: np.ndarray, tile: int) -> np.ndarray:
    """From a filter (3, 3, 3, inputs, outputs), the ((tile + 2)³, inputs, outputs) that `convolve` takes."""
    as_tiles = weights.transpose(1, 2, 0, 3, 4)  # whose elements run (y, x, z)
    return _along_each_axis(_BASES[tile].weights, as_tiles).reshape(-1, *weights.shape[3:])


def slope_of_weights(slope: np.ndarray) -> np.ndarray:
    """From the gradient of a transformed filter, that of the filter."""
    size = round(len(slope) ** (1 / 3))
    as_tiles = _along_each_axis(_BASES[size - 2].weights.T, slope.reshape(size, size, size, *slope.shape[1:]))
    return as_tiles.transpose(2, 0, 1, 3, 4)


def convolve(image: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Output voxel v is the sum over offsets k of image[v + k - 1] @ weights[k]; `products` are those, transformed."""
    tile, out = round(len(products) ** (1 / 3)) - 2, np.empty((*image.shape[:3], products.shape[2]), np.float32)
    each(lambda slab: _from_tiles(_to_tiles(image, slab, tile) @ products, tile, out[slab]), _slabs(image, tile))
    return out


def convolve_and_correlate(image: np.ndarray, products: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The convolution, and the gradient of `products` for its inner product with `other`."""
    tile, out, slope = round(len(products) ** (1 / 3)) - 2, np.empty_like(other), None
    for slab in _slabs(image, tile):
        tiles = _to_tiles(image, slab, tile)
        _from_tiles(tiles @ products, tile, out[slab])
        part = tiles.swapaxes(1, 2) @ _to_tiles(other, slab, tile, as_output=True)
        slope = part if slope is None else np.add(slope, part, out=slope)
    assert slope is not None
    return out, slope


def _along_each_axis(matrix: np.ndarray, array: np.ndarray) -> np.ndarray:
    (rows, columns), matrix, rest = matrix.shape, matrix.astype(np.float32), array.shape[3:]
    for done in range(3):
        array = matrix @ array.reshape(rows**done, columns, -1)
    return array.reshape(rows, rows, rows, *rest)


def _slabs(image: np.ndarray, tile: int) -> list[slice]:
    depth, height, width, _ = image.shape
    thickness = tile * max(1, _TILES_AT_ONCE * tile**2 // (height * width))
    return [slice(start, min(start + thickness, depth)) for start in range(0, depth, thickness)]


def _to_tiles(image: np.ndarray, slab: slice, tile: int, as_output: bool = False) -> np.ndarray:
    """((tile + 2)³, tiles, channels). The last pass has the most to write, so it gets the longest runs."""
    depth, height, width, channels = image.shape
    size, deep = tile + 2, -((slab.start - slab.stop) // tile)
    image = _mixed(image, _spreading(tile, as_output, 1, depth, slab.start, slab.stop), height * width * channels)
    image = _mixed(image, _spreading(tile, as_output, size * deep * height, width, 0, width), channels)
    image = _mixed(image, _spreading(tile, as_output, size**2 * deep, height, 0, height), -(-width // tile) * channels)
    return image.reshape(size**3, -1, channels)


def _from_tiles(tiles: np.ndarray, tile: int, out: np.ndarray) -> None:
    depth, height, width, channels = out.shape
    size, deep = tile + 2, -(-depth // tile)
    tiles = _mixed(tiles, _collecting(tile, size**2 * deep, height), -(-width // tile) * channels)
    tiles = _mixed(tiles, _collecting(tile, size * deep * height, width), channels)
    _mix(tiles.reshape(size * deep, -1), *_collecting(tile, 1, depth), out.reshape(depth, -1))


Mixture = tuple[np.ndarray, np.ndarray]  # for each row of the output, the rows that it adds up and their weights


@functools.lru_cache(maxsize=512)
def _spreading(tile: int, as_output: bool, outer: int, length: int, start: int, stop: int) -> Mixture:
    """From rows (outer, length) to (tile + 2, outer, tiles), for the tiles that cover range(start, stop)."""
    columns, weights = _sparse(_BASES[tile].output.T if as_output else _BASES[tile].image)
    places = columns[:, None, None] + np.arange(start, stop, tile)[:, None] - (not as_output)
    rows = places.clip(0, length - 1) + length * np.arange(outer)[:, None, None]
    return _flat(rows, weights[:, None, None] * ((places >= 0) & (places < length)))


@functools.lru_cache(maxsize=512)
def _collecting(tile: int, outer: int, length: int) -> Mixture:
    """From rows (tile + 2, outer, tiles) to (outer, length)."""
    columns, weights = _sparse(_BASES[tile].output)
    number, within = np.divmod(np.arange(length), tile)
    rows = (columns[within] * outer + np.arange(outer)[:, None, None]) * (number[-1] + 1) + number[:, None]
    return _flat(rows, weights[within])


def _sparse(matrix: np.ndarray) -> Mixture:
    order = np.argsort(matrix == 0, axis=1, kind="stable")[:, :_TAPS]
    room = (0, 0), (0, _TAPS - order.shape[1])
    return np.pad(order, room), np.pad(np.take_along_axis(matrix, order, axis=1), room)


def _flat(rows: np.ndarray, weights: np.ndarray) -> Mixture:
    weights = np.broadcast_to(weights, rows.shape)
    return rows.reshape(-1, _TAPS).astype(np.uint32), weights.reshape(-1, _TAPS).astype(np.float32)


def _mixed(array: np.ndarray, mixture: Mixture, run: int) -> np.ndarray:
    out = np.empty((len(mixture[0]), run), np.float32)
    _mix(array.reshape(-1, run), *mixture, out)
    return out


@kernel
def _mix(source: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        a, b, c, d, e = rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3], rows[i, 4]
        p, q, r, s, t = weights[i, 0], weights[i, 1], weights[i, 2], weights[i, 3], weights[i, 4]
        for k in range(out.shape[1]):
            out[i, k] = p * source[a, k] + q * source[b, k] + r * source[c, k] + s * source[d, k] + t * source[e, k]
