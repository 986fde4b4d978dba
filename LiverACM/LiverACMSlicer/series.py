"""Put a result onto the DICOM series that Slicer loaded its CT from, in the worker."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from LiverACMLib import InputError, Result
from LiverACMLib.model import Model
from LiverACMLib.review.layer_files import Drawn
from LiverACMLib.scan.dicom.files import File
from LiverACMLib.scan.dicom.frames import frames_in
from LiverACMLib.scan.dicom.stacks import find_stacks
from LiverACMLib.scan.source import Source, read_stack
from LiverACMLib.scan.volume import tight

from .held import Scan
from .packing import placed_in_ras

_SOFT_TISSUE_HU = -200, 300
# Of the CT with its series. The voxels as loaded give 1, and those that were resampled for tilt a little less.
_LEAST_CORRELATION, _LEAST_IF_WARPED = 0.998, 0.98


def on_series(
    result: Result, request: dict[str, Any], files: list[str], to_patient: list[list[float]], is_warped: bool
) -> Result:
    """`to_patient` places the CT's voxels in RAS as the series has them, without the scene's transforms."""
    paths = [Path(file) for file in dict.fromkeys(files)]
    if not all(path.is_file() for path in paths):
        raise InputError("The DICOM files of this CT are no longer all in Slicer's database; import them again.")
    ct = placed_in_ras(sitk.Image(result.source.image), np.array(to_patient))
    for stack in find_stacks(frames_in(map(File, paths))):
        source = read_stack(stack)
        if _correlation(ct, source.image) >= (_LEAST_IF_WARPED if is_warped else _LEAST_CORRELATION):
            return _moved_onto(source, result, request, np.array(to_patient))
    raise InputError(
        "This CT has been moved or changed since it was loaded from DICOM, so the labels would not fit its series. "
        "Load the series again, or export a label map."
    )


def _moved_onto(source: Source, result: Result, request: dict[str, Any], to_patient: np.ndarray) -> Result:
    def on_it(labels: sitk.Image) -> sitk.Image:
        return sitk.Resample(
            placed_in_ras(sitk.Image(labels), to_patient), source.image, sitk.Transform(), sitk.sitkNearestNeighbor
        )

    moved = Scan(source, to_patient).present(request | {"cut_out": [], "layers": {}}, on_it(result.labels)).result
    if not result.inside:
        return moved
    moved = moved.hosting(Model(layers=result.inside.host.model))
    assert moved.inside
    views = {name: tight(moved.layout.view(on_it(image))) for name, image in result.layers.items()}
    drawn = {name: Drawn(labels, name in result.edited_layers) for name, labels in views.items()}
    return replace(moved, inside=moved.inside.taking(drawn), unsigned=result.unsigned)


def _correlation(ct: sitk.Image, series: sitk.Image) -> float:
    """A volume keeps the name of its series when a transform is hardened into it, so only the voxels can tell."""
    sample = ct[::4, ::4, ::2]
    theirs = sitk.Resample(series, sample, sitk.Transform(), sitk.sitkLinear, _SOFT_TISSUE_HU[0], sitk.sitkFloat32)
    pairs = np.clip([sitk.GetArrayViewFromImage(image).ravel() for image in (sample, theirs)], *_SOFT_TISSUE_HU)
    body = pairs[:, pairs.max(axis=0) > _SOFT_TISSUE_HU[0]]
    return float(np.corrcoef(body)[0, 1]) if body.size else 0.0
