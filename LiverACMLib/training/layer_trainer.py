"""Train the model of the liver's layers, and score each on patients that were left out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..learning.autocontext import Step
from ..learning.network import Network
from ..learning.score import Score
from ..scan.overlap import dice
from ..scan.parallel import each
from ..scan.resample import resample
from ..scan.volume import HALF
from ..stages.layers.interior import CAVA, CLASSES, HEPATIC, LESION, PORTAL
from ..stages.layers.layer_model import LayerModel
from ..stages.layers.lesions import candidates
from ..stages.layers.veins import visible_trees
from .interior_lessons import InteriorLesson
from .layer_cases import Division, LayerCase
from .network_trainer import FINE_NETWORK, NetworkPlan, train_out_of_fold
from .segment_trainer import SegmentRecipe, train_segments

_CLASSES = {"veins": (PORTAL, HEPATIC), "lesions": (LESION,)}
_ATTENTION = 1.2, 1.2, 3.2, 0.45  # by class
_NETWORK = replace(FINE_NETWORK, updates=7500, channels=(32, 48, 64), half_effort=0.1, rectifies_inner=False)


@dataclass(frozen=True)
class LayerRecipe:
    network: NetworkPlan = _NETWORK
    segments: SegmentRecipe = field(default_factory=SegmentRecipe)


def patients_by_layer(cases: Sequence[LayerCase], shapes: Sequence[Division]) -> dict[str, int]:
    patients = {"segments": {one.patient for one in shapes} | {case.patient for case in cases if case.division}}
    for name, classes in _CLASSES.items():
        patients[name] = {case.patient for case in cases if classes[0] in case.shares}
    return {name: len(own) for name, own in patients.items()}


def train_layers(
    cases: Sequence[LayerCase],
    shapes: Sequence[Division],
    recipe: LayerRecipe,
    seed: int,
    report: Callable[[str], None],
) -> LayerModel:
    """It learns each layer that at least two patients have. The same cases, recipe and seed give the same model."""
    for_segments, for_network = np.random.default_rng(seed).spawn(2)
    names = [name for name, patients in patients_by_layer(cases, shapes).items() if patients > 1]
    scores, network, usual = {}, None, None
    sides: tuple[Step, ...] = ()
    if "segments" in names:
        divisions = [*shapes, *(case.division for case in cases if case.division)]
        sides, usual, scores["segments"] = train_segments(divisions, recipe.segments, for_segments, report)
    if mapped := [name for name in names if name in _CLASSES]:
        network, dices = _train_network([case for case in cases if case.shares], recipe, for_network, report)
        scores |= {name: Score.of([own[name] for own in dices if name in own]) for name in mapped}
    return LayerModel(scores, network, sides, usual)


def _train_network(
    cases: Sequence[LayerCase], recipe: LayerRecipe, random: np.random.Generator, report: Callable[[str], None]
) -> tuple[Network, list[dict[str, float]]]:
    network, unaware_of = train_out_of_fold(recipe.network, lessons_from(cases), _ATTENTION, random, report)
    report("scoring")
    scored = [case for case in cases if case.by_people and set(case.shares) != {CAVA}]
    return network, each(lambda case: _dice_of(case, unaware_of[case.patient]), scored)


def lessons_from(cases: Sequence[LayerCase]) -> list[InteriorLesson]:
    """Each comes up to three times, so that a patient with many scans, or with only a vena cava, weighs less."""
    classes = CLASSES if any(CAVA in case.shares for case in cases) else CLASSES[:-1]
    scans_of = Counter(case.patient for case in cases)
    times = (1 if set(case.shares) == {CAVA} else -(-3 // scans_of[case.patient]) for case in cases)
    return [one for case, count in zip(cases, times, strict=True) for one in [InteriorLesson(case, classes)] * count]


def _dice_of(case: LayerCase, network: Network) -> dict[str, float]:
    """Inside the liver, of each layer that the case has and that is not empty."""
    maps, grid = case.interior.maps(network), case.interior.ct.grid
    liver = resample(case.interior.shape.liver, grid).voxels >= HALF
    found = {"veins": visible_trees(maps, case.interior, grid).values(), "lesions": [candidates(maps[LESION])]}
    dices = {}
    for name, classes in _CLASSES.items():
        truth = np.any([case.shares[one].voxels >= HALF for one in classes if one in case.shares], axis=0) & liver
        if truth.any():
            dices[name] = dice(np.any([one.voxels >= HALF for one in found[name]], axis=0) & liver, truth)
    return dices
