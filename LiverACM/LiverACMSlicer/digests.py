"""Know a mask again after it was cropped, saved or moved with its CT, so that only a change of voxels is an edit."""

import hashlib
from collections.abc import Sequence

import numpy as np


def digest(mask: np.ndarray, corner: Sequence[int]) -> str:
    """`mask` is (k, j, i), and `corner` the (i, j, k) of its first voxel. An empty mask gives an empty text."""
    slices = np.flatnonzero(mask.any(axis=(1, 2)))
    if not slices.size:
        return ""
    outline = np.asarray(mask[slices[0] : slices[-1] + 1].any(axis=0))
    used = slices, np.flatnonzero(outline.any(axis=1)), np.flatnonzero(outline.any(axis=0))
    inside = mask[tuple(slice(along[0], along[-1] + 1) for along in used)]
    place = [int(along[0] + first) for along, first in zip(used, corner[::-1], strict=True)]
    return hashlib.sha256(repr([*place, *inside.shape]).encode() + np.packbits(inside).tobytes()).hexdigest()[:16]
