"""The box around the located liver, with the maps that every later stage reads."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...learning.band import with_context
from ...learning.maps import Maps
from ...scan.parallel import each
from ...scan.resample import resample
from ...scan.volume import HALF, Grid, Volume, as_bytes
from ..box import box_maps
from ..surface import Surroundings
from .align import Alignment, Atlas, align, align_intensities
from .sketch import agreed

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
    sketch: Volume | None = None  # the network's, in the box

    @functools.cached_property
    def as_located(self) -> Maps:
        """The maps that every sequence starts from."""
        return with_context(self.maps, resample(self.maps.get("located"), self.maps.get("ct").grid))

    def readouts(self, alignment: Alignment) -> np.ndarray:
        """Features that need no probe: position in the atlas, and what is known of the liver as a whole."""
        size = np.abs(np.linalg.det(alignment.frame)) ** (1 / 3)
        constants = np.outer([self.level, 4 * self.grain, HALF * size], [0, 0, 0, 1])
        return np.vstack([0.8 * alignment.matrix + np.array([0, 0, 0, HALF]), constants])

    def surroundings(self, axes: np.ndarray) -> Surroundings:
        mean = Alignment(np.mean([alignment.matrix for alignment in self.alignments], axis=0), fit=0)
        return Surroundings(self.maps, self.level, np.linalg.inv(axes), self.readouts(mean))


def open_field(
    whole: Maps, located: Volume, atlases: Sequence[Atlas], axes: np.ndarray, sketch: Volume | None = None
) -> Field:
    """Align the atlases and cut out the liver's box. Atlases with a CT find it by themselves, without `located`."""
    located = agreed(located, sketch) if sketch else located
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
    maps, level, grain = box_maps(whole, ct, located)
    maps = Maps(maps, prior=prior_on(ct.grid.with_spacing(6.0)))
    sketch = sketch and sketch.within(ct.grid)
    return Field(Maps(maps, sketch=sketch) if sketch else maps, alignments, level, grain, sketch)
