"""Measure a mask that a person has edited or accepted, against the automatic one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..drawn import from_labels, with_drawn
from ..errors import InputError
from ..export.files import staged
from ..export.label_maps import write_label_map
from ..export.sheets import sheets_of
from ..findings import Finding, SignOff
from ..model import ModelChoice
from ..result import Result
from ..review import verdict
from ..review.label_files import LabelChoice
from ..review.layer_files import layers_beside
from ..scan.layout import Layout
from ..scan.names import beside
from ..scan.reading import read_image
from ..scan.source import Source
from ..structures import named
from .columns import layer_cells, row_of
from .contact_sheet import picture_of
from .layer_maps import written_beside
from .records import Record, Revision, Row, digest, read_record, write_record

CHANGED_MEANWHILE = "Its mask has changed since it was opened, and is kept as it is; open the case again."


def revised(
    out: Path,
    record: Record,
    source: Source,
    labels: LabelChoice,
    threads: int | None = None,
    model: ModelChoice = None,
) -> Result:
    """These labels, with every organ that the batch looked for. Those that differ from its own are edited."""
    automatic, drawn = record.row, from_labels(source, labels, model=model, threads=threads)
    asked_for = [named(name) for name in automatic.volumes_ml]
    findings = {organ: Finding(organ) for organ in asked_for}
    findings |= {organ: finding for organ, finding in drawn.findings.items() if finding.volume_ml}
    changed = _changed_values(out / record.automatic_labels, drawn.labels)
    marked = [
        replace(
            finding,
            edited=changed is None or organ.value in changed,
            experimental=organ.name in automatic.experimental.split(", "),
        )
        for organ, finding in findings.items()
    ]
    # Which program saved the file decides what its header still says, so the doubts are taken from the record.
    given = [reason for reason in drawn.given if reason.kind != "earlier" and changed != set()]
    if automatic.status == "review":
        given.append(verdict.about_earlier(asked_for[0]))
    result = Result.of(drawn.labels, marked, given, automatic.model, drawn.source, drawn.anatomy)
    if drawn.inside:
        return replace(result, inside=drawn.inside)
    return with_drawn(
        result, layers_beside(result.layout, out / automatic.labels), list(automatic.layer_files), model, threads
    )


def read_mask(
    out: Path, record: Record, source: Source, threads: int | None = None, model: ModelChoice = None
) -> tuple[Result, str]:
    """The mask on disk, and its file's digest. Saving it again with the same voxels does not take back a sign-off."""
    path = out / record.row.labels
    mask = digest(path)
    result = revised(out, record, source, path, threads, model)
    if mask is None or mask != digest(path):
        raise InputError(CHANGED_MEANWHILE)
    last = record.revision_of(mask) or (record.revisions[0] if record.revisions and mask not in record.masks else None)
    if last and last.row.reviewed and last.voxels == result.digest:
        # A layer that has been changed or added since is no part of the sign-off.
        signed = {
            name
            for name, own in last.row.layer_files.items()
            if name in last.confirmed and own == digest(beside(path, name))
        }
        sign_off, unsigned = SignOff(last.row.reviewed, last.row.reviewed_by), result.layer_status.keys() - signed
        result = replace(result, sign_off=sign_off, unsigned=tuple(unsigned))
    return result, mask


def measure_edit(
    out: Path,
    record: Record,
    source: Source,
    threads: int | None = None,
    layers: Sequence[str] = (),
    model: ModelChoice = None,
) -> None:
    """Note the figures of a mask that was edited elsewhere. The mask itself is left alone."""
    result, mask = read_mask(out, record, source, threads, model)
    result = result.with_layers(layers, model, threads) if layers else result
    revision = _revision(record.row, *written_beside(out, record.row.labels, result), mask)
    if read_record(out, record.row.labels) == record:  # unless the case was accepted meanwhile
        write_record(out, record.row.labels, replace(record, revisions=[revision]))


def save_accepted(out: Path, record: Record, result: Result, replacing: str | None) -> str | None:
    """Put `result` in place of the mask whose digest is `replacing`. Returns the new digest."""
    path = out / record.row.labels
    with staged([path], overwrite=True) as drafts:
        write_label_map(result, sheets_of(result)[0], drafts[path])
        mask = digest(drafts[path])
        assert mask
        if digest(path) != replacing:
            raise InputError(CHANGED_MEANWHILE)
        revision = _revision(record.row, *written_beside(out, record.row.labels, result, replacing=True), mask)
        revisions = [revision, *filter(None, [record.revision_of(replacing)])]
        write_record(out, record.row.labels, replace(record, revisions=revisions))
    return mask


def _changed_values(automatic: Path, labels: sitk.Image) -> set[int] | None:
    """None if the automatic mask was overwritten before a copy was kept."""
    if not automatic.exists():
        return None
    before, now = (Layout(image).view(image).voxels for image in (read_image(automatic), labels))
    differs = before != now
    return {*np.unique(before[differs]).tolist(), *np.unique(now[differs]).tolist()}


def _revision(automatic: Row, result: Result, layer_files: dict[str, str | None], mask: str) -> Revision:
    row = _edited_row(automatic, result) if result.edited else automatic
    row = replace(row, layers=layer_cells(result), layer_files=layer_files)
    if signed := result.sign_off:
        row = replace(row, reviewed=signed.at, reviewed_by=signed.by)
    return Revision(mask, result.digest, row, picture_of(result) if result.edited else "", result.confirmed)


def _edited_row(automatic: Row, result: Result) -> Row:
    """The model's confidence stays, and so do its doubts: an edit in one place says nothing of the rest."""
    row, before = row_of(automatic, result), automatic.figures
    kept = {name: value for name, value in before.items() if name.endswith("_confidence") or value == "review"}
    return replace(row, confidence=automatic.confidence, figures=row.figures | kept, edited=", ".join(result.edited))
