"""A second opinion on the located liver, from a network that sees all of it at once and errs in other places."""

import numpy as np

from ...learning.maps import Maps
from ...learning.network import Network, fine_maps
from ...scan.components import solid
from ...scan.resample import resample
from ...scan.volume import HALF, Grid, Volume, as_bytes
from ...structures import LIVER
from ..overview import centre_of_body, inputs_from
from ..surface import finish_surface

# Below and to the left there is more room, for a mass that hangs from the liver and for a long lobe.
_BEFORE_MM, _AFTER_MM = np.array([72.0, 21.0, 21.0]), np.array([21.0, 21.0, 63.0])


def box_around(whole: Maps, liver: Volume, spare_mm: float = 0) -> Volume:
    """The 3 mm CT that the network reads."""
    body = whole.get("body")
    low, high = liver.bounds_above(HALF // 2, spare_mm) or body.grid.bounds
    return body.crop(body.grid.box_between(low - _BEFORE_MM, high + _AFTER_MM))


def sketch_of(network: Network, whole: Maps, located: Volume, axes: np.ndarray) -> Volume:
    """The liver's probability at 3 mm."""
    ct = box_around(whole, located)
    scores = network.apply(inputs_from(ct, centre_of_body(whole), axes))
    return ct.with_voxels(fine_maps(scores, ct.grid.shape)[0])


def agreed(located: Volume, sketch: Volume) -> Volume:
    """The mean of the two, on the grid of the first."""
    second = resample(sketch, located.grid.crop(located.grid.box_around([sketch]))).within(located.grid)
    return located.with_voxels(as_bytes(0.5 * located.voxels + 0.5 * second.voxels))


def finish_liver(surface: Volume, outline: Volume, sketch: Volume | None, scan: Grid) -> Volume:
    """The coarser maps have a say too. They smooth the edge, and outvote a leak that only the last step has made."""
    if sketch is None:
        return finish_surface(surface, scan, LIVER.treatment)
    coarse = resample(outline.with_voxels(as_bytes(0.55 * outline.voxels + 0.45 * sketch.voxels)), surface.grid)
    return solid(surface.with_voxels(((surface.voxels + coarse.voxels.astype(np.uint16)) >> 1).astype(np.uint8)), scan)
