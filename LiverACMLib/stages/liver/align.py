"""Fit an atlas to a scan with an affine map: by the located liver's shape, or as in the paper by intensity."""

from dataclasses import dataclass

import numpy as np

from ...scan.filters import blur
from ...scan.interpolate import interpolate
from ...scan.registration import register
from ...scan.resample import at_spacing
from ...scan.volume import FULL, Grid, Volume, as_bytes

# All atlases share this space: superior, posterior and left of the liver's centre, in mm.
ATLAS_GRID = Grid((52, 48, 60), np.full(3, 6.0), np.array([-171.0, -141.0, -141.0]))

_LEVER_MM = 60.0  # the size of a liver: puts the matrix and the shift on one scale
_STIFFNESS = 25.0  # holds the map near a rigid one, which matters where the scan shows only part of the liver
_ROUGH_FIT = 0.7  # well under that of any whole adult liver, so the search has probably failed
_ITERATIONS = 20
_SMALL_SIZES = 0.75, 0.55


@dataclass(frozen=True, eq=False)
class Atlas:
    """The mean liver of a group of patients and, where alignment is by intensity, their mean CT."""

    liver: Volume
    ct: Volume | None = None


@dataclass(frozen=True, eq=False)
class Alignment:
    """`matrix` (3, 4) takes (z, y, x, 1) in the scan to the atlas. `fit` is how well they agree, 0 to 1."""

    matrix: np.ndarray
    fit: float

    def to_atlas(self, points: np.ndarray) -> np.ndarray:
        matrix = self.matrix.astype(np.float32)
        return matrix[:, :3] @ points + matrix[:, 3:]

    @property
    def frame(self) -> np.ndarray:
        """Turns an offset in the atlas into one in the scan."""
        return np.linalg.inv(self.matrix[:, :3])

    def prior(self, atlas: Volume, grid: Grid) -> Volume:
        """The atlas on a grid of the scan."""
        values, _ = interpolate(atlas, self.to_atlas(grid.all_points()))
        return Volume(as_bytes(values).reshape(grid.shape), grid)

    def into_atlas(self, volume: Volume) -> Volume:
        inverse = Alignment(np.column_stack([self.frame, -self.frame @ self.matrix[:, 3]]), self.fit)
        return inverse.prior(volume, ATLAS_GRID)


def align_intensities(ct: Volume, atlas_ct: Volume, axes: np.ndarray) -> Alignment:
    to_scan, correlation = register(atlas_ct, ct, np.linalg.inv(axes))
    return Alignment(np.linalg.inv(to_scan)[:3], correlation)


def align(liver: Volume, atlas: Volume, axes: np.ndarray) -> Alignment:
    """Gauss-Newton on the squared difference of the two maps, both softened.

    Only points inside the scan are compared, so a liver that the scan cuts off is not squeezed to fit the atlas.
    """
    target, atlas = at_spacing(blur(at_spacing(liver, 6.0), 2), 12.0), blur(atlas, 2)
    near = np.flatnonzero(blur(target, 2).voxels)
    wanted, points = target.voxels.ravel()[near] / FULL, target.grid.points(near)
    centre = points @ wanted / max(wanted.sum(), 1e-9)
    levers = np.vstack([(points - centre[:, None]) / _LEVER_MM, np.ones(len(near))])
    stiffness = np.tile([_STIFFNESS, _STIFFNESS, _STIFFNESS, 0.1], 3) / _LEVER_MM**2

    def misfit(parameters: np.ndarray) -> float:
        return float(np.square(interpolate(atlas, parameters @ levers)[0] / FULL - wanted).sum())

    def start(size: float) -> np.ndarray:
        """The centre of a cut liver is not the centre of the whole, so try several heights."""
        return min((np.column_stack([axes * _LEVER_MM / size, [up, 0, 0]]) for up in range(-90, 61, 30)), key=misfit)

    def refine(parameters: np.ndarray) -> Alignment:
        rigid = parameters * [1, 1, 1, 0]
        for _ in range(_ITERATIONS):
            values, gradients = interpolate(atlas, parameters @ levers)
            jacobian = (gradients[:, None] * (levers / FULL)).reshape(12, -1)
            downhill = jacobian @ (wanted - values / FULL) + stiffness * (rigid - parameters).ravel()
            step = np.linalg.solve(jacobian @ jacobian.T + np.diag(stiffness), downhill).reshape(3, 4)
            parameters = parameters + step.clip(-10, 10)
            if np.abs(step).max() < 0.2:
                break

        found = interpolate(atlas, parameters @ levers)[0] / FULL
        linear = parameters[:, :3] / _LEVER_MM
        fit = 2 * np.minimum(found, wanted).sum() / max((found + wanted).sum(), 1e-9)
        return Alignment(np.column_stack([linear, parameters[:, 3] - linear @ centre]), float(fit))

    adult = refine(start(1.0))
    if adult.fit > _ROUGH_FIT:
        return adult
    # From an adult's size, the search collapses on a child's liver or a small remnant.
    return max(adult, refine(min(map(start, _SMALL_SIZES), key=misfit)), key=lambda alignment: alignment.fit)
