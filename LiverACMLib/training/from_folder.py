"""From a training folder to a model file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..export.files import staged
from ..model import Model, save_model
from ..scan.parallel import each, using_threads
from ..stages.layers.layer_model import LayerModel
from ..structures import LAYERS, LIVER, Structure, all_organs
from .cases import Case, CaseFolder, all_cases, load_cases, showing
from .layer_cases import layer_file, load_layer_case, load_shape, shape_files, teaches_layers
from .layer_trainer import patients_by_layer, train_layers
from .liver_trainer import train_liver
from .organ_trainer import train_organs
from .phases import carried_cases
from .recipes import LAYER_RECIPES, ORGAN_RECIPES, RECIPES

Report = Callable[[str], None]


@dataclass(frozen=True)
class Settings:
    """As `liveracm train` takes them. For `organs` or `layers`, None means all that are labelled."""

    organs: Sequence[Structure] | None
    recipe: str = "default"
    atlases: int | None = None
    carry_phases: bool = False
    seed: int = 0
    layers: Sequence[str] | None = ()
    shapes: Path | None = None


def train_folder(
    folder: Path, output: Path, settings: Settings, report: Report, threads: int | None = None, overwrite: bool = False
) -> list[str]:
    """Write the model, and return some lines that say what it learned."""
    folders, model, lines = all_cases(folder), Model(), list[str]()
    inputs = [path for case in folders for path in (case.ct, case.labels, *(layer_file(case, one) for one in LAYERS))]
    with staged([output], overwrite, inputs) as drafts, using_threads(threads):
        # First, as a layer that lacks labels is then refused at once.
        layers = _train_layers(folders, settings, report) if settings.layers is None or settings.layers else None
        if settings.organs is None or settings.organs:
            model, lines = _train_organs(folders, output, settings, report)
        save_model(replace(model, layers=layers), drafts[output])
    if model.organs:
        use = "" if model.liver else ", to be used with the bundled liver model"
        lines.append(f"Trained an organ model{use}: {output}")
        lines += [f"{organ.title}: {score.in_words()}" for organ, score in model.organs.scores.items()]
    if layers:
        lines.append(f"Trained a layer model: {output}")
        lines += [f"{name.capitalize()}: {score.in_words()}" for name, score in layers.scores.items()]
    return lines


def _train_organs(
    folders: Sequence[CaseFolder], output: Path, settings: Settings, report: Report
) -> tuple[Model, list[str]]:
    wanted = settings.organs or all_organs()
    cases = list(load_cases(folders, {LIVER, *wanted}, report).values())  # the liver is the others' context
    for organ in settings.organs or ():
        if organ != LIVER and _patients([case for case in cases if organ in case.organs]) < 2:
            raise InputError(f"The {organ.name} is labelled in fewer than two patients; add cases.")
    model = Model()
    if list(wanted) != [LIVER]:
        model = Model(organs=train_organs(cases, ORGAN_RECIPES[settings.recipe], settings.seed, report))
    cases = showing(LIVER, cases, report) if LIVER in wanted else []
    if LIVER not in (settings.organs or ()) and _patients(cases) < 2:
        return model, []
    recipe = RECIPES[settings.recipe]
    cases += with_phases(folders, cases, settings.seed, report) if settings.carry_phases else []
    recipe = replace(recipe, atlases=settings.atlases or recipe.atlases)
    model = replace(model, liver=train_liver(cases, recipe, settings.seed, report))
    return model, [f"Trained a liver model on {len(cases)} scans of {_patients(cases)} patients: {output}"]


def _train_layers(folders: Sequence[CaseFolder], settings: Settings, report: Report) -> LayerModel:
    if settings.recipe not in LAYER_RECIPES:
        raise InputError(f"The layers have no recipe called {settings.recipe}; train them apart.")
    wanted = settings.layers or LAYERS
    files = shape_files(settings.shapes, folders) if settings.shapes and "segments" in wanted else {}
    folders = [case for case in folders if teaches_layers(case, wanted)]
    report(f"reading {len(folders)} scans with layers, and {len(files)} shapes")
    cases, shapes = (
        each(lambda case: load_layer_case(case, wanted), folders),
        each(lambda pair: load_shape(*pair), files.items()),
    )
    lacking = [name for name, patients in patients_by_layer(cases, shapes).items() if name in wanted and patients < 2]
    if lacking and (settings.layers or len(lacking) == len(LAYERS)):
        raise InputError(f"Fewer than two patients have a <case>/{lacking[0]}.nii.gz; add cases.")
    return train_layers(cases, shapes, LAYER_RECIPES[settings.recipe], settings.seed, report)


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
