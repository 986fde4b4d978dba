"""Settle an organ's surface voxel by voxel, in a band that narrows as the voxels shrink."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..learning.autocontext import Step, run
from ..learning.band import BandLabelling
from ..learning.maps import Maps
from ..scan.components import solid
from ..scan.filters import blur
from ..scan.oriented import Scan
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ..structures import Treatment
from .box import contrast
from .signs import are_certain, hesitation

FINE_MM = 1.5
_MARGIN_MM = 9.0
_EDGE = 30  # of the blurred map, from either end


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is known around one organ: the maps of its box, its median byte, and `Sites`' frame and readouts."""

    maps: Maps
    level: float
    frame: np.ndarray
    readouts: np.ndarray


def start_outline(
    around: Surroundings, fused: Volume, votes: int | None = None, begun: Volume | None = None,
    second: Volume | None = None,
) -> BandLabelling:  # fmt: skip
    """The 3 mm steps, which undo the blockiness of the regions. They start from `fused`, or go on from `begun`.

    They pass over the voxels that are certain, away from the edge, both so far and in a `second` opinion.
    """

    def doubtful(maps: Maps, spacing_mm: float) -> np.ndarray:
        near = _near_surface(maps, spacing_mm)
        if second is None:
            return near
        is_at_edge = hesitation(maps.get("context", spacing_mm, 1)) >= _EDGE
        return near & (is_at_edge | ~are_certain(maps.get("context").voxels, second.voxels))

    return BandLabelling(begun or fused, Maps(around.maps, fused=fused), doubtful, around.frame, around.readouts, votes)


def start_surface(around: Surroundings, outline: Volume, scan: Scan) -> BandLabelling:
    """The 1.5 mm steps, in a tight box. They also see the coarse maps: near voxels alone make a wrong lobe worse."""
    outline = solid(outline, scan.grid)
    box = outline.crop(outline.grid.box_between(*outline.bounds_above(HALF, _MARGIN_MM) or outline.grid.bounds))
    grid = box.grid.with_spacing(FINE_MM)
    maps = Maps(around.maps, outline=outline, fine=contrast(scan.sample(grid), around.level))
    return BandLabelling(resample(box, grid), maps, _near_surface, around.frame, around.readouts)


def settle(
    band: BandLabelling, outline: Sequence[Step], surface: Sequence[Step], around: Surroundings, scan: Scan,
    go: Callable[[Sequence[Step], BandLabelling], None] = run,
) -> tuple[Volume, Volume]:  # fmt: skip
    """Run both sets of steps on a band from `start_outline`. Returns the outline, and the finest map that there is.

    An organ as large as the liver loses nothing if they `go` by `skim`.
    """
    go(outline[:-1], band)
    run(outline[-1:], band)  # confidence is read from how sharp this answer is
    if not surface:
        return band.probability, band.probability
    fine = start_surface(around, band.probability, scan)
    go(surface, fine)
    return band.probability, fine.probability


def finish_surface(probability: Volume, scan: Grid, treatment: Treatment) -> Volume:
    """Smooth away the ragged edge that voxel-wise decisions leave, and keep one solid organ."""
    if not treatment.in_air:
        probability = blur(probability)
    if treatment.cut != 0.5:
        probability = probability.with_voxels(as_bytes(probability.voxels * (0.5 / treatment.cut)))
    return solid(probability, scan, treatment.least_piece)


def _near_surface(maps: Maps, spacing_mm: float) -> np.ndarray:
    """The voxels that are over 2 % from certain; at 1.5 mm, where there are eight times as many, over 8 %."""
    doubt = 6 if spacing_mm > FINE_MM else 20
    smooth = maps.get("context", spacing_mm, 1).voxels
    reached = smooth > doubt
    if spacing_mm > FINE_MM:
        reached |= maps.get("reach").voxels > 24  # a tenth; it lets the outline grow along a thin lobe
    return reached & (smooth < FULL - doubt)
