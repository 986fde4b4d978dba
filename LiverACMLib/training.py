"""From a training folder to a model."""

from collections.abc import Callable, Sequence

from .labels import LIVER
from .learning.cases import Case, CaseFolder, load_case
from .liver.model import LiverModel
from .liver.phases import carried_cases
from .liver.recipe import Recipe
from .liver.recipes import RECIPES
from .liver.training import train_liver
from .scan.parallel import each


def train(
    folders: Sequence[CaseFolder], recipe: Recipe, seed: int, report: Callable[[str], None], carry_phases: bool = False
) -> tuple[LiverModel, list[Case]]:
    """The model, and the cases that it learned from."""
    labelled = [folder for folder in folders if folder.annotates(LIVER)]
    report(f"reading {len(labelled)} scans")
    cases = each(lambda folder: load_case(folder, LIVER), labelled)
    phases = [folder for folder in folders if folder.phase and not folder.annotates(LIVER)]
    if carry_phases and phases:
        first = train_liver(cases, RECIPES["quick"], seed, lambda step: report(f"first model, {step}"))
        report("carrying labels between phases")
        cases += carried_cases(phases, first)
    return train_liver(cases, recipe, seed, report), cases
