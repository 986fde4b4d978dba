"""How an image's voxels map to patient order, and the way back onto its own grid."""

import itertools
from types import SimpleNamespace

import numpy as np
import SimpleITK as sitk
from numpy.typing import DTypeLike

from ..errors import InputError
from .volume import Grid, Volume


def array_view(image: sitk.Image, is_new: bool = False) -> np.ndarray:
    """The voxels without a copy. The view keeps the image alive, which SimpleITK's own does only from version 2.6.

    Only an image that `is_new` can be written through it, as the copies of any other share its voxels.
    """
    interface = sitk.GetArrayViewFromImage(image).__array_interface__
    interface["data"] = interface["data"][0], not is_new
    return np.asarray(SimpleNamespace(__array_interface__=interface, image=image))


def placed(image: sitk.Image, to_lps: np.ndarray) -> sitk.Image:
    """Give the image the geometry of a matrix that takes (i, j, k, 1) to millimetres."""
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((to_lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(to_lps[:3, 3].tolist())
    return image


class Layout:
    """How an image's voxels are reordered so that its axes run as nearly as they can to head, back and left.

    `reversed_axes` are those of the three along which the header is taken to point the wrong way.
    """

    def __init__(self, image: sitk.Image, reversed_axes: tuple[int, ...] = ()) -> None:
        self.reversed_axes = reversed_axes
        self._size, self._spacing = image.GetSize(), image.GetSpacing()
        self._origin, self._direction = image.GetOrigin(), image.GetDirection()
        directions = np.reshape(self._direction, (3, 3))[::-1, ::-1].copy()
        directions[list(reversed_axes)] *= -1
        self._order = list(max(itertools.permutations(range(3)), key=lambda axes: np.abs(directions[:, axes]).trace()))
        signs = np.where(directions[:, self._order].diagonal() < 0, -1, 1)
        self._flipped = tuple(np.flatnonzero(signs < 0).tolist())
        # Both are rounded, so that the precision with which a format stores them cannot change a label.
        self.axes = (directions[:, self._order] * signs).round(4)
        spacing = np.array(self._spacing, np.float32).astype(float)
        self.grid = Grid(tuple(self._size[::-1][axis] for axis in self._order), spacing[::-1][self._order], np.zeros(3))

    def view(self, image: sitk.Image) -> Volume:
        """The image's voxels in patient order, without a copy."""
        return Volume(np.flip(array_view(image).transpose(self._order), self._flipped), self.grid)

    def millilitres(self, mask: np.ndarray) -> float:
        return float(np.count_nonzero(mask) * self.grid.voxel_ml * abs(np.linalg.det(self.axes)))

    def to_image(self, part: Volume, blank: sitk.Image | None = None) -> sitk.Image:
        """An image on the user's own grid that holds `part`, a crop of `self.grid`, and is zero elsewhere."""
        image = self.blank(part.voxels.dtype) if blank is None else blank
        voxels = np.flip(array_view(image, is_new=True).transpose(self._order), self._flipped)
        voxels[self.grid.box_between(*part.grid.bounds)] = part.voxels
        return image

    def blank(self, kind: DTypeLike = np.uint8) -> sitk.Image:
        image = sitk.Image(self._size, sitk.GetImageFromArray(np.zeros((1, 1, 1), kind)).GetPixelID())
        image.SetSpacing(self._spacing)
        image.SetOrigin(self._origin)
        image.SetDirection(self._direction)
        return image

    def placed(self, volume: Volume) -> sitk.Image:
        """An image that keeps the volume's own grid, and lies where it should in the user's physical space."""
        origin = self.to_physical(volume.grid.origin)
        image = sitk.GetImageFromArray(volume.voxels)
        image.SetOrigin(origin.tolist())
        image.SetSpacing(volume.grid.spacing[::-1].tolist())
        directions = [self.to_physical(volume.grid.origin + step) - origin for step in np.eye(3)[::-1]]
        image.SetDirection(np.column_stack(directions).ravel().tolist())
        return image

    def to_physical(self, point: np.ndarray) -> np.ndarray:
        """A point of `self.grid` in the image's physical space: left, posterior, superior, in mm."""
        return np.asarray(self._origin + np.reshape(self._direction, (3, 3)) @ (self._index(point) * self._spacing))

    def from_physical(self, lps_mm: np.ndarray) -> np.ndarray:
        origin = self.to_physical(np.zeros(3))
        steps = np.column_stack([self.to_physical(step) - origin for step in np.eye(3)])
        return np.linalg.solve(steps, lps_mm - origin)

    def _index(self, point: np.ndarray) -> np.ndarray:
        index = point / self.grid.spacing
        for axis in self._flipped:
            index[axis] = self.grid.shape[axis] - 1 - index[axis]
        return np.asarray(index[np.argsort(self._order)][::-1])


def require_same_grid(first: Layout, second: Layout, names: str) -> None:
    """Refuse two images unless their voxels lie in the same places, in whatever order each stores them."""
    corners = np.vstack([np.zeros(3), np.diag(first.grid.shape)])
    apart_mm = max(
        np.abs(first.to_physical(corner * first.grid.spacing) - second.to_physical(corner * second.grid.spacing)).max()
        for corner in corners
    )
    if first.grid.shape != second.grid.shape or apart_mm > 0.25 * first.grid.spacing.min():
        raise InputError(f"{names} differ in size, spacing, origin or direction; resample one onto the other's grid.")
