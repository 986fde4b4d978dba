"""Measure the liver as it is now, edits included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from .segmentations import CT, SEGMENT_ID, oriented_image, summary_of
from .volumes import PlacedVoxels, is_linear, transform_between, world_matrix


@dataclass(frozen=True)
class Measurement:
    volume_ml: float
    mean_hu: float | None  # None without a liver or a CT
    centre_ras: tuple[float, ...] | None  # of the liver's box, in the world
    edited: bool


def measure(node: Any) -> Measurement:
    mask, volume = _mask_in_world(node), node.GetNodeReference(CT)
    inside = _voxels(mask) > 0
    to_world = vtk.vtkMatrix4x4()
    mask.GetImageToWorldMatrix(to_world)
    volume_ml = float(np.count_nonzero(inside) * abs(to_world.Determinant()) / 1000)
    edited = abs(volume_ml - summary_of(node)["volumes_ml"]["liver"]) > 0.06
    if not volume_ml:
        return Measurement(0.0, None, None, edited)
    mean_hu = None
    if volume and volume.GetImageData():
        ct, to_local = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
        ct.ShallowCopy(volume.GetImageData())
        volume.GetIJKToRASMatrix(to_local)
        ct.SetImageToWorldMatrix(to_local)
        mean_hu = float(np.nanmean(_voxels(_resampled(ct, mask, transform_between(volume, None)))[inside]))
    middle = np.reshape(mask.GetExtent(), (3, 2)).mean(axis=1)
    return Measurement(volume_ml, mean_hu, to_world.MultiplyDoublePoint([*middle, 1])[:3], edited)


def mask_on(ct: PlacedVoxels, node: Any) -> np.ndarray:
    """The liver on the CT's own voxels, as 0 and 1."""
    mask = _mask_in_world(node)
    if mask.IsEmpty():
        return np.zeros(ct.voxels.shape, np.uint8)
    return (_voxels(_resampled(mask, oriented_image(ct.voxels.shape, ct.to_world), None)) > 0).astype(np.uint8)


def _mask_in_world(node: Any) -> Any:
    mask = slicer.vtkOrientedImageData()
    if node.GetSegmentation().GetSegment(SEGMENT_ID) and node.CreateBinaryLabelmapRepresentation():
        node.GetBinaryLabelmapRepresentation(SEGMENT_ID, mask)
    if mask.IsEmpty():
        return mask
    if is_linear(node):
        to_local = vtk.vtkMatrix4x4()
        mask.GetImageToWorldMatrix(to_local)
        to_world = world_matrix(node) @ slicer.util.arrayFromVTKMatrix(to_local)
        mask.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(to_world))
    else:
        slicer.vtkOrientedImageDataResample.TransformOrientedImage(mask, transform_between(node, None))
    return mask


def _resampled(image: Any, onto: Any, transform: Any) -> Any:
    out = slicer.vtkOrientedImageData()
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        image, onto, out, False, False, transform
    )
    # Slicer hands an image that already has the geometry back with its own extent.
    pad = vtk.vtkImageConstantPad()
    pad.SetInputData(out)
    pad.SetOutputWholeExtent(onto.GetExtent())
    pad.Update()
    return pad.GetOutput()


def _voxels(image: Any) -> np.ndarray:
    scalars = image.GetPointData().GetScalars()
    if scalars is None or 0 in image.GetDimensions():
        return np.zeros((0, 0, 0), np.uint8)
    return numpy_support.vtk_to_numpy(scalars).reshape(image.GetDimensions()[::-1])
