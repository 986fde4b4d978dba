"""Put into words, for a clinician, why a result needs a close look. A result with no reasons is ok."""

from collections.abc import Sequence

import numpy as np

from .. import captions
from ..findings import Extent, Finding, Reason
from ..scan.volume import Grid
from ..stages.anatomy import Anatomy
from ..structures import LIVER, Structure
from .places import Place

NO_ABDOMEN = Reason("no abdomen", "The surroundings of this liver do not look like an abdomen: check that it is one.")
STACKED = Reason(
    "stacked",
    "The slices do not make one body, as when two scans or phases are stacked in one file; segment each alone.",
)
BESIDE_LIVER = Reason("input", captions.BESIDE_LIVER, (LIVER,))
_SPANS = "head to foot", "front to back", "side to side"
_REVERSED = "upside down", "front to back", "mirrored left to right"


def about_absent(structure: Structure) -> Reason:
    return Reason("absent", f"No {structure.name} was found in this scan.", (structure,))


def about_missing(structure: Structure, in_view: bool) -> Reason:
    if in_view:
        sentence = f"No {structure.name} was found: it was removed, lies outside the scan, or was missed."
        return Reason("missing", sentence, (structure,))
    return Reason("outside", f"No {structure.name} was found: it probably lies outside the scan.", (structure,))


def about_concerns(finding: Finding, places: Sequence[Place]) -> list[Reason]:
    """Those of a stage's concerns that are about this one structure."""
    name, about, dice = finding.structure.name, (finding.structure,), finding.confidence
    expected = f" (expected Dice {dice:.2f})" if dice else ""
    where = ""
    if places:
        fault = f"may not be {name}" if places[0].inside else "may be missing"
        where = f": about {places[0].volume_ml:.0f} mL in its {places[0].where} part {fault}"
    reasons = (
        Reason(
            "odd shape",
            f"The {name}'s shape is unusual, as after surgery or with a wrong voxel spacing: check the whole outline.",
            about,
        ),
        Reason(
            "mass beside",
            f"A mass may lie against the {name}, and was left out: check whether it is part of it.",
            about,
        ),
        Reason("too large", f"The {name} is unusually large, so its expected Dice is unreliable: check it.", about),
        Reason("uncertain", f"The outline of the {name} is uncertain{expected}{where}.", about),
        Reason(
            "unjudged",
            "This model has too few good training results to judge its own work: check the whole outline.",
            about,
        ),
        Reason("contested", f"Much of the {name} was also taken for a neighbouring organ: check both.", about),
    )
    return [reason for reason in reasons if reason.kind in finding.concerns]


def about_extent(structure: Structure, extent: Extent) -> list[Reason]:
    reasons, ending = [], f"the {structure.name}, so its volume is partial."
    if extent.cut_sides:
        sides = " and the ".join(extent.cut_sides)
        reasons.append(Reason("outside", f"The scan cuts off the {sides} of {ending}", (structure,)))
    if extent.gaps_mm:
        width_mm = sum(extent.gaps_mm)
        reasons.append(Reason("gap", f"Blank slices leave a gap of {width_mm:.0f} mm through {ending}", (structure,)))
    return reasons


def about_earlier(structure: Structure) -> Reason:
    sentence = f"The {structure.name} comes from a result that needed review: check the whole outline."
    return Reason("earlier", sentence, (structure,))


def about_missing_slices(crossed: Sequence[Structure], width_mm: float) -> Reason:
    where = f"the {_listed(crossed)} (a gap of {width_mm:.0f} mm)"
    return Reason("gap", f"Slices are missing through {where}, so the outline there is a guess.", tuple(crossed))


def about_unequal(right: Structure, left: Structure) -> Reason:
    sentence = f"The {right.name} and the {left.name} differ much in size: check both outlines."
    return Reason("unequal", sentence, (right, left))


def about_misplaced(found: Sequence[Structure]) -> Reason:
    """`found` is one or both of a pair."""
    sentence = f"The {_listed(found[0].kin)} do not lie as expected, so left and right may be wrong."
    return Reason("sides", sentence, tuple(found))


def about_sides(paired: Sequence[Structure], named_by_file: bool) -> Reason:
    basis = "as the file's orientation has them" if named_by_file else "by the anatomy, against the file's orientation"
    return Reason("sides", f"Left and right are named {basis}; confirm the side before relying on it.", tuple(paired))


def about_orientation(reversed_axes: Sequence[int], followed: bool, found: Sequence[Structure]) -> Reason:
    way = " and ".join(_REVERSED[axis] for axis in reversed_axes)
    cause = "the file's orientation is probably wrong"
    if 2 in reversed_axes:
        cause = "either the file's orientation is wrong or the patient has situs inversus, which look alike"
    sentence = f"The anatomy appears {way}: {cause}. The outline follows the {'anatomy' if followed else 'file'}."
    return Reason("orientation", sentence, tuple(found))


def about_spacing(anatomy: Anatomy, header: Grid) -> list[Reason]:
    stretch = anatomy.stretch
    if anatomy.is_distorted:
        axis = int(np.abs(stretch - np.median(stretch)).argmax())
        found = f"too {'long' if stretch[axis] > np.median(stretch) else 'short'} from {_SPANS[axis]} for its build"
    elif anatomy.is_out_of_size:
        found = "too large" if stretch.mean() > 0 else "as small as an infant's"
    else:
        return []
    spacing = " x ".join(f"{length:.3g}" for length in header.spacing[::-1])
    cause = "may be a placeholder" if (header.spacing == 1).any() else "may be wrong"
    return [
        Reason("spacing", f"The body is {found}: the voxel spacing of {spacing} mm {cause}, and the volumes with it.")
    ]


def _listed(structures: Sequence[Structure]) -> str:
    *others, last = (structure.name for structure in structures)
    return f"{', '.join(others)} and {last}" if others else last
