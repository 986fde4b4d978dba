"""Train the liver model: the stages of `pipeline`, each fitted on what the ones before it make of unseen patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..learning.augmentation import AugmentedScan, augmented_copies
from ..learning.autocontext import Labelling, Step
from ..learning.band import BandLabelling
from ..learning.calibration import calibrate, dice_between
from ..learning.cases import Case
from ..learning.maps import whole_scan_maps
from ..learning.surface import finish_surface, start_outline, start_surface
from ..learning.trainer import Example, StepPlan, train_sequence
from ..scan.parallel import each
from ..scan.volume import FULL, Volume
from .align import Atlas
from .evidence import Finding
from .field import Field, open_field
from .locate import located_liver, misled, start_locating
from .meanshift import Regions
from .model import AtlasSpace, LiverModel, Switches
from .orientation import REVERSALS, Ballot
from .recipe import Recipe
from .sequences import RegionLabelling, find_regions, fuse


@dataclass(eq=False)
class _Copy:
    """An augmented scan, and what the stages have made of it so far."""

    scan: AugmentedScan
    truth: Volume
    band: BandLabelling  # of the voxel-wise stage that it has reached
    box: Field = field(init=False)
    regions: Regions = field(init=False)
    sequences: list[RegionLabelling] = field(init=False)
    opinions: np.ndarray = field(init=False)
    fused: Volume = field(init=False)
    outline: Volume = field(init=False)


def train_liver(cases: Sequence[Case], recipe: Recipe, seed: int, report: Callable[[str], None]) -> LiverModel:
    """The same cases, recipe and seed give the same model, with any number of threads."""
    patients = len({case.patient for case in cases})
    if patients < 2:
        raise InputError(
            f"Training needs the labelled livers of at least two patients, and found {patients}; add cases."
        )
    random = np.random.default_rng(seed)

    def train(stage: str, plans: Sequence[StepPlan], labelling: Callable[[_Copy], Labelling]) -> tuple[Step, ...]:
        examples = [Example(copy.scan.patient, labelling(copy), copy.truth) for copy in copies]
        return train_sequence(plans, examples, recipe.samples, random, lambda step: report(f"{stage}: {step}"))

    report("augmenting")
    copies = each(_start, augmented_copies(cases, recipe.copies_of(len(cases)), random))
    ballots = [example for copy in copies for example in _ballots(copy, random)]
    orientation = train_sequence(
        recipe.orientation(random), ballots, recipe.samples, random, lambda _: report("orientation")
    )
    del ballots  # they hold on to every whole scan
    locate = train("locate", recipe.locate(random), lambda copy: copy.band)

    report("aligning and over-segmenting")
    atlases = recipe.atlases_from(cases, random)
    # The first copies go on to calibrate the confidence, so they keep their real mistakes and get no others.
    calibrating = max(recipe.surface_copies, len(cases))
    for copy in copies[calibrating:]:
        copy.band.probability = misled(random, copy.band.probability)
    copies = [copy for copy in each(lambda copy: _open(copy, locate, atlases, recipe.switches), copies) if copy]

    def train_space(index: int) -> AtlasSpace:
        steps = train(
            f"atlas {index + 1} of {len(atlases)}", recipe.sequence(random, index), lambda copy: copy.sequences[index]
        )
        scores = each(lambda copy: dice_between(copy.sequences[index].probability, copy.truth), copies)
        return AtlasSpace(atlases[index], steps, float(np.median(scores)))

    spaces = tuple(train_space(index) for index in range(len(atlases)))

    each(lambda copy: _fuse(copy, [space.accuracy for space in spaces], recipe.switches), copies)
    outline = train("outline", recipe.outline(random), lambda copy: copy.band)

    copies = copies[:calibrating]
    if plans := recipe.surface(random):
        each(_refine, copies)
    surface = train("surface", plans, lambda copy: copy.band)

    report("calibrating")
    judged = [copy for copy in copies if not copy.scan.model_labelled]
    signs, scores = zip(*each(lambda copy: _judge(copy, surface), judged or copies), strict=True)
    calibration = calibrate(np.array(signs), np.array(scores), len({copy.scan.patient for copy in judged}))
    return LiverModel(orientation, locate, spaces, outline, surface, recipe.switches, calibration)


def _start(scan: AugmentedScan) -> _Copy:
    return _Copy(scan, scan.truth(scan.grid.with_spacing(3.0)), start_locating(whole_scan_maps(scan), scan))


def _ballots(copy: _Copy, random: np.random.Generator) -> list[Example]:
    """The scan as it lies, turned round along one axis, and turned round in any wrong way."""
    point = copy.truth.grid.crop((slice(0, 1),) * 3)  # a truth of one voxel holds everywhere
    return [
        Example(
            copy.scan.patient,
            Ballot(copy.band.maps, copy.scan.axes, way),
            Volume(np.full(point.shape, 0 if way else FULL, np.uint8), point),
        )
        for way in ((), REVERSALS[random.integers(1, 4)], REVERSALS[random.integers(1, 8)])
    ]


def _open(copy: _Copy, locate: Sequence[Step], atlases: Sequence[Atlas], switches: Switches) -> _Copy | None:
    located = located_liver(locate, copy.band.probability, copy.scan.grid)
    if located is None:
        return None
    copy.box = open_field(copy.band.maps, located, atlases, copy.scan.axes)
    copy.regions = find_regions(copy.box, switches)
    copy.sequences = [RegionLabelling(copy.box, copy.regions, alignment) for alignment in copy.box.alignments]
    copy.box.maps.forget()
    del copy.band
    return copy


def _fuse(copy: _Copy, accuracies: Sequence[float], switches: Switches) -> None:
    copy.opinions, copy.fused = fuse(copy.box, copy.regions, copy.sequences, accuracies, switches)
    copy.outline = copy.fused
    copy.band = start_outline(copy.box.surroundings(copy.scan.axes), copy.fused)


def _refine(copy: _Copy) -> None:
    copy.outline = copy.band.probability
    copy.band = start_surface(copy.box.surroundings(copy.scan.axes), copy.outline, copy.scan)
    copy.truth = copy.scan.truth(copy.scan.grid.with_spacing(copy.band.probability.grid.spacing))


def _judge(copy: _Copy, surface: Sequence[Step]) -> tuple[np.ndarray, float]:
    liver = finish_surface(copy.band.probability, copy.scan.grid) if surface else copy.fused
    finding = Finding(liver, copy.box, copy.regions, copy.opinions, copy.fused, copy.outline)
    return finding.signs(copy.scan.slice_mm), dice_between(liver, copy.truth)
