"""A `Result` as plain data, for Slicer to put into the scene."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from LiverACMLib import Result
from LiverACMLib.scan.volume import Volume

from .packing import pack, patch, tight
from .records import record_of


def described(result: Result, undrawn: Volume | None = None) -> dict[str, Any]:
    """Positions go back as indices of the CT's voxels, which hold wherever Slicer's transforms put it.

    `undrawn` is as `record_of` takes it; by default nothing was drawn by hand.
    """
    ct, summary, doubt = result.source.image, result.summary(), result.uncertainty
    for place in summary["uncertain_places"]:
        place["index"] = ct.TransformPhysicalPointToContinuousIndex(place.pop("lps_mm"))
    corners = [doubt.TransformIndexToPhysicalPoint(index) for index in ((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0))]
    *steps, origin = (np.array(ct.TransformPhysicalPointToContinuousIndex(corner)) for corner in corners)
    return {
        "summary": summary | {"stamps": result.digests},
        "record": record_of(result, undrawn or result.labelled()),
        "labels": pack(tight(patch(sitk.GetArrayViewFromImage(result.labels)))),
        "uncertainty": pack(patch(np.rint(100 * sitk.GetArrayViewFromImage(doubt)))),
        "uncertainty_to_index": [*np.column_stack([*(steps - origin), origin]).tolist(), [0, 0, 0, 1]],
    }
