"""Put into words, for a clinician, why a result needs a close look. A result with no reasons is ok."""

from collections.abc import Sequence

import numpy as np

from ..scan.volume import HALF, Grid, Volume
from .places import Place

NO_LIVER = "No liver was found in this scan."
_USUAL_LIVER_MM = 168, 184, 208  # the median height, depth and width of the training livers
_REVERSED = "upside down", "front to back", "mirrored left to right"


def about_outline(confidence: float, threshold: float | None, places: Sequence[Place]) -> list[str]:
    if threshold is None:
        return ["This model has too few good training results to judge its own work: check the whole outline."]
    if confidence >= threshold:
        return []
    where = f", most of all in the {places[0].where} part of the liver" if places else ""
    return [f"The outline is uncertain (expected Dice {confidence:.2f}){where}."]


def about_extent(cut_sides: Sequence[str]) -> list[str]:
    if not cut_sides:
        return []
    return [f"The scan cuts off the {' and the '.join(cut_sides)} of the liver, so its volume is partial."]


def about_gaps(widths_mm: Sequence[float]) -> list[str]:
    if not widths_mm:
        return []
    return [
        f"Slices are missing through the liver (a gap of {max(widths_mm):.0f} mm), so the outline there is a guess."
    ]


def about_orientation(reversed_axes: Sequence[int], followed: bool) -> str:
    found = " and ".join(_REVERSED[axis] for axis in reversed_axes)
    cause = "the file's orientation is probably wrong"
    if 2 in reversed_axes:
        cause = "either the file's orientation is wrong or the patient has situs inversus, which look alike"
    return f"The anatomy appears {found}: {cause}. The outline follows the {'anatomy' if followed else 'file'}."


def about_shape(fit: float) -> list[str]:
    """`fit` is of a whole liver to the best atlas. The training livers reach 0.85 or more, and resected ones less."""
    if fit >= 0.82:
        return []
    return ["The liver's shape is unusual, as after surgery or with a wrong voxel spacing: check the whole outline."]


def about_spacing(scan: Grid, whole_liver: Volume | None) -> list[str]:
    ones = scan.spacing == 1
    # A scanner's field of view is hardly ever 512 mm, so that many pixels of exactly 1 mm were not measured.
    suspect = ones[1:].all() and scan.shape[1:] == (512, 512)
    if ones.any() and whole_liver and (bounds := whole_liver.bounds_above(HALF)):
        stretch = np.log((bounds[1] - bounds[0]) / _USUAL_LIVER_MM)
        suspect |= max(abs(stretch[0] - stretch[1:].mean()), stretch.mean()) > 0.3
    if not suspect:
        return []
    return ["The voxel spacing of 1 mm looks like a placeholder; if it is, the volume is wrong. Check the header."]
