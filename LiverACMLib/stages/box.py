"""The maps of the box around one located organ."""

import numpy as np

from ..learning.maps import Maps
from ..scan.filters import blur, flood, recode, roughness
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume, as_bytes


def box_maps(whole: Maps, ct: Volume, located: Volume) -> tuple[Maps, float, float]:
    """The maps of `ct`, a 3 mm box; the organ's median byte; and its median roughness, which is mostly noise."""
    coarse = ct.grid.with_spacing(6.0)
    located = resample(located, coarse)
    core = located.voxels >= min(0.8 * FULL, located.voxels.max())
    level = float(np.median(resample(ct, coarse).voxels[core]))
    grain = float(np.median(resample(whole.get("body_texture"), coarse).voxels[core]))
    maps = Maps(
        body=whole.get("body", 6.0),
        body_texture=whole.get("body_texture"),
        ct=ct,
        located=located,
        joined=_joined(ct, located, level),
        contrast=lambda own: contrast(own.get("ct"), level),
        likeness=lambda own: recode(own.get("ct"), as_bytes(FULL * np.exp(-(((np.arange(256) - level) / 16) ** 2)))),
        texture=lambda own: blur(roughness(own.get("ct"))),
    )
    return maps, level, grain


def _joined(ct: Volume, located: Volume, level: float) -> Volume:
    """How well each voxel is joined to the middle of the organ through tissue as bright as the organ."""
    seeds = recode(resample(blur(located, 2), ct.grid), as_bytes(FULL * (np.arange(FULL + 1) > 0.85 * FULL)))
    openness = recode(ct, as_bytes(254 * np.exp(-(((np.arange(FULL + 1) - level) / 38) ** 2))))
    return flood(seeds, openness, rounds=3)


def contrast(ct: Volume, level: float) -> Volume:
    """Each voxel against this organ's own level, with most of the range spent on small differences."""
    return recode(ct, as_bytes(HALF + 50 * np.arcsinh((np.arange(FULL + 1) - level) / 20)))
