"""From a training folder to a model file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..export.files import staged
from ..model import Model, save_model
from ..scan.parallel import using_threads
from ..structures import LIVER, Structure, all_organs
from .cases import Case, CaseFolder, all_cases, load_cases, showing
from .liver_trainer import train_liver
from .organ_trainer import train_organs
from .phases import carried_cases
from .recipes import ORGAN_RECIPES, RECIPES

Report = Callable[[str], None]


@dataclass(frozen=True)
class Settings:
    """As `liveracm train` takes them. With no `organs`, it learns all that are labelled."""

    organs: Sequence[Structure] | None
    recipe: str = "default"
    atlases: int | None = None
    carry_phases: bool = False
    seed: int = 0


def train_folder(
    folder: Path, output: Path, settings: Settings, report: Report, threads: int | None = None, overwrite: bool = False
) -> list[str]:
    """Write the model, and return some lines that say what it learned."""
    folders, wanted = all_cases(folder), settings.organs or all_organs()
    inputs = [path for case in folders for path in (case.ct, case.labels)]
    with staged([output], overwrite, inputs) as drafts, using_threads(threads):
        cases = list(load_cases(folders, {LIVER, *wanted}, report).values())  # the liver is the others' context
        for organ in settings.organs or ():
            if organ != LIVER and _patients([case for case in cases if organ in case.organs]) < 2:
                raise InputError(f"The {organ.name} is labelled in fewer than two patients; add cases.")
        model, lines = Model(), []
        if list(wanted) != [LIVER]:
            model = Model(organs=train_organs(cases, ORGAN_RECIPES[settings.recipe], settings.seed, report))
        cases = showing(LIVER, cases, report) if LIVER in wanted else []
        if settings.organs is None and _patients(cases) < 2:
            cases = []
        if cases or LIVER in (settings.organs or ()):
            recipe = RECIPES[settings.recipe]
            cases += with_phases(folders, cases, settings.seed, report) if settings.carry_phases else []
            recipe = replace(recipe, atlases=settings.atlases or recipe.atlases)
            model = replace(model, liver=train_liver(cases, recipe, settings.seed, report))
            lines.append(f"Trained a liver model on {len(cases)} scans of {_patients(cases)} patients: {output}")
        save_model(model, drafts[output])
    if model.organs:
        use = "" if model.liver else ", to be used with the bundled liver model"
        lines.append(f"Trained an organ model{use}: {output}")
        lines += [f"{organ.title}: {score.in_words()}" for organ, score in model.organs.scores.items()]
    return lines


def with_phases(folders: Sequence[CaseFolder], cases: Sequence[Case], seed: int, report: Report) -> list[Case]:
    """Model-labelled cases for the contrast phases among `folders`, by a quick model of `cases`."""
    phases = [folder for folder in folders if folder.phase and not folder.annotates(LIVER)]
    if not phases:
        return []
    first = train_liver(cases, RECIPES["quick"], seed, lambda step: report(f"first model, {step}"))
    report("carrying labels between phases")
    return carried_cases(phases, first)


def _patients(cases: Sequence[Case]) -> int:
    return len({case.patient for case in cases})
