"""The stages that find the liver, in order."""

from collections.abc import Callable

import numpy as np

from ..learning.autocontext import run
from ..learning.maps import Maps, whole_scan_maps
from ..learning.surface import finish_surface, start_outline, start_surface
from ..scan.oriented import Scan
from ..scan.volume import HALF
from .evidence import Finding
from .field import open_field
from .locate import located_liver, start_locating
from .model import LiverModel
from .sequences import RegionLabelling, find_regions, fuse


def find_liver(
    scan: Scan, model: LiverModel, begin: Callable[[str], None], whole: Maps | None = None
) -> Finding | None:
    """Segment the liver, calling `begin` with each stage's name; None if the scan has none."""
    begin("locate")
    locating = start_locating(whole or whole_scan_maps(scan), scan)
    run(model.locate, locating)
    located = located_liver(model.locate, locating.probability, scan.grid)
    if located is None:
        return None

    begin("align")
    field = open_field(locating.maps, located, [space.atlas for space in model.spaces], scan.axes)

    begin("mean-shift")
    regions = find_regions(field, model.switches)

    begin("classify")
    sequences = [RegionLabelling(field, regions, alignment) for alignment in field.alignments]
    for space, sequence in zip(model.spaces, sequences, strict=True):
        run(space.steps, sequence)

    begin("fuse")
    opinions, fused = fuse(field, regions, sequences, [space.accuracy for space in model.spaces], model.switches)
    if not model.surface:
        return Finding(fused, field, regions, opinions, fused, fused)

    begin("surface")
    around = field.surroundings(scan.axes)
    outline = start_outline(around, fused)
    run(model.outline, outline)
    surface = start_surface(around, outline.probability, scan)
    run(model.surface, surface)
    liver = finish_surface(surface.probability, scan.grid)
    rival = float(np.sum(locating.probability.voxels >= HALF) / np.sum(located.voxels >= HALF) - 1)
    return Finding(liver, field, regions, opinions, fused, outline.probability, rival)
