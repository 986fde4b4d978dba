"""Probe features: the bytes that a few maps hold at set offsets from the point being classified."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..scan.filters import box_mean
from ..scan.interpolate import interpolate
from ..scan.parallel import inlined, kernel
from ..scan.volume import FULL, HALF, Volume, as_bytes
from .maps import Maps

NO_READOUTS = np.zeros((0, 4))
_AT_ONCE = 256  # sites whose positions and frames stay in the nearest cache


@dataclass(frozen=True, eq=False)
class Probes:
    """Offsets (n, 3) in mm into one map.

    Plain offsets run to the head, back and left. Steered ones run into the organ, then along its surface, so a
    classifier learns an edge once and not once for each way that it can face.
    """

    source: str
    spacing_mm: float
    blurs: int
    offsets: np.ndarray
    steered: bool = False
    box: tuple[int, ...] = (1, 1, 1)  # each probe reads the mean of so many voxels
    less: np.ndarray | None = None  # for Haar features: offsets whose bytes are subtracted, about HALF


@dataclass(frozen=True, eq=False)
class Sites:
    """The points of one scan that a classifier is asked about, with all that it may look at."""

    points: np.ndarray  # (3, n), mm
    maps: Maps
    frame: np.ndarray  # (3, 3): turns a plain offset into one along the scan's axes
    outline: Volume | None = None  # a smooth map of the organ, whose gradient steers probes
    readouts: np.ndarray = field(default_factory=lambda: NO_READOUTS)  # each row makes a feature from (z, y, x, 1)
    descriptors: np.ndarray | None = None  # bytes (features, n) that were worked out beforehand


class FeatureReader:
    """Reads the features of any subset of some sites. Making one builds the maps, so threads can share it."""

    def __init__(self, probes: Sequence[Probes], sites: Sites, readouts: int = 0, descriptors: int = 0) -> None:
        self._probes = probes
        self._sites = sites
        self._readouts = sites.readouts[:readouts].astype(np.float32)
        self._descriptors = descriptors
        self._volumes = [
            box_mean(sites.maps.get(group.source, group.spacing_mm, group.blurs), group.box) for group in probes
        ]

    def read(self, chosen: slice | np.ndarray) -> np.ndarray:
        """Bytes of shape (features, chosen sites)."""
        points = np.ascontiguousarray(self._sites.points[:, chosen])
        plain, steered = np.empty((2, 3, 3, points.shape[1]), np.float32)
        plain[...] = self._sites.frame[..., None]
        if self._sites.outline and any(group.steered for group in self._probes):
            _steer(interpolate(self._sites.outline, points)[1], steered)
        row = len(self._readouts)
        probes = sum(len(group.offsets) for group in self._probes)
        features = np.empty((row + probes + self._descriptors, points.shape[1]), np.uint8)
        if self._sites.descriptors is not None:
            features[row + probes :] = self._sites.descriptors[: self._descriptors, chosen]
        features[:row] = as_bytes(self._readouts[:, :3] @ points + self._readouts[:, 3:])
        for group, volume in zip(self._probes, self._volumes, strict=True):
            frames, rows = steered if group.steered else plain, features[row : row + len(group.offsets)]
            _gather(volume.voxels, volume.grid.origin, group.spacing_mm, points, frames, group.offsets, rows)
            if group.less is not None:
                others = np.empty_like(rows)
                _gather(volume.voxels, volume.grid.origin, group.spacing_mm, points, frames, group.less, others)
                rows[...] = (rows.astype(np.int16) - others + HALF).clip(0, FULL)
            row += len(rows)
        return features


def offsets_from(centre: np.ndarray, axes: np.ndarray, bytes_per_mm: float) -> np.ndarray:
    """Three readouts: how far a point lies above, behind and to the left of `centre`, about HALF."""
    return np.column_stack([bytes_per_mm * axes, HALF - bytes_per_mm * axes @ centre])


def shells(random: np.random.Generator, radii_mm: Sequence[float], count: int) -> np.ndarray:
    """`count` offsets spread evenly over a sphere of each radius, each sphere turned at random; one for radius 0."""
    height = 1 - (2 * np.arange(count) + 1) / count
    angle = np.arange(count) * np.pi * (3 - np.sqrt(5))
    sphere = np.column_stack(
        [height, np.sqrt(1 - height**2)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])]
    )
    turned = [radius * sphere @ np.linalg.qr(random.normal(size=(3, 3)))[0] for radius in radii_mm]
    return np.concatenate([shell if shell.any() else shell[:1] for shell in turned], dtype=np.float32)


def neighbours(step_mm: float, reach: int) -> np.ndarray:
    """A voxel and those that touch it: by a face for a `reach` of 1, also by an edge for 2, by a corner for 3."""
    offsets = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    return np.ascontiguousarray(offsets[np.abs(offsets).sum(axis=1) <= reach] * step_mm, np.float32)


def profiles(depths_mm: Sequence[float], aside_mm: float = 0) -> np.ndarray:
    """Steered offsets along the surface normal, or along four lines that run `aside_mm` from it."""
    sides = [(aside_mm, 0), (-aside_mm, 0), (0, aside_mm), (0, -aside_mm)] if aside_mm else [(0, 0)]
    return np.array([(depth, *side) for side in sides for depth in depths_mm], np.float32)


@kernel
def _steer(gradients: np.ndarray, frames: np.ndarray) -> None:
    """Frames whose columns are the gradient's direction, the tangent in the axial plane, and the other tangent."""
    for i in range(gradients.shape[1]):
        z, y, x = gradients[0, i], gradients[1, i], gradients[2, i] + 1e-4  # a flat map still gets a frame
        flat = np.sqrt(y * y + x * x) + 1e-12
        length = np.sqrt(flat * flat + z * z)
        frames[0, 0, i], frames[1, 0, i], frames[2, 0, i] = z / length, y / length, x / length
        frames[0, 1, i], frames[1, 1, i], frames[2, 1, i] = 0, -x / flat, y / flat
        frames[0, 2, i], frames[1, 2, i], frames[2, 2, i] = (
            flat / length,
            -z * y / flat / length,
            -z * x / flat / length,
        )


@kernel
def _gather(
    voxels: np.ndarray, origin: np.ndarray, spacing: float, points: np.ndarray, frames: np.ndarray,
    offsets: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """The nearest voxel to each probe. Addresses are worked out in a loop of their own, which vectorises."""
    flat, scale, near = voxels.ravel(), np.float32(1 / spacing), np.empty((12, _AT_ONCE), np.float32)
    (depth, height, width), address = voxels.shape, np.empty(_AT_ONCE, np.uint32)
    for first in range(0, points.shape[1], _AT_ONCE):
        count = min(_AT_ONCE, points.shape[1] - first)
        for axis in range(3):
            shift, point = np.float32(0.501 - origin[axis] / spacing), points[axis, first:]
            for i in range(count):
                near[4 * axis, i] = point[i] * scale + shift
            for column in range(3):
                along = frames[axis, column, first:]
                for i in range(count):
                    near[4 * axis + column + 1, i] = along[i] * scale
        for probe in range(len(offsets)):
            offset = offsets[probe, 0], offsets[probe, 1], offsets[probe, 2]
            for i in range(count):
                z, y = _index(near, 0, i, offset, depth), _index(near, 4, i, offset, height)
                address[i] = (z * np.uint32(height) + y) * np.uint32(width) + _index(near, 8, i, offset, width)
            target = out[probe, first:]
            for i in range(count):
                target[i] = flat[address[i]]


@inlined
def _index(near: np.ndarray, row: int, i: int, offset: tuple[float, float, float], length: int) -> np.uint32:
    position = near[row, i] + offset[0] * near[row + 1, i] + offset[1] * near[row + 2, i] + offset[2] * near[row + 3, i]
    position = position if position > 0 else np.float32(0)
    return np.uint32(np.int32(position if position < np.float32(length - 1) else np.float32(length - 1)))
