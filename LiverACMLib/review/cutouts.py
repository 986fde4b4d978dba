"""Which of someone's own segments are parts of the liver. Slicer calls this too, so it must not need numba."""

import re
from typing import Literal

import numpy as np
import scipy

_LESION = r"tumou?r|lesion|mass|metasta|cyst|hcc|nodule"
_PART_OF_LIVER = rf"{_LESION}|vessel|vein|remnant|resect|lobe"
_TOUCHING, _ENCLOSED = 0.05, 0.6  # shares of a segment's surface; up to half of a gallbladder's touches the liver


def relation_to(liver: np.ndarray, segment: np.ndarray, name: str) -> Literal["within", "beside", "apart"]:
    """One that is "within" was cut out of the liver, and counts towards it. Both are masks, and do not overlap."""
    share = share_touching(segment, liver)
    if share > (_TOUCHING if re.search(_PART_OF_LIVER, name, re.IGNORECASE) else _ENCLOSED):
        return "within"
    return "beside" if share > _TOUCHING else "apart"


def is_lesion(name: str) -> bool:
    return bool(re.search(_LESION, name, re.IGNORECASE))


def share_touching(mask: np.ndarray, liver: np.ndarray) -> float:
    """Of the voxels just around `mask`."""
    (box,) = scipy.ndimage.find_objects(mask.astype(np.uint8))
    box = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in box)
    shell = scipy.ndimage.binary_dilation(mask[box]) & ~mask[box]
    return float(np.sum(shell & liver[box]) / max(shell.sum(), 1))
