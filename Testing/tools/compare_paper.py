"""Repeat the paper's comparison on fold 0 of a finished cross-validation, and add what each stage is worth.

The paper's models are kept in OUT, so a second run only scores them.
"""

import time
from dataclasses import replace

import numpy as np

from LiverACMLib import evaluate, segment
from LiverACMLib.model import Model, load_model
from LiverACMLib.stages.liver.liver_model import Switches
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.recipes import RECIPES
from Testing.tools.crossvalidate import fold_of_patients, liver_of_fold, parser_for_folders, read_case, scored_cases

MEASURES = "dice", "voe", "rvd", "assd", "rmsd", "msd", "seconds"


def paper_model(cases, mean_shift, out):
    recipe = replace(RECIPES["paper"], switches=Switches(mean_shift))
    return liver_of_fold(cases, 0, recipe, 0, out / f"paper {mean_shift}.npz").liver


def variants(cases, out):
    voxel_wise, published, no_prior = (paper_model(cases, use, out) for use in ("off", "with prior", "without prior"))
    default = load_model(out / "fold0.npz").liver
    return {
        "paper: one atlas": replace(voxel_wise, spaces=voxel_wise.spaces[:1]),
        "paper: five atlases": voxel_wise,
        "paper: five atlases, mean-shift": published,
        "  mean-shift without the prior": no_prior,
        "  a plain mean for Choquet": replace(published, switches=Switches(fusion="mean")),
        "default": default,
        "  one atlas": replace(default, spaces=default.spaces[:1]),
        "  no mean-shift": replace(default, switches=Switches("off")),
        "  a plain mean for Choquet ": replace(default, switches=Switches(fusion="mean")),
        "  no surface stage": replace(default, outline=(), surface=()),
    }


def measure(ct, reference, model):
    started = time.perf_counter()
    labels = segment(ct, model=Model(model)).labels
    figures = {"seconds": time.perf_counter() - started, **evaluate(labels, reference)["liver"]}
    return [figures[name] for name in MEASURES]


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    options = parser.parse_args(arguments)
    cases = all_cases(options.scans)
    folds, models = fold_of_patients(cases), variants(cases, options.out)
    unseen = [read_case(case) for case in scored_cases(cases) if folds[case.patient] == 0]
    print(f"{f'means of {len(unseen)} scans':34}", *(f"{name:>8}" for name in MEASURES))
    for name, model in models.items():
        means = np.array([measure(ct, reference, model) for ct, reference in unseen], float).mean(axis=0)
        print(f"{name:34}", *(f"{value:8.4f}" for value in means), flush=True)


if __name__ == "__main__":
    main()
