"""Put into words, for a clinician, why a result needs a close look. A result with no reasons is ok."""

from collections.abc import Sequence

import numpy as np

from ..labels import LIVER, NAMES
from ..scan.volume import Grid
from .extent import Extent
from .places import Place

NO_LIVER = "No liver was found in this scan."
NO_ABDOMEN = "The surroundings of this liver do not look like an abdomen: check that it is one."
STACKED = "The slices do not make one body, as when two scans or phases are stacked in one file; segment each alone."
# In powers of two: the difference in stretch between two axes, and the mean stretch, that real bodies stay within.
_MOST_DISTORTION, _LEAST_SIZE, _MOST_SIZE = 0.34, -0.75, 0.3
_PLACEHOLDER_ROOM = 0.5
_SHORT_SCAN_MM = 80  # so little of the body shows its proportions only roughly
_SPANS = "head to foot", "front to back", "side to side"
_REVERSED = "upside down", "front to back", "mirrored left to right"


def about_outline(confidence: float, threshold: float | None, places: Sequence[Place]) -> list[str]:
    if threshold is None:
        return ["This model has too few good training results to judge its own work: check the whole outline."]
    if confidence >= threshold:
        return []
    where = f", most of all in the {places[0].where} part of the liver" if places else ""
    return [f"The outline is uncertain (expected Dice {confidence:.2f}){where}."]


def about_extent(extent: Extent, label: int = LIVER) -> list[str]:
    causes = []
    if extent.cut_sides:
        causes.append(f"The scan cuts off the {' and the '.join(extent.cut_sides)} of the {NAMES[label]}")
    if extent.gaps_mm:
        causes.append(f"Blank slices leave a gap of {sum(extent.gaps_mm):.0f} mm through the {NAMES[label]}")
    return [f"{cause}, so its volume is partial." for cause in causes]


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


def about_spacing(stretch: np.ndarray, scan: Grid) -> list[str]:
    """`stretch` is how much too long the anatomy is along each axis, as powers of two."""
    # Programs that lose the spacing write 1 mm for it, so a scanner's whole matrix at 1 mm all round gets less room.
    room = _PLACEHOLDER_ROOM if (scan.spacing == 1).all() and scan.shape[1:] == (512, 512) else 1.0
    room *= 2 if scan.shape[0] * scan.spacing[0] < _SHORT_SCAN_MM else 1
    axis = int(np.abs(stretch - np.median(stretch)).argmax())
    if np.ptp(stretch) > room * _MOST_DISTORTION:
        found = f"too {'long' if stretch[axis] > np.median(stretch) else 'short'} from {_SPANS[axis]} for its build"
    elif not _LEAST_SIZE < stretch.mean() < room * _MOST_SIZE:
        found = "too large" if stretch.mean() > 0 else "as small as an infant's"
    else:
        return []
    spacing = " x ".join(f"{length:.3g}" for length in scan.spacing[::-1])
    cause = "may be a placeholder" if (scan.spacing == 1).any() else "may be wrong"
    return [f"The body is {found}: the voxel spacing of {spacing} mm {cause}, and the volumes with it."]


def _listed(labels: Sequence[int]) -> str:
    *others, last = (NAMES[label] for label in labels)
    return f"{', '.join(others)} and {last}" if others else last
