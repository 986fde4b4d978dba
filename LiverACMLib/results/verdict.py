"""Put into words, for a clinician, why a result needs a close look. A result with no reasons is ok."""

from collections.abc import Sequence

import numpy as np

from ..scan.volume import Grid
from .places import Place

NO_LIVER = "No liver was found in this scan."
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


def about_orientation(reversed_axes: Sequence[int], followed: bool) -> str:
    found = " and ".join(_REVERSED[axis] for axis in reversed_axes)
    cause = "the file's orientation is probably wrong"
    if 2 in reversed_axes:
        cause = "either the file's orientation is wrong or the patient has situs inversus, which look alike"
    return f"The anatomy appears {found}: {cause}. The outline follows the {'anatomy' if followed else 'file'}."


def about_spacing(scan: Grid, stretch: np.ndarray) -> list[str]:
    """`stretch` is the liver's size along each axis, against a usual one's."""
    ones = scan.spacing == 1
    # No scanner's field of view is 512 mm, so that many pixels of exactly 1 mm were not measured.
    placeholder = ones[1:].all() and scan.shape[1:] == (512, 512)
    logs = np.log(stretch)
    oddness = max(abs(logs[0] - logs[1:].mean()), logs.mean())
    if placeholder or (ones.any() and oddness > 0.25):
        return ["The voxel spacing of 1 mm looks like a placeholder; if it is, the volume is wrong. Check the header."]
    if oddness > 0.5:
        return ["The liver's size or proportions are far from usual; check the outline and the file's voxel spacing."]
    return []
