"""Read and change the voxels of segments. A mask is a patch of a lattice, which a matrix places in space."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverACMLib.scan.volume import Grid, Volume, room_for, tight

from .packing import patch
from .volumes import is_linear, transform_between, world_matrix

LABELMAP = "Binary labelmap"
_NOTHING = patch(np.zeros((1, 1, 1), bool))


def own_mask(node: Any, segment_id: str) -> tuple[Volume, np.ndarray | None]:
    """The mask, and the matrix that takes its (i, j, k, 1) to the node's space; None for an empty or removed one."""
    segment = node.GetSegmentation().GetSegment(segment_id)
    layer = segment and node.CreateBinaryLabelmapRepresentation() and segment.GetRepresentation(LABELMAP)
    if not layer or not (whole := patch_of(layer)):
        return _NOTHING, None
    mask = tight(whole.with_voxels(whole.voxels == segment.GetLabelValue()))
    return (mask, matrix_of(layer)) if mask.voxels.any() else (_NOTHING, None)


def in_world(node: Any, mask: Volume, to_local: np.ndarray, lattice: np.ndarray) -> Volume:
    """One of the node's masks, on the lattice that the matrix `lattice` places in the world."""
    if is_linear(node):
        return moved(mask, world_matrix(node) @ to_local, lattice)
    image = oriented_image(mask, to_local)
    slicer.vtkOrientedImageDataResample.TransformOrientedImage(image, transform_between(node, None))
    return moved(patch_of(image) or _NOTHING, matrix_of(image), lattice)


def moved(mask: Volume, source: np.ndarray, target: np.ndarray) -> Volume:
    """From one lattice to another. It is resampled only if their voxels do not coincide."""
    between = np.linalg.solve(target, source)
    corners = np.array(np.meshgrid(*np.transpose(mask.grid.bounds)[::-1])).reshape(3, -1).T
    there = corners @ between[:3, :3].T + between[:3, 3]
    shift = np.rint(there[0] - corners[0])
    if np.abs(there - corners - shift).max() < 0.05:
        return patch(mask.voxels.astype(bool, copy=False), mask.grid.origin + shift[::-1])
    low, high = np.floor(there.min(axis=0))[::-1], np.ceil(there.max(axis=0))[::-1]
    grid = Grid(tuple((high - low + 1).astype(int).tolist()), np.ones(3), low)
    return tight(Volume(resampled(oriented_image(mask, source), grid, target, None) > 0, grid))


def resampled(image: Any, grid: Grid, to_ras: np.ndarray, transform: Any) -> np.ndarray:
    out = slicer.vtkOrientedImageData()
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        image, bare_image(grid, to_ras), out, False, False, transform
    )
    # Slicer hands an image that already has the geometry back with its own extent.
    pad = vtk.vtkImageConstantPad()
    pad.SetInputData(out)
    pad.SetOutputWholeExtent(_extent(grid))
    pad.Update()
    return numpy_support.vtk_to_numpy(pad.GetOutput().GetPointData().GetScalars()).reshape(grid.shape)


def redraw(node: Any, segment_id: str, mask: Volume, to_local: np.ndarray, inside: bool) -> float:
    """Add the mask to a segment, or take it out, and return the gain in mL. No other segment changes."""
    segmentation = node.GetSegmentation()
    segment = segmentation.GetSegment(segment_id)

    def layer_and_mask() -> tuple[Volume, np.ndarray, Volume]:
        layer = segment.GetRepresentation(LABELMAP)
        if whole := patch_of(layer):
            return whole, matrix_of(layer), moved(mask, to_local, matrix_of(layer))
        return mask.with_voxels(np.zeros(mask.grid.shape, np.uint8)), to_local, mask

    whole, matrix, own = layer_and_mask()
    under = whole.within(own.grid).voxels
    if inside and (own.voxels & (under != 0) & (under != segment.GetLabelValue())).any():
        segmentation.SeparateSegmentLabelmap(segment_id)  # on a layer of its own, it may overlap the other
        whole, matrix, own = layer_and_mask()
    whole, value = whole.within(room_for([whole, own])), segment.GetLabelValue()
    box = whole.voxels[whole.grid.box_between(*own.grid.bounds)]
    changing = own.voxels & (box == (0 if inside else value))
    box[changing] = value * inside
    segment.GetRepresentation(LABELMAP).ShallowCopy(oriented_image(whole, matrix))
    return (1 if inside else -1) * int(np.count_nonzero(changing)) * abs(float(np.linalg.det(matrix))) / 1000


def patch_of(image: Any) -> Volume | None:
    """Not a copy. None for an image without voxels."""
    scalars = image.GetPointData().GetScalars()
    if scalars is None or 0 in image.GetDimensions():
        return None
    return patch(numpy_support.vtk_to_numpy(scalars).reshape(image.GetDimensions()[::-1]), image.GetExtent()[4::-2])


def bare_image(grid: Grid, to_ras: np.ndarray) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetExtent(_extent(grid))
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(to_ras))
    return image


def oriented_image(part: Volume, to_ras: np.ndarray) -> Any:
    image, voxels = bare_image(part.grid, to_ras), part.voxels.ravel()
    scalars = numpy_support.numpy_to_vtk(voxels.view(np.uint8) if voxels.dtype == bool else voxels, deep=True)
    image.GetPointData().SetScalars(scalars)
    return image


def _extent(grid: Grid) -> list[int]:
    spans = zip(grid.origin[::-1], grid.shape[::-1], strict=True)
    return [round(end) for first, size in spans for end in (first, first + size - 1)]


def matrix_of(image: Any) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))
