"""The connected pieces of a label map. It is read as runs along its rows, which on a scan's own grid is far faster."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .volume import Volume


class Pieces:
    """Voxels of one value that share a face are one piece. Zeros belong to none."""

    def __init__(self, labels: Volume) -> None:
        self._labels, padded = labels, np.zeros(np.add(labels.grid.shape, (0, 1, 1)), np.uint8)
        padded[:, :-1, :-1] = labels.voxels
        flat, self._shape = padded.ravel(), padded.shape
        starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
        self._lengths, values = np.diff(starts, append=flat.size), flat[starts]
        runs = np.flatnonzero(values)
        # Of two runs that overlap, one starts beside the other.
        steps = np.array([-1, *(sign * stride for sign in (-1, 1) for stride in padded.strides[:2])])
        beside = starts[runs] + steps[:, None]
        is_within = (beside >= 0) & (beside < flat.size)
        pairs = np.array([np.broadcast_to(runs, beside.shape), np.searchsorted(starts, beside, "right") - 1])[
            :, is_within
        ]
        joined = pairs[:, values[pairs[0]] == values[pairs[1]]]
        graph = coo_array((np.ones(joined.shape[1], bool), tuple(joined)), (len(starts),) * 2)
        numbers, self._of_run = np.unique(
            (connected_components(graph, False)[1] + 1) * (values > 0), return_inverse=True
        )
        self.values = np.zeros(len(numbers), np.uint8)  # by piece; piece 0 is the zeros
        self.values[self._of_run] = values
        self.sizes = np.bincount(self._of_run, self._lengths * (values > 0))
        self._contacts = self._of_run[pairs]

    @property
    def are_largest(self) -> np.ndarray:
        """By piece: whether it is the largest of its value."""
        order = np.argsort(-self.sizes, kind="stable")
        return np.isin(np.arange(len(order)), order[np.unique(self.values[order], return_index=True)[1]])

    def painted(self, values: np.ndarray) -> Volume:
        """With a new value for each piece."""
        voxels = np.repeat(values.astype(np.uint8)[self._of_run], self._lengths).reshape(self._shape)
        return self._labels.with_voxels(np.ascontiguousarray(voxels[:, :-1, :-1]))

    def largest_only(self) -> Volume:
        return self.painted(self.values * self.are_largest)

    def strays_merged(self) -> Volume:
        """Each piece that is cut off from the largest of its value joins the neighbour that it touches most."""
        values, is_settled = self.values.copy(), self.are_largest & (self.values > 0)
        own, other = np.hstack([self._contacts, self._contacts[::-1]])
        own, other = own[is_stray := (values[own] > 0) & ~is_settled[own]], other[is_stray]
        while (touches := ~is_settled[own] & is_settled[other]).any():
            strays, rows = np.unique(own[touches], return_inverse=True)
            counts = np.zeros((len(strays), 256), int)
            np.add.at(counts, (rows, values[other[touches]]), 1)
            values[strays], is_settled[strays] = counts.argmax(axis=1), True
        return self.painted(values) if (values != self.values).any() else self._labels
