"""What the stages made of one scan, and the signs in it that the result may be wrong."""

import functools
from dataclasses import dataclass

import numpy as np

from ...learning.maps import TISSUE, Maps
from ...scan.resample import resample
from ...scan.volume import FULL, Volume, as_bytes
from ..signs import hesitation, signs_in
from .field import Field
from .meanshift import Regions

_CLEAR_DOUBT = 60  # the byte that a 9 mm cube must reach to be a doubtful lump, and not the thin doubt along an edge


@dataclass(frozen=True, eq=False)
class Evidence:
    """`liver` is the result; the rest is how it came about."""

    liver: Volume
    field: Field
    regions: Regions
    opinions: np.ndarray  # bytes (atlases, regions)
    fused: Volume
    outline: Volume
    rival: float = 0.0  # how much else was located as liver, as a share of this one
    lump: Volume | None = None  # a mass beside it that was passed over

    @property
    def shape_fit(self) -> float:
        return max(alignment.fit for alignment in self.field.alignments)

    @functools.cached_property
    def doubt(self) -> Volume:
        """At 3 mm, how far the atlases disagree or the outline's classifier hesitates."""
        disagreement = self.regions.paint(np.ptp(self.opinions, axis=0), self.fused).voxels
        return self.fused.with_voxels(as_bytes(0.5 * disagreement + hesitation(self.outline)))

    @property
    def doubt_with_lump(self) -> Volume:
        if not self.lump:
            return self.doubt
        lump = resample(self.lump, self.doubt.grid)
        return lump.with_voxels(np.maximum(self.doubt.voxels, lump.voxels))

    def signs(self, slice_mm: float) -> np.ndarray:
        """For `Calibration`. Their order is part of the model file's format."""
        located = resample(self.field.maps.get("located"), self.fused.grid)
        signs = signs_in([located, self.fused, self.outline, *filter(None, [self.field.sketch])], self.liver)
        disagreement = np.ptp(self.opinions, axis=0) @ np.bincount(self.regions.region_of_voxel) / FULL
        lumps = np.count_nonzero(resample(self.doubt, self.doubt.grid.with_spacing(9.0)).voxels > _CLEAR_DOUBT)
        quantities = [
            disagreement / signs.size,
            *signs.hesitations,
            lumps * 27 / signs.size + 0.01,
            *signs.departures,
            1 - self.shape_fit,
            signs.smallness,
            max(slice_mm, 3.0),
        ]
        return np.log(np.maximum(quantities, 1e-3))


def is_phantom(maps: Maps) -> bool:
    """A test object is uniform: over 45 % of it has the same value 36 mm higher up. In a patient, under 20 % has."""
    body = maps.get("body", 12.0).voxels.astype(int)
    body = body if len(body) > 3 else body.T  # in a scan too thin for that, to the side
    changes = np.abs(body[3:] - body[:-3])[body[3:] > TISSUE]
    return bool(changes.size and np.mean(changes <= 2) > 0.45)
