"""Refuse training labels that cannot be what their numbers say. Data sets number their organs in many ways."""

from collections.abc import Collection

import numpy as np
from scipy import ndimage

from ..labels import BLADDER, KIDNEYS, LIVER, LUNGS, NAMES, PANCREAS, SPLEEN
from ..scan.oriented import OrientedScan

_LATTICE_MM = 2.5
_FAT_HU, _BODY_HU = -40, -30
# Where an organ's middle may lie, from the body's right side (-1) to its left (1).
_ACROSS = {
    LIVER: (-1, 0.25),
    SPLEEN: (0.1, 1),
    KIDNEYS[0]: (-1, 0.05),
    KIDNEYS[1]: (-0.05, 1),
    PANCREAS: (-0.4, 0.6),
    LUNGS[0]: (-1, 0),
    LUNGS[1]: (0, 1),
    BLADDER: (-0.3, 0.3),
}
_MOST_ML = {KIDNEYS[0]: 2500, KIDNEYS[1]: 2500, PANCREAS: 500}
_LEAST_LIVER_SECTION = 0.09  # of the soft tissue in its widest slice; a kidney has about 0.06 and a liver 0.3
_MOST_ENCLOSED = 0.4  # the share of an organ's surface that may touch the liver; a right kidney's is under 0.3


def label_fault(ct: OrientedScan, labels: OrientedScan, learned: Collection[int]) -> str | None:
    """What is wrong with the labels that are to be `learned`, and how to mend it; None if they fit the anatomy."""
    steps = np.maximum(1, np.rint(_LATTICE_MM / ct.grid.spacing)).astype(int)
    hu, values = (scan.volume.voxels[:: steps[0], :: steps[1], :: steps[2]] for scan in (ct, labels))
    masks = {label: mask for label in NAMES if (mask := values == label).any()}
    if LIVER in learned and LIVER not in masks and values.max() > max(NAMES):
        return f"it has no label {LIVER}, but has the value {values.max():g}; number the liver {LIVER}"
    for label, mask in masks.items():
        if label not in (LIVER, *LUNGS) and LIVER in masks and _share_touching(mask, masks[LIVER]) > _MOST_ENCLOSED:
            return (
                f"label {label} ({NAMES[label]}) lies inside the liver, as a tumour or a vessel does; "
                f"give it the liver's number, {LIVER}"
            )
    for label in (label for label in masks if label in learned):
        if cause := _misfit(label, masks[label], hu, ct.grid.voxel_ml * steps.prod()):
            numbering = ", ".join(f"{number} {name}" for number, name in NAMES.items())
            return (
                f"label {label} is not the {NAMES[label]}, as it {cause}; "
                f"check that the labels lie on the CT and are numbered {numbering}"
            )
    return None


def _misfit(label: int, mask: np.ndarray, hu: np.ndarray, voxel_ml: float) -> str | None:
    dark = np.mean(~(hu[mask] > _FAT_HU))
    if label in LUNGS and dark < 0.5:
        return "covers solid tissue"
    if label not in LUNGS and dark > 0.4:
        return "covers much air or fat"
    areas = mask.sum(axis=(1, 2))
    body = hu[areas > 0] > _BODY_HU
    if not body.any():
        return None
    right, left = np.percentile(np.nonzero(body)[2], [1, 99])
    across = (2 * np.nonzero(mask)[2].mean() - right - left) / max(left - right, 1)
    # A scan that was cropped to the organ does not show where the body's middle is.
    shows_both_sides = left - right > 1.3 * np.ptp(np.nonzero(mask)[2])
    if shows_both_sides and not _ACROSS[label][0] <= across <= _ACROSS[label][1]:
        return f"lies {'on the left' if across > 0.1 else 'on the right' if across < -0.1 else 'in the middle'}"
    if (volume_ml := areas.sum() * voxel_ml) > _MOST_ML.get(label, np.inf):
        return f"measures {volume_ml:.0f} mL"
    is_whole = not (areas[0] or areas[-1])
    if label == LIVER and is_whole and areas.max() < _LEAST_LIVER_SECTION * np.sum(hu[areas.argmax()] > _BODY_HU):
        return f"is too small ({volume_ml:.0f} mL)"
    return None


def _share_touching(mask: np.ndarray, liver: np.ndarray) -> float:
    (box,) = ndimage.find_objects(mask.astype(np.uint8))
    box = tuple(slice(max(part.start - 1, 0), part.stop + 1) for part in box)
    shell = ndimage.binary_dilation(mask[box]) & ~mask[box]
    return float(np.sum(shell & liver[box]) / max(shell.sum(), 1))
