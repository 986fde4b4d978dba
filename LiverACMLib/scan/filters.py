"""Filters from bytes to bytes on one grid."""

from collections.abc import Sequence

import numpy as np
import scipy

from .parallel import in_slabs, kernel
from .volume import FULL, HALF, Volume, as_bytes


def blur(volume: Volume, passes: int = 1) -> Volume:
    """Smooth with (1, 2, 1) along each axis. Each pass adds a variance of half a voxel squared."""
    voxels = volume.voxels
    for _ in range(passes):
        out = np.empty_like(voxels)
        in_slabs(_blur, len(out), voxels, out, voxels=out.size)
        voxels = out
    return volume.with_voxels(voxels)


def box_mean(volume: Volume, box: Sequence[int]) -> Volume:
    if max(box) == 1:
        return volume
    return volume.with_voxels(as_bytes(scipy.ndimage.uniform_filter(volume.voxels, box, np.float32, mode="nearest")))


def grown(voxels: np.ndarray) -> np.ndarray:
    """The largest value in the cube of 27 around each voxel."""
    for axis in range(3):
        before, voxels = np.moveaxis(voxels, axis, 0), voxels.copy()
        after = np.moveaxis(voxels, axis, 0)
        np.maximum(after[1:], before[:-1], out=after[1:])
        np.maximum(after[:-1], before[1:], out=after[:-1])
    return voxels


def recode(volume: Volume, table: np.ndarray) -> Volume:
    """Replace each byte by its entry in a table of 256."""
    out = np.empty(volume.voxels.size, np.uint8)
    in_slabs(_recode, len(out), volume.voxels.ravel(), table, out, voxels=out.size)
    return volume.with_voxels(out)


def cut_at(probability: Volume, level: float) -> Volume:
    """The map stretched so that its edge, which is always at HALF, lies where it had this byte."""
    return recode(probability, as_bytes(np.interp(np.arange(FULL + 1), [0, level, FULL], [0, HALF, FULL])))


def roughness(volume: Volume) -> Volume:
    """Eight times each voxel's distance from its blurred self: low inside organs, high at edges and in bowel."""
    smooth = blur(volume).voxels
    distance = np.maximum(volume.voxels, smooth) - np.minimum(volume.voxels, smooth)
    return volume.with_voxels(distance.clip(np.uint8(0), np.uint8(31)) * np.uint8(8))


def spread(volume: Volume, guide: Volume, carry: np.ndarray) -> Volume:
    """Smooth far along even tissue of `guide`, but not across its edges.

    This is the recursive domain transform of Gastal and Oliveira (2011). `carry[d]` is the share of a value that
    crosses a step of `d` bytes in the guide.
    """
    values = volume.voxels.astype(np.float32)
    carry = carry.astype(np.float32)
    for axes in (0, 2, 1), (0, 1, 2), (1, 0, 2):
        view = values.transpose(axes)
        in_slabs(_sweep, len(view), view, guide.voxels.transpose(axes), carry)
    return volume.with_voxels((values + 0.5).astype(np.uint8))


def flood(seeds: Volume, openness: Volume, rounds: int) -> Volume:
    """How well each voxel is joined to the seeds: entering a voxel keeps `openness` / 256 of a path's strength.

    Each round lets a path run once more along each axis.
    """
    values, shares = seeds.voxels, [np.ascontiguousarray(np.moveaxis(openness.voxels, axis, 0)) for axis in range(3)]
    for axis in [2, 1, 0] * rounds:
        turned = np.moveaxis(values, axis, 0).copy()
        _flood(turned.reshape(len(turned), -1), shares[axis].reshape(len(turned), -1))
        values = np.moveaxis(turned, 0, axis)
    return seeds.with_voxels(values)


@kernel
def _blur(start: int, stop: int, source: np.ndarray, out: np.ndarray) -> None:
    depth, height, width = source.shape
    plane = np.empty((height, width), np.uint16)
    row = np.empty(width + 2, np.uint16)
    sums = plane.ravel()
    for z in range(start, stop):
        below, here, above = source[max(z - 1, 0)].ravel(), source[z].ravel(), source[min(z + 1, depth - 1)].ravel()
        for i in range(len(sums)):
            sums[i] = below[i] + 2 * np.uint16(here[i]) + above[i]
        for y in range(height):
            front, middle, back = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
            for x in range(width):
                row[x + 1] = front[x] + 2 * middle[x] + back[x]
            row[0], row[width + 1] = row[1], row[width]
            target = out[z, y]
            for x in range(width):
                target[x] = np.uint16(row[x] + 2 * row[x + 1] + row[x + 2] + 32) >> 6


@kernel
def _recode(start: int, stop: int, source: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    source, out = source[start:stop], out[start:stop]
    for i in range(len(source)):
        out[i] = table[source[i]]


@kernel
def _sweep(start: int, stop: int, values: np.ndarray, guide: np.ndarray, carry: np.ndarray) -> None:
    """Filter along the middle axis, forwards and back."""
    _, length, width = values.shape
    shares = np.empty((length, width), np.float32)
    for z in range(start, stop):
        for y in range(1, length):
            for x in range(width):
                shares[y, x] = carry[np.uint8(abs(np.int32(guide[z, y, x]) - np.int32(guide[z, y - 1, x])))]
                values[z, y, x] += shares[y, x] * (values[z, y - 1, x] - values[z, y, x])
        for y in range(length - 1, 0, -1):
            for x in range(width):
                values[z, y - 1, x] += shares[y, x] * (values[z, y, x] - values[z, y - 1, x])


@kernel
def _flood(values: np.ndarray, shares: np.ndarray) -> None:
    """Flood along the first axis, forwards and back."""
    length = len(values)
    for turn in range(1, 2 * length - 1):
        here = min(turn, 2 * length - 2 - turn)
        plane, share, before = values[here], shares[here], values[here - 1 if turn < length else here + 1]
        for i in range(len(plane)):
            plane[i] = max(plane[i], np.uint8(np.uint16(before[i] * np.uint16(share[i])) >> 8))
