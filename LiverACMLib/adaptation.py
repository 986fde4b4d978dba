"""Adapt a model to a site's own cases, and find out whether that made it better."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .errors import InputError
from .labels import LIVER
from .learning.cases import CaseFolder, find_cases, load_cases
from .liver.adapting import Adapter, AdaptingRecipe
from .liver.model import LiverModel
from .model import Model, choose_model, load_model, save_model
from .results.files import staged
from .scan.oriented import OrientedScan
from .scan.parallel import using_threads
from .scan.reading import read_image
from .scan.volume import overlap
from .segmentation import segment

_FOLDS = 3
_LEAST_GAIN = 0.002  # about what another seed changes
_OUTLIER = 2.0  # a case with this many times the site's usual error shows an odd patient, not the site's way of drawing


@dataclass(frozen=True)
class Agreement:
    """Of one model's liver with the site's. The bias is in per cent of the site's volume."""

    dice: float
    bias: float


@dataclass(frozen=True)
class Trial:
    """One case, by the model that was given and by an adapted one that never saw its patient."""

    case: str
    patient: str
    before: Agreement
    adapted: Agreement


@dataclass(frozen=True)
class Comparison:
    trials: tuple[Trial, ...]

    @property
    def gain_without_best(self) -> float:
        """The mean gain in Dice over patients, without the one who gained most."""
        patients = {trial.patient for trial in self.trials}
        gains = [
            np.mean([trial.adapted.dice - trial.before.dice for trial in self.trials if trial.patient == patient])
            for patient in patients
        ]
        return float(np.mean(sorted(gains)[:-1]))

    @property
    def adapted_is_better(self) -> bool:
        return self.gain_without_best > _LEAST_GAIN

    def verdict(self) -> str:
        """A table of the cases, and a last line of advice."""
        names = [trial.case for trial in self.trials] + ["mean"]
        rows = [(t.before.dice, t.adapted.dice, t.before.bias, t.adapted.bias) for t in self.trials]
        rows.append(tuple(np.mean(rows, axis=0)))
        width = max(map(len, names))
        lines = [f"{'':{width}}  Dice before  adapted  Volume bias before  adapted"]
        lines += [
            f"{name:{width}}  {row[0]:11.3f}  {row[1]:7.3f}  {row[2]:+16.1f} %  {row[3]:+5.1f} %"
            for name, row in zip(names, rows, strict=True)
        ]
        advice = "The adapted model is better, also without its best case: switch to it."
        if not self.adapted_is_better:
            advice = "The adapted model is not clearly better: keep the one you have. The file is a copy of it."
        means = f"{rows[-1][0]:.3f} before, {rows[-1][1]:.3f} adapted"
        return "\n".join([*lines, f"Mean Dice on {len(self.trials)} scans left out of training: {means}. {advice}"])


def adapt_folder(
    folder: Path,
    output: Path,
    report: Callable[[str], None],
    start: str | os.PathLike[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Score adapting on each third of the patients in turn. Write its model if it is better, else the given one."""
    given = load_model(Path(start)) if start else Model()
    liver, folders = choose_model(given)[0], find_cases(folder, LIVER)
    inputs = [path for case in folders for path in (case.ct, case.labels)]
    with staged([output], overwrite, inputs) as drafts, using_threads(threads):
        cases = load_cases(folders, LIVER, report)
        scored = [case for case in cases if LIVER not in case.model_labelled]
        patients = sorted({case.patient for case in scored})
        if len(patients) < _FOLDS:
            raise InputError(
                f"Adapting needs the livers of at least {_FOLDS} patients that people drew or corrected, and found "
                f"{len(patients)}; add cases."
            )
        report("scoring the model as it is")
        before = {case: _agreement(case, liver, threads) for case in scored}
        adapter = Adapter(liver, list(cases.values()), AdaptingRecipe(), seed)

        def adapt(left_out: Sequence[str], name: str) -> LiverModel:
            seen = {case: agreement for case, agreement in before.items() if case.patient not in left_out}
            taught = {case.patient for case in cases} - {*left_out, *_outliers(seen)}
            return adapter.adapted_to(taught, lambda step: report(f"{name}, {step}"))

        trials = []
        for fold in range(_FOLDS):
            left_out = patients[fold::_FOLDS]
            model = adapt(left_out, f"trial {fold + 1} of {_FOLDS}")
            trials += [
                Trial(case.path.name, case.patient, before[case], _agreement(case, model, threads))
                for case in scored
                if case.patient in left_out
            ]
        comparison = Comparison(tuple(sorted(trials, key=lambda trial: trial.case)))
        final = adapt([], "final model") if comparison.adapted_is_better else liver
        save_model(Model(final, given.organs), drafts[output])
    return comparison


def _outliers(before: dict[CaseFolder, Agreement]) -> set[str]:
    usual = np.median([1 - agreement.dice for agreement in before.values()])
    odd = {case.patient for case, agreement in before.items() if 1 - agreement.dice > _OUTLIER * max(usual, 0.02)}
    return odd if len({case.patient for case in before} - odd) > 1 else set()


def _agreement(case: CaseFolder, model: LiverModel, threads: int | None) -> Agreement:
    found = OrientedScan(segment(read_image(case.ct), model=Model(model), threads=threads).labels)
    reference = OrientedScan(read_image(case.labels))
    ours, theirs = (labels.volume.voxels == LIVER for labels in (found, reference))
    return Agreement(overlap(ours, theirs), 100 * (np.count_nonzero(ours) / np.count_nonzero(theirs) - 1))
