"""Label a patient's unlabelled contrast phases by carrying the portal result to them.

Nearly all labelled scans are portal. The cases made here are model-labelled: trained on, and never scored against.
"""

from collections.abc import Sequence

import numpy as np

from ..scan.filters import recode
from ..scan.oriented import OrientedScan, hu_to_byte
from ..scan.overlap import dice
from ..scan.registration import deform, register
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume, as_bytes
from ..stages.liver.align import Alignment
from ..stages.liver.liver_model import LiverModel
from ..stages.liver.pipeline import outline_liver
from ..structures import LIVER
from .cases import SPACING_MM, Case, CaseFolder

_CLEAREST = "portal", "late"
_LEAST_AGREEMENT = 0.85  # with the model's own answer for the scan; below it, either may be wrong


def carried_cases(folders: Sequence[CaseFolder], model: LiverModel) -> list[Case]:
    """A case for each of `folders` whose patient has a clearer phase among them that shows the whole liver."""
    cases: list[Case | None] = []
    for patient in dict.fromkeys(folder.patient for folder in folders):
        own = [folder for folder in folders if folder.patient == patient]
        source = next((folder for phase in _CLEAREST for folder in own if folder.phase == phase), None)
        if source is None:
            continue
        scan = source.read_scan()
        finding = outline_liver(scan, model, lambda stage: None)
        if finding and finding.liver.voxels[[0, -1]].max() < HALF:
            cases += [_carry(scan, finding.liver, target, model) for target in own if target is not source]
    return [case for case in cases if case]


def _carry(source: OrientedScan, liver: Volume, folder: CaseFolder, model: LiverModel) -> Case | None:
    target = folder.read_scan()
    finding = outline_liver(target, model, lambda stage: None)
    if finding is None:
        return None
    before, after = _without_contrast(source, liver), _without_contrast(target, finding.liver)
    onto_source = Alignment(register(after, before, np.linalg.inv(source.axes) @ target.axes)[0][:3], fit=0)
    carried = deform(after, onto_source.prior(before, after.grid), onto_source.prior(liver, after.grid))
    if dice(carried.voxels >= HALF, resample(finding.liver, after.grid).voxels >= HALF) < _LEAST_AGREEMENT:
        return None
    ct = target.sample(target.grid.with_spacing(SPACING_MM))
    organ = resample(carried, ct.grid.crop(ct.grid.box_between(*carried.grid.bounds)))
    known = frozenset([LIVER])
    return Case(folder.patient, ct, {LIVER: organ}, known, known, target.axes, float(target.grid.spacing.max()))


def _without_contrast(scan: OrientedScan, liver: Volume) -> Volume:
    """The liver's box, clipped below where contrast shows: what is left is fat against tissue, alike in any phase."""
    grid = scan.grid.with_spacing(3.0)
    low, high = liver.grid.bounds
    table = as_bytes(np.arange(FULL + 1) * FULL / hu_to_byte(35))
    return recode(scan.sample(grid.crop(grid.box_between(low - 20, high + 20))), table)
