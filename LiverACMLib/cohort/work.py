"""One scan of a batch. This is what a worker runs, on this machine or on a cluster's."""

import functools
from dataclasses import replace
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from ..export.files import staged
from ..export.label_maps import write_label_map
from ..export.pages import embedded
from ..export.picture import Pictures
from ..model import Model, load_model
from ..request import Request
from ..scan.memory import TOO_LITTLE, is_lack_of_memory, require_room_to_work
from ..scan.source import read_source, read_stack
from ..segmentation import segment
from .columns import row_of
from .masks import is_label_map
from .records import Record, Row, digest, read_record, write_record
from .tasks import Task

LABEL_MAP = "label map"  # the status of a file that proves to be no scan, and so gets no row
_BLANK = "It holds only zeros: it is an empty label map, or a blank scan."
_EDITED = "The mask was edited since, and is kept as it is; these figures are of the automatic one."
_IN_THE_WAY = "Its mask was edited or not made by this batch, so it is kept; move it away to segment this scan again."


def failed(task: Task, cause: object) -> Row:
    return Row(input=task.input, series=task.series, reasons=" ".join(str(cause).split()) or type(cause).__name__)


def model_in(path: Path | None) -> Model | None:
    """Each process loads a model once. A cluster's workers outlive a batch, so the file's date is watched."""
    return _load_model(path, path.stat().st_mtime_ns if path.exists() else 0) if path else None


@functools.lru_cache(maxsize=1)
def _load_model(path: Path, date: int) -> Model:
    return load_model(path)


def settled(task: Task, out: Path, request: Request) -> Row | None:
    """The row of a scan that needs no work, because it is left out or done, or someone's edits are in the way."""
    if task.left_out:
        return replace(failed(task, task.left_out[1]), status=task.left_out[0])
    record, mask = read_record(out, task.labels), digest(out / task.labels)
    if mask is None:
        return None
    try:
        now = task.fingerprint(), task.input, task.series, request.model_name, {organ.name for organ in request.wanted}
    except OSError as error:  # the scan has gone since the folder was listed
        return failed(task, error)
    row = record.row
    current = (record.fingerprint, row.input, row.series, row.model, set(row.asked_for)) == now
    if mask in record.masks:
        return row if current and mask == record.masks[0] else None
    return replace(row, reasons=f"{_EDITED} {row.reasons}".strip()) if current else failed(task, _IN_THE_WAY)


def process(task: Task, out: Path, model: Path | None, organs: list[str], threads: int | None) -> Row:
    try:
        return _process(task, out, model, organs, threads)
    except Exception as error:  # whatever one scan does, the others are still wanted
        return failed(task, TOO_LITTLE if is_lack_of_memory(error) else error)


def _process(task: Task, out: Path, model: Path | None, organs: list[str], threads: int | None) -> Row:
    fingerprint, contents, path = task.fingerprint(), task.contents(), out / task.labels
    source = read_stack(task.stack) if task.stack else read_source(task.path)
    require_room_to_work(source.image.GetNumberOfPixels(), threads)
    try:
        result = segment(source, organs=organs, model=model_in(model), threads=threads)
    except InputError:
        voxels = sitk.GetArrayViewFromImage(source.image)
        if task.stack or not is_label_map(voxels):
            raise
        return Row(status=LABEL_MAP) if voxels.any() else replace(failed(task, _BLANK), status="skipped")
    row = row_of(task, result)
    picture = embedded(Pictures(result).planes().reduce(2), "The outline in three planes")
    with staged([path], overwrite=True) as drafts:
        write_label_map(result, drafts[path])
        earlier = digest(path)
        if earlier and earlier not in read_record(out, task.labels).masks:
            raise FileExistsError(_IN_THE_WAY)  # edited while this scan waited or ran
        # The record goes first and knows both masks, so a kill between the two moves mistakes neither for an edit.
        masks = list(filter(None, [digest(drafts[path]), earlier]))
        write_record(out, task.labels, Record(fingerprint, row, masks, picture, contents))
    return row
