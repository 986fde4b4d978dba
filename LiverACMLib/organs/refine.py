"""Take one organ from the CRF's supervoxels to the surface stage that the liver uses too."""

from dataclasses import dataclass

import numpy as np

from ..labels import LEFT_SIDED, LIVER, LUNGS, PANCREAS, SPLEEN
from ..learning.band import BandLabelling
from ..learning.box import box_maps
from ..learning.calibration import hesitation
from ..learning.maps import Maps
from ..learning.surface import Surroundings, finish_surface, start_outline
from ..scan.components import main_pieces, solid
from ..scan.filters import blur
from ..scan.oriented import ScanWithAir, hu_to_byte
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes, overlap
from .hierarchy import Hierarchy, offsets_from

READOUTS, WITH_NEIGHBOURS = 10, 27  # of the organ itself; and the pancreas's, which add those of its neighbours
_MARGIN_MM = 27.0
_LEAST_CLAIM = 24
# The pancreas is often missed in part. It is searched for more widely, may come in pieces as its neck is thin, and is
# cut at a probability of 0.3: for an uncertain outline, the best cut is half the Dice to be expected.
_PANCREAS_MARGIN_MM, _PANCREAS_PIECE, _PANCREAS_CUT = 40.0, 0.15, 0.3


@dataclass(frozen=True, eq=False)
class Rough:
    """An organ as the supervoxels have it, in a box with room to grow."""

    label: int
    fused: Volume
    around: Surroundings

    def start(self) -> BandLabelling:
        band = start_outline(self.around, self.fused, averaging=True)
        if self.label == PANCREAS:
            ct, others = (self.around.maps.get(name).voxels for name in ("ct", "others"))
            near = resample(blur(at_spacing(self.fused, 9.0), 6), self.fused.grid).voxels > 0
            possible = near & (ct > hu_to_byte(-25)) & (others < 0.9 * FULL)
            band.probability = self.fused.with_voxels(np.maximum(self.fused.voxels, np.uint8(14) * possible))
        return band

    def finish(self, probability: Volume, scan: Grid) -> Volume:
        if self.label in LUNGS:
            return solid(probability, scan)  # smoothing would cost them their thin bases
        if self.label == PANCREAS:
            smooth = blur(probability)
            return solid(smooth.with_voxels(as_bytes(smooth.voxels * (0.5 / _PANCREAS_CUT))), scan, _PANCREAS_PIECE)
        return finish_surface(probability, scan)


@dataclass(frozen=True, eq=False)
class Claim:
    """For each of the finest supervoxels, as bytes: the belief in one organ, and in any other."""

    label: int
    own: np.ndarray
    others: np.ndarray


def claim_of(hierarchy: Hierarchy, labels: np.ndarray, label: int) -> Claim:
    """Half from the CRF's `labels` and half from the classifier, so that what the CRF gave up can still be won back."""
    probabilities = hierarchy.levels[-1].probabilities
    own = as_bytes((probabilities[label - 1] + float(FULL) * (labels == label)) / 2)
    return Claim(label, own, np.delete(probabilities, label - 1, axis=0).max(axis=0))


def rough_organ(scan: ScanWithAir, hierarchy: Hierarchy, claim: Claim) -> Rough | None:
    """None if no supervoxel gives the organ a chance."""
    label, supervoxels = claim.label, hierarchy.supervoxels
    if claim.own.max(initial=0) < _LEAST_CLAIM:
        return None
    core = min(HALF, int(claim.own.max()) // 2)
    least_piece, margin_mm = (_PANCREAS_PIECE, _PANCREAS_MARGIN_MM) if label == PANCREAS else (None, _MARGIN_MM)
    points, room_mm = supervoxels.points[:, claim.own >= core], 2 * margin_mm
    near = supervoxels.within(
        supervoxels.numbers.grid.box_between(points.min(axis=1) - room_mm, points.max(axis=1) + room_mm)
    )
    fused = near.paint(claim.own)
    fused.voxels[~main_pieces(fused.with_voxels(fused.voxels >= core // 4), scan.grid, least_piece)] = 0
    bounds = fused.bounds_above(core // 2, margin_mm)
    if bounds is None:
        return None
    body = hierarchy.whole.get("body")
    ct = body.crop(body.grid.box_between(*bounds))
    fused = resample(fused, ct.grid)
    maps, level, grain = box_maps(hierarchy.whole, ct, fused)
    extra = {"prior": maps.get("located"), "others": resample(near.paint(claim.others), ct.grid)}
    if label in LUNGS:
        extra["air"] = scan.sample_air(ct.grid)

    # A left organ is seen in a mirror, so that one classifier learns from both of a pair.
    axes = scan.axes * [[1], [1], [-1 if label in LEFT_SIDED else 1]]
    voxels = np.flatnonzero(fused.voxels >= min(core, fused.voxels.max()))
    size_mm = (len(voxels) * ct.grid.spacing.prod()) ** (1 / 3)
    facts = [level, 4 * grain, size_mm, FULL * (label in LEFT_SIDED), fused.voxels.ravel()[voxels].mean()]
    readouts = [
        offsets_from(ct.grid.points(voxels).mean(axis=1), axes, 0.8 if label in LUNGS else 1.4),
        offsets_from(hierarchy.centre, axes, 0.7)[1:],
        np.outer(facts, [0, 0, 0, 1]),
    ]
    if label == PANCREAS:
        readouts += [
            hierarchy.beside_organs(0.9)[: 3 * PANCREAS],
            np.outer([hierarchy.brightness(LIVER), hierarchy.brightness(SPLEEN)], [0, 0, 0, 1]),
        ]
    return Rough(label, fused, Surroundings(Maps(maps, **extra), level, np.linalg.inv(axes), np.vstack(readouts)))


def signs(fused: Volume, outline: Volume, organ: Volume) -> np.ndarray:
    """Logarithms of quantities that grow with the error; `Calibration` weighs them."""
    mask = resample(organ, fused.grid).voxels >= HALF
    size = max(int(mask.sum()), 1)
    quantities = [
        *(hesitation(stage).sum() / FULL / size for stage in (fused, outline)),
        hesitation(organ).sum() / max(organ.voxels.sum(), 1),
        *(1 - overlap(stage.voxels >= HALF, mask) for stage in (fused, outline)),
        1 / size**0.5,
    ]
    return np.log(np.clip(quantities, 1e-3, 10))
