"""Train the organs' model: the stages of its pipeline, each on what the ones before it make of unseen patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..learning.maps import whole_scan_maps
from ..scan.overlap import dice_of_maps
from ..scan.parallel import each
from ..scan.volume import Volume
from ..stages.organs.fusion import fuse
from ..stages.organs.hierarchy import Hierarchy
from ..stages.organs.organ_model import OrganModel, Refiner, Score, Thresholds
from ..stages.organs.pipeline import judged
from ..stages.organs.refine import Rough, claim_of, rough_organ, won_by
from ..stages.surface import finish_surface
from ..structures import LIVER, Structure, Treatment, all_organs
from . import teaching
from .augmentation.augmented_scan import AugmentedScan
from .augmentation.organ_changes import copies_for_organs
from .calibrating import calibrate
from .cases import Case
from .organ_recipe import OrganRecipe
from .sequence_trainer import Example, Train, trainer
from .surface_trainer import Draft, train_outline, train_surface

Dice = dict[tuple[AugmentedScan, Structure], float]

_MOST_BAND_VOXELS = 120e6  # in the boxes that one refiner learns from; it caps the time that lungs take
_LEAST_DICE = 0.25  # that any find must be expected to have
_ROUGH_DICE = 0.8  # an outline that is expected to be worse needs review, however usual that is for its organ
_USUAL_ERRORS = 0.08, 0.45  # a smaller one would leave no room for another site's scans
# Errors, as multiples of an organ's usual 1 - Dice: above the first it is doubtful, and a find of under a third of its
# usual size is dropped; above the second, so is any that is smaller than usual.
_DOUBTFUL, _VERY_DOUBTFUL = 1.6, 3.4


@dataclass(frozen=True, eq=False)
class _Part:
    """One organ of one copy, on its way to the surface stage."""

    scan: AugmentedScan
    rough: Rough
    as_found: bool  # and not misled on purpose


def train_organs(cases: Sequence[Case], recipe: OrganRecipe, seed: int, report: Callable[[str], None]) -> OrganModel:
    """It learns each organ that at least two patients show. The same cases, recipe and seed give the same model."""
    classes = tuple(one for one in all_organs() if len({case.patient for case in cases if one in case.organs}) > 1)
    offered = [organ for organ in classes if organ != LIVER]
    if not offered:
        raise InputError(
            "No organ but the liver is labelled in two patients or more; add cases, or use --organs liver."
        )
    random = np.random.default_rng(seed)
    training = trainer(recipe.samples, random, report)
    report("augmenting")
    scans = copies_for_organs(cases, recipe.copies, random)
    hierarchies = each(lambda scan: Hierarchy(scan, whole_scan_maps(scan), recipe.settings, classes), scans)
    examples = each(lambda pair: _example(*pair, recipe), zip(scans, hierarchies, strict=True))
    levels = training("levels")(recipe.levels(random, classes), examples)
    waiting = dict(enumerate(hierarchies))  # each is freed as soon as its organs have been cut out
    del examples, hierarchies

    report("fusing")
    treatments = {organ: _among(classes, organ.treatment) for organ in offered if recipe.refines}
    dice: Dice = {}  # of the cases themselves, where people drew the organ
    randoms = random.spawn(len(scans))

    def take_apart(index: int) -> list[_Part]:
        scan, hierarchy = scans[index], waiting.pop(index)
        winners, parts = fuse(hierarchy.levels, recipe.settings.smoothness), []
        for organ in (organ for organ in offered if organ in scan.case.known):
            if not scan.altered and organ in scan.organs.keys() - scan.case.model_labelled:
                found = hierarchy.supervoxels.paint(won_by(organ, hierarchy, winners))
                dice[scan, organ] = dice_of_maps(found, scan.truth(organ, found.grid))
            claims = [claim_of(organ, hierarchy, winners)] if organ in treatments else []
            if claims and not organ.treatment.in_air and randoms[index].random() < recipe.misled:
                claims.append(teaching.misled(randoms[index], hierarchy, claims[0]))
            roughs = [rough_organ(scan, hierarchy, claim, treatments[organ]) for claim in claims]
            parts += [_Part(scan, rough, as_found=rough is roughs[0]) for rough in roughs if rough]
        return parts

    parts = [part for own in each(take_apart, range(len(scans))) for part in own]
    refiners = []
    for kin in dict.fromkeys(tuple(one for one in organ.kin if one in offered) for organ in treatments):
        own = [part for part in parts if part.rough.organ in kin]
        own = own[: np.searchsorted(np.cumsum([part.rough.fused.voxels.size for part in own]), _MOST_BAND_VOXELS)]
        parts = [part for part in parts if part.rough.organ not in kin]
        if len({part.scan.case.patient for part in own}) > 1:
            name = " and ".join(organ.name for organ in kin)
            refiner, refined = _train_refiner(kin, own, recipe, random, training(name))
            refiners.append(refiner)
            dice |= {key: refined.get(key, 0.0) for key in dice if key[1] in kin}
    scores = {organ: Score.of([value for key, value in dice.items() if key[1] == organ]) for organ in offered}
    return OrganModel(classes, recipe.settings, levels, tuple(refiners), scores)


def _among(classes: Sequence[Structure], treatment: Treatment) -> Treatment:
    """A model can steer only by the organs that it knows."""
    names = {organ.name for organ in classes}
    landmarks, phase_from = (
        tuple(filter(names.__contains__, own)) for own in (treatment.landmarks, treatment.phase_from)
    )
    return replace(treatment, landmarks=landmarks, phase_from=phase_from)


def _example(scan: AugmentedScan, hierarchy: Hierarchy, recipe: OrganRecipe) -> Example:
    truth = teaching.true_classes(scan, hierarchy.classes, hierarchy.image.grid)

    def teach() -> tuple[np.ndarray, np.ndarray]:
        wanted = teaching.targets(hierarchy.supervoxels, truth, [one in scan.case.known for one in hierarchy.classes])
        return wanted, recipe.importance(wanted, hierarchy.levels[-1].probabilities)

    return Example(scan.case.patient, hierarchy, teach)


def _train_refiner(
    kin: tuple[Structure, ...], parts: Sequence[_Part], recipe: OrganRecipe, random: np.random.Generator, train: Train
) -> tuple[Refiner, Dice]:
    """The refiner, and the out-of-fold Dice of each find that it keeps, judged as a user's would be."""
    treatment = parts[0].rough.treatment
    drafts = [Draft(part.scan, part.rough.organ, part.rough.around, part.rough.start) for part in parts]
    outline = train_outline(recipe.outline(random, treatment), drafts, train)
    surface = train_surface(recipe.surface(random, treatment), drafts, train)

    def finish(pair: tuple[Rough, Draft]) -> tuple[Volume, np.ndarray, float]:
        rough, draft = pair
        result = finish_surface(draft.surface, draft.scan.grid, treatment)
        return result, rough.signs(draft.outline, result), dice_of_maps(result, draft.truth)

    found = [(part.rough, draft) for part, draft in zip(parts, drafts, strict=True) if part.as_found]
    results, signs, dice = zip(*each(finish, found), strict=True)
    calibration = calibrate(np.array(signs), np.array(dice), len({draft.scan.case.patient for _, draft in found}))
    thresholds = thresholds_for(kin[0], dice, [draft.truth.millilitres for _, draft in found])
    refiner = Refiner(kin, treatment, outline, surface, calibration, thresholds)
    return refiner, {
        (draft.scan, draft.organ): value
        for (rough, draft), result, value in zip(found, results, dice, strict=True)
        if not draft.scan.altered and judged(rough, draft.outline, result, refiner)
    }


def thresholds_for(organ: Structure, dice: Sequence[float], true_ml: Sequence[float]) -> Thresholds:
    """From the organ's usual out-of-fold error and its usual size, in the scans that show it."""
    usual_dice, usual_ml = (float(np.median([value for value in own if value] or [0])) for own in (dice, true_ml))
    usual_error = float(np.clip(1 - usual_dice, *_USUAL_ERRORS))
    small, medium = (max(1 - times * usual_error, _LEAST_DICE) for times in (_DOUBTFUL, _VERY_DOUBTFUL))
    by_size = (0, small), (usual_ml / 3, medium), (usual_ml, _LEAST_DICE)
    least_dice = [(0, _LEAST_DICE)] if organ.may_be_empty else by_size
    believed = tuple((max(ml, organ.least_ml), least) for ml, least in least_dice)
    return Thresholds(max(small, _ROUGH_DICE), believed, organ.most_ml)
