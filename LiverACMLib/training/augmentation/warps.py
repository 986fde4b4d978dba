"""Random changes of pose, size and shape."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from ...scan.parallel import kernel
from ...scan.volume import Grid, Volume

_LATTICE_MM = 12.0


@dataclass(frozen=True, eq=False)
class Warp:
    """For each point of a lattice, where in the original scan it is read from: three volumes of mm, as z, y, x."""

    sources: tuple[Volume, ...]

    def apply(self, volume: Volume, grid: Grid) -> Volume:
        """The warped volume on `grid`. Beyond its edges the nearest voxel is repeated."""
        lattice = self.sources[0].grid
        field = np.stack([source.voxels for source in self.sources], axis=-1)
        field = ((field - volume.grid.origin) / volume.grid.spacing).astype(np.float32)
        out = np.empty(grid.shape, np.uint8)
        _warp(volume.voxels, field, (grid.origin - lattice.origin) / _LATTICE_MM, grid.spacing / _LATTICE_MM, out)
        return Volume(out, grid)

    def bounds_of(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Corners around all that is read from between two corners of the original."""
        inside = np.all([(s.voxels > low[i]) & (s.voxels < high[i]) for i, s in enumerate(self.sources)], axis=0)
        return self.sources[0].with_voxels(inside).bounds_above(1, _LATTICE_MM)

    def usable(self, original: Grid) -> tuple[np.ndarray, np.ndarray]:
        """The corners of `original`, less the slices at either end that are read from beyond it."""
        low, high = original.bounds
        read_from, lattice = np.median(self.sources[0].voxels, axis=(1, 2)), self.sources[0].grid
        heights = lattice.origin[0] + lattice.spacing[0] * np.arange(len(read_from))
        ends = np.interp([low[0], high[0]], np.maximum.accumulate(read_from), heights)
        low[0], high[0] = max(low[0], ends[0]), min(high[0], ends[1])
        return low, high


def no_warp(grid: Grid) -> Warp:
    lattice = _lattice_over(grid)
    return Warp(tuple(Volume(source.reshape(lattice.shape), lattice) for source in lattice.all_points()))


def random_warp(random: np.random.Generator, grid: Grid, pivot: np.ndarray, linear: np.ndarray, bend_mm: float) -> Warp:
    """Over `grid`, the map `linear` about `pivot`, plus smooth random displacements of about `bend_mm`."""
    lattice = _lattice_over(grid)
    points = lattice.all_points() - pivot[:, None]
    sources = (linear @ points + pivot[:, None]).reshape(3, *lattice.shape)
    for reach_mm, share in (55, 1.0), (22, 0.35):
        noise = ndimage.gaussian_filter(random.normal(size=sources.shape), reach_mm / _LATTICE_MM, mode="wrap",
                                        truncate=2.5, axes=(1, 2, 3))  # fmt: skip
        sources += noise * (share * bend_mm / noise.std())
    return Warp(tuple(Volume(source.astype(np.float32), lattice) for source in sources))


def pulled(warp: Warp, start: np.ndarray, pull: np.ndarray, reach_mm: float) -> Warp:
    """The same warp, after the tissue at `start` has been dragged by `pull` (at most 1.5 times the reach)."""
    sources = np.array([source.voxels for source in warp.sources])
    offsets = sources - (start + pull)[:, None, None, None]
    sources -= pull[:, None, None, None] * np.exp(-np.square(offsets).sum(axis=0) / (2 * reach_mm**2))
    return Warp(tuple(warp.sources[0].with_voxels(source) for source in sources))


def swollen(warp: Warp, centre: np.ndarray, growth: float, reach_mm: float) -> Warp:
    """The same warp, after the tissue around `centre` has grown in length by the factor `growth`."""
    sources = np.array([source.voxels for source in warp.sources])
    offsets = sources - centre[:, None, None, None]
    sources -= offsets * (1 - 1 / growth) * np.exp(-np.square(offsets).sum(axis=0) / (2 * reach_mm**2))
    return Warp(tuple(warp.sources[0].with_voxels(source) for source in sources))


def displaced(warp: Warp, centre: np.ndarray, radii: np.ndarray) -> Warp:
    """The same warp, after an ellipsoid has grown from nothing at `centre` of the result, and pushed tissue aside."""
    lattice = warp.sources[0].grid
    offsets = lattice.all_points() - centre[:, None]
    distance = np.linalg.norm(offsets / radii[:, None], axis=0) + 1e-6
    # Near the mass tissue keeps its volume; further off it gives way, so that the ribs stay where they are.
    room = np.exp(-np.square(np.maximum(distance - 1, 0) / 0.9)) / distance**3
    before = centre[:, None] + offsets * np.cbrt(np.maximum(1 - room, 0))
    indices = (before - lattice.origin[:, None]) / _LATTICE_MM
    return Warp(
        tuple(
            one.with_voxels(ndimage.map_coordinates(one.voxels, indices, order=1, mode="nearest"))
            for one in warp.sources
        )
    )


def random_pose(random: np.random.Generator) -> np.ndarray:
    """A turn, a stretch and a change of size. One in ten shrinks the patient to a child."""
    size = random.uniform(0.6, 0.85) if random.random() < 0.1 else np.exp(random.normal(0, 0.07))
    turn = Rotation.from_rotvec(random.normal(0, [9, 5, 5]), degrees=True).as_matrix()
    return np.asarray(turn @ np.diag(np.exp(random.normal(0, 0.08, 3))) / size)


def _lattice_over(grid: Grid) -> Grid:
    inner = grid.with_spacing(_LATTICE_MM)
    return Grid(tuple(length + 2 for length in inner.shape), inner.spacing, inner.origin - _LATTICE_MM)


@kernel
def _warp(source: np.ndarray, field: np.ndarray, first: np.ndarray, step: np.ndarray, out: np.ndarray) -> None:
    """A slice's positions and addresses are worked out in loops of their own, which vectorise."""
    rows = np.empty((3, field.shape[1], out.shape[2]), np.float32)
    fractions, addresses = np.empty((3, *out.shape[1:]), np.float32), np.empty(out.shape[1:], np.uint32)
    for z in range(out.shape[0]):
        k, dz = _cell(first[0] + z * step[0], field.shape[0])
        for x in range(out.shape[2]):
            i, dx = _cell(first[2] + x * step[2], field.shape[2])
            for j in range(field.shape[1]):
                for axis in range(3):
                    below = (1 - dx) * field[k, j, i, axis] + dx * field[k, j, i + 1, axis]
                    above = (1 - dx) * field[k + 1, j, i, axis] + dx * field[k + 1, j, i + 1, axis]
                    rows[axis, j, x] = (1 - dz) * below + dz * above
        addresses.fill(0)
        for y in range(out.shape[1]):
            j, dy = _cell(first[1] + y * step[1], field.shape[1])
            for axis in range(3):
                length = np.uint32(source.shape[axis])
                last, last_cell = np.float32(length - 1), np.int32(max(source.shape[axis] - 2, 0))
                for x in range(out.shape[2]):
                    position = rows[axis, j, x] + np.float32(dy) * (rows[axis, j + 1, x] - rows[axis, j, x])
                    position = position if position > 0 else np.float32(0)
                    position = position if position < last else last
                    cell = min(np.int32(position), last_cell)
                    fractions[axis, y, x] = position - np.float32(cell)
                    addresses[y, x] = addresses[y, x] * length + np.uint32(cell)
        _read_between(source, addresses.ravel(), fractions.reshape(3, -1), out[z].ravel())


@kernel
def _read_between(source: np.ndarray, addresses: np.ndarray, fractions: np.ndarray, out: np.ndarray) -> None:
    flat, (depth, height, width) = source.ravel(), source.shape
    up, back, left = np.uint32(height * width * (depth > 1)), np.uint32(width * (height > 1)), np.uint32(width > 1)
    for i in range(len(out)):
        at, dz, dy, dx = addresses[i], fractions[0, i], fractions[1, i], fractions[2, i]
        a, b, c, d = flat[at], flat[at + back], flat[at + up], flat[at + up + back]
        e, f, g, h = flat[at + left], flat[at + back + left], flat[at + up + left], flat[at + up + back + left]
        if not a | b | c | d | e | f | g | h:  # as in most of a mask
            out[i] = 0
            continue
        below = _mean(_mean(a, e, dx), _mean(b, f, dx), dy)
        out[i] = np.int32(_mean(below, _mean(_mean(c, g, dx), _mean(d, h, dx), dy), dz) + np.float32(0.5))


@kernel
def _mean(one: float, other: float, share: np.float32) -> np.float32:
    return np.float32(one) + share * (np.float32(other) - np.float32(one))


@kernel
def _cell(position: float, length: int) -> tuple[int, float]:
    cell = min(max(int(position), 0), length - 2)
    return cell, position - cell
