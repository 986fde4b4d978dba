"""Take one organ from its first, coarse map to the surface stage that the liver uses too."""

from dataclasses import dataclass

import numpy as np

from ...learning.band import BandLabelling
from ...learning.maps import Maps
from ...learning.probes import offsets_from
from ...scan.components import main_pieces
from ...scan.filters import blur
from ...scan.oriented import ScanWithAir, hu_to_byte
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, Volume
from ...structures import Structure, Treatment
from ..box import box_maps
from ..signs import signs_in
from ..surface import Surroundings, start_outline
from .context import READOUTS_PER_CLASS, Claim, Context, core_of

READOUTS = 10  # of the organ itself; those of its landmarks follow
_LEAST_CLAIM = 24  # a tenth
_FAINT_HOPE = 14  # just enough for the outline's steps to look at a voxel
_GLAND_HU = -25


def readouts_with(treatment: Treatment) -> int:
    return READOUTS + READOUTS_PER_CLASS * len(treatment.landmarks) + len(treatment.phase_from)


@dataclass(frozen=True, eq=False)
class Rough:
    """An organ as the first map has it, in a box with room to grow."""

    organ: Structure
    treatment: Treatment
    fused: Volume
    around: Surroundings

    def start(self) -> BandLabelling:
        band = start_outline(self.around, self.fused, self.treatment.votes)
        if self.treatment.landmarks:  # it is often missed in part, so any free tissue nearby may be it
            ct, others = (self.around.maps.get(name).voxels for name in ("ct", "others"))
            near = resample(blur(at_spacing(self.fused, 9.0), 6), self.fused.grid).voxels > 0
            possible = near & (ct > hu_to_byte(_GLAND_HU)) & (others < 0.9 * FULL)
            band.probability = self.fused.with_voxels(np.maximum(self.fused.voxels, np.uint8(_FAINT_HOPE) * possible))
        return band

    def signs(self, outline: Volume, result: Volume) -> np.ndarray:
        """For `Calibration`. Their order is part of the model file's format."""
        signs = signs_in([self.fused, outline], result)
        # An outline that has taken in filled bowel can be sure of itself, but holds two kinds of tissue.
        inside = self.around.maps.get("ct", 3.0, 1).voxels[resample(result, self.fused.grid).voxels > 0.9 * FULL]
        unevenness = np.ptp(np.percentile(inside, [15, 85])) / FULL + 0.03 if inside.size else 1
        return np.log(np.clip([*signs.hesitations, *signs.departures, signs.smallness, unevenness], 1e-3, 10))


def rough_organ(scan: ScanWithAir, context: Context, claim: Claim, treatment: Treatment) -> Rough | None:
    """None if the claim gives the organ no chance."""
    own, core, is_left = claim.own, core_of(claim.own.voxels), claim.organ.side == "left"
    if own.voxels.max() < _LEAST_CLAIM:
        return None
    pieces = main_pieces(own.with_voxels(own.voxels >= core // 4), scan.grid, treatment.least_piece)
    fused = own.with_voxels(own.voxels * pieces)
    bounds = fused.bounds_above(core // 2, treatment.margin_mm)
    if bounds is None:
        return None
    body = context.whole.get("body")
    ct = body.crop(body.grid.box_between(*bounds))
    fused = resample(fused, ct.grid)
    maps, level, grain = box_maps(context.whole, ct, fused)
    extra = {"prior": maps.get("located"), "others": resample(claim.others, ct.grid)}
    if treatment.in_air:
        extra["air"] = scan.sample_air(ct.grid)

    # A left organ is seen in a mirror, so that one classifier learns from both of a pair.
    axes = scan.axes * [[1], [1], [-1 if is_left else 1]]
    voxels = np.flatnonzero(fused.voxels >= min(core, fused.voxels.max()))
    size_mm = (len(voxels) * ct.grid.spacing.prod()) ** (1 / 3)
    facts = [level, 4 * grain, size_mm, FULL * is_left, fused.voxels.ravel()[voxels].mean()]
    readouts = [  # each scale, in bytes a millimetre, makes the distances that matter span a byte's range
        offsets_from(ct.grid.points(voxels).mean(axis=1), axes, 0.8 if treatment.in_air else 1.4),
        offsets_from(context.centre, axes, 0.7)[1:],
        np.outer(facts, [0, 0, 0, 1]),
        context.beside(treatment.landmarks, 0.9),
        np.outer(list(map(context.brightness, treatment.phase_from)), [0, 0, 0, 1]),
    ]
    around = Surroundings(Maps(maps, **extra), level, np.linalg.inv(axes), np.vstack(readouts))
    return Rough(claim.organ, treatment, fused, around)
