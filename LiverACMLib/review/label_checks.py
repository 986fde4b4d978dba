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
_MOST_HUGGED = 0.8  # the same for a gallbladder or a vena cava


class LabelCheck:
    """Each method says what is wrong with the labels and how to mend it, or gives None if they fit the anatomy."""

    def __init__(self, ct: OrientedScan, labels: OrientedScan) -> None:
        steps = np.maximum(1, np.rint(_LATTICE_MM / ct.grid.spacing)).astype(int)
        self._hu, self._values = (scan.volume.voxels[:: steps[0], :: steps[1], :: steps[2]] for scan in (ct, labels))
        self._masks = {organ: mask for organ in all_organs() if (mask := self._values == organ.value).any()}
        self._voxel_ml = ct.grid.voxel_ml * steps.prod()

    def misnumbered_liver(self) -> str | None:
        if LIVER in self._masks or (highest := self._values.max()) <= max(organ.value for organ in all_organs()):
            return None
        return f"it has no label {LIVER.value}, but has the value {highest:g}; number the liver {LIVER.value}"

    def enclosed(self) -> str | None:
        for organ, mask in self._masks.items():
            may_touch = organ == LIVER or organ.treatment.in_air or LIVER not in self._masks
            most = _MOST_HUGGED if organ.hugs_liver else _MOST_ENCLOSED
            if not may_touch and share_touching(mask, self._masks[LIVER]) > most:
                return (
                    f"label {organ.value} ({organ.name}) lies inside the liver, as a tumour or a vessel does; "
                    f"give it the liver's number, {LIVER.value}"
                )
        return None

    def misfit(self, checked: Collection[Structure]) -> str | None:
        for organ, mask in self._masks.items():
            if organ in checked and (cause := _misfit(organ, mask, self._hu, self._voxel_ml)):
                return (
                    f"label {organ.value} is not the {organ.name}, as it {cause}; "
                    f"check that the labels lie on the CT and are numbered {numbering()}"
                )
        return None


def label_fault(ct: OrientedScan, labels: OrientedScan, checked: Collection[Structure]) -> str | None:
    """The first fault that would spoil learning the `checked` labels."""
    check = LabelCheck(ct, labels)
    return (check.misnumbered_liver() if LIVER in checked else None) or check.enclosed() or check.misfit(checked)


def numbering() -> str:
    return ", ".join(f"{organ.value} {organ.name}" for organ in all_organs())


def _misfit(organ: Structure, mask: np.ndarray, hu: np.ndarray, voxel_ml: float) -> str | None:
    dark = np.mean(~(hu[mask] > _FAT_HU))
    if organ.treatment.in_air and dark < 0.5:
        return "covers solid tissue"
    if not (organ.treatment.in_air or organ.holds_gas) and dark > 0.4:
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
