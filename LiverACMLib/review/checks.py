"""Decide which reasons a set of findings deserves. They are the same whether a model or a person drew them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ..findings import Finding, Reason
from ..scan.layout import array_view
from ..scan.seams import is_stacked
from ..scan.source import Source
from ..scan.volume import HALF
from ..stages.anatomy import Anatomy
from ..structures import LIVER, Structure
from . import verdict
from .places import uncertain_places

Findings = Mapping[Structure, Finding]

# A leak into contrast-filled bowel can have a high confidence, but it leaves the other of the pair under this share.
_LEAST_OF_PAIR = 0.65
_IN_VIEW_MM = 25  # of the scan beyond where an organ's middle usually lies


def all_reasons(
    source: Source, anatomy: Anatomy, labels: sitk.Image, findings: Findings, given: Sequence[Reason]
) -> Iterator[Reason]:
    """Those about the scan come first. The `given` ones are what only the making of the labels could tell."""
    yield from about_input(source, labels, findings)
    yield from given
    yield from about_body(anatomy, findings)
    for finding in findings.values():
        yield from about_structure(finding, anatomy, findings)
    yield from about_pairs(findings)


def about_input(source: Source, labels: sitk.Image, findings: Findings) -> Iterator[Reason]:
    yield from (Reason("input", doubt) for doubt in source.provenance.doubts)
    gaps = [(width_mm, np.unique(array_view(labels)[slices])) for slices, width_mm in source.gaps]
    if crossed := [structure for structure in findings if any(structure.value in values for _, values in gaps)]:
        yield verdict.about_missing_slices(crossed, max(width_mm for width_mm, values in gaps if values.any()))


def about_body(anatomy: Anatomy, findings: Findings) -> Iterator[Reason]:
    """In an abdomen, a wrong spacing also casts doubt on what was not found."""
    scan, concerns = anatomy.scan, {concern for finding in findings.values() for concern in finding.concerns}
    found = tuple(structure for structure, finding in findings.items() if finding.volume_ml)
    if "no abdomen" in concerns:
        yield verdict.NO_ABDOMEN
    elif LIVER in found or anatomy.shows_abdomen:
        yield from verdict.about_spacing(anatomy, scan.layout.grid)
    elif found:
        yield from (replace(reason, about=found) for reason in verdict.about_spacing(anatomy, scan.layout.grid))
    if "stacked" in concerns or (found and is_stacked(scan.slices, scan.grid.spacing[0])):
        yield verdict.STACKED if LIVER in found else replace(verdict.STACKED, about=found)


def about_structure(finding: Finding, anatomy: Anatomy, findings: Findings) -> Iterator[Reason]:
    structure = finding.structure
    if finding.volume_ml:
        yield from verdict.about_extent(structure, finding.extent) if finding.extent else ()
    elif structure == LIVER and anatomy.spans_abdomen:
        yield verdict.about_missing(structure, in_view=True)
    elif structure == LIVER or not (anatomy.is_trunk or any(other.volume_ml for other in findings.values())):
        yield verdict.about_absent(structure)
    else:
        yield verdict.about_missing(structure, _should_be_in_view(structure, anatomy, findings.get(LIVER)))
    # No atlas fits a liver that is cut off, so its shape says nothing.
    concerns = finding.concerns - {"odd shape"} if finding.partial else finding.concerns
    places = uncertain_places(finding, anatomy.scan.layout) if "uncertain" in concerns else []
    yield from verdict.about_concerns(replace(finding, concerns=concerns), places)


def about_pairs(findings: Findings) -> Iterator[Reason]:
    for pair in dict.fromkeys(structure.kin for structure in findings if structure.side):
        found = [findings[structure] for structure in pair if structure in findings and findings[structure].volume_ml]
        if any("sides" in finding.concerns for finding in found):
            yield verdict.about_misplaced([finding.structure for finding in found])
        whole_ml = [one.volume_ml for one in found if not (one.partial or one.structure.treatment.in_air)]
        if len(whole_ml) == 2 and min(whole_ml) < _LEAST_OF_PAIR * max(whole_ml):
            yield verdict.about_unequal(*pair)


def _should_be_in_view(structure: Structure, anatomy: Anatomy, liver: Finding | None) -> bool:
    """Judged from the top of the liver. If that was not looked for, there is no telling."""
    if liver is None or structure.below_dome_mm is None:
        return True
    bounds = liver.probability and liver.probability.bounds_above(HALF)
    if not bounds:
        return False
    low, high = anatomy.scan.grid.bounds
    return bool(low[0] + _IN_VIEW_MM < bounds[1][0] - structure.below_dome_mm < high[0] - _IN_VIEW_MM)
