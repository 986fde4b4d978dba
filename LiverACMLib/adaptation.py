"""Adapt a model to a site's own cases, and find out whether that made it better."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .errors import InputError
from .labels import LIVER
from .learning.cases import CaseFolder, find_cases, load_case
from .liver.adapting import AdaptingRecipe
from .liver.model import LiverModel
from .liver.training import train_liver
from .model import Model, choose_model, load_model, save_model
from .results.files import staged
from .scan.oriented import OrientedScan
from .scan.parallel import each, using_threads
from .scan.reading import read_image
from .scan.volume import overlap
from .segmentation import segment

_FOLDS = 3
_LEAST_GAIN = 0.002  # about what another seed changes


@dataclass(frozen=True)
class Comparison:
    """Mean Dice of the two models, each scan scored by an adapted model that never saw its patient."""

    scans: int
    dice_before: float
    dice_adapted: float

    @property
    def adapted_is_better(self) -> bool:
        return self.dice_adapted > self.dice_before + _LEAST_GAIN

    def verdict(self) -> str:
        advice = "The adapted model is better: switch to it."
        if not self.adapted_is_better:
            advice = "The adapted model is not clearly better: keep the one you have."
        return (
            f"Mean Dice on {self.scans} scans left out of training: {self.dice_before:.3f} before, "
            f"{self.dice_adapted:.3f} adapted. {advice}"
        )


def adapt_folder(
    folder: Path,
    output: Path,
    report: Callable[[str], None],
    start: str | os.PathLike[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Write the model adapted to all of `folder`, after scoring it on each third of the patients in turn."""
    given = load_model(Path(start)) if start else Model()
    recipe, folders = AdaptingRecipe(start=choose_model(given)[0]), find_cases(folder, LIVER)
    patients = sorted({case.patient for case in folders})
    if len(patients) < _FOLDS:
        raise InputError(
            f"Adapting needs the livers of at least {_FOLDS} patients, and found {len(patients)}; add cases."
        )
    inputs = [path for case in folders for path in (case.ct, case.labels)]
    with staged([output], overwrite, inputs) as drafts, using_threads(threads):
        report(f"reading {len(folders)} scans")
        cases = each(lambda case: load_case(case, LIVER), folders)

        def adapt(left_out: list[str], name: str) -> LiverModel:
            seen = [case for case in cases if case.patient not in left_out]
            return train_liver(seen, recipe, seed, lambda step: report(f"{name}, {step}"))

        scores = []
        for fold in range(_FOLDS):
            left_out = patients[fold::_FOLDS]
            models = recipe.start, adapt(left_out, f"trial {fold + 1} of {_FOLDS}")
            scores += [_scores(case, models, threads) for case in folders if case.patient in left_out]
        save_model(Model(adapt([], "final model"), given.organs), drafts[output])
    return Comparison(len(scores), *np.mean(scores, axis=0).tolist())


def _scores(case: CaseFolder, models: tuple[LiverModel, ...], threads: int | None) -> list[float]:
    ct, reference = read_image(case.ct), OrientedScan(read_image(case.labels))
    found = (OrientedScan(segment(ct, model=Model(model), threads=threads).labels) for model in models)
    return [overlap(labels.volume.voxels == LIVER, reference.volume.voxels == LIVER) for labels in found]
