"""Fuse the levels with a CRF over their neighbours and their parents."""

from collections.abc import Sequence

import numpy as np

from ...scan.volume import FULL, Volume, as_bytes
from ...structures import Structure
from .context import Claim, core_of
from .crf import Potts, minimise
from .hierarchy import Hierarchy, Level


def fuse(levels: Sequence[Level], smoothness: float) -> np.ndarray:
    """For each of the finest supervoxels, its class counted from 1, or 0 for the background."""
    firsts = np.cumsum([0, *(len(level.parents) for level in levels)])
    edges, distances = [], []
    for depth, level in enumerate(levels):
        children = np.flatnonzero(level.parents >= 0)
        edges += [firsts[depth] + level.edges, [firsts[depth] + children, firsts[depth - 1] + level.parents[children]]]
        distances += [level.distances, level.parent_distances]
    costs = np.vstack([label_costs(level.probabilities) for level in levels])
    return minimise(Potts(costs, np.hstack(edges), smoothness * np.exp(-np.concatenate(distances))))[firsts[-2] :]


def won_by(organ: Structure, hierarchy: Hierarchy, winners: np.ndarray) -> Volume:
    """FULL in each supervoxel that the CRF gave to this organ."""
    return hierarchy.supervoxels.paint(np.uint8(FULL) * (winners == hierarchy.classes.index(organ) + 1))


def claim_of(organ: Structure, room_mm: float, hierarchy: Hierarchy, winners: np.ndarray) -> Claim:
    """Half from the CRF and half from the classifier, so that what the CRF gave up can still be won back."""
    probabilities, row = hierarchy.levels[-1].probabilities, hierarchy.classes.index(organ)
    own, grid = as_bytes((probabilities[row] / 1 + FULL * (winners == row + 1)) / 2), hierarchy.image.grid
    if not own.any():
        return Claim(organ, grid.nothing(), grid.nothing())
    points = hierarchy.supervoxels.points[:, own >= core_of(own)]
    near = hierarchy.supervoxels.within(grid.box_between(points.min(axis=1) - room_mm, points.max(axis=1) + room_mm))
    return Claim(organ, near.paint(own), near.paint(np.delete(probabilities, row, axis=0).max(axis=0, initial=0)))


def label_costs(probabilities: np.ndarray) -> np.ndarray:
    """(n, 1 + organs): minus the log-probability of background and of each organ.

    Each organ was learned against all else, so that scans could leave it unknown. At most one can be true, which
    makes each one's odds against the background its own odds.
    """
    odds = np.vstack([np.ones(probabilities.shape[1]), (probabilities + 0.5) / (FULL + 0.5 - probabilities)])
    return (np.log(odds.sum(axis=0)) - np.log(odds)).T
