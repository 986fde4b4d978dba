"""Adapt a fold's model to five of the patients that it never saw, and score it on the rest of them.

OUT is a finished cross-validation. A site is the labels as published, or the same scans under another convention.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LiverACMLib import segment
from LiverACMLib.model import load_model
from LiverACMLib.training import adaptation
from LiverACMLib.training.cases import all_cases
from Testing.phantoms import dice
from Testing.tools.crossvalidate import FOLDS, fold_of_patients, parser_for_folders, read_case, scored_cases

TAUGHT = 5


def without_veins(case, liver):
    """As many radiologists draw it: the veins, which people labelled in the IRCAD scans, are left out."""
    veins = sitk.ReadImage(case.path / "veins.nii.gz")
    return liver * sitk.Not(sitk.Or(veins == 1, veins == 2))


def wider(case, liver):
    """Drawn 2 mm further out within each slice."""
    return sitk.BinaryDilate(liver, [round(2 / liver.GetSpacing()[0])] * 2 + [0])


SITES = {"as published": lambda case, liver: liver, "2 mm wider": wider, "without veins": without_veins}


def trial(site, taught, unseen, model):
    """The advice, and the mean Dice on `unseen` before and after adapting, whatever the advice."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "site")
        for case in taught:
            (folder / case.path.name).mkdir(parents=True)
            (folder / case.path.name / "ct.nii.gz").symlink_to(case.ct.absolute())
            sitk.WriteImage(site(case, read_case(case)[1]), folder / case.path.name / "labels.nii.gz")
        adapting = adaptation.Adaptation(all_cases(folder), load_model(model).liver, lambda step: None)
        models = load_model(model), replace(load_model(model), liver=adapting.adapted())
        is_advised = adapting.compare().adapted_is_better
    pairs = ((ct, site(case, liver)) for case in unseen for ct, liver in [read_case(case)])
    return is_advised, *np.mean(
        [[dice(segment(ct, model=one).labels, liver) for one in models] for ct, liver in pairs], 0
    )


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("--site", choices=SITES, default="as published")
    parser.add_argument("--folds", type=int, nargs="+", choices=range(FOLDS), default=range(FOLDS))
    options = parser.parse_args(arguments)
    cases = scored_cases(all_cases(options.scans))
    folds, site = fold_of_patients(all_cases(options.scans)), SITES[options.site]
    print(f"{'fold':6}{'taught by':12}{'unseen':>7}{'before':>8}{'after':>8}  advice")
    for fold in options.folds:
        model = options.out / f"fold{fold}.npz"
        own = list({case.patient: case for case in cases if folds[case.patient] == fold}.values())
        if site is without_veins:
            own = [case for case in own if (case.path / "veins.nii.gz").exists()]
        count = min(TAUGHT, len(own) - 1)
        choices = {"the first": own}
        if options.site == "as published":
            scores = {case: dice(segment(case.ct, model=model).labels, read_case(case)[1]) for case in own}
            choices["the worst"] = sorted(own, key=scores.get)
        for name, order in choices.items():
            is_advised, before, after = trial(site, order[:count], order[count:], model)
            advice = "switch" if is_advised else "keep"
            print(f"{fold:<6}{name:12}{len(own) - count:7}{before:8.4f}{after:8.4f}  {advice}", flush=True)


if __name__ == "__main__":
    main()
