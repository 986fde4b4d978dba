"""Measure the organs as they are now, edits included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverACMLib.captions import organs_in
from LiverACMLib.structures import LIVER, Structure

from .digests import digest
from .segmentations import CT, oriented_image, summary_of
from .volumes import PlacedVoxels, is_linear, transform_between, world_matrix


@dataclass(frozen=True)
class Measurement:
    volumes_ml: dict[Structure, float]
    edited: list[Structure]
    mean_hu: float | None = None  # of the liver; None without one, or without a CT
    centre_ras: tuple[float, ...] | None = None  # of the liver's box, in the world

    @property
    def volume_ml(self) -> float:
        return self.volumes_ml[LIVER]

    @property
    def erased(self) -> list[Structure]:
        return [organ for organ in self.edited if not self.volumes_ml[organ]]


def measure(node: Any) -> Measurement:
    summary, volume, to_world = summary_of(node), node.GetNodeReference(CT), vtk.vtkMatrix4x4()
    volumes_ml, digests = {}, {}
    for organ in reversed(organs_in(summary)):  # which leaves the liver's mask at hand
        mask = _mask(node, organ)
        digests[organ] = digest(_voxels(mask), mask.GetExtent()[::2])
        mask = _in_world(mask, node)
        mask.GetImageToWorldMatrix(to_world)
        volumes_ml[organ] = float(np.count_nonzero(_voxels(mask)) * abs(to_world.Determinant()) / 1000)
    volumes_ml = dict(reversed(volumes_ml.items()))
    if "digests" in summary:
        edited = [organ for organ in volumes_ml if digests[organ] != summary["digests"][organ.name]]
    else:  # a scene saved by 0.1 or 0.2 has only the volumes to go by
        edited = [organ for organ, now in volumes_ml.items() if abs(now - summary["volumes_ml"][organ.name]) > 0.06]
    if not volumes_ml[LIVER]:
        return Measurement(volumes_ml, edited)
    mean_hu = None
    if volume and volume.GetImageData():
        ct, to_local = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
        ct.ShallowCopy(volume.GetImageData())
        volume.GetIJKToRASMatrix(to_local)
        ct.SetImageToWorldMatrix(to_local)
        mean_hu = float(np.nanmean(_voxels(_resampled(ct, mask, transform_between(volume, None)))[_voxels(mask) > 0]))
    middle = np.reshape(mask.GetExtent(), (3, 2)).mean(axis=1)
    return Measurement(volumes_ml, edited, mean_hu, to_world.MultiplyDoublePoint([*middle, 1])[:3])


def labels_on(ct: PlacedVoxels, node: Any, organs: list[Structure]) -> np.ndarray:
    """Organs that are not empty, on the CT's own voxels. Where two were drawn over each other, the first wins."""
    labels, grid = np.zeros(ct.voxels.shape, np.uint8), oriented_image(ct.voxels.shape, ct.to_world)
    for organ in reversed(organs):
        labels[_voxels(_resampled(_in_world(_mask(node, organ), node), grid, None)) > 0] = organ.value
    return labels


def _mask(node: Any, organ: Structure) -> Any:
    mask = slicer.vtkOrientedImageData()
    if node.GetSegmentation().GetSegment(organ.key) and node.CreateBinaryLabelmapRepresentation():
        node.GetBinaryLabelmapRepresentation(organ.key, mask)
    return mask


def _in_world(mask: Any, node: Any) -> Any:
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
