"""The mean of a CT under a label."""

import numpy as np

from .volume import Volume, storage_order


def mean_under(ct: Volume, labels: Volume, value: int) -> float | None:
    """`labels` is a crop of the CT's grid. None if the label covers no finite voxel."""
    order, flipped = storage_order(ct.voxels)  # in which it is read several times as fast
    both = ct.voxels[ct.grid.box_between(*labels.grid.bounds)], labels.voxels
    hu, own = (np.flip(voxels, flipped).transpose(order) for voxels in both)
    inside = hu[own == value]
    inside = inside[np.isfinite(inside)] if inside.dtype.kind == "f" else inside
    return float(inside.mean(dtype=float)) if inside.size else None
