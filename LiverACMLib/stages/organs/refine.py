"""Take one organ from the CRF's supervoxels to the surface stage that the liver uses too."""

from dataclasses import dataclass

import numpy as np

from ...learning.band import BandLabelling
from ...learning.maps import Maps
from ...scan.components import main_pieces
from ...scan.filters import blur
from ...scan.oriented import ScanWithAir, hu_to_byte
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Volume, as_bytes
from ...structures import Structure, Treatment
from ..box import box_maps
from ..signs import signs_in
from ..surface import Surroundings, start_outline
from .hierarchy import READOUTS_PER_CLASS, Hierarchy, offsets_from

READOUTS = 10  # of the organ itself; those of its landmarks follow
_LEAST_CLAIM = 24  # a tenth
_FAINT_HOPE = 14  # just enough for the outline's steps to look at a voxel
_FAT_HU, _GLAND_HU = -60, -25


def readouts_with(treatment: Treatment) -> int:
    return READOUTS + READOUTS_PER_CLASS * len(treatment.landmarks) + len(treatment.phase_from)


@dataclass(frozen=True, eq=False)
class Rough:
    """An organ as the supervoxels have it, in a box with room to grow."""

    organ: Structure
    treatment: Treatment
    fused: Volume
    around: Surroundings

    @property
    def is_fat(self) -> bool:
        """The surface stage goes by contrast, and would gladly outline the fat in the bed of a removed organ."""
        return not self.treatment.in_air and self.around.level < hu_to_byte(_FAT_HU)

    def start(self) -> BandLabelling:
        band = start_outline(self.around, self.fused, averaging=True)
        if self.treatment.landmarks:  # it is often missed in part, so any free tissue nearby may be it
            ct, others = (self.around.maps.get(name).voxels for name in ("ct", "others"))
            near = resample(blur(at_spacing(self.fused, 9.0), 6), self.fused.grid).voxels > 0
            possible = near & (ct > hu_to_byte(_GLAND_HU)) & (others < 0.9 * FULL)
            band.probability = self.fused.with_voxels(np.maximum(self.fused.voxels, np.uint8(_FAINT_HOPE) * possible))
        return band

    def signs(self, outline: Volume, result: Volume) -> np.ndarray:
        """For `Calibration`. Their order is part of the model file's format."""
        signs = signs_in([self.fused, outline], result)
        return np.log(np.clip([*signs.hesitations, *signs.departures, signs.smallness], 1e-3, 10))


@dataclass(frozen=True, eq=False)
class Claim:
    """For each of the finest supervoxels, as bytes: the belief in one organ, and in any other."""

    organ: Structure
    own: np.ndarray
    others: np.ndarray


def won_by(organ: Structure, hierarchy: Hierarchy, winners: np.ndarray) -> np.ndarray:
    """FULL for each supervoxel that the CRF gave to this organ."""
    return np.uint8(FULL) * (winners == hierarchy.classes.index(organ) + 1)


def claim_of(organ: Structure, hierarchy: Hierarchy, winners: np.ndarray) -> Claim:
    """Half from the CRF and half from the classifier, so that what the CRF gave up can still be won back."""
    probabilities, row = hierarchy.levels[-1].probabilities, hierarchy.classes.index(organ)
    own = as_bytes((probabilities[row] / 1 + won_by(organ, hierarchy, winners)) / 2)
    return Claim(organ, own, np.delete(probabilities, row, axis=0).max(axis=0, initial=0))


def rough_organ(scan: ScanWithAir, hierarchy: Hierarchy, claim: Claim, treatment: Treatment) -> Rough | None:
    """None if no supervoxel gives the organ a chance."""
    supervoxels, is_left = hierarchy.supervoxels, claim.organ.side == "left"
    if claim.own.max(initial=0) < _LEAST_CLAIM:
        return None
    core = min(HALF, int(claim.own.max()) // 2)
    points, room_mm = supervoxels.points[:, claim.own >= core], 2 * treatment.margin_mm
    near = supervoxels.within(
        supervoxels.numbers.grid.box_between(points.min(axis=1) - room_mm, points.max(axis=1) + room_mm)
    )
    fused = near.paint(claim.own)
    fused.voxels[~main_pieces(fused.with_voxels(fused.voxels >= core // 4), scan.grid, treatment.least_piece)] = 0
    bounds = fused.bounds_above(core // 2, treatment.margin_mm)
    if bounds is None:
        return None
    body = hierarchy.whole.get("body")
    ct = body.crop(body.grid.box_between(*bounds))
    fused = resample(fused, ct.grid)
    maps, level, grain = box_maps(hierarchy.whole, ct, fused)
    extra = {"prior": maps.get("located"), "others": resample(near.paint(claim.others), ct.grid)}
    if treatment.in_air:
        extra["air"] = scan.sample_air(ct.grid)

    # A left organ is seen in a mirror, so that one classifier learns from both of a pair.
    axes = scan.axes * [[1], [1], [-1 if is_left else 1]]
    voxels = np.flatnonzero(fused.voxels >= min(core, fused.voxels.max()))
    size_mm = (len(voxels) * ct.grid.spacing.prod()) ** (1 / 3)
    facts = [level, 4 * grain, size_mm, FULL * is_left, fused.voxels.ravel()[voxels].mean()]
    readouts = [  # each scale, in bytes a millimetre, makes the distances that matter span a byte's range
        offsets_from(ct.grid.points(voxels).mean(axis=1), axes, 0.8 if treatment.in_air else 1.4),
        offsets_from(hierarchy.centre, axes, 0.7)[1:],
        np.outer(facts, [0, 0, 0, 1]),
        hierarchy.beside(treatment.landmarks, 0.9),
        np.outer(list(map(hierarchy.brightness, treatment.phase_from)), [0, 0, 0, 1]),
    ]
    around = Surroundings(Maps(maps, **extra), level, np.linalg.inv(axes), np.vstack(readouts))
    return Rough(claim.organ, treatment, fused, around)
