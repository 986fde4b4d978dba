"""A liver's outline, and positions in it that mean the same in any patient."""

from dataclasses import dataclass

import numpy as np

from ...scan.resample import at_spacing, resample
from ...scan.volume import Volume, tight


@dataclass(frozen=True, eq=False)
class Shape:
    liver: Volume  # its share of each 3 mm voxel, with an empty rim
    axes: np.ndarray
    size_mm: float  # the side of a cube of its volume
    to_position: np.ndarray  # (4, 4): takes (z, y, x, 1) to head, back and left of its centre, in sizes

    @staticmethod
    def of(liver: Volume, axes: np.ndarray) -> "Shape":
        liver = liver.padded(6)
        coarse = at_spacing(liver, 6.0)
        size_mm, centre = 10 * max(liver.millilitres, 1) ** (1 / 3), coarse.grid.centre_of(coarse.voxels + 1e-9)
        rows = np.column_stack([axes, -axes @ centre]) / size_mm
        return Shape(liver, axes, size_mm, np.vstack([rows, [0, 0, 0, 1]]))

    @staticmethod
    def of_mask(mask: Volume, axes: np.ndarray) -> "Shape":
        """From the voxels above 0 in any crop of a scan's grid; the crop makes no difference."""
        mask = tight(mask)
        mask = mask.with_voxels((mask.voxels > 0).view(np.uint8)).padded(1)
        return Shape.of(resample(mask, mask.grid.with_spacing(3.0), window=(0, 1)), axes)

    def positions(self, points: np.ndarray) -> np.ndarray:
        """As (4, n), the last row ones, from points (3, n)."""
        return np.asarray(self.to_position[:, :3] @ points + self.to_position[:, 3:])
