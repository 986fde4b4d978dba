"""Find labels that cannot be what their numbers say. Data sets number their organs in many ways."""

from collections.abc import Collection

import numpy as np

from ..scan.oriented import OrientedScan
from ..structures import LIVER, Structure, all_organs
from .cutouts import share_touching

_LATTICE_MM = 2.5
_FAT_HU, _BODY_HU = -40, -30
_IMPOSSIBLE_ML = {"right kidney": 2500, "left kidney": 2500, "pancreas": 500}  # even with tumours or cysts
_LEAST_LIVER_SECTION = 0.09  # of the soft tissue in its widest slice; a kidney has about 0.06 and a liver 0.3
_MOST_ENCLOSED = 0.4  # the share of an organ's surface that may touch the liver; a right kidney's is under 0.3


def label_fault(ct: OrientedScan, labels: OrientedScan, checked: Collection[Structure]) -> str | None:
    """What is wrong with the `checked` labels, and how to mend it; None if they fit the anatomy."""
    steps = np.maximum(1, np.rint(_LATTICE_MM / ct.grid.spacing)).astype(int)
    hu, values = (scan.volume.voxels[:: steps[0], :: steps[1], :: steps[2]] for scan in (ct, labels))
    masks = {organ: mask for organ in all_organs() if (mask := values == organ.value).any()}
    if LIVER in checked and LIVER not in masks and values.max() > max(organ.value for organ in all_organs()):
        return f"it has no label {LIVER.value}, but has the value {values.max():g}; number the liver {LIVER.value}"
    for organ, mask in masks.items():
        may_touch = organ == LIVER or organ.treatment.in_air or LIVER not in masks
        if not may_touch and share_touching(mask, masks[LIVER]) > _MOST_ENCLOSED:
            return (
                f"label {organ.value} ({organ.name}) lies inside the liver, as a tumour or a vessel does; "
                f"give it the liver's number, {LIVER.value}"
            )
    for organ in (organ for organ in masks if organ in checked):
        if cause := _misfit(organ, masks[organ], hu, ct.grid.voxel_ml * steps.prod()):
            return (
                f"label {organ.value} is not the {organ.name}, as it {cause}; "
                f"check that the labels lie on the CT and are numbered {numbering()}"
            )
    return None


def numbering() -> str:
    return ", ".join(f"{organ.value} {organ.name}" for organ in all_organs())


def _misfit(organ: Structure, mask: np.ndarray, hu: np.ndarray, voxel_ml: float) -> str | None:
    dark = np.mean(~(hu[mask] > _FAT_HU))
    if organ.treatment.in_air and dark < 0.5:
        return "covers solid tissue"
    if not organ.treatment.in_air and dark > 0.4:
        return "covers much air or fat"
    areas = mask.sum(axis=(1, 2))
    body = hu[areas > 0] > _BODY_HU
    if not body.any():
        return None
    right, left = np.percentile(np.nonzero(body)[2], [1, 99])
    across = (2 * np.nonzero(mask)[2].mean() - right - left) / max(left - right, 1)
    # A scan that was cropped to the organ does not show where the body's middle is.
    shows_both_sides = left - right > 1.3 * np.ptp(np.nonzero(mask)[2])
    if shows_both_sides and not organ.across[0] <= across <= organ.across[1]:
        return f"lies {'on the left' if across > 0.1 else 'on the right' if across < -0.1 else 'in the middle'}"
    if (volume_ml := areas.sum() * voxel_ml) > _IMPOSSIBLE_ML.get(organ.name, np.inf):
        return f"measures {volume_ml:.0f} mL"
    is_whole = not (areas[0] or areas[-1])
    if organ == LIVER and is_whole and areas.max() < _LEAST_LIVER_SECTION * np.sum(hu[areas.argmax()] > _BODY_HU):
        return f"is too small ({volume_ml:.0f} mL)"
    return None
