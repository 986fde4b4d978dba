"""The stages that find the organs, in order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ..labels import BLADDER, LUNGS, ORGANS
from ..learning.autocontext import run
from ..learning.maps import Maps, whole_scan_maps
from ..learning.surface import start_surface
from ..scan.oriented import ScanWithAir, hu_to_byte
from ..scan.parallel import each
from ..scan.volume import FULL, HALF, Volume
from .fusion import fuse
from .hierarchy import Hierarchy
from .model import OrganModel, Refiner
from .refine import Rough, claim_of, rough_organ, signs

# An error is the expected 1 - Dice, as a multiple of what the organ's required figure allows.
_DOUBTFUL_ERROR = 1.6
# Up to each volume in mL, the greatest error that is believed. A small, doubtful find is most often bowel in the bed
# of an organ that is not there.
_BELIEVED = (8, 0.0), (50, _DOUBTFUL_ERROR), (150, 3.4), (np.inf, np.inf)
_BELIEVED_BLADDER = (15, 0.0), (np.inf, np.inf)  # but an emptied bladder is both small and doubtful
_LEAST_CONFIDENCE = 0.25
_FAT_HU = -60


@dataclass(frozen=True, eq=False)
class Found:
    """A probability map, and the Dice expected of it; None without a surface stage."""

    probability: Volume
    confidence: float | None = None
    doubtful: bool = True


def find_organs(
    scan: ScanWithAir,
    model: OrganModel,
    wanted: Collection[int],
    begin: Callable[[str], None],
    whole: Maps | None = None,
) -> dict[int, Found]:
    """Those of the `wanted` labels that are found, calling `begin` with each stage's name."""
    begin("supervoxels")
    hierarchy = Hierarchy(scan, whole or whole_scan_maps(scan), model.settings)
    run(model.levels, hierarchy)

    begin("crf")
    labels = fuse(hierarchy.levels, model.settings.smoothness)

    begin("organ surfaces")
    refiners = {label: refiner for refiner in model.refiners for label in refiner.labels}

    def finish(label: int) -> Found | None:
        if label not in refiners:
            return Found(hierarchy.supervoxels.paint(np.uint8(FULL) * (labels == label))) if label in labels else None
        rough = rough_organ(scan, hierarchy, claim_of(hierarchy, labels, label))
        return _refine(scan, rough, refiners[label]) if rough else None

    return {label: organ for label, organ in zip(wanted, each(finish, wanted), strict=True) if organ}


def _refine(scan: ScanWithAir, rough: Rough, refiner: Refiner) -> Found | None:
    if rough.label not in LUNGS and rough.around.level < hu_to_byte(_FAT_HU):
        return None  # the surface stage goes by contrast, and would gladly outline the fat in an empty bed
    outline = band = rough.start()
    run(refiner.outline, outline)
    if refiner.surface:
        band = start_surface(rough.around, outline.probability, scan)
        run(refiner.surface, band)
    organ = rough.finish(band.probability, scan.grid)
    confidence = float(refiner.calibration.expected_dice(signs(rough.fused, outline.probability, organ)))
    volume_ml = np.count_nonzero(organ.voxels >= HALF) * organ.grid.voxel_ml
    error = (1 - confidence) / (1 - ORGANS[rough.label].required_dice)
    believed = _BELIEVED_BLADDER if rough.label == BLADDER else _BELIEVED
    if confidence < _LEAST_CONFIDENCE or error > next(most for up_to, most in believed if volume_ml < up_to):
        return None
    return Found(organ, confidence, error > _DOUBTFUL_ERROR)
