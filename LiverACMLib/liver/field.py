"""The box around the located liver, with the maps that every later stage reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..learning.maps import Maps
from ..scan.filters import blur, flood, recode, roughness
from ..scan.parallel import each
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from .align import Alignment, Atlas, align, align_intensities

READOUTS = 6  # the rows of `Field.readouts`

_MARGIN_MM = 27.0
_LEFT_LOBE_MM = 45.0  # more room on the left, where locating misses the thin end of a long lobe


@dataclass(frozen=True, eq=False)
class Field:
    """`maps` are at 3 mm in the box, but for the coarse `body` and `body_texture` of the whole scan."""

    maps: Maps
    alignments: list[Alignment]
    level: float  # the median byte of the located liver
    grain: float  # its median roughness, which is mostly the scan's noise

    def readouts(self, alignment: Alignment) -> np.ndarray:
        """Features that need no probe: position in the atlas, and what is known of the liver as a whole."""
        size = np.abs(np.linalg.det(alignment.frame)) ** (1 / 3)
        constants = np.outer([self.level, 4 * self.grain, HALF * size], [0, 0, 0, 1])
        return np.vstack([0.8 * alignment.matrix + np.array([0, 0, 0, HALF]), constants])

    @property
    def mean_alignment(self) -> Alignment:
        return Alignment(np.mean([alignment.matrix for alignment in self.alignments], axis=0), fit=0)


def open_field(whole: Maps, located: Volume, atlases: Sequence[Atlas], axes: np.ndarray) -> Field:
    """Align the atlases and cut out the liver's box. Atlases with a CT find it by themselves, without `located`."""
    body, overview = whole.get("body"), whole.get("body", 6.0)
    alignments = each(
        lambda atlas: align_intensities(overview, atlas.ct, axes) if atlas.ct else align(located, atlas.liver, axes),
        atlases,
    )

    def prior_on(grid: Grid) -> Volume:
        priors = each(lambda n: alignments[n].prior(atlases[n].liver, grid).voxels, range(len(atlases)))
        return Volume(as_bytes(np.mean(priors, axis=0)), grid)

    if atlases[0].ct:
        located = prior_on(overview.grid)
    low, high = located.bounds_above(HALF // 2, _MARGIN_MM) or body.grid.bounds
    ct = body.crop(body.grid.box_between(low, high + np.array([0, 0, _LEFT_LOBE_MM])))
    coarse = ct.grid.with_spacing(6.0)
    located = resample(located, coarse)
    core = located.voxels >= min(0.8 * FULL, located.voxels.max())
    level = float(np.median(resample(ct, coarse).voxels[core]))
    grain = float(np.median(resample(whole.get("body_texture"), coarse).voxels[core]))
    maps = Maps(
        body=overview,
        body_texture=whole.get("body_texture"),
        ct=ct,
        located=located,
        prior=prior_on(coarse),
        joined=_joined(ct, located, level),
        contrast=lambda own: contrast(own.get("ct"), level),
        likeness=lambda own: recode(own.get("ct"), as_bytes(FULL * np.exp(-(((np.arange(256) - level) / 16) ** 2)))),
        texture=lambda own: blur(roughness(own.get("ct"))),
    )
    return Field(maps, alignments, level, grain)


def _joined(ct: Volume, located: Volume, level: float) -> Volume:
    """How well each voxel is joined to the middle of the liver through tissue as bright as the liver."""
    seeds = recode(resample(blur(located, 2), ct.grid), as_bytes(FULL * (np.arange(FULL + 1) > 0.85 * FULL)))
    openness = recode(ct, as_bytes(254 * np.exp(-(((np.arange(FULL + 1) - level) / 38) ** 2))))
    return flood(seeds, openness, rounds=3)


def contrast(ct: Volume, level: float) -> Volume:
    """Each voxel against this liver's own level, with most of the range spent on small differences."""
    return recode(ct, as_bytes(HALF + 50 * np.arcsinh((np.arange(FULL + 1) - level) / 20)))
