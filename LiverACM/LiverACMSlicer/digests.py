"""Know a mask again after it was cropped, saved or moved with its CT, so that only a change of voxels is an edit."""

import hashlib

import numpy as np

from LiverACMLib.scan.volume import Volume, tight


def digest(mask: Volume) -> str:
    """Of a patch. An empty one gives an empty text."""
    inside = tight(mask)
    if not inside.voxels.any():
        return ""
    place = [*map(int, inside.grid.origin), *inside.grid.shape]
    return hashlib.sha256(repr(place).encode() + np.packbits(inside.voxels).tobytes()).hexdigest()[:16]
