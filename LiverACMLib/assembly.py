"""Make a `Result` of labels and their findings, whoever drew them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import SimpleITK as sitk

from .findings import Finding, Reason
from .result import Result
from .review import checks
from .review.extent import Extent
from .review.places import uncertain_places
from .scan.source import Source
from .stages.anatomy import Anatomy
from .structures import Structure


def assemble(
    source: Source, anatomy: Anatomy, labels: sitk.Image, measured: Sequence[Finding],
    extents: Mapping[Structure, Extent], reasons: Sequence[Reason], model_name: str,
) -> Result:  # fmt: skip
    """`measured` findings have their volumes. The `reasons` that are known already are joined by the checks' own."""
    layout = anatomy.scan.layout
    extents = {one.structure: extents[one.structure] for one in measured if one.volume_ml}
    findings = {
        one.structure: replace(one, partial=one.structure in extents and extents[one.structure].partial)
        for one in measured
    }
    causes = [*checks.about_input(source, labels, findings), *reasons, *checks.about_body(anatomy, findings)]
    for structure, finding in findings.items():
        places = uncertain_places(finding, layout) if "uncertain" in finding.concerns else []
        causes += checks.about_structure(finding, extents.get(structure), places, anatomy, findings)
    return Result(labels, findings, (*causes, *checks.about_pairs(findings)), model_name, source, layout)
