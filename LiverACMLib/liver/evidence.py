"""What the stages made of one scan, and the signs in it that the result may be wrong."""

import functools
from dataclasses import dataclass

import numpy as np

from ..learning.calibration import BEYOND_DOUBT, hesitation
from ..learning.maps import TISSUE, Maps
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume, as_bytes, overlap
from .field import Field
from .locate import LEAST_LIVER_ML
from .meanshift import Regions


@dataclass(frozen=True, eq=False)
class Finding:
    """`liver` is the result; the rest is how it came about."""

    liver: Volume
    field: Field
    regions: Regions
    opinions: np.ndarray  # bytes (atlases, regions)
    fused: Volume
    outline: Volume
    rival: float = 0.0  # how much else was located as liver, as a share of this one

    @property
    def shape_fit(self) -> float:
        return max(alignment.fit for alignment in self.field.alignments)

    def is_liver(self, volume_ml: float, confidence: float, threshold: float | None, in_abdomen: bool) -> bool:
        """Not so for a speck, a small and doubtful blob, or a doubtful find in a phantom, a head or a limb."""
        if not in_abdomen and threshold is not None and confidence < BEYOND_DOUBT:
            return False
        if volume_ml < (LEAST_LIVER_ML if confidence >= 0.8 else 100):
            return False
        return threshold is None or confidence >= threshold or not _is_phantom(self.field.maps)

    @functools.cached_property
    def doubt(self) -> Volume:
        """At 3 mm, how far the atlases disagree or the outline's classifier hesitates."""
        disagreement = self.regions.paint(np.ptp(self.opinions, axis=0), self.fused).voxels
        return self.fused.with_voxels(as_bytes(0.5 * disagreement + hesitation(self.outline)))

    def signs(self, slice_mm: float) -> np.ndarray:
        """Logarithms of quantities that grow with the error; `Calibration` weighs them."""
        liver = resample(self.liver, self.fused.grid).voxels >= HALF
        size = max(int(liver.sum()), 1)
        located = resample(self.field.maps.get("located"), self.fused.grid)
        disagreement = np.ptp(self.opinions, axis=0) @ np.bincount(self.regions.region_of_voxel) / FULL
        doubt = self.doubt
        return np.log(
            np.maximum(
                [
                    disagreement / size,
                    *(hesitation(stage).sum() / FULL / size for stage in (located, self.fused, self.outline)),
                    hesitation(self.liver).sum() / max(self.liver.voxels.sum(), 1),
                    np.count_nonzero(resample(doubt, doubt.grid.with_spacing(9.0)).voxels > 60) * 27 / size + 0.01,
                    *(1 - overlap(stage.voxels >= HALF, liver) for stage in (located, self.fused, self.outline)),
                    1 - self.shape_fit,
                    1 / size**0.5,
                    max(slice_mm, 3.0),
                ],
                1e-3,
            )
        )


def _is_phantom(maps: Maps) -> bool:
    """Much of a test object reads the same 36 mm further on. Under a fifth of a patient does, even at the liver."""
    body = maps.get("body", 12.0).voxels.astype(int)
    changes = np.abs(body[3:] - body[:-3])[body[3:] > TISSUE]
    return bool(changes.size and np.mean(changes <= 2) > 0.45)
