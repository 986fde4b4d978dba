"""From a training folder to a model."""

from collections.abc import Callable, Sequence

from .labels import LIVER, NAMES
from .learning.cases import Case, CaseFolder, load_cases
from .liver.model import LiverModel
from .liver.phases import carried_cases
from .liver.recipe import Recipe
from .liver.recipes import RECIPES
from .liver.training import train_liver
from .organs.cases import load_trunk
from .organs.model import OrganModel
from .organs.recipe import OrganRecipe
from .organs.training import train_organs
from .scan.parallel import each


def train(
    folders: Sequence[CaseFolder], recipe: Recipe, seed: int, report: Callable[[str], None], carry_phases: bool = False,
    optional: bool = False,
) -> tuple[LiverModel | None, list[Case]]:  # fmt: skip
    """The liver's model, and the cases that it learned from. An `optional` one is None if there are too few."""
    labelled = [folder for folder in folders if folder.annotates(LIVER)]
    cases = list(load_cases(labelled, LIVER, report).values())
    if optional and len({case.patient for case in cases}) < 2:
        return None, cases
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
