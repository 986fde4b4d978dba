"""The connected pieces of a label map.

It is read as runs along its rows. That is several times as fast as SciPy's labelling, and lets other threads work.
"""

import functools

import numpy as np

from .parallel import inlined, kernel
from .volume import Volume


class Pieces:
    """Voxels of one byte, or of a mask, that share a face are one piece. They count from 1; piece 0 is the zeros."""

    def __init__(self, labels: Volume) -> None:
        voxels = np.ascontiguousarray(labels.voxels).view(np.uint8).view()
        voxels.flags.writeable = False  # numba would compile the kernel again for a writable array
        self._labels, (self._starts, self._stops) = labels, runs_in(voxels)
        values = voxels.ravel()[self._starts]
        self._of_run, self._contacts = _joined(self._starts, self._stops, values, *voxels.shape[1:])
        self.sizes = np.bincount(self._of_run, self._stops - self._starts, minlength=1).astype(int)
        self.values = np.zeros(len(self.sizes), np.uint8)
        self.values[self._of_run] = values

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """Each voxel's piece."""
        numbers = np.zeros(self._labels.grid.shape, np.int32)
        numbers[self._labels.voxels > 0] = np.repeat(self._of_run, self._stops - self._starts)
        return numbers

    @property
    def are_largest(self) -> np.ndarray:
        """By piece: whether it is the largest of its value."""
        order = np.argsort(-self.sizes, kind="stable")
        return np.isin(np.arange(len(order)), order[np.unique(self.values[order], return_index=True)[1]])

    def counts_in(self, mask: np.ndarray) -> np.ndarray:
        """By piece: how many of its voxels a mask has."""
        return np.bincount(self.numbers[mask], minlength=len(self.sizes))

    def on_face(self, axis: int, end: int) -> np.ndarray:
        """The pieces that reach the low (0) or high (1) end of an axis."""
        shape = self._labels.grid.shape
        reached = np.unravel_index(self._stops - 1 if end else self._starts, shape)[axis]
        return np.unique(self._of_run[reached == end * (shape[axis] - 1)])

    def painted(self, values: np.ndarray) -> Volume:
        """With a new byte for each piece."""
        voxels = np.zeros(self._labels.voxels.size, np.uint8)
        _fill(self._starts, self._stops, values.astype(np.uint8)[self._of_run], voxels)
        return self._labels.with_voxels(voxels)

    def mask(self, are_kept: np.ndarray) -> np.ndarray:
        return self.painted(are_kept).voxels.view(bool)

    def largest_only(self) -> Volume:
        return self.painted(self.values * self.are_largest)

    def strays_merged(self) -> Volume:
        """Each piece that is cut off from the largest of its value joins the neighbour that it touches most."""
        values, is_settled = self.values.copy(), self.are_largest
        own, other = np.hstack([self._contacts[:2], self._contacts[1::-1]])
        while (touches := ~is_settled[own] & is_settled[other]).any():
            strays, rows = np.unique(own[touches], return_inverse=True)
            counts = np.zeros((len(strays), 256), int)
            np.add.at(counts, (rows, values[other[touches]]), np.tile(self._contacts[2], 2)[touches])
            values[strays], is_settled[strays] = counts.argmax(axis=1), True
        return self.painted(values) if (values != self.values).any() else self._labels


@kernel
def runs_in(voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat index at which each run of one value above 0 starts, and at which it stops. None leaves its row."""
    flat, width, changes = voxels.ravel(), voxels.shape[2], 0
    for i in range(len(flat) - 1):
        changes += flat[i] != flat[i + 1]
    starts, count = np.empty(changes + len(flat) // width + 1, np.int64), 0
    stops = np.empty_like(starts)
    for row in range(0, len(flat), width):
        line, start = flat[row : row + width], 0
        for x in range(width - 1):
            if line[x] != line[x + 1]:
                starts[count], stops[count] = row + start, row + x + 1
                count, start = count + (line[x] != 0), x + 1
        starts[count], stops[count] = row + start, row + width
        count += line[width - 1] != 0
    return starts[:count], stops[:count]


@kernel
def _joined(
    starts: np.ndarray, stops: np.ndarray, values: np.ndarray, height: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each run's piece, by union-find; and as (3, n), two pieces that touch and over how many faces."""
    parents, contacts, count = np.arange(len(starts)), np.empty((3, 5 * len(starts)), np.int32), 0
    for step, period in (1, width), (width, height * width), (height * width, 1 << 62):
        before = 0
        for run in range(len(starts)):
            start, stop = starts[run] - step, stops[run] - step
            while stops[before] <= start:
                before += 1
            for other in range(before, run if starts[run] % period >= step else 0):
                if starts[other] >= stop:
                    break
                if values[other] == values[run]:
                    first, second = _root(parents, other), _root(parents, run)
                    parents[max(first, second)] = min(first, second)
                else:
                    faces = min(stop, stops[other]) - max(start, starts[other])
                    contacts[0, count], contacts[1, count], contacts[2, count] = other, run, faces
                    count += 1
    pieces, last = np.empty(len(starts), np.int32), 0
    for run in range(len(starts)):
        last += parents[run] == run
        pieces[run] = last if parents[run] == run else pieces[parents[run]]
    for contact in range(count):
        contacts[0, contact], contacts[1, contact] = pieces[contacts[0, contact]], pieces[contacts[1, contact]]
    return pieces, contacts[:, :count]


@inlined
def _root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def _fill(starts: np.ndarray, stops: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for run in range(len(starts)):
        out[starts[run] : stops[run]].fill(values[run])
