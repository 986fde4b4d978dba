"""The 177 features of a supervoxel, as bytes: co-occurrence, shape context, HOG3D and neighbourhood."""

import numpy as np

from ...scan.parallel import kernel
from ...scan.volume import FULL, Volume, as_bytes
from .cooccurrence import cooccurrence
from .gradients import oriented_gradients, shape_context
from .supervoxels import Supervoxels

KINDS = slice(0, 26), slice(26, 151), slice(151, 171)
DESCRIPTORS = 177

# The range of each of Haralick's features that the bytes span. Deviations over directions are a quarter as large.
_LOWEST = np.array([0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0] + [0] * 13, np.float32)
_SPAN = np.outer([1, 0.25], [1, 8, 2, 8, 1, 30, 24, 3, 4, 4, 2, 1, 1]).ravel().astype(np.float32)


def describe(image: Volume, supervoxels: Supervoxels, edges: np.ndarray) -> np.ndarray:
    """(n, 177). `edges` are the pairs that touch."""
    padded, numbers = np.pad(image.voxels, 1, mode="edge"), np.pad(supervoxels.numbers.voxels, 1, constant_values=-1)
    members, starts = members_of(numbers, supervoxels.sizes)
    out = np.empty((len(supervoxels.sizes), DESCRIPTORS), np.uint8)
    out[:, KINDS[0]] = as_bytes(FULL * (cooccurrence(padded, numbers, members, starts) - _LOWEST) / _SPAN)
    # The root spends most bytes on the faint gradients inside organs.
    out[:, KINDS[1]] = as_bytes(20 * np.sqrt(shape_context(padded, supervoxels.centres, supervoxels.sizes)))
    out[:, KINDS[2]] = as_bytes(FULL * oriented_gradients(padded, members, starts))
    out[:, KINDS[2].stop :] = as_bytes(2 * neighbourhood(out, edges))
    return out


def members_of(numbers: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flat indices sorted by supervoxel, and where each supervoxel's begin."""
    starts = np.append(0, np.cumsum(sizes))
    return _sorted_by_number(numbers.ravel(), starts.copy()), starts


def neighbourhood(descriptors: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(n, 6): for each kind of feature, the mean and the greatest distance to a neighbour."""
    out, ends = np.zeros((len(descriptors), len(KINDS), 2), np.float32), edges.ravel()
    degrees = np.maximum(np.bincount(ends, minlength=len(out)), 1)
    for kind, columns in enumerate(KINDS):
        part = np.ascontiguousarray(descriptors[:, columns])
        apart = np.tile(distances(part, part, edges), 2)
        out[:, kind, 0] = np.bincount(ends, apart, len(out)) / degrees
        np.maximum.at(out[:, kind, 1], ends, apart)
    return out.reshape(len(out), 2 * len(KINDS))


@kernel
def distances(firsts: np.ndarray, seconds: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each edge, the L1 distance between the rows that it joins, divided by their length."""
    out = np.empty(edges.shape[1], np.float32)
    for edge in range(len(out)):
        first, second, total = firsts[edges[0, edge]], seconds[edges[1, edge]], np.int32(0)
        for i in range(len(first)):
            total = np.int32(total + abs(np.int32(first[i]) - np.int32(second[i])))
        out[edge] = total / len(first)
    return out


@kernel
def _sorted_by_number(numbers: np.ndarray, places: np.ndarray) -> np.ndarray:
    members = np.empty(places[-1], np.int32)
    for index in range(len(numbers)):
        if numbers[index] >= 0:
            members[places[numbers[index]]] = index
            places[numbers[index]] += 1
    return members
