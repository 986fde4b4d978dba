"""Settle an organ's surface voxel by voxel, in a band that narrows as the voxels shrink."""

from dataclasses import dataclass

import numpy as np

from ..scan.components import solid
from ..scan.filters import blur
from ..scan.oriented import Scan
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Grid, Volume
from .band import BandLabelling
from .box import contrast
from .maps import Maps

FINE_MM = 1.5
_MARGIN_MM = 9.0


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is known around one organ: the maps of its box, its median byte, and `Sites`' frame and readouts."""

    maps: Maps
    level: float
    frame: np.ndarray
    readouts: np.ndarray


def start_outline(
    around: Surroundings, fused: Volume, averaging: bool = False, begun: Volume | None = None
) -> BandLabelling:
    """The 3 mm steps, which undo the blockiness of the regions. They start from `fused`, or go on from `begun`."""
    maps = Maps(around.maps, fused=fused)
    return BandLabelling(begun or fused, maps, _near_surface, around.frame, around.readouts, averaging)


def start_surface(around: Surroundings, outline: Volume, scan: Scan) -> BandLabelling:
    """The 1.5 mm steps, in a tight box. They also see the coarse maps: near voxels alone make a wrong lobe worse."""
    outline = solid(outline, scan.grid)
    box = outline.crop(outline.grid.box_between(*outline.bounds_above(HALF, _MARGIN_MM) or outline.grid.bounds))
    grid = box.grid.with_spacing(FINE_MM)
    maps = Maps(around.maps, outline=outline, fine=contrast(scan.sample(grid), around.level))
    return BandLabelling(resample(box, grid), maps, _near_surface, around.frame, around.readouts)


def finish_surface(probability: Volume, scan: Grid) -> Volume:
    """Smooth away the ragged edge that voxel-wise decisions leave, and keep one solid organ."""
    return solid(blur(probability), scan)


def _near_surface(maps: Maps, spacing_mm: float) -> np.ndarray:
    doubt = 6 if spacing_mm > FINE_MM else 20
    smooth = maps.get("context", spacing_mm, 1).voxels
    reached = smooth > doubt
    if spacing_mm > FINE_MM:
        reached |= maps.get("reach").voxels > 24  # lets the outline grow along a thin lobe
    return reached & (smooth < FULL - doubt)
