"""Make a `Result` again from a segmentation's present labels, and the record that its node keeps of the rest.

The record is all that the worker knew, so a saved scene, or a new worker, loses nothing but the models' soft edges.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import SimpleITK as sitk

from LiverACMLib import Result, captions
from LiverACMLib.findings import Click, Extent, Finding, Reason, SignOff
from LiverACMLib.painting import map_of, redrawn
from LiverACMLib.review import verdict
from LiverACMLib.review.clicks import settled
from LiverACMLib.review.extent import extent_of
from LiverACMLib.review.stamps import digest_of
from LiverACMLib.scan.source import Source
from LiverACMLib.scan.volume import Volume, room_for, tight
from LiverACMLib.stages.anatomy import Anatomy
from LiverACMLib.structures import Structure, named

from .packing import pack, unpack

Record = dict[str, Any]
Maps = Mapping[tuple[Structure, str], Volume | None]  # probabilities, by organ and the digest of its mask


def record_of(result: Result, undrawn: Volume) -> Record:
    """`undrawn` are the labels as the model and the clicks made them, without what was drawn by hand."""
    given = [reason for reason in result.given if reason != verdict.BESIDE_LIVER]
    return {
        "lattice": _lattice(result.source.image),
        "turned": list(result.layout.reversed_axes),
        "undrawn": pack(tight(undrawn)),
        "doubt": result.main.doubt and pack(result.main.doubt),
        "reasons": [[one.kind, one.sentence, [organ.name for organ in one.about]] for one in given],
        "organs": {
            organ.name: {
                "concerns": sorted(finding.concerns),
                "extent": asdict(finding.extent) if finding.extent and not finding.edited else None,
                "clicks": [[*click.voxel, click.inside] for click in finding.clicks],
            }
            for organ, finding in result.findings.items()
        },
    }


def usable(record: Record | None, summary: captions.Summary, image: sitk.Image, turned: list[int] | None) -> Record:
    """The record, less what is placed by voxel if the scan is now seen another way. Old scenes have none.

    `turned` are the scan's reversed axes, if they are settled already.
    """
    if record is None:
        organs = captions.organs_in(summary)
        doubted = [verdict.about_earlier(organ) for organ in organs if captions.status_of(summary, organ) == "review"]
        reasons = [[one.kind, one.sentence, [one.about[0].name]] for one in doubted]
        return {"turned": turned or [], "reasons": reasons, "organs": {one.name: {"concerns": []} for one in organs}}
    if np.allclose(record["lattice"], _lattice(image), atol=1e-3) and turned in (None, record["turned"]):
        return record
    concerns = {name: {"concerns": own["concerns"]} for name, own in record["organs"].items()}
    layers = record.get("layers") and record["layers"] | {"liver": None, "own": {}}
    return {"turned": turned or [], "reasons": record["reasons"], "organs": concerns, "layers": layers}


def restored(
    source: Source,
    anatomy: Anatomy,
    labels: Volume,
    undrawn: Volume,
    request: dict[str, Any],
    record: Record,
    maps: Maps,
) -> Result:
    """Both labels are crops of the scan's grid. `request` is from `sending.labels_of`, and `record` from `usable`."""
    summary, room = request["summary"], room_for([labels, undrawn])
    labels, undrawn = labels.within(room), undrawn.within(room)
    findings = []
    for number, organ in enumerate(captions.organs_in(summary)):
        own = record["organs"][organ.name]
        finding = Finding(
            organ,
            confidence=summary.get("organ_confidence", {}).get(organ.name, None if number else summary["confidence"])
            or None,
            doubt=unpack(record["doubt"]) if record.get("doubt") and not number else None,
            concerns=frozenset(own["concerns"]),
            experimental=organ.name in summary.get("experimental", ()),
            edited=organ.name in request["edited"],
            extent=Extent(**own["extent"]) if own.get("extent") else None,
            clicks=tuple(Click(tuple(voxel), inside) for *voxel, inside in own.get("clicks", ())),
        )
        findings.append(_with_mask(finding, labels, undrawn, anatomy, maps))
    given = [Reason(kind, text, tuple(map(named, about))) for kind, text, about in record["reasons"]]
    given += [verdict.BESIDE_LIVER] * request["beside_liver"]
    notes = [note for note in (*summary.get("notes", ()), *source.provenance.notes) if note != captions.WITHIN_LIVER]
    notes += [captions.WITHIN_LIVER] * request["within_liver"]
    source = replace(source, provenance=replace(source.provenance, notes=tuple(dict.fromkeys(notes))))
    result = Result.of(anatomy.scan.layout.to_image(labels), findings, given, summary["model"], source, anatomy)
    return replace(result, sign_off=request["reviewed"] and SignOff(**request["reviewed"]))


def _with_mask(finding: Finding, labels: Volume, undrawn: Volume, anatomy: Anatomy, maps: Maps) -> Finding:
    organ, layout, doubt = finding.structure, anatomy.scan.layout, finding.doubt
    mask, before = (one.with_voxels(one.voxels == organ.value) for one in (labels, undrawn))
    by_hand = tight(mask.with_voxels(mask.voxels ^ before.voxels))
    if (key := (organ, digest_of(mask))) in maps:
        probability = maps[key]
    elif (key := (organ, digest_of(before))) in maps and mask.voxels.any():
        probability = redrawn(maps[key], labels, organ.value, by_hand, layout)
    else:
        probability = map_of(labels, organ.value, layout)
    extent = None if finding.edited else finding.extent
    return replace(
        finding,
        probability=probability,
        doubt=settled(doubt, by_hand) if doubt and by_hand.voxels.any() else doubt,
        volume_ml=layout.millilitres(mask.voxels),
        extent=(extent or extent_of(probability, anatomy.scan)) if probability else None,
        clicks=_still_true(finding.clicks, mask),
    )


def _still_true(clicks: Collection[Click], mask: Volume) -> tuple[Click, ...]:
    """One that has been painted over is no longer the user's word."""
    return tuple(click for click in clicks if mask.value_at(click.voxel) == click.inside)


def _lattice(image: sitk.Image) -> list[float]:
    return [*image.GetSize(), *image.GetSpacing(), *image.GetDirection()]
