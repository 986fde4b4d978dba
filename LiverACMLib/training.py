"""From a training folder to a model."""

from collections.abc import Callable, Sequence

from .labels import LIVER, NAMES
from .learning.cases import Case, CaseFolder, load_case
from .liver.model import LiverModel
from .liver.phases import carried_cases
from .liver.recipe import Recipe
from .liver.recipes import RECIPES
from .liver.training import train_liver
from .organs.cases import load_trunk
from .organs.model import OrganModel
from .organs.recipe import OrganRecipe
from .organs.training import train_organs
from .scan.oriented import OrientedScan
from .scan.parallel import each
from .scan.reading import read_image


def train(
    folders: Sequence[CaseFolder], recipe: Recipe, seed: int, report: Callable[[str], None], carry_phases: bool = False
) -> tuple[LiverModel, list[Case]]:
    """The liver's model, and the cases that it learned from."""
    labelled = [folder for folder in folders if folder.annotates(LIVER)]
    report(f"reading {len(labelled)} scans")
    cases = each(lambda folder: load_case(folder, LIVER), labelled)
    phases = [folder for folder in folders if folder.phase and not folder.annotates(LIVER)]
    if carry_phases and phases:
        first = train_liver(cases, RECIPES["quick"], seed, lambda step: report(f"first model, {step}"))
        report("carrying labels between phases")
        cases += carried_cases(phases, first)
    return train_liver(cases, recipe, seed, report), cases


def train_others(
    folders: Sequence[CaseFolder], recipe: OrganRecipe, seed: int, report: Callable[[str], None]
) -> OrganModel:
    labelled = [folder for folder in folders if any(map(folder.annotates, NAMES))]
    report(f"reading {len(labelled)} scans")
    return train_organs(each(load_trunk, labelled), recipe, seed, report)


def with_livers(folders: Sequence[CaseFolder]) -> list[CaseFolder]:
    """Among cases of several organs, those that a liver model can learn from; none if that is under two patients.

    A scan of the chest or the pelvis may have no liver in its labels.
    """

    def is_usable(folder: CaseFolder) -> bool:
        return not folder.annotates(LIVER) or LIVER in OrientedScan(read_image(folder.labels)).volume.voxels

    usable = [folder for folder in folders if is_usable(folder)]
    return usable if len({folder.patient for folder in usable if folder.annotates(LIVER)}) > 1 else []
