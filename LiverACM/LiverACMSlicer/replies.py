"""A `Result` as plain data, for Slicer to put into the scene."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from LiverACMLib import Result
from LiverACMLib.scan.volume import Volume, tight

from .layer_records import layer_record, layers_for_scene
from .packing import pack, patch, stamp_of
from .records import record_of


def described(result: Result, undrawn: Volume | None = None, layer_model: str | None = None) -> dict[str, Any]:
    """Positions go back as indices of the CT's voxels, which hold wherever Slicer's transforms put it.

    `undrawn` is as `record_of` takes it; by default nothing was drawn by hand.
    """
    ct, summary, doubt = result.source.image, result.summary(), result.uncertainty
    for place in *summary["uncertain_places"], *summary.get("lesions", ()):
        place["index"] = ct.TransformPhysicalPointToContinuousIndex(place.pop("lps_mm"))
    corners = [doubt.TransformIndexToPhysicalPoint(index) for index in ((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0))]
    *steps, origin = (np.array(ct.TransformPhysicalPointToContinuousIndex(corner)) for corner in corners)
    labels, layers = pack(tight(patch(sitk.GetArrayViewFromImage(result.labels)))), layers_for_scene(result)
    if layers:
        summary["layers_of"] = stamp_of(labels, {name: own["labels"] for name, own in layers.items()})
    return {
        "summary": summary | {"stamps": result.digests},
        "record": record_of(result, undrawn or result.labelled()) | {"layers": layer_record(result, layer_model)},
        "layers": layers,
        "labels": labels,
        "uncertainty": pack(patch(np.rint(100 * sitk.GetArrayViewFromImage(doubt)))),
        "uncertainty_to_index": [*np.column_stack([*(steps - origin), origin]).tolist(), [0, 0, 0, 1]],
    }
