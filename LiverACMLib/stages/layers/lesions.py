"""From the network's map to candidates for lesions, and to the one that a person has clicked."""

import numpy as np

from ...learning.network import Network
from ...scan.filters import blur, cut_at, grown
from ...scan.pieces import Pieces
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Volume, as_bytes
from .interior import LESION, LEVEL, Interior

LEAST_ML, _LEAST_PEAK = 0.05, 0.81 * FULL
_EDGE = 0.6 * FULL
_REACHES_MM = 42.0, 120.0  # the second is for a lesion that outgrows the first
_LEAST_RADIUS_MM = 3.0
_LEAST_MASS_ML, _LEAST_DARKER = 150.0, 10  # the second in bytes, of about 1.4 HU


def candidates(lesions: Volume) -> Volume:
    """The map without the specks and the faint patches."""
    lesions = cut_at(lesions, _EDGE)
    pieces = Pieces(lesions.with_voxels(lesions.voxels >= HALF))
    has_core = pieces.counts_in(lesions.voxels >= _LEAST_PEAK) > 0
    is_dropped = ~has_core | (pieces.sizes * lesions.grid.voxel_ml < LEAST_ML)
    return lesions.with_voxels(lesions.voxels * ~pieces.mask(is_dropped))


def with_whole_masses(lesions: Volume, interior: Interior) -> Volume:
    """A large, dark candidate takes in the broad tissue beside it that is as dark.

    The network sees only some 5 cm around a voxel, so deep in a mass it may find no liver to tell the mass from.
    """
    coarse = at_spacing(lesions, 3.0)
    pieces = Pieces(coarse.with_voxels(coarse.voxels >= HALF))
    if not (is_mass := pieces.mask(pieces.sizes * coarse.grid.voxel_ml >= _LEAST_MASS_ML)).any():
        return lesions
    ct, liver = blur(resample(interior.ct, coarse.grid), 2).voxels, resample(interior.shape.liver, coarse.grid).voxels
    if (darker := LEVEL - float(np.median(ct[is_mass]))) < _LEAST_DARKER:
        return lesions
    is_like = (liver >= HALF) & ((ct < LEVEL - 0.6 * darker) | is_mass)
    cores = Pieces(coarse.with_voxels(blur(coarse.with_voxels(is_like * np.uint8(FULL)), 8).voxels > 0.85 * FULL))
    is_joined = cores.mask(cores.counts_in(is_mass) > 0)
    whole = coarse.with_voxels((grown(grown(grown(is_joined))) & is_like & (coarse.voxels < HALF)) * np.uint8(FULL))
    return lesions.with_voxels(as_bytes(lesions.voxels + resample(blur(whole), lesions.grid).voxels.astype(np.float32)))


def clicked(network: Network, interior: Interior, point: np.ndarray) -> Volume:
    """The map of the lesion at a point: if nothing is to be seen there, of a small ball."""
    for reach_mm in _REACHES_MM:
        own = interior.maps(network, interior.ct.grid.box_between(point - reach_mm, point + reach_mm), point)[LESION]
        apart_mm = own.grid.distances_from(point)
        gain = max(1, 0.9 * FULL / max(int(own.voxels[apart_mm <= apart_mm.min() + 2].max()), 40))
        raised = np.maximum(as_bytes(gain * own.voxels), as_bytes(HALF + 80 * (_LEAST_RADIUS_MM - apart_mm)))
        pieces = Pieces(own.with_voxels(raised >= HALF)).numbers
        is_own = pieces == max(pieces.flat[apart_mm.argmin()], 1)
        if not (apart_mm[is_own] > reach_mm - 4).any():
            break
    return own.with_voxels(raised * (is_own | (pieces == 0)))
