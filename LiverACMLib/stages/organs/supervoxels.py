"""Supervoxels by k-means on position, intensity and monogenic phase (after Holzer and Donner, 2014)."""

from dataclasses import dataclass

import numpy as np

from ...scan.parallel import in_slabs, kernel
from ...scan.volume import Box, Volume

_ROUNDS = 3
# Differences of so many bytes count as much as a distance of one supervoxel.
_INTENSITY_STEP, _PHASE_STEP = 28.0, 160.0


@dataclass(frozen=True, eq=False)
class Supervoxels:
    """`numbers` has each voxel's supervoxel, or -1 where it was left out."""

    numbers: Volume
    centres: np.ndarray  # (3, n), in voxels
    sizes: np.ndarray  # in voxels

    @property
    def points(self) -> np.ndarray:
        grid = self.numbers.grid
        return (grid.origin[:, None] + grid.spacing[:, None] * self.centres).astype(np.float32)

    def only(self, kept: np.ndarray) -> "Supervoxels":
        numbers = self.paint(np.where(kept, np.cumsum(kept, dtype=np.int32) - 1, -1), -1)
        return Supervoxels(numbers, self.centres[:, kept], self.sizes[kept])

    def within(self, box: Box) -> "Supervoxels":
        """The same, to be painted in a box only."""
        corner = np.array([[part.start] for part in box])
        return Supervoxels(self.numbers.crop(box), self.centres - corner, self.sizes)

    def paint(self, values: np.ndarray, elsewhere: int = 0) -> Volume:
        """Each voxel with its supervoxel's value."""
        return self.numbers.with_voxels(np.append(values, values.dtype.type(elsewhere)).take(self.numbers.voxels))

    def commonest(self, other: Volume) -> np.ndarray:
        """For each, the value that most of its voxels have in another volume on this grid."""
        return _majority(self.numbers.voxels.ravel(), other.voxels.ravel(), len(self.sizes))

    def shares(self, classes: Volume, count: int) -> np.ndarray:
        """(n, count): the share of each supervoxel that has each value of `classes`."""
        cells = (self.numbers.voxels.ravel() + 1) * count + classes.voxels.ravel()
        return np.bincount(cells, minlength=(len(self.sizes) + 1) * count).reshape(-1, count)[1:] / self.sizes[:, None]


def find_supervoxels(image: Volume, phase: Volume, size_mm: float) -> Supervoxels:
    """Each starts as a cube of about `size_mm`, and can draw voxels from the eight cells around its seed."""
    shape = np.array(image.grid.shape)
    seeds = np.maximum(1, np.rint(shape * image.grid.spacing / size_mm)).astype(int)
    cells = [np.arange(length) * count // length for length, count in zip(shape, seeds, strict=True)]
    numbers = ((cells[0][:, None, None] * seeds[1] + cells[1][:, None]) * seeds[2] + cells[2]).astype(np.int32)
    # Along each axis, where the voxels that lie between one seed and the next begin.
    breaks = [
        np.ceil((np.arange(-1, count + 1) + 0.5) * length / count - 0.5).clip(0, length).astype(np.int64)
        for length, count in zip(shape, seeds, strict=True)
    ]
    scales = np.array([*(image.grid.spacing / size_mm), 1 / _INTENSITY_STEP, 1 / _PHASE_STEP], np.float32)
    for turn in range(_ROUNDS + 1):
        sums = _sums(numbers, image.voxels, phase.voxels, seeds.prod())
        means = np.where(sums[:, 5:] > 0, sums[:, :5] / np.maximum(sums[:, 5:], 1), 1e6)  # an empty one stays empty
        if turn < _ROUNDS:
            centres = (means * scales).astype(np.float32)
            in_slabs(_assign, seeds[0] + 1, image.voxels, phase.voxels, centres, scales, *breaks, numbers)
    return Supervoxels(image.with_voxels(numbers), means[:, :3].T, sums[:, 5]).only(sums[:, 5] > 0)


def touching(supervoxels: Supervoxels) -> np.ndarray:
    """(2, edges): each pair that shares a face of a voxel, once."""
    codes = np.unique(_faces(supervoxels.numbers.voxels, len(supervoxels.sizes)))
    return np.array(np.divmod(codes, max(len(supervoxels.sizes), 1)), np.int32)


@kernel
def _sums(numbers: np.ndarray, image: np.ndarray, phase: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, 6), np.int64)
    for z in range(numbers.shape[0]):
        for y in range(numbers.shape[1]):
            for x in range(numbers.shape[2]):
                number = np.uint32(numbers[z, y, x])
                sums[number, 0] += z
                sums[number, 1] += y
                sums[number, 2] += x
                sums[number, 3] += image[z, y, x]
                sums[number, 4] += phase[z, y, x]
                sums[number, 5] += 1
    return sums


@kernel
def _assign(
    start: int, stop: int, image: np.ndarray, phase: np.ndarray, centres: np.ndarray, scales: np.ndarray,
    z_breaks: np.ndarray, y_breaks: np.ndarray, x_breaks: np.ndarray, numbers: np.ndarray,
) -> None:  # fmt: skip
    """Give each voxel to the nearest of eight centres. These are laid out along x first, so the search vectorises."""
    width = image.shape[2]
    depth, height, across = len(z_breaks) - 2, len(y_breaks) - 2, len(x_breaks) - 2
    rivals, near, best = (
        np.empty((8, width), np.int32),
        np.empty((8, 5, width), np.float32),
        np.empty(width, np.float32),
    )
    for k in range(start, stop):
        for j in range(height + 1):
            for corner in range(8):
                row = min(max(k - (corner >> 2), 0), depth - 1) * height + min(
                    max(j - (corner >> 1 & 1), 0), height - 1
                )
                for i in range(across + 1):
                    number = row * across + min(max(i - (corner & 1), 0), across - 1)
                    for x in range(x_breaks[i], x_breaks[i + 1]):
                        rivals[corner, x] = number
                        for part in range(5):
                            near[corner, part, x] = centres[number, part]
                        near[corner, 2, x] = (centres[number, 2] - np.float32(x) * scales[2]) ** 2
            for z in range(z_breaks[k], z_breaks[k + 1]):
                for y in range(y_breaks[j], y_breaks[j + 1]):
                    best.fill(np.inf)
                    for corner in range(8):
                        _challenge(
                            z, y, image[z, y], phase[z, y], scales, near[corner], rivals[corner], best, numbers[z, y]
                        )


@kernel
def _challenge(
    z: int, y: int, image: np.ndarray, phase: np.ndarray, scales: np.ndarray, near: np.ndarray, rivals: np.ndarray,
    best: np.ndarray, numbers: np.ndarray,
) -> None:  # fmt: skip
    here_z, here_y, per_byte, per_phase = np.float32(z) * scales[0], np.float32(y) * scales[1], scales[3], scales[4]
    for x in range(len(best)):
        a, b = near[0, x] - here_z, near[1, x] - here_y
        c, d = near[3, x] - np.float32(image[x]) * per_byte, near[4, x] - np.float32(phase[x]) * per_phase
        distance = a * a + b * b + near[2, x] + c * c + d * d
        if distance < best[x]:
            best[x], numbers[x] = distance, rivals[x]


@kernel
def _majority(numbers: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Boyer and Moore's vote, which is exact wherever one value has over half."""
    leaders, leads = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for i in range(len(numbers)):
        number = numbers[i]
        if number >= 0:
            if leads[number] == 0:
                leaders[number] = values[i]
            leads[number] += 1 if leaders[number] == values[i] else -1
    return leaders


@kernel
def _faces(numbers: np.ndarray, count: int) -> np.ndarray:
    """Pairs as low * count + high. A small table of those seen lately weeds out most repeats."""
    recent, codes = np.full((count, 32), -1, np.int32), [0][:0]
    depth, height, width = numbers.shape
    for z in range(depth):
        for y in range(height):
            row, behind, above = numbers[z, y], numbers[z, min(y + 1, height - 1)], numbers[min(z + 1, depth - 1), y]
            for x in range(width):
                if row[x] < 0:
                    continue
                for other in row[min(x + 1, width - 1)], behind[x], above[x]:
                    low, high = min(row[x], other), max(row[x], other)
                    if 0 <= low < high and recent[low, high % 31] != high:
                        recent[low, high % 31] = high
                        codes.append(low * count + high)
    return np.array(codes)
