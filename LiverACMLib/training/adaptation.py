"""Adapt a model to a site's own cases, and find out whether that made it better."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..export.files import staged
from ..model import Model, chosen_model, save_model
from ..request import request_for
from ..scan.oriented import OrientedScan
from ..scan.overlap import dice
from ..scan.parallel import using_threads
from ..scan.reading import read_image
from ..segmentation import segment
from ..stages.liver.liver_model import LiverModel
from ..structures import LIVER
from .adapter import Adapter, AdaptingRecipe
from .cases import CaseFolder, all_cases, load_cases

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


class Adaptation:
    """A model and a site's cases."""

    def __init__(
        self, folders: Sequence[CaseFolder], start: LiverModel, report: Callable[[str], None], seed: int = 0,
        threads: int | None = None,
    ) -> None:  # fmt: skip
        self._report, self._threads = report, threads
        with using_threads(threads):
            cases = {path: case for path, case in load_cases(folders, [LIVER], report).items() if case.organs}
            scored = [path for path, case in cases.items() if not case.model_labelled]
            self._patients = {case.patient for case in cases}
            self._scored_patients = sorted({case.patient for case in scored})
            if len(self._scored_patients) < _FOLDS:
                raise InputError(
                    f"Adapting needs the livers of at least {_FOLDS} patients that people drew or corrected, and "
                    f"found {len(self._scored_patients)}; add cases."
                )
            report("scoring the model as it is")
            self._before = {case: _agreement(case, start, threads) for case in scored}
            self._adapter = Adapter(start, list(cases.values()), AdaptingRecipe(), seed)

    def adapted(self, left_out: Sequence[str] = (), name: str = "final model") -> LiverModel:
        seen = {case: agreement for case, agreement in self._before.items() if case.patient not in left_out}
        taught = self._patients - {*left_out, *_outliers(seen)}
        with using_threads(self._threads):
            return self._adapter.adapted_to(taught, lambda step: self._report(f"{name}, {step}"))

    def compare(self) -> Comparison:
        """Adapt without each third of the patients in turn, and score on that third."""
        trials = []
        for fold in range(_FOLDS):
            left_out = self._scored_patients[fold::_FOLDS]
            model = self.adapted(left_out, f"trial {fold + 1} of {_FOLDS}")
            trials += [
                Trial(case.path.name, case.patient, before, _agreement(case, model, self._threads))
                for case, before in self._before.items()
                if case.patient in left_out
            ]
        return Comparison(tuple(sorted(trials, key=lambda trial: trial.case)))


def adapt_folder(
    folder: Path,
    output: Path,
    report: Callable[[str], None],
    start: str | os.PathLike[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Write the adapted model if it is the better, or else the given one."""
    given = chosen_model(start or None)
    liver, folders = request_for(LIVER.name, given).liver, all_cases(folder)
    with staged([output], overwrite, [path for case in folders for path in (case.ct, case.labels)]) as drafts:
        adaptation = Adaptation(folders, liver, report, seed, threads)
        comparison = adaptation.compare()
        save_model(
            replace(given, liver=adaptation.adapted() if comparison.adapted_is_better else liver), drafts[output]
        )
    return comparison


def _outliers(before: dict[CaseFolder, Agreement]) -> set[str]:
    usual = np.median([1 - agreement.dice for agreement in before.values()])
    odd = {case.patient for case, agreement in before.items() if 1 - agreement.dice > _OUTLIER * max(usual, 0.02)}
    return odd if len({case.patient for case in before} - odd) > 1 else set()


def _agreement(case: CaseFolder, model: LiverModel, threads: int | None) -> Agreement:
    found = OrientedScan(segment(read_image(case.ct), model=Model(model), threads=threads).labels)
    reference = OrientedScan(read_image(case.labels))
    ours, theirs = (labels.volume.voxels == LIVER.value for labels in (found, reference))
    return Agreement(dice(ours, theirs), 100 * (np.count_nonzero(ours) / np.count_nonzero(theirs) - 1))
