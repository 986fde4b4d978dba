"""Train the organ model: the stages of `pipeline`, each fitted on what the ones before it make of unseen patients."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..labels import LIVER, LUNGS, NAMES
from ..learning.autocontext import Step
from ..learning.band import BandLabelling
from ..learning.calibration import calibrate, dice_between
from ..learning.maps import whole_scan_maps
from ..learning.surface import start_surface
from ..learning.trainer import Example, StepPlan, train_sequence
from ..scan.parallel import each
from ..scan.volume import FULL, Volume
from . import teaching
from .augmentation import AugmentedTrunk
from .cases import TrunkCase
from .fusion import fuse
from .hierarchy import Hierarchy
from .model import OrganModel, Refiner, Score
from .recipe import OrganRecipe
from .refine import Claim, Rough, claim_of, rough_organ, signs

_MODEL_LABELLED = 0.35  # the copies that a model's label gets, against one for a person's
_ATTENTION = 0.3, 1, 0.7, 0.7, 1.5, 0.3, 0.3, 1  # the share of copies that each organ gets, by how hard it is
_MOST_BAND_VOXELS = 120e6  # in the boxes that one refiner learns from; it caps the time that lungs take


@dataclass(eq=False)
class _Part:
    """One organ of one copy, on its way through the surface stage."""

    scan: AugmentedTrunk
    rough: Rough
    as_found: bool  # and not misled on purpose
    band: BandLabelling = field(init=False)
    truth: Volume = field(init=False)

    @staticmethod
    def of(scan: AugmentedTrunk, hierarchy: Hierarchy, claim: Claim, as_found: bool) -> "_Part | None":
        rough = rough_organ(scan, hierarchy, claim)
        return _Part(scan, rough, as_found) if rough else None


def train_organs(
    cases: Sequence[TrunkCase], recipe: OrganRecipe, seed: int, report: Callable[[str], None]
) -> OrganModel:
    """It learns each organ that at least two patients show. The same cases, recipe and seed give the same model."""
    learned = [label for label in NAMES if len({case.patient for case in cases if label in case.organs}) > 1]
    offered = [label for label in learned if label != LIVER]
    if not offered:
        raise InputError(
            "No organ but the liver is labelled in two patients or more; add cases, or use --organs liver."
        )
    random = np.random.default_rng(seed)
    report("augmenting")
    scans = _augment(cases, recipe.copies, random)
    hierarchies = each(lambda scan: Hierarchy(scan, whole_scan_maps(scan), recipe.settings), scans)
    examples = each(lambda pair: _example(*pair, recipe, learned), zip(scans, hierarchies, strict=True))
    levels = train_sequence(
        recipe.levels(random), examples, recipe.samples, random, lambda step: report(f"levels: {step}")
    )
    waiting = dict(enumerate(hierarchies))  # each is freed as soon as its organs have been cut out
    del examples, hierarchies

    report("fusing")
    refined = [label for group in recipe.groups for label in group if label in learned]
    dice: dict[tuple[AugmentedTrunk, int], float] = {}

    randoms = random.spawn(len(scans))

    def take_apart(index: int) -> list[_Part]:
        scan, hierarchy = scans[index], waiting.pop(index)
        labels = fuse(hierarchy.levels, recipe.settings.smoothness)
        for label in [] if scan.altered else scan.case.organs.keys() - scan.case.model_labelled:
            found = hierarchy.supervoxels.paint(np.uint8(FULL) * (labels == label))
            dice[scan, label] = dice_between(found, scan.truth(label, found.grid))
        parts = []
        for label in sorted(scan.case.known.intersection(refined)):
            claim = claim_of(hierarchy, labels, label)
            parts.append(_Part.of(scan, hierarchy, claim, as_found=True))
            if label not in LUNGS and randoms[index].random() < recipe.misled:
                parts.append(
                    _Part.of(scan, hierarchy, teaching.misled(randoms[index], hierarchy, claim), as_found=False)
                )
        return [part for part in parts if part]

    parts = [part for own in each(take_apart, range(len(scans))) for part in own]
    refiners = []
    for group in recipe.groups:
        own = [part for part in parts if part.rough.label in group]
        own = own[: np.searchsorted(np.cumsum([part.rough.fused.voxels.size for part in own]), _MOST_BAND_VOXELS)]
        parts = [part for part in parts if part.rough.label not in group]
        if len({part.scan.case.patient for part in own}) > 1:
            refiner, results = _train_refiner(group, own, recipe, random, report)
            refiners.append(refiner)
            dice |= {key: value for key, value in results.items() if key in dice}
    scores = tuple(score_of(label, [value for key, value in dice.items() if key[1] == label]) for label in offered)
    return OrganModel(recipe.settings, levels, tuple(refiners), scores)


def score_of(label: int, dice: Sequence[float]) -> Score:
    jaccard = [100 * value / (2 - value) for value in dice]
    return Score(label, round(float(np.median(jaccard)), 1) if dice else 0.0, len(dice))


def _augment(cases: Sequence[TrunkCase], count: int, random: np.random.Generator) -> list[AugmentedTrunk]:
    """The cases themselves and altered copies, mixed. An organ's copies are shared among its patients."""
    scans_of = Counter((case.patient, label) for case in cases for label in case.organs)
    claims = np.zeros((len(cases), len(NAMES)))
    for row, case in zip(claims, cases, strict=True):
        for label in case.organs:
            row[label - 1] = (_MODEL_LABELLED if label in case.model_labelled else 1) / scans_of[case.patient, label]
    weights = claims / np.maximum(claims.sum(axis=0), 1e-9) @ _ATTENTION
    turns = (np.arange(count - len(cases)) + 0.5) / max(count - len(cases), 1)
    sources = [*range(len(cases)), *np.searchsorted(np.cumsum(weights) / sum(weights), random.permutation(turns))]
    randoms = random.spawn(len(sources))
    return each(lambda n: AugmentedTrunk(cases[sources[n]], randoms[n], n >= len(cases)), range(len(sources)))


def _example(scan: AugmentedTrunk, hierarchy: Hierarchy, recipe: OrganRecipe, learned: Sequence[int]) -> Example:
    classes = teaching.true_classes(scan, hierarchy.image.grid)

    def teach() -> tuple[np.ndarray, np.ndarray]:
        wanted = teaching.targets(hierarchy.supervoxels, classes, scan.case.known)
        weights = recipe.importance(wanted, hierarchy.levels[-1].probabilities)
        return np.where(np.isin(list(NAMES), learned), wanted, 0), weights

    return Example(scan.case.patient, hierarchy, teach)


def _train_refiner(
    group: tuple[int, ...], parts: Sequence[_Part], recipe: OrganRecipe, random: np.random.Generator,
    report: Callable[[str], None],
) -> tuple[Refiner, dict[tuple[AugmentedTrunk, int], float]]:  # fmt: skip
    """The refiner, and its out-of-fold Dice on each part."""
    name = " and ".join(NAMES[label] for label in group)

    def train(plans: Sequence[StepPlan], start: Callable[[_Part], BandLabelling]) -> tuple[Step, ...]:
        def open_band(part: _Part) -> Example:
            part.band = start(part)
            part.truth = part.scan.truth(part.rough.label, part.scan.grid.with_spacing(plans[0].spacing_mm))
            return Example(part.scan.case.patient, part.band, part.truth)

        examples = each(open_band, parts) if plans else []
        return train_sequence(plans, examples, recipe.samples, random, lambda step: report(f"{name}: {step}"))

    outline = train(recipe.outline(random, group), lambda part: part.rough.start())
    outlines = {part: part.band.probability for part in parts}
    surface = train(
        recipe.surface(random, group), lambda part: start_surface(part.rough.around, outlines[part], part.scan)
    )

    def judge(part: _Part) -> tuple[np.ndarray, float]:
        organ = part.rough.finish(part.band.probability, part.scan.grid)
        return signs(part.rough.fused, outlines[part], organ), dice_between(organ, part.truth)

    parts = [part for part in parts if part.as_found]
    found, dice = map(np.array, zip(*each(judge, parts), strict=True))
    calibration = calibrate(found, dice, len({part.scan.case.patient for part in parts}))
    results = {(part.scan, part.rough.label): value for part, value in zip(parts, dice, strict=True)}
    return Refiner(group, outline, surface, calibration), results
