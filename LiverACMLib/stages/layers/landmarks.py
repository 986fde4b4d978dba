"""Move the boundaries that a liver's shape suggests: onto the patient's own veins, and to where a person clicks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...scan.resample import at_spacing
from ...scan.volume import FULL, Volume
from .boundaries import BOUNDARIES, SIDES, distances, segments_at, shifted
from .interior import HEPATIC, PORTAL
from .shape import Shape

BY_SHAPE, BY_CLICK, BY_HAND = "the liver's shape", "a click", "hand"
_TRIES = np.random.default_rng(0).standard_normal((600, 4))
_PAST_MM = 2.0  # how far beyond a click its boundary is put

Pin = tuple[int, int, tuple[float, ...]]  # a boundary, the side of it (1, -1, or 0 for on it), and a point there


@dataclass(frozen=True)
class Pull:
    """How a vein draws its boundary."""

    vein: str
    tree: int
    width_mm: float
    strength: float
    aside_mm: float  # how far ahead of the boundary the vein usually runs


# By boundary. The others were placed no better by their veins than by the liver's shape, and the right levels worse.
PULLS = {
    1: Pull("middle hepatic vein", HEPATIC, 5.0, 8.0, -4.0),
    2: Pull("right hepatic vein", HEPATIC, 4.0, 2.0, -2.0),
    5: Pull("left portal vein", PORTAL, 4.0, 3.0, 3.0),
}
_LEAST_ML = 0.6  # of a vein along its boundary, to be said to have placed it


@dataclass(frozen=True, eq=False)
class Partition:
    quadrics: np.ndarray
    placed_by: tuple[str, ...]  # for each boundary
    pins: tuple[Pin, ...] = ()


def on_veins(quadrics: np.ndarray, shape: Shape, trees: Mapping[int, Volume], spreads: np.ndarray) -> Partition:
    """Of the likely shifts of a boundary, those count most that lay it along the most vein."""
    moved, placed_by = quadrics.copy(), [BY_SHAPE] * len(BOUNDARIES)
    for number, pull in PULLS.items():
        if pull.tree not in trees:
            continue
        points, volumes_ml = _thick_parts(trees[pull.tree], shape)
        apart_mm = distances(quadrics[number], points) - pull.aside_mm
        near = (np.abs(apart_mm) < 30) & ~np.isnan(SIDES[number, segments_at(points, quadrics)])
        shifts = _TRIES @ np.linalg.cholesky(spreads[number]).T
        offsets = ((apart_mm[near] + shifts @ shape.positions(points[:, near])) / pull.width_mm).astype(np.float32)
        along_ml = np.exp(-0.5 * np.minimum(offsets**2, 40)) @ volumes_ml[near]
        if along_ml.max() >= _LEAST_ML:
            weights = (along_ml / along_ml.max()) ** pull.strength
            moved[number] = shifted(quadrics[number], shape, weights @ shifts / weights.sum())
            placed_by[number] = f"the {pull.vein}"
    return Partition(moved, tuple(placed_by))


def pins_for(partition: Partition, point: np.ndarray, segment: int | None, inside: bool) -> list[Pin]:
    """What it takes for a point to be in a segment or out of it; without a segment, to be on the nearest boundary."""
    apart_mm, place = np.array([distances(one, point[:, None])[0] for one in partition.quadrics]), tuple(point.tolist())
    now = int(segments_at(point[:, None], partition.quadrics)[0])
    signs = 2 * SIDES[:, segment or now] - 1
    own = np.flatnonzero(~np.isnan(signs)).tolist()
    if segment and inside:
        return [(number, int(signs[number]), place) for number in own]
    nearest = min(own, key=lambda number: signs[number] * apart_mm[number])
    return [(nearest, -int(signs[nearest]) if segment else 0, place)]


def pinned(partition: Partition, pins: list[Pin], shape: Shape, spreads: np.ndarray) -> Partition:
    """Each boundary makes the likeliest shift that meets its pins. Where they cannot all be met, the last one is."""
    places = {place for _, _, place in pins}
    pins = [*(pin for pin in partition.pins if pin[2] not in places), *pins]
    quadrics, placed_by = partition.quadrics.copy(), list(partition.placed_by)
    for number, side, place in pins * 30:
        point = np.array(place)[:, None]
        off_mm, position = side * _PAST_MM - distances(quadrics[number], point)[0], shape.positions(point)[:, 0]
        if (side * off_mm > 0.9 * _PAST_MM) if side else (abs(off_mm) > 0.1):
            way = spreads[number] @ position
            quadrics[number], placed_by[number] = (
                shifted(quadrics[number], shape, way * off_mm / (way @ position)),
                BY_CLICK,
            )
    return replace(partition, quadrics=quadrics, placed_by=tuple(placed_by), pins=tuple(pins))


def _thick_parts(tree: Volume, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Points in the liver, and the mL of vein that each counts for. A main stem counts for more than its twigs."""
    coarse = at_spacing(tree, 4.5)
    chosen = np.flatnonzero(coarse.voxels > FULL // 6)
    points = coarse.grid.points(chosen)
    return points, (coarse.voxels.ravel()[chosen] / FULL) ** 2 * coarse.grid.voxel_ml * shape.liver.at(points) / FULL
