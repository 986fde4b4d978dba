"""Voxels together with their grid. Everything here is in (z, y, x) order and millimetres."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

Box = tuple[slice, ...]

# Working volumes hold bytes: a fraction of 0..1 is stored as 0..FULL.
FULL = 255
HALF = 128


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice along the scan's own axes. `origin` is the centre of its first voxel."""

    shape: tuple[int, ...]
    spacing: np.ndarray
    origin: np.ndarray

    @property
    def voxel_ml(self) -> float:
        return float(self.spacing.prod()) / 1000

    @property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner of the space that the voxels fill."""
        low = self.origin - self.spacing / 2
        return low, low + self.spacing * self.shape

    def with_spacing(self, spacing_mm: float | np.ndarray) -> "Grid":
        """A grid with the same centre that fills about the same space."""
        low, high = self.bounds
        spacing = np.broadcast_to(np.asarray(spacing_mm, float), 3)
        shape = np.maximum(1, np.ceil((high - low) / spacing - 0.01)).astype(int)
        return Grid(tuple(shape.tolist()), spacing, (low + high - (shape - 1) * spacing) / 2)

    def box_between(self, low: np.ndarray, high: np.ndarray) -> Box:
        """The voxels whose centres lie between two corners, or the nearest one where none does."""
        start = np.ceil((low - self.origin) / self.spacing - 0.01).clip(0, np.subtract(self.shape, 1))
        stop = np.floor((high - self.origin) / self.spacing + 1.01).clip(start + 1, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(start, stop, strict=True))

    def box_around(self, volumes: "Iterable[Volume]", margin_mm: float | np.ndarray = 0) -> Box:
        """The voxels under any of some volumes, and within a margin of them; one voxel if there are no volumes."""
        corners = np.array([volume.grid.bounds for volume in volumes] or [(self.origin, self.origin)])
        return self.box_between(corners[:, 0].min(axis=0) - margin_mm, corners[:, 1].max(axis=0) + margin_mm)

    def crop(self, box: Box) -> "Grid":
        start = np.array([part.start for part in box])
        return Grid(tuple(part.stop - part.start for part in box), self.spacing, self.origin + start * self.spacing)

    def nothing(self) -> "Volume":
        """An empty map, which needs only one voxel."""
        return Volume(np.zeros((1, 1, 1), np.uint8), self.crop((slice(0, 1),) * 3))

    def points(self, flat_indices: np.ndarray) -> np.ndarray:
        """The centres of the given voxels, as float32 of shape (3, n)."""
        points = np.array(np.unravel_index(flat_indices, self.shape), np.float32)
        points *= self.spacing[:, None].astype(np.float32)
        points += self.origin[:, None].astype(np.float32)
        return points

    def all_points(self) -> np.ndarray:
        return self.points(np.arange(np.prod(self.shape)))

    def along_axes(self) -> list[np.ndarray]:
        """The voxels' z, y and x, as float32 that broadcast to the grid's shape."""
        indices = np.ix_(*map(np.arange, self.shape))
        return [(self.origin[axis] + self.spacing[axis] * indices[axis]).astype(np.float32) for axis in range(3)]

    def distances_from(self, point: np.ndarray, radii: np.ndarray | float = 1) -> np.ndarray:
        """Of each voxel, in mm or in the radii of an ellipsoid."""
        parts = zip(self.along_axes(), point.tolist(), np.broadcast_to(radii, 3).tolist(), strict=True)
        return np.asarray(np.sqrt(sum(np.square((along - middle) / radius) for along, middle, radius in parts)))

    def centre_of(self, weights: np.ndarray) -> np.ndarray:
        """The centre of mass, given a weight for each voxel."""
        return np.average(self.all_points(), axis=1, weights=weights.ravel())


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3-D array on a grid."""

    voxels: np.ndarray
    grid: Grid

    @property
    def millilitres(self) -> float:
        """Of a probability map: the volume that is likelier inside than out."""
        return float(np.count_nonzero(self.voxels >= HALF) * self.grid.voxel_ml)

    def with_voxels(self, voxels: np.ndarray) -> "Volume":
        return Volume(voxels.reshape(self.grid.shape), self.grid)

    def crop(self, box: Box) -> "Volume":
        return Volume(self.voxels[box].copy(), self.grid.crop(box))

    def within(self, grid: Grid) -> "Volume":
        """On another crop of the same lattice, with zeros where this has no voxels."""
        first = np.rint((self.grid.origin - grid.origin) / grid.spacing).astype(int)
        low, high = first.clip(0, grid.shape), (first + self.grid.shape).clip(0, grid.shape)
        voxels = np.zeros(grid.shape, self.voxels.dtype)
        if (high > low).all():
            voxels[tuple(map(slice, low, high))] = self.voxels[tuple(map(slice, low - first, high - first))]
        return Volume(voxels, grid)

    def padded(self, count: int) -> "Volume":
        return self.within(self.grid.crop(tuple(slice(-count, length + count) for length in self.grid.shape)))

    def at(self, points: np.ndarray) -> np.ndarray:
        """The values of the voxels that points (3, n) lie in; 0 beyond the grid."""
        indices = np.rint((points.T - self.grid.origin) / self.grid.spacing).astype(int)
        inside = indices.clip(0, np.subtract(self.grid.shape, 1))
        return np.asarray(self.voxels[*inside.T] * (inside == indices).all(axis=1))

    def value_at(self, voxel: tuple[int, ...]) -> int:
        """Of a crop of a scan's grid, at an index of that grid."""
        return int(self.at(np.multiply(voxel, self.grid.spacing)[:, None])[0])

    def counts(self) -> np.ndarray:
        """How many voxels have each byte above 0."""
        return np.bincount(self.voxels[self.voxels > 0], minlength=FULL + 1)

    def bounds_above(self, level: int, margin_mm: float = 0) -> tuple[np.ndarray, np.ndarray] | None:
        """The corners of the voxels that reach `level`, widened by a margin; None if there are none."""
        plane = self.voxels.max(axis=0)
        profiles = self.voxels.max(axis=(1, 2)), plane.max(axis=1), plane.max(axis=0)
        reached = [np.flatnonzero(profile >= level) for profile in profiles]
        if not reached[0].size:
            return None
        low, high = self.grid.crop(tuple(slice(axis[0], axis[-1] + 1) for axis in reached)).bounds
        return low - margin_mm, high + margin_mm


def tight(volume: Volume) -> Volume:
    """A view of the box that holds all but zeros; of one voxel if there is nothing else."""
    box = volume.grid.box_between(*volume.bounds_above(1) or (volume.grid.origin, volume.grid.origin))
    return Volume(volume.voxels[box], volume.grid.crop(box))


def room_for(volumes: Iterable[Volume]) -> Grid:
    """The least grid that holds some crops of one lattice."""
    grids = [volume.grid for volume in volumes]
    low, high = np.min([grid.bounds[0] for grid in grids], axis=0), np.max([grid.bounds[1] for grid in grids], axis=0)
    spacing = grids[0].spacing
    return Grid(tuple(np.rint((high - low) / spacing).astype(int).tolist()), spacing, low + spacing / 2)


def merged(masks: Iterable[tuple[int, Volume]]) -> Volume:
    """Labels from the value and the mask of each, all crops of one lattice. Where they overlap, the last wins."""
    masks = list(masks)
    room = room_for(mask for _, mask in masks)
    labels = np.zeros(room.shape, np.uint8)
    for value, mask in masks:
        np.copyto(labels[room.box_between(*mask.grid.bounds)], value, "unsafe", where=mask.voxels)
    return tight(Volume(labels, room))


def storage_order(voxels: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """A view's axes from the slowest in memory to the fastest, and those along which it runs backwards."""
    strides = np.array(voxels.strides)
    return np.argsort(-np.abs(strides), kind="stable"), tuple(np.flatnonzero(strides < 0).tolist())


def as_bytes(values: np.ndarray) -> np.ndarray:
    """Round to the nearest byte, saturating at both ends."""
    return (np.clip(values, 0, FULL) + 0.5).astype(np.uint8)
