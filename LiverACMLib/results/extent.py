"""Judge whether the scan's edge cuts off part of an organ."""

import numpy as np

from ..scan.components import faces_on_edge
from ..scan.volume import FULL, Grid, Volume

MISSING_SHARE = 0.01  # an organ with more than about this much outside the scan is partial
_SIDES = ("bottom", "top"), ("front", "back"), ("right side", "left side")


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
