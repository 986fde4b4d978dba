"""Train the organs' model: the stages of its pipeline, each on what the ones before it make of unseen patients."""

from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError
from ..learning.maps import maps_of_body, whole_scan_maps
from ..learning.score import Score
from ..scan.parallel import each
from ..scan.volume import Volume
from ..stages.organs.context import Context
from ..stages.organs.organ_model import OrganModel
from ..stages.overview import body_box, centre_of_body, overview
from ..structures import LIVER, Structure, all_organs
from .augmentation.augmented_scan import AugmentedScan
from .augmentation.organ_changes import ATTENTION, copies_for_organs
from .cases import Case
from .lessons import lesson_of_organs
from .network_trainer import train_out_of_fold
from .organ_paper import PaperOrganRecipe, train_levels
from .organ_recipe import OrganRecipe
from .refiner_trainer import train_refiners
from .sequence_trainer import trainer


def train_organs(
    cases: Sequence[Case], recipe: OrganRecipe | PaperOrganRecipe, seed: int, report: Callable[[str], None]
) -> OrganModel:
    """It learns each organ that at least two patients show. The same cases, recipe and seed give the same model."""
    classes = tuple(one for one in all_organs() if len({case.patient for case in cases if one in case.organs}) > 1)
    if not set(classes) - {LIVER}:
        raise InputError(
            "No organ but the liver is labelled in two patients or more; add cases, or use --organs liver."
        )
    random = np.random.default_rng(seed)
    if isinstance(recipe, PaperOrganRecipe):
        return train_levels(cases, classes, recipe, random, report)
    return _train_by_network(cases, classes, recipe, random, report)


def _train_by_network(
    cases: Sequence[Case], classes: tuple[Structure, ...], recipe: OrganRecipe, random: np.random.Generator,
    report: Callable[[str], None],
) -> OrganModel:  # fmt: skip
    report("augmenting")
    scans = copies_for_organs(cases, recipe.copies, random)

    def body_of(scan: AugmentedScan) -> tuple[Volume, np.ndarray]:
        whole = whole_scan_maps(scan)
        return body_box(whole), centre_of_body(whole)

    bodies = dict(zip(scans, each(body_of, scans), strict=True))
    lessons = each(lambda scan: lesson_of_organs(scan, *bodies[scan], classes), scans)
    attention = [ATTENTION.get(organ.name, 1) for organ in classes]
    network, unaware_of = train_out_of_fold(recipe.network, lessons, attention, random, report)

    report("mapping")
    del scans[max(recipe.refined_copies, len(cases)) :], lessons
    bodies = {scan: bodies[scan] for scan in scans}

    def context_of(scan: AugmentedScan) -> Context:
        ct, centre = bodies[scan]
        maps = overview(unaware_of[scan.case.patient], classes, ct, centre, scan.axes)
        return Context(maps_of_body(ct), centre, scan.axes, maps)

    contexts = dict(zip(scans, each(context_of, scans), strict=True))
    offered = [organ for organ in classes if organ != LIVER]
    refiners, found = train_refiners(offered, contexts, recipe, random, trainer(recipe.samples, random, report))
    dice = {
        (scan, organ): found.get((scan, organ), 0.0)
        for scan in scans[: len(cases)]
        for organ in scan.organs.keys() - scan.case.model_labelled
    }
    return OrganModel(classes, Score.of_each(offered, dice), network, refiners)
