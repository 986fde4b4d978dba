"""Between MRML nodes and the core's images."""

from typing import Any

import numpy as np
import SimpleITK as sitk
import slicer
import vtk

from LiverACMLib import InputError

SEGMENT_ID = "liver"
_COLOUR = 221 / 255, 130 / 255, 101 / 255
_TERMINOLOGY = (
    "Segmentation category and type - 3D Slicer General Anatomy list"
    "~SCT^123037004^Anatomical Structure~SCT^10200004^Liver~^^~Anatomic codes - DICOM master list~^^~^^"
)


def image_of(volume: Any) -> sitk.Image:
    """A copy of a volume node's voxels, placed as the user sees them if its transform is linear."""
    if volume is None or not volume.IsA("vtkMRMLScalarVolumeNode") or volume.GetImageData() is None:
        raise InputError("No CT is selected; load one and choose it.")
    if volume.GetImageData().GetNumberOfScalarComponents() != 1:
        raise InputError("The volume has several values in each voxel (colour or vectors); choose a CT.")
    to_world = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(to_world)
    transform = volume.GetParentTransformNode()
    if transform and transform.IsTransformToWorldLinear():
        parent = vtk.vtkMatrix4x4()
        transform.GetMatrixTransformToWorld(parent)
        vtk.vtkMatrix4x4.Multiply4x4(parent, to_world, to_world)
    to_lps = np.diag([-1, -1, 1, 1]) @ slicer.util.arrayFromVTKMatrix(to_world)
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    image = sitk.GetImageFromArray(slicer.util.arrayFromVolume(volume), isVector=False)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((to_lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(to_lps[:3, 3].tolist())
    return image


def add_segmentation(volume: Any, labels: sitk.Image, name: str) -> Any:
    """A new segmentation node that holds `labels`, which are on the volume's own voxels."""
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode", scene.GenerateUniqueName(f"{volume.GetName()} liver"))
    node.CreateDefaultDisplayNodes()
    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())  # set later, it would displace the voxels
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    node.GetSegmentation().AddEmptySegment(SEGMENT_ID, name, _COLOUR)
    node.GetSegmentation().GetSegment(SEGMENT_ID).SetTerminology(_TERMINOLOGY)
    slicer.util.updateSegmentBinaryLabelmapFromArray(sitk.GetArrayViewFromImage(labels), node, SEGMENT_ID, volume)
    return node
