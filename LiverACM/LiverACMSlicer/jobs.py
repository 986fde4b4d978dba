"""The jobs that run in the worker: each reports its progress, calls the core, and returns plain data."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

import LiverACMLib
from LiverACMLib.scan.dicom.files import File
from LiverACMLib.scan.dicom.frames import frames_in
from LiverACMLib.scan.reading import as_volume
from LiverACMLib.scan.source import Provenance, Source
from LiverACMLib.scan.volume import Grid, Volume
from LiverACMLib.training import adaptation

from .packing import pack, placed

Report = Callable[[str], None]


def segment(
    report: Report,
    slabs: Iterable[bytes],
    shape: list[int],
    dtype: str,
    to_ras: list[list[float]],
    dicom_file: str | None,
    **settings: Any,
) -> dict[str, Any]:
    """Positions go back as indices of the CT's voxels, which hold wherever Slicer's transforms put it."""
    ct = placed(_assembled(slabs, shape, dtype), np.array(to_ras))
    source = Source(as_volume(ct), provenance=Provenance(image_kind=_image_kind(dicom_file)))
    result = LiverACMLib.segment(source, progress=report, **settings)
    labels = Volume(sitk.GetArrayViewFromImage(result.labels), Grid(tuple(shape), np.ones(3), np.zeros(3)))
    box = labels.grid.box_between(*labels.bounds_above(1, margin_mm=1) or (np.zeros(3), np.zeros(3)))
    summary, doubt = result.summary(), result.uncertainty
    for place in summary["uncertain_places"]:
        place["index"] = ct.TransformPhysicalPointToContinuousIndex(place.pop("lps_mm"))
    corners = [doubt.TransformIndexToPhysicalPoint(index) for index in ((1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0))]
    *steps, origin = (np.array(ct.TransformPhysicalPointToContinuousIndex(corner)) for corner in corners)
    return {
        "summary": summary,
        "stamps": result.digests,
        "mask": pack(labels.voxels[box]),
        "corner": [part.start for part in box[::-1]],
        "uncertainty": pack(np.rint(100 * sitk.GetArrayViewFromImage(doubt))),
        "uncertainty_to_index": [*np.column_stack([*(steps - origin), origin]).tolist(), [0, 0, 0, 1]],
    }


def _image_kind(dicom_file: str | None) -> str:
    """Only the header tells a spectral scanner's images apart. Refuses a map that is not in Hounsfield units."""
    contents = {frame.series.content for frame in frames_in([File(Path(dicom_file))] if dicom_file else [])}
    if len(contents) != 1:  # the file has gone, or holds several images and Slicer loaded one of them
        return ""
    (content,) = contents
    if content.map:
        raise LiverACMLib.InputError(f"This volume is not in Hounsfield units but {content.map}; choose the CT itself.")
    return content.kind


def _assembled(slabs: Iterable[bytes], shape: list[int], dtype: str) -> sitk.Image:
    image, first = sitk.Image(shape[::-1], sitk.GetImageFromArray(np.zeros((1, 1, 1), dtype)).GetPixelID()), 0
    for slab in slabs:
        voxels = np.frombuffer(slab, dtype).reshape(-1, *shape[1:])
        image[:, :, first : first + len(voxels)] = sitk.GetImageFromArray(voxels, isVector=False)
        first += len(voxels)
    return image


def batch(report: Report, folder: str, out: str, **settings: Any) -> list[dict[str, Any]]:
    return LiverACMLib.batch(folder, out, progress=report, starting=lambda case: report(f"case {case}"), **settings)


def train(report: Report, folder: str, output: str, **settings: Any) -> dict[str, Any]:
    comparison = adaptation.adapt_folder(Path(folder), Path(output), report, **settings)
    return {**asdict(comparison), "adapted_is_better": comparison.adapted_is_better, "verdict": comparison.verdict()}
