"""The stages that find the liver, in order."""

from collections.abc import Callable

import numpy as np

from ...findings import Finding
from ...learning.autocontext import run
from ...learning.band import skim
from ...learning.maps import Maps, whole_scan_maps
from ...scan.oriented import Scan
from ...scan.parallel import together
from ...scan.volume import HALF
from ...structures import LIVER
from ..anatomy import Anatomy
from ..surface import settle, start_outline
from .evidence import Evidence, is_phantom
from .field import open_field
from .liver_model import LiverModel
from .locate import LEAST_LIVER_ML, located_liver, lump_beside, start_locating
from .sequences import RegionLabelling, find_regions, fuse
from .sketch import finish_liver, sketch_of


def find_liver(anatomy: Anatomy, model: LiverModel, begin: Callable[[str], None]) -> Finding:
    """Outline the liver and judge it, calling `begin` with each stage's name."""
    scan, limits, threshold = anatomy.scan, model.limits, model.calibration.threshold
    nothing = Finding(LIVER).concerned("unjudged", threshold is None)
    evidence = outline_liver(scan, model, begin, anatomy.whole)
    if evidence is None:
        return nothing
    signs, in_abdomen = together(
        lambda: evidence.signs(scan.grid.spacing.max()), lambda: anatomy.is_in_abdomen(evidence.fused)
    )
    confidence = float(model.calibration.expected_dice(signs))
    is_unsure = threshold is not None and confidence < threshold
    # A model that cannot judge itself may be of patients unlike any that the anatomy's classifier has met.
    least = limits.beyond_doubt if not in_abdomen else 0 if anatomy.is_trunk else limits.sure
    is_stray = threshold is not None and confidence < least
    is_speck = evidence.liver.millilitres < (LEAST_LIVER_ML if confidence >= limits.sure else limits.least_unsure_ml)
    is_suspect = is_unsure or (threshold is not None and not in_abdomen)
    if is_stray or is_speck or (is_suspect and is_phantom(evidence.field.maps)):
        return nothing
    return (
        Finding(LIVER, evidence.liver, confidence, evidence.doubt_with_lump, nothing.concerns)
        .concerned("uncertain", is_unsure)
        .concerned("mass beside", evidence.lump is not None)
        .concerned("odd shape", bool(model.locate) and evidence.shape_fit < limits.least_fit)
        .concerned("no abdomen", not in_abdomen)
        .concerned("stacked", evidence.rival > limits.most_rival)
    )


def outline_liver(
    scan: Scan, model: LiverModel, begin: Callable[[str], None], whole: Maps | None = None
) -> Evidence | None:
    """None if nothing like a liver is located."""
    begin("locate")
    locating = start_locating(whole or whole_scan_maps(scan), scan)
    run(model.locate, locating)
    located = located_liver(model.locate, locating.probability, scan.grid)
    if located is None:
        return None
    sketch = sketch_of(model.network, locating.maps, located, scan.axes) if model.network else None

    begin("align")
    field = open_field(locating.maps, located, [space.atlas for space in model.spaces], scan.axes, sketch)

    begin("mean-shift")
    regions = find_regions(field, model.switches)

    begin("classify")
    sequences: list[RegionLabelling] = []
    for space, alignment in zip(model.spaces, field.alignments, strict=True):
        sequences.append(RegionLabelling(field, regions, alignment, *sequences[:1]))
        run(space.steps, sequences[-1])

    begin("fuse")
    opinions, fused = fuse(field, regions, sequences, [space.accuracy for space in model.spaces], model.switches)
    if not model.surface:
        return Evidence(fused, field, regions, opinions, fused, fused)

    begin("surface")
    around = field.surroundings(scan.axes)
    outline, surface = settle(
        start_outline(around, fused, second=field.sketch), model.outline, model.surface, around, scan, skim
    )
    rival = float(np.sum(locating.probability.voxels >= HALF) / np.sum(located.voxels >= HALF) - 1)
    liver, lump = together(
        lambda: finish_liver(surface, outline, field.sketch, scan.grid),
        lambda: sketch and lump_beside(locating.probability, outline, scan.axes),
    )
    return Evidence(liver, field, regions, opinions, fused, outline, rival, lump)
