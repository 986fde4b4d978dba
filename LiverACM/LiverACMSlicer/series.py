"""Put a result onto the DICOM series that Slicer loaded its CT from, in the worker."""

from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from LiverACMLib import InputError, Result
from LiverACMLib.scan.dicom.files import File
from LiverACMLib.scan.dicom.frames import frames_in
from LiverACMLib.scan.dicom.stacks import find_stacks
from LiverACMLib.scan.source import read_stack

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
    ct, labels = (placed_in_ras(sitk.Image(one), np.array(to_patient)) for one in (result.source.image, result.labels))
    for stack in find_stacks(frames_in(map(File, paths))):
        source = read_stack(stack)
        if _correlation(ct, source.image) >= (_LEAST_IF_WARPED if is_warped else _LEAST_CORRELATION):
            on_it = sitk.Resample(labels, source.image, sitk.Transform(), sitk.sitkNearestNeighbor)
            return Scan(source, np.array(to_patient)).present(request | {"cut_out": []}, on_it).result
    raise InputError(
        "This CT has been moved or changed since it was loaded from DICOM, so the labels would not fit its series. "
        "Load the series again, or export a label map."
    )


def _correlation(ct: sitk.Image, series: sitk.Image) -> float:
    """A volume keeps the name of its series when a transform is hardened into it, so only the voxels can tell."""
    sample = ct[::4, ::4, ::2]
    theirs = sitk.Resample(series, sample, sitk.Transform(), sitk.sitkLinear, _SOFT_TISSUE_HU[0], sitk.sitkFloat32)
    pairs = np.clip([sitk.GetArrayViewFromImage(image).ravel() for image in (sample, theirs)], *_SOFT_TISSUE_HU)
    body = pairs[:, pairs.max(axis=0) > _SOFT_TISSUE_HU[0]]
    return float(np.corrcoef(body)[0, 1]) if body.size else 0.0
