"""Two descriptors of the gradients at each supervoxel: where they are strong, and which way they point."""

import itertools

import numpy as np

from ...scan.interpolate import trilinear
from ...scan.parallel import in_slabs, kernel

BINS = 5  # along each side of the shape context's cube
_GOLDEN = (1 + 5**0.5) / 2
# The normals of an icosahedron's 20 faces.
FACES = np.array(
    [
        *itertools.product((-1, 1), repeat=3),
        *(np.roll([0, a / _GOLDEN, b * _GOLDEN], turn) for turn in range(3) for a in (-1, 1) for b in (-1, 1)),
    ]
) / np.sqrt(3)
_NEXT_FACE = 5**0.5 / 3  # the cosine between neighbouring faces: a gradient along one gives the others nothing


def shape_context(padded: np.ndarray, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(n, 125): the mean gradient magnitude in each bin of a cube that has the supervoxel's centre and volume."""
    table = np.zeros(np.subtract(padded.shape, 1))
    _sum_magnitudes(padded, table)
    out = np.empty((len(sizes), BINS**3), np.float32)
    in_slabs(_bin_means, len(out), table, np.ascontiguousarray(centres.T) + 0.5, np.cbrt(sizes) / BINS, out)
    return out


def oriented_gradients(padded: np.ndarray, members: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(n, 20): HOG3D (Kläser et al., 2008) over each supervoxel's own voxels, scaled to unit length."""
    out = np.zeros((len(starts) - 1, len(FACES)), np.float32)
    faces = np.ascontiguousarray(FACES.T, np.float32)
    in_slabs(
        _vote, len(out), padded.ravel(), padded.shape[1] * padded.shape[2], padded.shape[2], members, starts, faces, out
    )
    return out / np.maximum(np.linalg.norm(out, axis=1, keepdims=True), 1e-6)


@kernel
def _sum_magnitudes(padded: np.ndarray, table: np.ndarray) -> None:
    """A summed-volume table: each entry is the total of all the voxels below it."""
    magnitudes = np.empty(table.shape[2] - 1, np.float32)
    for z in range(1, table.shape[0]):
        for y in range(1, table.shape[1]):
            for x in range(len(magnitudes)):
                a = np.float32(padded[z + 1, y, x + 1]) - np.float32(padded[z - 1, y, x + 1])
                b = np.float32(padded[z, y + 1, x + 1]) - np.float32(padded[z, y - 1, x + 1])
                c = np.float32(padded[z, y, x + 2]) - np.float32(padded[z, y, x])
                magnitudes[x] = np.sqrt(a * a + b * b + c * c) * np.float32(0.5)
            along = 0.0
            for x in range(len(magnitudes)):
                along += magnitudes[x]
                table[z, y, x + 1] = (
                    along + table[z, y - 1, x + 1] + table[z - 1, y, x + 1] - table[z - 1, y - 1, x + 1]
                )


@kernel
def _bin_means(
    start: int, stop: int, table: np.ndarray, centres: np.ndarray, sides: np.ndarray, out: np.ndarray
) -> None:
    """Interpolating the table is exact for bins that cut through voxels."""
    sums = np.empty((BINS + 1, BINS + 1, BINS + 1))
    for number in range(start, stop):
        side = sides[number]
        z, y, x = centres[number] - side * BINS / 2
        for k, j, i in np.ndindex(BINS + 1, BINS + 1, BINS + 1):
            sums[k, j, i] = trilinear(table, z + k * side, y + j * side, x + i * side)[0]
        for k, j, i in np.ndindex(BINS, BINS, BINS):
            top = sums[k + 1, j + 1, i + 1] - sums[k + 1, j + 1, i] - sums[k + 1, j, i + 1] + sums[k + 1, j, i]
            bottom = sums[k, j + 1, i + 1] - sums[k, j + 1, i] - sums[k, j, i + 1] + sums[k, j, i]
            out[number, (k * BINS + j) * BINS + i] = max(top - bottom, 0) / side**3


@kernel
def _vote(
    start: int, stop: int, image: np.ndarray, plane: int, row: int, members: np.ndarray, starts: np.ndarray,
    faces: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    votes = np.empty(faces.shape[1], np.float32)
    for number in range(start, stop):
        for index in members[starts[number] : starts[number + 1]]:
            a = np.float32(image[index + plane]) - np.float32(image[index - plane])
            b = np.float32(image[index + row]) - np.float32(image[index - row])
            c = np.float32(image[index + 1]) - np.float32(image[index - 1])
            if a == 0 and b == 0 and c == 0:
                continue
            magnitude, length = np.sqrt(a * a + b * b + c * c), np.float32(0)
            for face in range(len(votes)):
                vote = a * faces[0, face] + b * faces[1, face] + c * faces[2, face] - np.float32(_NEXT_FACE) * magnitude
                votes[face] = max(vote, np.float32(0))
                length += votes[face] * votes[face]
            share = magnitude / np.sqrt(length)
            for face in range(len(votes)):
                out[number, face] += share * votes[face]
