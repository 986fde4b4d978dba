"""Settle the surface voxel by voxel, in a band that narrows as the voxels shrink."""

import numpy as np

from ..learning.band import BandLabelling
from ..learning.maps import Maps
from ..scan.components import solid
from ..scan.filters import blur
from ..scan.oriented import Scan
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Grid, Volume
from .field import Field, contrast

FINE_MM = 1.5
_MARGIN_MM = 9.0


def start_outline(field: Field, fused: Volume, scan: Scan) -> BandLabelling:
    """The 3 mm steps, which undo the blockiness of the regions."""
    return _band(fused, Maps(field.maps, fused=fused), field, scan)


def start_surface(field: Field, outline: Volume, scan: Scan) -> BandLabelling:
    """The 1.5 mm steps, in a tight box. They also see the coarse maps: near voxels alone make a wrong lobe worse."""
    outline = solid(outline, scan.grid)
    box = outline.crop(outline.grid.box_between(*outline.bounds_above(HALF, _MARGIN_MM) or outline.grid.bounds))
    grid = box.grid.with_spacing(FINE_MM)
    maps = Maps(field.maps, outline=outline, fine=contrast(scan.sample(grid), field.level))
    return _band(resample(box, grid), maps, field, scan)


def finish_surface(probability: Volume, scan: Grid) -> Volume:
    """Smooth away the ragged edge that voxel-wise decisions leave, and keep one solid organ."""
    return solid(blur(probability), scan)


def _band(probability: Volume, maps: Maps, field: Field, scan: Scan) -> BandLabelling:
    return BandLabelling(
        probability, maps, _near_surface, np.linalg.inv(scan.axes), field.readouts(field.mean_alignment)
    )


def _near_surface(maps: Maps, spacing_mm: float) -> np.ndarray:
    doubt = 6 if spacing_mm > FINE_MM else 20
    smooth = maps.get("context", spacing_mm, 1).voxels
    reached = smooth > doubt
    if spacing_mm > FINE_MM:
        reached |= maps.get("reach").voxels > 24  # lets the outline grow along a thin lobe
    return reached & (smooth < FULL - doubt)
