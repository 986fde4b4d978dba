"""The faces between the differently labelled voxels of a label map."""

from dataclasses import dataclass

import numpy as np

from .volume import Volume


@dataclass(frozen=True, eq=False)
class Faces:
    points: np.ndarray  # (3, n): their middles
    sides: np.ndarray  # (2, n): the values on either side
    areas: np.ndarray  # in mm²

    @staticmethod
    def of(labels: Volume) -> "Faces":
        """Those with a label on both sides."""
        parts, grid = [], labels.grid
        for axis in range(3):
            before, after = np.delete(labels.voxels, -1, axis), np.delete(labels.voxels, 0, axis)
            where = np.nonzero((before != after) & (before > 0) & (after > 0))
            points = (np.transpose(where) + np.eye(3)[axis] / 2) * grid.spacing + grid.origin
            parts.append(
                (
                    points.T,
                    np.array([before[where], after[where]]),
                    np.full(len(points), grid.spacing.prod() / grid.spacing[axis]),
                )
            )
        return Faces(*(np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)))

    def around(self, values: tuple[int, ...]) -> "Faces":
        """Those that part these values from the rest."""
        chosen = np.isin(self.sides, values).sum(axis=0) == 1
        return Faces(self.points[:, chosen], self.sides[:, chosen], self.areas[chosen])
