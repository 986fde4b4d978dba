"""Carry a corrected liver over into a new result of the same scan, in the worker."""

from dataclasses import replace
from typing import Any

import numpy as np

from LiverACMLib import Result
from LiverACMLib.model import Model
from LiverACMLib.scan.volume import Volume, room_for
from LiverACMLib.structures import LIVER

from .held import Scan
from .records import record_of


def with_liver_of(request: dict[str, Any], result: Result, scan: Scan) -> tuple[Result, Volume]:
    """The result, and its labels without what was drawn by hand. The liver wins any voxel that another organ claims."""
    scan.remember(result)
    earlier = scan.present(request, turned=list(result.layout.reversed_axes))
    room = room_for([result.labelled(), earlier.result.labelled(), earlier.undrawn])
    others = result.labelled().within(room).voxels
    others[others == LIVER.value] = 0
    labels, undrawn = (
        Volume(np.where(own.within(room).voxels == LIVER.value, np.uint8(LIVER.value), others), room)
        for own in (earlier.result.labelled(), earlier.undrawn)
    )
    liver = earlier.result.findings[LIVER]
    given = (*result.given, *(reason for reason in earlier.result.given if reason.about == (LIVER,)))
    merged = replace(result, findings=result.findings | {LIVER: liver}, given=tuple(dict.fromkeys(given)))
    summary = result.summary() | {"confidence": earlier.result.confidence}
    edited = [LIVER.name] * liver.edited
    request = request | {"summary": summary, "record": record_of(merged, undrawn), "edited": edited, "reviewed": None}
    kept = scan.present(request | {"layers": {}}, result.layout.to_image(labels)).result
    if inside := earlier.result.inside:
        kept = replace(kept.hosting(Model(layers=inside.host.model)), inside=inside)
    return kept, undrawn
