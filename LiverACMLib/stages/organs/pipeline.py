"""The stages that find the organs, in order."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...findings import Finding
from ...learning.autocontext import run
from ...learning.maps import Maps
from ...learning.network import Network
from ...scan.oriented import ScanWithAir
from ...scan.parallel import each, is_compiled, kernel
from ...scan.resample import at_spacing
from ...scan.volume import Volume
from ...structures import LIVER, Structure
from ..anatomy import Anatomy
from ..overview import body_box, centre_of_body, overview
from ..signs import hesitation
from ..surface import finish_surface, settle
from .context import Claim, Context
from .organ_model import OrganModel, Refiner
from .presence import Find
from .refine import Rough, rough_organ

_LEAST_APART_MM = 20  # from side to side, of the two of a pair


def find_organs(
    anatomy: Anatomy, model: OrganModel, wanted: Sequence[Structure], liver: Finding | None,
    begin: Callable[[str], None],
) -> list[Finding]:  # fmt: skip
    """A finding for each of `wanted`, calling `begin` with each stage's name. `liver` is None if it was not sought."""
    has_liver = bool(liver and liver.probability)
    # A mirror image may be situs inversus under a true header, so there the file's left and right stand.
    is_mirrored = anatomy.scan.layout.reversed_axes == (2,)
    sought = {organ: organ.mirrored if is_mirrored and organ.mirrored in model.scores else organ for organ in wanted}
    found: dict[Structure, Finding] = {}
    if has_liver or anatomy.is_trunk:
        if not is_compiled(_sentinel):
            begin("compile")
        found = outline_organs(anatomy.scan, anatomy.whole, model, list(sought.values()), begin)
    if not has_liver:
        found = _without_strays(found, anatomy, model, {*sought.values(), *([LIVER] if liver else [])})
    misplaced = _on_the_wrong_side(found, anatomy)

    def finding_for(organ: Structure) -> Finding:
        finding = found.get(sought[organ], Finding(organ))
        finding = finding.concerned("sides", finding.structure in misplaced)
        return replace(finding, structure=organ, experimental=model.scores[organ].experimental)

    return list(map(finding_for, wanted))


def outline_organs(
    scan: ScanWithAir, whole: Maps, model: OrganModel, wanted: Sequence[Structure], begin: Callable[[str], None]
) -> dict[Structure, Finding]:
    """Those of `wanted` that are found."""
    claim_to: Callable[[Structure, float], Claim]
    if model.network:
        begin("overview")
        context = context_by(model.network, model.classes, whole, scan.axes)
        claim_to = context.claim_of
    else:
        # Imported here, as SciPy's graphs are slow to load and the bundled model has no use for them.
        from .fusion import claim_of, fuse, won_by
        from .hierarchy import Hierarchy

        begin("supervoxels")
        hierarchy = Hierarchy(scan, whole, model.settings, model.classes)
        run(model.levels, hierarchy)

        begin("crf")
        winners = fuse(hierarchy.levels, model.settings.smoothness)
        context, claim_to = hierarchy.context, functools.partial(claim_of, hierarchy=hierarchy, winners=winners)

    begin("organ surfaces")

    def finish(organ: Structure) -> Finding | None:
        refiner = model.refiner_of(organ)
        if refiner is None:
            first = context.maps[organ.name] if model.network else won_by(organ, hierarchy, winners)
            first = model.settings.tidied(first, scan.grid)
            return Finding(organ, first).concerned("uncertain") if first.millilitres else None
        rough = rough_organ(scan, context, claim_to(organ, 2 * refiner.treatment.margin_mm), refiner.treatment)
        if rough is None:
            return None
        outline, surface = settle(rough.start(), refiner.outline, refiner.surface, rough.around, scan)
        return judged(rough, outline, finish_surface(surface, scan.grid, refiner.treatment), refiner)

    return {finding.structure: finding for finding in each(finish, wanted) if finding}


def context_by(network: Network, classes: Sequence[Structure], whole: Maps, axes: np.ndarray) -> Context:
    centre = centre_of_body(whole)
    return Context(whole, centre, axes, overview(network, classes, body_box(whole), centre, axes))


def judged(rough: Rough, outline: Volume, result: Volume, refiner: Refiner) -> Finding | None:
    """None for a find that is not believed. A small, doubtful one is most often bowel in a removed organ's bed."""
    signs = rough.signs(outline, result)
    confidence = float(refiner.calibration.expected_dice(signs))
    if not (result.millilitres and refiner.presence.believes(Find(rough, result, signs, confidence))):
        return None
    return (
        Finding(rough.organ, result, confidence, outline.with_voxels(hesitation(outline)))
        .concerned("uncertain", confidence < refiner.review_below)
        .concerned("too large", result.millilitres > (refiner.most_ml or np.inf))
    )


@kernel
def _sentinel() -> None:
    pass


def _without_strays(
    found: dict[Structure, Finding], anatomy: Anatomy, model: OrganModel, sought: set[Structure]
) -> dict[Structure, Finding]:
    """Without a liver, an abdominal organ must lie in an abdomen, and one that has landmarks beside one of them."""
    kept = {
        organ: finding
        for organ, finding in found.items()
        if finding.probability and (not organ.is_abdominal or anatomy.is_in_abdomen(finding.probability))
    }

    def is_alone(organ: Structure) -> bool:
        refiner = model.refiner_of(organ)
        landmarks = set((refiner or organ).treatment.landmarks) - {organ.name}
        return bool(landmarks) and landmarks <= {one.name for one in sought - kept.keys()}

    return {organ: finding for organ, finding in kept.items() if not is_alone(organ)}


def _on_the_wrong_side(found: dict[Structure, Finding], anatomy: Anatomy) -> set[Structure]:
    """The pairs whose right organ does not lie to the right of the left one or, if one is missing, of the middle."""

    def leftwards(organ: Structure) -> float:
        if organ not in found or not (probability := found[organ].probability):
            return float(anatomy.scan.axes[2] @ centre_of_body(anatomy.whole))
        coarse = at_spacing(probability, 6.0)
        return float(anatomy.scan.axes[2] @ coarse.grid.centre_of(coarse.voxels + 1e-9))

    pairs = {organ.kin for organ in found if len(organ.kin) == 2}
    return {organ for pair in pairs if np.diff(list(map(leftwards, pair)))[0] < _LEAST_APART_MM for organ in pair}
