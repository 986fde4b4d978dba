"""A made-up mistake, for scans on which the model makes none."""

import numpy as np
import slicer
from scipy import ndimage


def leak_beside(node, volume, radius_mm=45):
    """A mask of soft tissue that adjoins the liver, and its deepest point in RAS."""
    from LiverACMSlicer.volumes import placed_voxels

    ct = placed_voxels(volume)
    liver = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume) > 0
    spacing = np.linalg.norm(ct.to_world[:3, :3], axis=0)[::-1]
    steps = np.maximum(1, np.rint(3 / spacing)).astype(int)
    coarse, sampling = tuple(slice(None, None, step) for step in steps), spacing * steps
    free = ndimage.uniform_filter(ct.voxels[coarse].astype(np.float32), 3) > 0
    free = ndimage.binary_opening(free & ~liver[coarse], iterations=3) | ndimage.binary_dilation(liver[coarse]) & free
    depth = ndimage.distance_transform_edt(np.pad(free & ~liver[coarse], 1), sampling)[1:-1, 1:-1, 1:-1]
    depth[ndimage.distance_transform_edt(~liver[coarse], sampling) > radius_mm / 2] = 0
    middle = np.array(np.unravel_index(depth.argmax(), depth.shape)) * steps
    indices = np.ogrid[tuple(map(slice, liver.shape))]
    squares = [
        ((along - at) * mm).astype(np.float32) ** 2 for along, at, mm in zip(indices, middle, spacing, strict=True)
    ]
    for axis, step in enumerate(steps):
        free = free.repeat(step, axis)
    pieces, _ = ndimage.label((sum(squares) < radius_mm**2) & free[tuple(map(slice, liver.shape))] & ~liver)
    return pieces == pieces[tuple(middle)], (ct.to_world @ [*middle[::-1], 1])[:3].tolist()
