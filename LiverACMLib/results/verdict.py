"""Put into words, for a clinician, why a result needs a close look. A result with no reasons is ok."""

from collections.abc import Sequence

import numpy as np

from ..labels import LIVER, NAMES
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


def about_extent(cut_sides: Sequence[str], label: int = LIVER) -> list[str]:
    if not cut_sides:
        return []
    return [f"The scan cuts off the {' and the '.join(cut_sides)} of the {NAMES[label]}, so its volume is partial."]


def about_gaps(gaps: Sequence[tuple[float, np.ndarray]]) -> list[str]:
    """Each gap is its width in mm, and the labels that were found in it."""
    crossed = [label for label in NAMES if any(label in labels for _, labels in gaps)]
    if not crossed:
        return []
    where = f"the {_listed(crossed)} (a gap of {max(mm for mm, labels in gaps if labels.any()):.0f} mm)"
    return [f"Slices are missing through {where}, so the outline there is a guess."]


def about_missing(labels: Sequence[int]) -> list[str]:
    return [f"No {NAMES[label]} was found: it was removed, lies outside the scan, or was missed." for label in labels]


def about_organ_outlines(labels: Sequence[int]) -> list[str]:
    return [f"The outline of the {_listed(labels)} is uncertain."] if labels else []


def about_kidneys(whole_ml: Sequence[float]) -> list[str]:
    """A leak into contrast-filled bowel can have a high confidence, but it makes the pair unequal."""
    if len(whole_ml) < 2 or min(whole_ml) >= 0.65 * max(whole_ml):
        return []
    return ["The right kidney and the left kidney differ much in size: check both outlines."]


def about_contested(labels: Sequence[int]) -> list[str]:
    return [f"Much of the {NAMES[label]} was also taken for a neighbouring organ: check both." for label in labels]


def about_sides(named_by_file: bool) -> list[str]:
    basis = "as the file's orientation has them" if named_by_file else "by the anatomy, against the file's orientation"
    return [f"Left and right are named {basis}; confirm the side before relying on it."]


def about_misplaced(pairs: Sequence[tuple[int, int]]) -> list[str]:
    return [f"The {_listed(pair)} do not lie as expected, so left and right may be wrong." for pair in pairs]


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


def _listed(labels: Sequence[int]) -> str:
    *others, last = (NAMES[label] for label in labels)
    return f"{', '.join(others)} and {last}" if others else last
