"""One liver, made ready for any number of plans: each then takes milliseconds, as while a plane is dragged."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..layers.inside import Inside
from ..scan.faces import Faces
from ..scan.pieces import runs_in
from ..scan.volume import Grid, Volume
from ..structures import in_layer
from .cuts import Cut
from .supply import Tree

_LATTICE_MM = 1.5
_MOST_POINTS = 3000  # of each lesion's surface
_VEIN, _LESION = 16, 32  # a voxel's code is its segment, plus the first for a vein, plus the second times its lesion


@dataclass(frozen=True, eq=False)
class Surface:
    """Where a cut passes through the liver. `removes` says which of some points (3, n) lie in what is taken out."""

    points: np.ndarray
    area_mm2: float
    removes: Callable[[np.ndarray], np.ndarray]

    @functools.cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points.T, leafsize=32, balanced_tree=False, compact_nodes=False)

    def distances_to(self, points: np.ndarray, most_mm: float = np.inf) -> np.ndarray:
        return np.asarray(self._tree.query(points.T, distance_upper_bound=most_mm)[0])


class Ground:
    """The liver's voxels as runs along its rows, which a plane divides exactly."""

    def __init__(self, inside: Inside) -> None:
        self.inside, self.segments = inside, inside.layers["segments"].labels
        self._layout, grid = inside.host.scan.layout, self.segments.grid
        veins, lesions = (
            inside.layers[name].labels.within(grid) if name in inside.layers else None for name in ("veins", "lesions")
        )
        codes = self.segments.voxels.astype(np.uint16, order="C")
        for labels, code in (veins, lambda own: _VEIN), (lesions, lambda own: _LESION * own.astype(np.uint16)):
            if labels:
                where = np.nonzero((labels.voxels > 0) & (self.segments.voxels > 0))
                codes[where] += code(labels.voxels[where])
        starts, stops = runs_in(codes)
        self._codes, self._lengths = codes.ravel()[starts], stops - starts
        self._starts = (np.transpose(np.unravel_index(starts, codes.shape)) * grid.spacing + grid.origin).T

    def volumes_ml(self, cut: Cut) -> np.ndarray:
        """As (kept and removed, lesion or 0 for none, other and vein)."""
        if cut.segments:
            removed = self._lengths * np.isin(self._codes % _VEIN, cut.segments)
        else:
            plane = self._plane(cut)
            step = plane[2] * self.segments.grid.spacing[2]
            depths = plane[:3] @ self._starts + plane[3] + min(step, 0) * (self._lengths - 1)  # at the shallower end
            removed = self._lengths - np.clip(np.floor(-depths / max(abs(step), 1e-9)) + 1, 0, self._lengths)
        kinds = self._codes // _VEIN
        counts = [
            np.bincount(kinds, part, 2 * (int(kinds.max()) // 2 + 1)) for part in (self._lengths - removed, removed)
        ]
        return np.reshape(counts, (2, -1, 2)) * self._layout.millilitres(np.ones(1))

    def labelled(self, cut: Cut) -> Volume:
        """1 for the remnant and 2 for the resection, in a crop of the scan's grid."""
        segments = self.segments
        if cut.segments:
            return segments.with_voxels(
                np.array([0, *(1 + (n in cut.segments) for n in range(1, 9))], np.uint8)[segments.voxels]
            )
        (a, b, c, d), (z, y, x) = self._plane(cut), segments.grid.along_axes()
        return segments.with_voxels((segments.voxels > 0) * (np.uint8(1) + (c * x > -(a * z + b * y + d))))

    def surface(self, cut: Cut) -> Surface:
        if cut.segments:
            faces = self._faces.around(cut.segments)
            return Surface(
                faces.points, float(faces.areas.sum()), lambda points: np.isin(self.segments.at(points), cut.segments)
            )
        plane, (low, high) = self._plane(cut), self.segments.grid.bounds
        normal, middle = plane[:3] / np.linalg.norm(plane[:3]), (low + high) / 2
        steps = np.arange(-(reach_mm := np.linalg.norm(high - low) / 2), reach_mm, _LATTICE_MM)
        foot = middle - normal * (plane[:3] @ middle + plane[3]) / np.linalg.norm(plane[:3])
        points = np.linalg.svd(normal[None])[2][1:].T @ np.reshape(np.meshgrid(steps, steps), (2, -1)) + foot[:, None]
        points = points[:, self.segments.at(points) > 0]
        return Surface(
            points,
            points.shape[1] * _LATTICE_MM**2,
            lambda own: (plane[:3] @ own + plane[3] > 0) & (self.segments.at(own) > 0),
        )

    @functools.cached_property
    def lesion_edges(self) -> dict[int, np.ndarray]:
        """By number: the two ends of each of a lesion's runs."""
        numbers, edges = self._codes // _LESION, {}
        for number in np.unique(numbers[numbers > 0]).tolist():
            own = np.flatnonzero(numbers == number)
            own = own[:: 2 * len(own) // _MOST_POINTS + 1]
            along = np.outer([0, 0, self.segments.grid.spacing[2]], self._lengths[own] - 1)
            edges[number] = np.hstack([self._starts[:, own] + share * along for share in (0, 0.5, 1)])
        return edges

    @functools.cached_property
    def trees(self) -> list[Tree]:
        veins, host = self.inside.layers.get("veins"), self.inside.host
        masks = (
            {one: veins.labels.with_voxels(veins.labels.voxels == one.value) for one in in_layer("veins")}
            if veins
            else {}
        )
        sites = host.sides.points
        caudate = sites[:, self.segments.at(sites) == 1]
        return [Tree(one, mask, host.shape, sites, caudate) for one, mask in masks.items() if mask.voxels.any()]

    def between_halves(self) -> Cut:
        """The plane that lies nearest to the boundary between the halves, and removes the right one."""
        faces = self._faces
        is_between = (faces.sides >= 5).any(axis=0) & np.isin(faces.sides, (2, 3, 4)).any(axis=0)
        points = faces.points[:, is_between] if is_between.sum() > 2 else self._starts
        middle, normal = points.mean(axis=1), np.linalg.eigh(np.cov(points))[1][:, 0]
        point = self._layout.to_physical(middle)
        towards = self._layout.to_physical(middle - np.sign(normal[2]) * normal) - point
        return Cut((), tuple(point.tolist()), tuple((towards / np.linalg.norm(towards)).tolist()))

    @functools.cached_property
    def _faces(self) -> Faces:
        grid = self.segments.grid
        steps = np.maximum(np.floor(_LATTICE_MM / grid.spacing), 1).astype(int)
        sparse = self.segments.voxels[:: steps[0], :: steps[1], :: steps[2]]
        return Faces.of(Volume(sparse, Grid(sparse.shape, grid.spacing * steps, grid.origin)))

    def _plane(self, cut: Cut) -> np.ndarray:
        """Four factors that make of a grid's (z, y, x, 1) the depth in mm in what is removed."""
        depths = [
            (self._layout.to_physical(one) - cut.point) @ cut.normal for one in np.vstack([np.eye(3), np.zeros(3)])
        ]
        return np.array([*np.subtract(depths[:3], depths[3]), depths[3]])
