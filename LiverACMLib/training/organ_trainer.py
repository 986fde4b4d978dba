"""Train the organs' model: the stages of its pipeline, each on what the ones before it make of unseen patients."""

from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError
from ..learning.maps import maps_of_body
from ..scan.overlap import dice_of_maps
from ..scan.parallel import each
from ..scan.resample import at_spacing
from ..stages.organs.context import Context
from ..stages.organs.organ_model import OrganModel, Score
from ..stages.overview import overview
from ..structures import LIVER, Structure, all_organs
from .augmentation.organ_changes import ATTENTION, copies_for_organs
from .cases import Case
from .network_trainer import lesson_from, train_out_of_fold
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
    lessons = each(lambda scan: lesson_from(scan, scan.sample(scan.grid.with_spacing(3.0)), classes), scans)
    attention = [ATTENTION.get(organ.name, 1) for organ in classes]
    network, unaware_of = train_out_of_fold(recipe.network, lessons, attention, random, report)

    report("mapping")
    kept = max(recipe.refined_copies, len(cases))
    del scans[kept:], lessons[kept:]

    def context_of(index: int) -> Context:
        own = lessons[index]
        maps = overview(unaware_of[own.patient], classes, own.ct, own.centre, own.axes)
        return Context(maps_of_body(own.ct), own.centre, own.axes, maps)

    contexts = dict(zip(scans, each(context_of, range(len(scans))), strict=True))
    dice = {
        (scan, organ): dice_of_maps(first := at_spacing(context.maps[organ.name], 3.0), scan.truth(organ, first.grid))
        for scan, context in contexts.items()
        for organ in scan.organs.keys() - scan.case.model_labelled
        if not scan.altered and organ in classes
    }
    offered = [organ for organ in classes if organ != LIVER]
    refiners = train_refiners(offered, contexts, dice, recipe, random, trainer(recipe.samples, random, report))
    return OrganModel(classes, Score.of_each(offered, dice), network, refiners)
