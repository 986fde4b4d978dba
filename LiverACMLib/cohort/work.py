"""One scan of a batch. This is what a worker runs, on this machine or on a cluster's."""

import functools
from dataclasses import replace
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from ..export.files import staged
from ..export.label_maps import write_label_map
from ..export.sheets import sheets_of
from ..model import Model, load_model
from ..request import Request
from ..scan.memory import TOO_LITTLE, is_lack_of_memory, require_room_to_work
from ..scan.source import Source, read_source, read_stack
from ..segmentation import segment
from .columns import row_of
from .contact_sheet import picture_of
from .layer_maps import are_as_measured, written_beside
from .listing import standing_row
from .masks import is_label_map
from .records import Record, Row, digest, keep_automatic, read_record, write_record
from .revisions import measure_edit
from .tasks import Task

LABEL_MAP = "label map"  # the status of a file that proves to be no scan, and so gets no row
_BLANK = "It holds only zeros: it is an empty label map, or a blank scan."
_UNUSABLE = "Its mask was edited since, and is kept as it is, but cannot be measured."
_IN_THE_WAY = "Its mask was edited or not made by this batch, so it is kept; move it away to segment this scan again."


def failed(task: Task, cause: object) -> Row:
    return Row(input=task.input, series=task.series, reasons=" ".join(str(cause).split()) or type(cause).__name__)


def model_in(path: Path | None) -> Model | None:
    """Each process loads a model once. A cluster's workers outlive a batch, so the file's date is watched."""
    return _load_model(path, path.stat().st_mtime_ns if path.exists() else 0) if path else None


@functools.lru_cache(maxsize=1)
def _load_model(path: Path, date: int) -> Model:
    return load_model(path)


def read_scan(task: Task) -> Source:
    return read_stack(task.stack) if task.stack else read_source(task.path)


def is_same_scan(task: Task, record: Record) -> bool:
    """New dates alone, as a restored backup has, do not make it another scan."""
    if (record.row.input, record.row.series) != (task.input, task.series):
        return False
    return record.fingerprint == task.fingerprint() or (bool(record.contents) and record.contents == task.contents())


def settled(task: Task, out: Path, request: Request) -> Row | None:
    """The row of a scan that needs no work: it is left out or done, or a person has had the last word on it."""
    if task.left_out:
        return replace(failed(task, task.left_out[1]), status=task.left_out[0])
    record, mask = read_record(out, task.labels), digest(out / task.labels)
    if mask is None:
        return None
    row, revision = record.row, record.revision_of(mask)
    try:
        if revision or mask not in record.masks:
            if not is_same_scan(task, record):
                return failed(task, _IN_THE_WAY)
            return standing_row(out, record, mask) if revision and _has_layers(out, revision.row, request) else None
        then = record.fingerprint, row.input, row.series, record.masks[0], row.model, set(row.volumes_ml)
        organs = {organ.name for organ in request.wanted}
        if then != (task.fingerprint(), task.input, task.series, mask, request.model_name, organs) or not _has_layers(
            out, row, request
        ):
            return None
        keep_automatic(out, record, out / task.labels)  # a batch of format 1 kept no copy
    except OSError as error:  # the scan has gone since the folder was listed
        return failed(task, error)
    return standing_row(out, record, mask)


def _has_layers(out: Path, row: Row, request: Request) -> bool:
    return set(request.layers) <= row.layer_files.keys() and are_as_measured(out, row)


def process(
    task: Task, out: Path, model: Path | None, organs: list[str], layers: list[str], threads: int | None
) -> Row:
    try:
        return _process(task, out, model, organs, layers, threads)
    except Exception as error:  # whatever one scan does, the others are still wanted
        return failed(task, TOO_LITTLE if is_lack_of_memory(error) else error)


def _process(
    task: Task, out: Path, model: Path | None, organs: list[str], layers: list[str], threads: int | None
) -> Row:
    fingerprint, contents, path = task.fingerprint(), task.contents(), out / task.labels
    source = read_scan(task)
    require_room_to_work(source.image.GetNumberOfPixels(), threads)
    if (mask := digest(path)) and mask not in (record := read_record(out, task.labels)).masks:
        return _measured(task, out, record, source, threads, layers, model)
    try:
        result = segment(source, organs=organs, layers=layers, model=model_in(model), threads=threads)
    except InputError:
        voxels = sitk.GetArrayViewFromImage(source.image)
        if task.stack or not is_label_map(voxels):
            raise
        return Row(status=LABEL_MAP) if voxels.any() else replace(failed(task, _BLANK), status="skipped")
    result, layer_files = written_beside(out, task.labels, result)
    row, picture = replace(row_of(task, result), layer_files=layer_files), picture_of(result)
    with staged([path], overwrite=True) as drafts:
        write_label_map(result, sheets_of(result)[0], drafts[path])
        earlier, before = digest(path), read_record(out, task.labels)
        if earlier and earlier not in before.masks:  # edited or accepted while this scan ran
            raise FileExistsError(_IN_THE_WAY)
        record = Record(fingerprint, row, list(filter(None, [digest(drafts[path]), earlier])), picture, contents)
        keep_automatic(out, record, drafts[path])
        write_record(out, task.labels, record)
    if before.masks and before.automatic_labels != record.automatic_labels:
        (out / before.automatic_labels).unlink(missing_ok=True)
    return row


def _measured(
    task: Task, out: Path, record: Record, source: Source, threads: int | None, layers: list[str], model: Path | None
) -> Row:
    """The row of a scan whose mask someone has edited."""
    if not is_same_scan(task, record):
        return failed(task, _IN_THE_WAY)
    try:
        measure_edit(out, record, source, threads, layers, model_in(model))
    except InputError as error:
        return failed(task, f"{_UNUSABLE} {error}")
    return standing_row(out, read_record(out, task.labels), digest(out / task.labels) or "")
