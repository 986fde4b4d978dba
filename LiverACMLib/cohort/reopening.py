"""Find a finished case's scan again, and make sure that it is the one that was segmented."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..request import request_for
from ..result import Result
from ..review.label_files import LabelChoice
from ..scan.layout import Layout, array_view
from ..scan.overlap import dice
from ..scan.source import Source
from ..segmentation import segment
from .records import Record
from .tasks import tasks_at
from .work import is_same_scan, model_in, read_scan

_ROUNDED_DICE = 0.99


def scan_of(record: Record, folder: Path) -> Source:
    with suppress(OSError):
        for task in tasks_at(folder, record.row.input, record.row.series):
            if is_same_scan(task, record):
                return read_scan(task)
    raise InputError(f"The scan of this case is not in {folder}, or has changed since it was segmented.")


def with_places(result: Result, model: Path | None, threads: int | None) -> Result:
    """A mask does not hold the model's doubt, so the same model is run again.

    Another release or processor may round a few voxels the other way. Then the mask stays, and takes only the doubt.
    """
    organs = [organ.name for organ in result.findings]
    with suppress(InputError):  # the model does not know one of these organs
        if result.model.startswith(request_for(organs, model_in(model)).model_name):
            again = segment(result.source, organs=organs, model=model_in(model), threads=threads)
            if np.array_equal(result.layout.view(result.labels).voxels, result.layout.view(again.labels).voxels):
                return replace(
                    again, **{name: getattr(result, name) for name in ("sign_off", "inside", "unsigned", "model")}
                )
            is_same_way = again.layout.reversed_axes == result.layout.reversed_axes
            if is_same_way and dice(array_view(result.labels) > 0, array_view(again.labels) > 0) > _ROUNDED_DICE:
                doubted = {one: replace(own, doubt=again.findings[one].doubt) for one, own in result.findings.items()}
                return replace(result, findings=doubted)
    return result


def labels_in(labels: Result | LabelChoice, source: Source) -> LabelChoice:
    """Two phases of a study may share a grid, so a result's own CT is compared, voxel for voxel."""
    if not isinstance(labels, Result):
        return labels
    own, given = (Layout(image).view(image).voxels for image in (source.image, labels.source.image))
    if not np.array_equal(own, given, equal_nan=own.dtype.kind == "f"):
        raise InputError("This result is of another scan than the case's, or its CT was changed; open the case again.")
    return labels.labels
