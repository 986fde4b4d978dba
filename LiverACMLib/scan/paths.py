"""Shortest paths through some of a grid's voxels."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from .volume import Grid


def paths_from(root: int, nodes: np.ndarray, costs: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each node's cost from the `root`, infinite if there is no way, and the node before it on that way.

    `nodes` are the sorted flat indices of the voxels, and `costs` are for each mm through them.
    """
    edges, lengths, indices = [], [], np.unravel_index(nodes, grid.shape)
    for axis, stride in enumerate((grid.shape[1] * grid.shape[2], grid.shape[2], 1)):
        after = np.searchsorted(nodes, nodes + stride).clip(max=len(nodes) - 1)
        first = np.flatnonzero((nodes[after] == nodes + stride) & (indices[axis] + 1 < grid.shape[axis]))
        edges.append([first, after[first]])
        lengths.append((costs[first] + costs[after[first]]) * grid.spacing[axis] / 2)
    graph = coo_array((np.concatenate(lengths), tuple(np.hstack(edges).astype(np.int32))), (len(nodes),) * 2)
    apart, before = dijkstra(graph, False, root, return_predecessors=True)
    return apart, before
