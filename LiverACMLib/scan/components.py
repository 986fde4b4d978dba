"""Tidy a probability map into one solid organ."""

import numpy as np

from .pieces import Pieces
from .volume import FULL, HALF, Grid, Volume

_LEAST_CUT_PIECE = 0.03  # of the largest piece


def main_pieces(mask: Volume, scan: Grid, least_share: float | None = None) -> np.ndarray:
    """The largest connected piece of a boolean volume, and any that have `least_share` of its size.

    Where the scan's edge cuts that piece, sizeable pieces that it also cuts stay too: lobes can join outside the scan.
    """
    sizes = (pieces := Pieces(mask)).sizes
    if len(sizes) <= 2:
        return mask.voxels
    keep = sizes >= least_share * sizes.max() if least_share else np.arange(len(sizes)) == sizes.argmax()
    for face in faces_on_edge(mask.grid, scan):
        if sizes.argmax() in (cut := pieces.on_face(*face)):
            keep[cut] |= sizes[cut] >= _LEAST_CUT_PIECE * sizes.max()
    return pieces.mask(keep)


def solid(probability: Volume, scan: Grid, least_share: float | None = None) -> Volume:
    """Remove specks and fill enclosed holes."""
    mask = probability.voxels >= HALF
    kept = main_pieces(probability.with_voxels(mask), scan, least_share)
    padded = probability.with_voxels(kept).padded(1)
    outside = Pieces(padded.with_voxels(~padded.voxels))
    filled = ~outside.mask(np.arange(len(outside.sizes)) == 1)[1:-1, 1:-1, 1:-1]
    voxels = probability.voxels.copy()
    np.copyto(voxels, filled * np.uint8(FULL), where=mask != filled)
    return probability.with_voxels(voxels)


def faces_on_edge(box: Grid, scan: Grid) -> list[tuple[int, int]]:
    """The faces of `box` that lie on the edge of the scan, each as its axis and 0 or 1 for the low or high end."""
    return [
        (axis, side)
        for side in (0, 1)
        for axis in range(3)
        if (scan.bounds[side][axis] - box.bounds[side][axis]) * (2 * side - 1) < 0.49 * box.spacing[axis]
    ]
