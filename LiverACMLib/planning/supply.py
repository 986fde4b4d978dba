"""Which part of a remnant a cut would part from its portal branch, or from its hepatic vein."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ..scan.filters import blur
from ..scan.paths import paths_from
from ..scan.resample import resample
from ..scan.volume import FULL, Volume, tight
from ..stages.layers.shape import Shape
from ..structures import Structure

_SPACING_MM = 2.5
_TO_TRUNK = -1, 0.3, 0.7  # head, back, left: of the portal tree's thick parts, its trunk lies furthest this way
_ROOT_MM = 15.0  # so much around a root is spared by any cut
_FURTHER_MM = 15.0  # twigs are often missed, so another vein that is no further off than this may serve as well


class Tree:
    """A vein's voxels, each with the one before it on the way from the root, and the liver that each serves."""

    def __init__(self, vein: Structure, mask: Volume, shape: Shape, sites: np.ndarray, caudate: np.ndarray) -> None:
        """`sites` are points throughout the liver, and `caudate` those of them that lie along the vena cava."""
        self.vein, self.sites = vein, sites
        mask = tight(mask)
        share = resample(mask.with_voxels(mask.voxels.view(np.uint8)), mask.grid.with_spacing(_SPACING_MM), (0, 1))
        nodes = np.flatnonzero(share.voxels)
        self.points, thickness = share.grid.points(nodes), blur(share).voxels.ravel()[nodes] / FULL
        if vein.name == "portal vein" or not caudate.size:
            lead = _TO_TRUNK @ shape.positions(self.points)[:3]
            roots = self.points[:, [np.argmax(np.where(thickness >= 0.7 * thickness.max(), lead, -np.inf))]]
        else:
            roots = caudate
        to_root_mm = KDTree(roots.T).query(self.points.T)[0]
        self._is_spared = to_root_mm < to_root_mm.min() + _ROOT_MM
        root = int(np.argmax(thickness * (to_root_mm < to_root_mm.min() + _SPACING_MM)))
        apart, before = paths_from(root, nodes, 1 / (thickness + 0.05) ** 2, share.grid)  # along each vein's middle
        self._before = np.where((before < 0) | self._is_spared, np.arange(len(nodes)), before)
        self._joined = np.flatnonzero(np.isfinite(apart))
        self._to_vein_mm, nearest = KDTree(self.points[:, self._joined].T).query(sites.T)
        self._serving = self._joined[nearest]

    def cut_off(self, is_cut: Callable[[np.ndarray], np.ndarray], is_kept: np.ndarray) -> np.ndarray:
        """Those of the kept sites from whose veins the way to the root passes through a point that `is_cut`."""
        is_lost, before = is_cut(self.points) & ~self._is_spared, self._before
        for _ in range(10):  # each round doubles the reach
            is_lost, before = is_lost | is_lost[before], before[before]
        left, doubtful = self._joined[~is_lost[self._joined]], np.flatnonzero(is_kept & is_lost[self._serving])
        to_left_mm = KDTree(self.points[:, left[::3]].T, balanced_tree=False).query(self.sites[:, doubtful].T)[0]
        return self.sites[:, doubtful[to_left_mm > self._to_vein_mm[doubtful] + _FURTHER_MM]]
