"""Read a volume between its voxels."""

import numpy as np

from .parallel import in_slabs, kernel
from .volume import Volume


def interpolate(volume: Volume, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Trilinear values (n,) and their gradients per mm (3, n) at `points` (3, n); the edge voxels repeat outside."""
    out = np.empty((4, points.shape[1]), np.float32)
    points = np.ascontiguousarray(points, np.float32)
    in_slabs(_interpolate, out.shape[1], volume.voxels, volume.grid.origin, 1 / volume.grid.spacing, points, out)
    return out[0], out[1:]


@kernel
def _between(position: float, length: int) -> tuple[np.uint32, np.uint32, float]:
    position = min(max(position, 0.0), length - 1.0)
    before = int(position)
    return np.uint32(before), np.uint32(min(before + 1, length - 1)), position - before


@kernel
def trilinear(voxels: np.ndarray, z: float, y: float, x: float) -> tuple[float, float, float, float]:
    """The value at a position in voxels, then its slope along each axis. For use inside kernels."""
    z0, z1, dz = _between(z, voxels.shape[0])
    y0, y1, dy = _between(y, voxels.shape[1])
    x0, x1, dx = _between(x, voxels.shape[2])
    a, b = float(voxels[z0, y0, x0]), float(voxels[z0, y1, x0])
    c, d = float(voxels[z1, y0, x0]), float(voxels[z1, y1, x0])
    da, db = voxels[z0, y0, x1] - a, voxels[z0, y1, x1] - b
    dc, dd = voxels[z1, y0, x1] - c, voxels[z1, y1, x1] - d
    a, b, c, d = a + dx * da, b + dx * db, c + dx * dc, d + dx * dd
    below, above = a + dy * (b - a), c + dy * (d - c)
    slope_y = (1 - dz) * (b - a) + dz * (d - c)
    slope_x = (1 - dz) * (da + dy * (db - da)) + dz * (dc + dy * (dd - dc))
    return below + dz * (above - below), above - below, slope_y, slope_x


@kernel
def _interpolate(
    start: int, stop: int, voxels: np.ndarray, origin: np.ndarray, per_mm: np.ndarray, points: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    for i in range(start, stop):
        out[0, i], slope_z, slope_y, slope_x = trilinear(
            voxels,
            (points[0, i] - origin[0]) * per_mm[0],
            (points[1, i] - origin[1]) * per_mm[1],
            (points[2, i] - origin[2]) * per_mm[2],
        )
        out[1, i], out[2, i], out[3, i] = slope_z * per_mm[0], slope_y * per_mm[1], slope_x * per_mm[2]
