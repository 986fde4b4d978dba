"""Move a volume onto another grid: area means when shrinking, linear interpolation when enlarging."""

import functools

import numpy as np

from .parallel import in_slabs, inlined, kernel
from .volume import FULL, Grid, Volume, storage_order

# Weights are multiples of 1/1024, so sums of whole numbers are exact in any order. That is what makes the labels
# identical however a file orders its axes.
_WEIGHT_STEPS = 1024


def resample(volume: Volume, grid: Grid, window: tuple[float, float] = (0, FULL)) -> Volume:
    """Clip each voxel to `window`, resample, and return bytes that span the window.

    `volume.voxels` may be any flipped or transposed view of a contiguous array; it is read once, in memory order.
    Beyond its edges the nearest voxel is repeated, and NaN counts as the bottom of the window.
    """
    source = volume.grid
    order, flipped = storage_order(volume.voxels)
    first = (grid.origin - source.origin) / source.spacing
    step = grid.spacing / source.spacing
    tables = [
        table
        for axis in order
        for table in _taps(source.shape[axis], grid.shape[axis], first[axis], step[axis], axis in flipped)
    ]
    stored = np.ascontiguousarray(np.flip(volume.voxels, flipped).transpose(order)).view()
    stored.flags.writeable = False  # numba would compile the kernel again for a writable array
    out = np.empty([grid.shape[axis] for axis in order], np.uint8)
    in_slabs(_resample, len(out), stored, *tables, *map(np.float32, window), out, voxels=stored.size + 4 * out.size)
    return Volume(np.ascontiguousarray(out.transpose(np.argsort(order))), grid)


def at_spacing(volume: Volume, spacing_mm: float) -> Volume:
    """The same bytes on a grid of another spacing; `volume` itself if it has that spacing."""
    if (volume.grid.spacing == spacing_mm).all():
        return volume
    return resample(volume, volume.grid.with_spacing(spacing_mm))


def compile_for_any_scan() -> None:
    """Each type of voxel needs a kernel of its own. Making them all at once spares a later run the wait."""
    grid = Grid((1, 1, 1), np.ones(3), np.zeros(3))
    for kind in np.int16, np.int32, np.float32, np.float64:
        resample(Volume(np.zeros(grid.shape, kind), grid), grid)


@functools.lru_cache(maxsize=256)
def _taps(length: int, count: int, first: float, step: float, flipped: bool) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, the source voxels under each new voxel and the share of it that each covers."""
    width = max(step, 1.0)
    low = (first + step * np.arange(count) + (1 - width) / 2).round(6)[:, None]
    edges = np.floor(low) + np.arange(int(np.ceil(width)) + 2)
    weights = np.diff(np.rint(np.clip((edges - low) / width, 0, 1) * _WEIGHT_STEPS)) / _WEIGHT_STEPS
    used = np.flatnonzero(weights.any(axis=0))
    indices = edges[:, used].clip(0, length - 1)
    return (
        np.ascontiguousarray(length - 1 - indices if flipped else indices, np.uint32),
        np.ascontiguousarray(weights[:, used], np.float32),
    )


@inlined
def _span(taps: np.ndarray) -> tuple[int, int]:
    """They run one way or the other."""
    return int(min(taps[0, 0], taps[-1, -1])), int(max(taps[0, 0], taps[-1, -1])) + 1


@kernel
def _resample(
    start: int, stop: int, source: np.ndarray,
    z_taps: np.ndarray, z_weights: np.ndarray, y_taps: np.ndarray, y_weights: np.ndarray,
    x_taps: np.ndarray, x_weights: np.ndarray, low: np.float32, high: np.float32, out: np.ndarray,
) -> None:  # fmt: skip
    y0, y1, x0, x1 = _span(y_taps) + _span(x_taps)
    plane = np.empty((y1 - y0, x1 - x0), np.float32)
    row = np.empty(source.shape[2], np.float64)
    span = row[x0:x1]
    scale = FULL / np.float64(high - low)
    for z in range(start, stop):
        plane.fill(0)
        for tap in range(z_taps.shape[1]):
            weight = z_weights[z, tap]
            if weight == 0:
                continue
            for y in range(y0, y1):
                line, sums = source[z_taps[z, tap], y, x0:x1], plane[y - y0]
                for x in range(len(line)):
                    value = np.float32(line[x])
                    value = value if value > low else low
                    sums[x] += weight * (value if value < high else high)
        for y in range(out.shape[1]):
            span.fill(0)
            for tap in range(y_taps.shape[1]):
                share, sums = np.float64(y_weights[y, tap]), plane[int(y_taps[y, tap]) - y0]
                for x in range(len(span)):
                    span[x] += share * sums[x]
            target = out[z, y]
            if x_taps.shape[1] == 2:  # halving and all enlarging: three times as fast unrolled
                for x in range(len(target)):
                    total = x_weights[x, 0] * row[x_taps[x, 0]] + x_weights[x, 1] * row[x_taps[x, 1]]
                    target[x] = np.int32((total - low) * scale + 0.5)
                continue
            for x in range(len(target)):
                total = 0.0
                for tap in range(x_taps.shape[1]):
                    total += x_weights[x, tap] * row[x_taps[x, tap]]
                target[x] = np.int32((total - low) * scale + 0.5)
