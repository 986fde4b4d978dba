"""Judge whether the scan's edge, or padding inside it, cuts off part of an organ."""

import numpy as np

from ..findings import Extent
from ..scan.components import faces_on_edge
from ..scan.coverage import CoveredScan
from ..scan.filters import blur
from ..scan.resample import at_spacing
from ..scan.volume import FULL, HALF, Grid, Volume

MISSING_SHARE = 0.01  # an organ with more than about this much outside the scan is partial
_SIDES = ("bottom", "top"), ("front", "back"), ("right side", "left side")
# A ball that has lost a hundredth shows a cut face of 0.3 times its volume to the power 2/3. Half of that leaves room
# for an outline that stops short of the padding.
_LEAST_FACE = 0.15


def extent_of(organ: Volume, scan: CoveredScan) -> Extent:
    sides = dict.fromkeys([*cut_sides(organ, scan.grid), *_padded_sides(organ, scan)])
    return Extent(list(sides), scan.gaps_through(organ, HALF))


def _padded_sides(organ: Volume, scan: CoveredScan) -> list[str]:
    """No organ touches the air around a patient, so one that does was cut by the edge of the field of view."""
    coarse = at_spacing(organ, 3.0)
    inside = coarse.voxels >= HALF
    if not inside.any():
        return []
    halo = blur(coarse.with_voxels(inside * np.uint8(FULL)), 2).voxels > FULL // 25  # reaches about two voxels
    shell = coarse.grid.points(np.flatnonzero(halo & ~inside))
    touching = shell[:, scan.are_outside(shell)]
    face_voxels = touching.shape[1] / 2
    if face_voxels < _LEAST_FACE * np.count_nonzero(inside) ** (2 / 3):
        return []
    outwards = touching.mean(axis=1) - shell.mean(axis=1)
    axis = int(np.abs(outwards).argmax())
    return [_SIDES[axis][int(outwards[axis] > 0)]]


def cut_sides(organ: Volume, scan: Grid) -> list[str]:
    """The sides of the organ that are cut off, if together they lose more than MISSING_SHARE of it."""
    missing = {}
    for axis, end in faces_on_edge(organ.grid, scan):
        others = tuple(other for other in range(3) if other != axis)
        areas = organ.voxels.sum(axis=others) / FULL * organ.grid.spacing[list(others)].prod()
        inwards = areas[::-1] if end else areas
        seen = max(areas.sum() * organ.grid.spacing[axis], 1.0)
        missing[_SIDES[axis][end]] = _volume_beyond(inwards, organ.grid.spacing[axis], scan.spacing[axis]) / seen
    if sum(missing.values()) <= MISSING_SHARE:
        return []
    return [side for side, share in missing.items() if share > MISSING_SHARE / len(missing)]


def _volume_beyond(areas: np.ndarray, step_mm: float, slice_mm: float) -> float:
    """Carry on the rate at which the cross-section shrinks towards the edge, until nothing is left of it."""
    run_mm = max(9.0, 1.5 * slice_mm)
    inner = np.interp(run_mm, step_mm * np.arange(len(areas)), areas)
    slope = max((inner - areas[0]) / (run_mm - slice_mm / 2), 1e-9)
    # A cross-section that hardly shrinks is still taken to end within a length like its own width.
    length_mm = min(areas[0] / slope, 1.5 * np.sqrt(areas[0]))
    # A straight taper would give a half; the ends of reference livers are blunter than that.
    return float(0.7 * areas[0] * max(length_mm - slice_mm / 2, 0))
