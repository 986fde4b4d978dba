"""Tidy a probability map into one solid organ."""

import numpy as np
from scipy import ndimage

from .volume import FULL, HALF, Grid, Volume

_LEAST_CUT_PIECE = 0.03  # of the largest piece


def main_pieces(mask: Volume, scan: Grid, least_share: float | None = None) -> np.ndarray:
    """The largest connected piece of a boolean volume, and any that have `least_share` of its size.

    Where the scan's edge cuts that piece, sizeable pieces that it also cuts stay too: lobes can join outside the scan.
    """
    pieces, count = ndimage.label(mask.voxels)
    if count <= 1:
        return mask.voxels
    sizes = np.bincount(pieces[mask.voxels])
    keep = sizes >= least_share * sizes.max() if least_share else np.arange(len(sizes)) == sizes.argmax()
    for axis, end in faces_on_edge(mask.grid, scan):
        cut = np.unique(pieces.take(-end, axis))
        if sizes.argmax() in cut:
            keep[cut] |= sizes[cut] >= _LEAST_CUT_PIECE * sizes.max()
    return np.asarray(keep[pieces])


def solid(probability: Volume, scan: Grid, least_share: float | None = None) -> Volume:
    """Remove specks and fill enclosed holes."""
    mask = probability.voxels >= HALF
    kept = main_pieces(probability.with_voxels(mask), scan, least_share)
    outside, _ = ndimage.label(np.pad(~kept, 1, constant_values=True))
    filled = outside[1:-1, 1:-1, 1:-1] != 1
    voxels = probability.voxels.copy()
    voxels[mask & ~filled] = 0
    voxels[filled & ~mask] = FULL
    return probability.with_voxels(voxels)


def faces_on_edge(box: Grid, scan: Grid) -> list[tuple[int, int]]:
    """The faces of `box` that lie on the edge of the scan, each as its axis and 0 or 1 for the low or high end."""
    return [
        (axis, side)
        for side in (0, 1)
        for axis in range(3)
        if (scan.bounds[side][axis] - box.bounds[side][axis]) * (2 * side - 1) < 0.49 * box.spacing[axis]
    ]
