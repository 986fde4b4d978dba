"""Find the liver anywhere in a scan, without registration: auto-context at 12 mm, then at 6 mm."""

from collections.abc import Sequence

import numpy as np

from ...learning.autocontext import Step
from ...learning.band import BandLabelling
from ...learning.maps import TISSUE, Maps
from ...scan.components import main_pieces
from ...scan.filters import blur, grown
from ...scan.oriented import Scan
from ...scan.pieces import Pieces
from ...scan.resample import resample
from ...scan.volume import HALF, Grid, Volume, as_bytes

LEAST_LIVER_ML = 15.0  # a smaller find is dropped
_HOPE, _LEAST_LUMP_ML = 13, 65.0  # a byte of the located map, and how much must reach it
_TO_SPLEEN_MM = 45.0  # from the liver's centre, leftwards


def start_locating(whole: Maps, scan: Scan) -> BandLabelling:
    """Begin with every voxel that is not air or fat as a candidate."""
    tissue = whole.get("body", 12.0)
    candidates = tissue.with_voxels(as_bytes((tissue.voxels > TISSUE) * 32))
    return BandLabelling(candidates, whole, _possible, np.linalg.inv(scan.axes))


def _possible(maps: Maps, spacing_mm: float) -> np.ndarray:
    """The voxels that the last step gave over 2 %; at 6 mm, also those beside them."""
    return maps.get("context", spacing_mm, 0 if spacing_mm > 6 else 2).voxels > 5


def located_liver(steps: Sequence[Step], probability: Volume, scan: Grid) -> Volume | None:
    """The map that `steps` made, without the blobs that are not the liver; None if no liver is left."""
    if not steps:
        return probability if probability.voxels.any() else None  # any scan but one of air is taken to be an abdomen
    likely = probability.voxels >= HALF // 2
    kept = main_pieces(probability.with_voxels(likely), scan)
    if np.count_nonzero(kept & (probability.voxels >= HALF)) * probability.grid.voxel_ml < LEAST_LIVER_ML:
        return None
    return probability.with_voxels(probability.voxels * kept)


def lump_beside(probability: Volume, liver: Volume, axes: np.ndarray) -> Volume | None:
    """The mask of a mass that touches the liver and that locating gave a chance, unless it lies where the spleen does.

    Whether such a mass hangs from the liver or only lies against it is often more than one scan can tell.
    """
    hope = probability.crop(probability.grid.box_around([liver], 90.0))
    own = resample(liver, hope.grid.crop(hope.grid.box_around([liver]))).within(hope.grid)
    candidates = (hope.voxels > _HOPE) & ((halo := blur(own, 2)).voxels < 25)
    pieces = Pieces(hope.with_voxels(grown(~grown(~candidates))))
    for number in np.flatnonzero(pieces.sizes * hope.grid.voxel_ml >= _LEAST_LUMP_ML):
        lump = pieces.numbers == number
        leftwards_mm = (axes @ (hope.grid.centre_of(lump) - hope.grid.centre_of(own.voxels + 1e-9)))[2]
        if leftwards_mm < _TO_SPLEEN_MM and blur(halo, 4).voxels[lump].max() > 8:
            return hope.with_voxels(lump * np.uint8(HALF))
    return None
