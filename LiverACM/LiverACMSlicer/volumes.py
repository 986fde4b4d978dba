"""Take a CT out of the scene in its true geometry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from LiverACMLib import InputError

Points = Sequence[Sequence[float]]


@dataclass(frozen=True, eq=False)
class PlacedVoxels:
    """Voxels in (k, j, i) order. `to_local` takes (i, j, k, 1) into the space of the transform `parent_id`."""

    voxels: np.ndarray
    to_local: np.ndarray
    to_world: np.ndarray
    parent_id: str | None

    def in_lps(self, points: Points) -> list[list[float]]:
        """From world RAS, as the core takes them. Refuses a point that is not in the scan."""
        try:
            rows = np.asarray_chkfinite(points, float).reshape(len(points), 3)
        except (TypeError, ValueError) as error:
            raise InputError(_("A point is three numbers, in RAS mm; give a list of them.")) from error
        indices = np.rint(np.linalg.solve(self.to_world[:3, :3], (rows - self.to_world[:3, 3]).T)).T
        if ((indices < 0) | (indices >= self.voxels.shape[::-1])).any():
            raise InputError(_("That point lies outside the scan."))
        return list((rows * [-1, -1, 1]).tolist())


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
    matrix, voxels = index_matrix(volume), slicer.util.arrayFromVolume(volume)
    return PlacedVoxels(voxels, matrix, world_matrix(volume) @ matrix, volume.GetTransformNodeID())


def index_matrix(volume: Any) -> np.ndarray:
    """Takes (i, j, k, 1) to the volume's own space."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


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
