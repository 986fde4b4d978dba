"""Take a nibabel image in. It is known by its attributes, so that nibabel need not be installed."""

from typing import Any

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from . import nifti
from .layout import placed
from .reading import as_volume, check_shape

_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # by NIfTI's codes for metres and microns
BARE_ARRAY = (
    "A bare array has no voxel spacing or orientation. For one indexed [slice, row, column] from feet to head, give "
    "it its own spacing in mm: image = SimpleITK.GetImageFromArray(array); image.SetSpacing((0.7, 0.7, 2.5))"
)


def is_nibabel(image: object) -> bool:
    return hasattr(image, "affine") and hasattr(image, "dataobj")


def from_nibabel(image: Any) -> tuple[sitk.Image, nifti.Header | None]:
    """The image as its `affine` places it and, if it is a NIfTI image, its header."""
    if image.affine is None or "Analyze" in type(image).__name__:
        raise InputError("The nibabel image does not say how the patient lies; make a Nifti1Image with an affine.")
    check_shape(image.shape, 1, "The image")
    header = None
    if "Nifti" in type(image).__name__:
        copy = type(image)(image.dataobj, image.affine, image.header)  # whose header is brought in line with the affine
        header = nifti.parse_header(copy.header.binaryblock)
    scale = 1.0 if header is None else _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    to_lps = np.diag([-scale, -scale, scale]) @ image.affine[:3]
    nifti.check_axes(to_lps[:, :3], "the image")
    voxels = np.asanyarray(image.dataobj).reshape(image.shape[:3]).T
    voxels = voxels.astype(np.uint8 if voxels.dtype == bool else voxels.dtype.newbyteorder("="), copy=False)
    return as_volume(placed(sitk.GetImageFromArray(voxels, isVector=False), to_lps)), header
