"""Train the liver's model: the stages of its pipeline, each on what the ones before it make of unseen patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import InputError
from ..learning.autocontext import Labelling, Step
from ..learning.band import BandLabelling
from ..learning.calibration import Calibration
from ..learning.maps import whole_scan_maps
from ..learning.network import Network
from ..scan.overlap import dice_of_maps
from ..scan.parallel import each
from ..scan.volume import FULL, Volume
from ..stages.liver.align import Atlas
from ..stages.liver.evidence import Evidence
from ..stages.liver.field import Field, open_field
from ..stages.liver.liver_model import AtlasSpace, LiverModel, Switches
from ..stages.liver.locate import located_liver, start_locating
from ..stages.liver.meanshift import Regions
from ..stages.liver.sequences import RegionLabelling, find_regions, fuse
from ..stages.liver.sketch import box_around, finish_liver, sketch_of
from ..stages.orientation import REVERSALS, Ballot
from ..stages.overview import centre_of_body
from ..stages.surface import start_outline
from ..structures import LIVER
from .augmentation.augmented_scan import AugmentedScan
from .augmentation.liver_changes import copies_for_liver, misled
from .calibrating import calibrate
from .cases import Case
from .lessons import Lesson, lesson_of_organs
from .liver_recipe import Recipe
from .network_trainer import NetworkPlan, train_out_of_fold
from .sequence_trainer import Example, StepPlan, trainer
from .surface_trainer import Draft, train_outline, train_surface

_SPARE_MM = 15.0  # the network learns from a larger box than it is given, as locating may have taken in too much


@dataclass(eq=False)
class _Copy:
    """An augmented scan, and what the stages have made of it so far."""

    scan: AugmentedScan
    truth: Volume
    locating: BandLabelling
    sketch: Volume | None = None
    box: Field = field(init=False)
    regions: Regions = field(init=False)
    sequences: list[RegionLabelling] = field(init=False)


def train_liver(cases: Sequence[Case], recipe: Recipe, seed: int, report: Callable[[str], None]) -> LiverModel:
    """The same cases, recipe and seed give the same model, with any number of threads."""
    patients = len({case.patient for case in cases})
    if patients < 2:
        raise InputError(
            f"Training needs the labelled livers of at least two patients, and found {patients}; add cases."
        )
    random = np.random.default_rng(seed)
    training = trainer(recipe.samples, random, report)

    def train(stage: str, plans: Sequence[StepPlan], labelling: Callable[[_Copy], Labelling]) -> tuple[Step, ...]:
        return training(stage)(plans, [Example(one.scan.case.patient, labelling(one), one.truth) for one in copies])

    report("augmenting")
    copies = each(_start, copies_for_liver(cases, recipe.copies_of(len(cases)), random))
    ballots = [example for copy in copies for example in _ballots(copy, random)]
    orientation = training("orientation")(recipe.orientation(random), ballots)
    del ballots  # they hold on to every whole scan
    locate = train("locate", recipe.locate(random), lambda copy: copy.locating)
    network = _sketch_each(copies, recipe.network, random, report) if recipe.network else None

    report("aligning and over-segmenting")
    atlases = recipe.atlases_from(cases, random)
    # The first copies go on to calibrate the confidence, so they keep their real mistakes and get no others.
    calibrating = max(recipe.surface_copies, len(cases))
    for copy in copies[calibrating:]:
        copy.locating.probability = misled(random, copy.locating.probability)
    copies = [copy for copy in each(lambda copy: _open(copy, locate, atlases, recipe.switches), copies) if copy]

    def train_space(index: int) -> AtlasSpace:
        steps = train(
            f"atlas {index + 1} of {len(atlases)}", recipe.sequence(random, index), lambda copy: copy.sequences[index]
        )
        scores = each(lambda copy: dice_of_maps(copy.sequences[index].probability, copy.truth), copies)
        return AtlasSpace(atlases[index], steps, float(np.median(scores)))

    spaces = tuple(train_space(index) for index in range(len(atlases)))

    evidence = each(lambda copy: _fused(copy, [space.accuracy for space in spaces], recipe.switches), copies)
    drafts = [draft_of(copy.scan, own) for copy, own in zip(copies, evidence, strict=True)]
    copies.clear()
    outline = train_outline(recipe.outline(random), drafts, training("outline"))
    del drafts[calibrating:], evidence[calibrating:]
    surface = train_surface(recipe.surface(random), drafts, training("surface"))

    report("calibrating")
    calibration = calibrate_liver(drafts, evidence, has_surface=bool(surface))
    return LiverModel(orientation, locate, spaces, outline, surface, recipe.switches, calibration, network=network)


def draft_of(scan: AugmentedScan, evidence: Evidence) -> Draft:
    """The surface stage goes on from the evidence's outline."""
    around = evidence.field.surroundings(scan.axes)
    return Draft(scan, LIVER, around, lambda: start_outline(around, evidence.fused, begun=evidence.outline))


def calibrate_liver(drafts: Sequence[Draft], evidence: Sequence[Evidence], has_surface: bool = True) -> Calibration:
    """On the drafts that people labelled, or on all if there are none; then it gets no threshold."""

    def judge(index: int) -> tuple[np.ndarray, float]:
        draft, own, liver = drafts[index], evidence[index], drafts[index].surface
        liver = finish_liver(liver, draft.outline, own.field.sketch, draft.scan.grid) if has_surface else liver
        signs = replace(own, liver=liver, outline=draft.outline).signs(draft.scan.slice_mm)
        return signs, dice_of_maps(liver, draft.truth)

    by_people = [index for index, draft in enumerate(drafts) if LIVER not in draft.scan.case.model_labelled]
    signs, dice = map(np.array, zip(*each(judge, by_people or range(len(drafts))), strict=True))
    return calibrate(signs, dice, len({drafts[index].scan.case.patient for index in by_people}))


def _start(scan: AugmentedScan) -> _Copy:
    return _Copy(scan, scan.truth(LIVER, scan.grid.with_spacing(3.0)), start_locating(whole_scan_maps(scan), scan))


def _ballots(copy: _Copy, random: np.random.Generator) -> list[Example]:
    """The scan as it lies, turned round along one axis, and turned round in any wrong way."""
    point = copy.truth.grid.nothing()  # a truth of one voxel holds everywhere
    return [
        Example(
            copy.scan.case.patient,
            Ballot(copy.locating.maps, copy.scan.axes, way),
            point if way else point.with_voxels(np.array(FULL, np.uint8)),
        )
        for way in ((), REVERSALS[random.integers(1, 4)], REVERSALS[random.integers(1, 8)])
    ]


def _sketch_each(
    copies: Sequence[_Copy], plan: NetworkPlan, random: np.random.Generator, report: Callable[[str], None]
) -> Network:
    """Train the network, and give each copy the sketch of a lesser one that never saw its patient."""

    def lesson(copy: _Copy) -> Lesson:
        whole = copy.locating.maps
        return lesson_of_organs(copy.scan, box_around(whole, copy.truth, _SPARE_MM), centre_of_body(whole), [LIVER])

    network, unaware_of = train_out_of_fold(plan, each(lesson, copies), [1], random, report)

    def sketch(copy: _Copy) -> None:
        own, located = unaware_of[copy.scan.case.patient], copy.locating.probability
        copy.sketch = sketch_of(own, copy.locating.maps, located, copy.scan.axes)

    each(sketch, copies)
    return network


def _open(copy: _Copy, locate: Sequence[Step], atlases: Sequence[Atlas], switches: Switches) -> _Copy | None:
    located = located_liver(locate, copy.locating.probability, copy.scan.grid)
    if located is None:
        return None
    copy.box = open_field(copy.locating.maps, located, atlases, copy.scan.axes, copy.sketch)
    copy.regions = find_regions(copy.box, switches)
    copy.sequences = [RegionLabelling(copy.box, copy.regions, alignment) for alignment in copy.box.alignments]
    copy.box.maps.forget()
    del copy.locating, copy.sketch
    return copy


def _fused(copy: _Copy, accuracies: Sequence[float], switches: Switches) -> Evidence:
    opinions, fused = fuse(copy.box, copy.regions, copy.sequences, accuracies, switches)
    return Evidence(fused, copy.box, copy.regions, opinions, fused, fused)
