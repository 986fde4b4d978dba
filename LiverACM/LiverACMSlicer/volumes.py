"""Take a CT out of the scene in its true geometry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from LiverACMLib import InputError


@dataclass(frozen=True, eq=False)
class PlacedVoxels:
    """Voxels in (k, j, i) order. `to_local` takes (i, j, k, 1) into the space of the transform `parent_id`."""

    voxels: np.ndarray
    to_local: np.ndarray
    to_world: np.ndarray
    parent_id: str | None


def placed_voxels(volume: Any) -> PlacedVoxels:
    """A volume's own voxels, not a copy. Under a non-linear transform, such as for gantry tilt, they are resampled."""
    if not isinstance(volume, slicer.vtkMRMLVolumeNode) or volume.GetImageData() is None:
        raise InputError(_("No CT is selected. Load one and choose it."))
    if volume.GetImageData().GetNumberOfScalarComponents() != 1 or volume.IsA("vtkMRMLTensorVolumeNode"):
        raise InputError(_("This volume has several values in each voxel (colour or vectors). Choose a CT."))
    if volume.GetImageData().GetPointData().GetScalars() is None:
        raise InputError(_("This volume is empty. Choose a CT."))
    if not is_linear(volume):
        warped, volume = volume, slicer.vtkMRMLScalarVolumeNode()
        volume.CopyOrientation(warped)
        volume.SetAndObserveImageData(warped.GetImageData())
        volume.ApplyNonLinearTransform(transform_between(warped, None))
    to_local = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(to_local)
    matrix = slicer.util.arrayFromVTKMatrix(to_local)
    voxels = slicer.util.arrayFromVolume(volume)
    return PlacedVoxels(voxels, matrix, world_matrix(volume) @ matrix, volume.GetTransformNodeID())


def is_linear(node: Any) -> bool:
    return node.GetParentTransformNode() is None or bool(node.GetParentTransformNode().IsTransformToWorldLinear())


def world_matrix(node: Any) -> np.ndarray:
    """Of a node under linear transforms or none."""
    matrix = vtk.vtkMatrix4x4()
    slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(node.GetParentTransformNode(), None, matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def transform_between(source: Any, target: Any) -> Any:
    """From one node's own space to another's; None is the world."""
    transform = vtk.vtkGeneralTransform()
    parents = (node and node.GetParentTransformNode() for node in (source, target))
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(*parents, transform)
    return transform
