"""Train each organ's surface stage, its confidence, and the judgement of whether a find is the organ at all."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from ..learning.autocontext import Step
from ..learning.calibration import Calibration
from ..scan.overlap import dice_of_maps
from ..scan.parallel import each
from ..scan.volume import Volume
from ..stages.organs.context import Context
from ..stages.organs.organ_model import Refiner
from ..stages.organs.presence import Find, Presence
from ..stages.organs.refine import Rough, rough_organ
from ..stages.surface import finish_surface
from ..structures import Structure, Treatment
from . import teaching
from .augmentation.augmented_scan import AugmentedScan
from .calibrating import calibrate
from .organ_recipe import OrganRecipe
from .sequence_trainer import Train
from .surface_trainer import Draft, train_outline, train_surface

Dice = dict[tuple[AugmentedScan, Structure], float]

_MOST_BAND_VOXELS = 100e6  # in the boxes that one refiner learns from; it caps the time that lungs take
_LEAST_DRAWN = 5  # patients
_LEAST_ODDS = 7  # of a find being real, for an organ that is plain to see wherever it is there
_REAL_DICE = 0.1  # a find that overlaps the organ by less is of something else
_ROUGH_DICE = 0.8  # an outline that is expected to be worse needs review, however usual that is for its organ
_LEAST_USUAL_ERROR = 0.08  # a smaller one would leave no room for another site's scans
_DOUBTFUL = 1.6  # times an organ's usual 1 - Dice


@dataclass(frozen=True, eq=False)
class _Outcome:
    """An out-of-fold find."""

    key: tuple[AugmentedScan, Structure]
    evidence: np.ndarray
    dice: float


@dataclass(frozen=True, eq=False)
class _Surface:
    """A refiner, but for its `Presence`."""

    organs: tuple[Structure, ...]
    treatment: Treatment
    outline: tuple[Step, ...]
    surface: tuple[Step, ...]
    calibration: Calibration
    outcomes: list[_Outcome]


def train_refiners(
    organs: Sequence[Structure], contexts: Mapping[AugmentedScan, Context], recipe: OrganRecipe,
    random: np.random.Generator, training: Callable[[str], Train],
) -> tuple[tuple[Refiner, ...], Dice]:  # fmt: skip
    """One for each organ or pair that is found in two patients, and the Dice of each find that a user would get."""
    kins = dict.fromkeys(tuple(one for one in organ.kin if one in organs) for organ in organs)
    trained = (
        _train_surface(kin, contexts, recipe, random, training(" and ".join(one.name for one in kin))) for kin in kins
    )
    surfaces, refiners = [surface for surface in trained if surface], []
    dice: Dice = {}
    for own, presence in zip(surfaces, _presences(surfaces), strict=True):
        kept = {one.key: one.dice for one in own.outcomes if presence.accepts(one.evidence)}
        dice |= kept
        usual_error = max(1 - float(np.median(list(kept.values()) or [0])), _LEAST_USUAL_ERROR)
        limits = max(1 - _DOUBTFUL * usual_error, _ROUGH_DICE), own.organs[0].most_ml
        refiners.append(
            Refiner(own.organs, own.treatment, own.outline, own.surface, own.calibration, presence, *limits)
        )
    return tuple(refiners), dice


def _train_surface(
    kin: tuple[Structure, ...], contexts: Mapping[AugmentedScan, Context], recipe: OrganRecipe,
    random: np.random.Generator, train: Train,
) -> _Surface | None:  # fmt: skip
    treatment = _among(next(iter(contexts.values())).maps, kin[0].treatment)
    sought = [(scan, organ) for scan in contexts for organ in kin if organ in scan.case.known]

    def roughs_of(scan: AugmentedScan, organ: Structure, random: np.random.Generator) -> list[Rough | None]:
        """As it was found, and often also misled on purpose."""
        claims = [contexts[scan].claim_of(organ, 2 * treatment.margin_mm)]
        if not treatment.in_air and random.random() < recipe.misled:
            claims.append(teaching.misled(random, contexts[scan].whole, claims[0]))
        return [rough_organ(scan, contexts[scan], claim, treatment) for claim in claims]

    roughs = each(lambda pair: roughs_of(*pair[0], pair[1]), zip(sought, random.spawn(len(sought)), strict=True))
    parts = [(scan, one, one is own[0]) for (scan, _), own in zip(sought, roughs, strict=True) for one in own if one]
    del parts[np.searchsorted(np.cumsum([rough.fused.voxels.size for _, rough, _ in parts]), _MOST_BAND_VOXELS) :]
    if len({scan.case.patient for scan, _, _ in parts}) < 2:
        return None
    drafts = [Draft(scan, rough.organ, rough.around, rough.start) for scan, rough, _ in parts]
    outline = train_outline(recipe.outline(random, treatment), drafts, train)
    surface = train_surface(recipe.surface(random, treatment), drafts, train)

    def finish(pair: tuple[Rough, Draft]) -> tuple[Volume, np.ndarray, float]:
        rough, draft = pair
        result = finish_surface(draft.surface, draft.scan.grid, treatment)
        return result, rough.signs(draft.outline, result), dice_of_maps(result, draft.truth)

    found = [(rough, draft) for (_, rough, as_found), draft in zip(parts, drafts, strict=True) if as_found]
    results, signs, dice = zip(*each(finish, found), strict=True)
    # A model's label agrees with the model even where both are wrong, so people's alone calibrate if there are enough.
    owners = np.array([draft.scan.case.patient for _, draft in found])
    rows = np.array([rough.organ not in draft.scan.case.model_labelled for rough, draft in found])
    rows |= len(set(owners[rows])) < _LEAST_DRAWN
    calibration = calibrate(np.array(signs)[rows], np.array(dice)[rows], len(set(owners[rows])))
    outcomes = [
        _Outcome(
            (draft.scan, draft.organ), Find(rough, result, own, float(calibration.expected_dice(own))).evidence, value
        )
        for (rough, draft), result, own, value in zip(found, results, signs, dice, strict=True)
        if result.millilitres
    ]
    return _Surface(kin, treatment, outline, surface, calibration, outcomes)


def _presences(surfaces: Sequence[_Surface]) -> list[Presence]:
    """False finds are rare, so all organs share their weights and each has only an intercept of its own."""
    outcomes = [surface.outcomes for surface in surfaces]
    pooled = [one for own in outcomes for one in own]
    evidence, is_real = np.array([one.evidence for one in pooled]), [one.dice >= _REAL_DICE for one in pooled]
    if len(set(is_real)) < 2:
        return [Presence(np.zeros(Find.EVIDENCE), 1.0)] * len(outcomes)
    whose = np.repeat(np.eye(len(outcomes)), list(map(len, outcomes)), axis=0)
    fit = LogisticRegression(max_iter=1000).fit(np.hstack([evidence, whose]), is_real)
    weights, intercepts = np.split(fit.coef_[0], [Find.EVIDENCE])
    intercepts -= np.log([1 if surface.organs[0].is_elusive else _LEAST_ODDS for surface in surfaces])
    return [Presence(weights, float(own + fit.intercept_[0])) for own in intercepts]


def _among(names: Collection[str], treatment: Treatment) -> Treatment:
    """A model can steer only by the organs that it knows."""
    landmarks, phase_from = (
        tuple(filter(names.__contains__, own)) for own in (treatment.landmarks, treatment.phase_from)
    )
    return replace(treatment, landmarks=landmarks, phase_from=phase_from)
