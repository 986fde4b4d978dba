"""The box around the located liver, with the maps that every later stage reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..learning.maps import Maps
from ..scan.filters import blur, recode, roughness
from ..scan.parallel import each
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume, as_bytes
from .align import Alignment, align

_MARGIN_MM = 27.0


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


def open_field(whole: Maps, located: Volume, atlases: Sequence[Volume], axes: np.ndarray) -> Field:
    """Align the atlases to the located liver and cut out its box."""
    alignments = each(lambda atlas: align(located, atlas, axes), atlases)
    body = whole.get("body")
    ct = body.crop(body.grid.box_between(*located.bounds_above(HALF // 2, _MARGIN_MM) or body.grid.bounds))
    coarse = ct.grid.with_spacing(6.0)
    priors = each(lambda pair: pair[0].prior(pair[1], coarse).voxels, zip(alignments, atlases, strict=True))
    prior = Volume(as_bytes(np.mean(priors, axis=0)), coarse)
    located = resample(located, coarse)
    core = located.voxels >= min(0.8 * FULL, located.voxels.max())
    level = float(np.median(resample(ct, coarse).voxels[core]))
    grain = float(np.median(resample(whole.get("body_texture"), coarse).voxels[core]))
    maps = Maps(
        body=whole.get("body", 6.0),
        body_texture=whole.get("body_texture"),
        ct=ct,
        located=located,
        prior=prior,
        contrast=lambda own: contrast(own.get("ct"), level),
        likeness=lambda own: recode(own.get("ct"), as_bytes(FULL * np.exp(-(((np.arange(256) - level) / 16) ** 2)))),
        texture=lambda own: blur(roughness(own.get("ct"))),
    )
    return Field(maps, alignments, level, grain)


def contrast(ct: Volume, level: float) -> Volume:
    """Each voxel against this liver's own level, with most of the range spent on small differences."""
    return recode(ct, as_bytes(HALF + 50 * np.arcsinh((np.arange(FULL + 1) - level) / 20)))
