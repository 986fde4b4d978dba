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
# Of the thick parts, the root lies furthest this way (head, back, left): the portal trunk, and the vena cava.
_ROOTWARDS = {"portal vein": (-1, 0.3, 0.7), "hepatic vein": (0.8, 1, 0.2)}
_ROOT_MM = 15.0  # so much around a root is spared by any cut


class Tree:
    """A vein's voxels, each with the one before it on the way from the root, and the liver that each serves."""

    def __init__(self, vein: Structure, mask: Volume, shape: Shape, sites: np.ndarray) -> None:
        self.vein, self.sites = vein, sites
        mask = tight(mask)
        share = resample(mask.with_voxels(mask.voxels.view(np.uint8)), mask.grid.with_spacing(_SPACING_MM), (0, 1))
        nodes = np.flatnonzero(share.voxels)
        points, thickness = share.grid.points(nodes), blur(share).voxels.ravel()[nodes] / FULL
        lead = _ROOTWARDS[vein.name] @ shape.positions(points)[:3]
        root = int(np.argmax(np.where(thickness >= 0.7 * thickness.max(), lead, -np.inf)))
        apart, before = paths_from(
            root, nodes, 1 / (thickness + 0.05) ** 2, share.grid
        )  # along the middle of each vein
        self.points, self._before = points, np.where(before < 0, np.arange(len(nodes)), before)
        self._is_spared = np.linalg.norm(points - points[:, root, None], axis=0) < _ROOT_MM
        joined = np.flatnonzero(np.isfinite(apart))
        self._serving = joined[KDTree(points[:, joined].T).query(sites.T)[1]]

    def sites_cut_off(self, is_cut: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """By site: whether the way from its vein to the root passes through a point that `is_cut`."""
        is_lost, before = is_cut(self.points) & ~self._is_spared, self._before
        for _ in range(10):  # each round doubles the reach
            is_lost, before = is_lost | is_lost[before], before[before]
        return np.asarray(is_lost[self._serving])
