"""Cross-validate the organ model on the liver's three folds, scoring only against labels that people drew.

OUT is a finished cross-validation of the liver, whose fold models supply the liver, and to which `label_by_model` has
added the training scans of each fold. Writes OUT/organs<n>.npz and OUT/organs.csv. Run again, it carries on where it
stopped.
"""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from LiverACMLib import segment
from LiverACMLib.learning.score import Score
from LiverACMLib.model import Model, load_model, save_model
from LiverACMLib.scan.layout import array_view
from LiverACMLib.scan.overlap import dice, jaccard_from
from LiverACMLib.scan.reading import read_image
from LiverACMLib.structures import LIVER, all_organs
from LiverACMLib.training.cases import all_cases, load_cases
from LiverACMLib.training.organ_trainer import train_organs
from LiverACMLib.training.recipes import ORGAN_RECIPES
from Testing.tools.benchmark import run_peer
from Testing.tools.crossvalidate import (
    FOLDS,
    fold_of_patients,
    parser_for_folders,
    remembered,
    require_same_run,
    scored_cases,
    trained,
    write_csv,
)


def drawn_by_people(case):
    return [
        one for one in all_organs() if one != LIVER and case.annotates(one) and one.value not in case.model_labelled
    ]


def organ_folds(cases):
    """The liver's folds, and then the patients who have only other organs drawn."""
    folds = fold_of_patients(cases)
    others = sorted({case.patient for case in cases if drawn_by_people(case)} - set(folds))
    return folds | {patient: n % FOLDS for n, patient in enumerate(others)}


def scored_organs(case):
    return [LIVER] * len(scored_cases([case])) + drawn_by_people(case)


def labelled_for(out, fold=None):
    """The scans that `label_by_model` wrote for a fold to train on, or for the final model."""
    return all_cases(out / "labelled" / ("all" if fold is None else f"fold{fold}"))


def trained_organs(cases, recipe, path):
    def train(report):
        return Model(organs=train_organs(list(load_cases(cases, all_organs(), report).values()), recipe, 0, report))

    return trained(path, train).organs


def score(case, model):
    result, reference = segment(case.ct, organs="all", model=model), array_view(read_image(case.labels))
    return [
        {
            "case": case.path.name,
            "organ": organ.name,
            "dice": dice(array_view(result.labels) == organ.value, reference == organ.value),
            "organ_status": result.organ_status[organ.name],
            "status": result.status,
        }
        for organ in scored_organs(case)
        if organ.value in reference  # an organ that was removed has no overlap to score
    ]


def score_peer(case, command, meanings):
    """`meanings` has, for each of the peer's labels from 1 up, ours that it stands for."""
    with tempfile.TemporaryDirectory() as folder:
        run_peer(command, case.ct, Path(folder))
        found, reference = (array_view(read_image(path)) for path in (Path(folder, "peer.nii.gz"), case.labels))
    return [
        {"organ": organ.name, "dice": dice(found == theirs, np.isin(reference, ours))}
        for theirs, ours in enumerate(meanings, 1)
        for organ in scored_organs(case)
        if organ.value in ours
    ]


def dice_of(organ, rows):
    return [row["dice"] for row in rows if row["organ"] == organ.name]


def print_table(rows):
    print(f"{'Jaccard %':14}{'scans':>7}{'median':>8}{'mean':>8}{'worst':>8}")
    for organ in all_organs():
        if jaccard := list(map(jaccard_from, dice_of(organ, rows))):
            print(f"{organ.name:14}{len(jaccard):7}", *(f"{of(jaccard):7.1f}" for of in (np.median, np.mean, min)))


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("--folds", type=int, nargs="+", choices=range(FOLDS), default=range(FOLDS))
    parser.add_argument("--final", type=Path, metavar="MODEL", help="then train on all, and store these scores in it")
    parser.add_argument("--peer", metavar="COMMAND", help="score this instead; it has {input} and {output} in it")
    parser.add_argument("--peer-labels", nargs="+", metavar="N", help="ours for each of the peer's, as in: 1 2 3+4 0 5")
    options = parser.parse_args(arguments)
    cases, out, recipe = all_cases(options.scans), options.out, ORGAN_RECIPES["default"]
    if options.peer:
        meanings = [list(map(int, labels.split("+"))) for labels in options.peer_labels]
        shown = [case for case in cases if any(one.value in ours for one in drawn_by_people(case) for ours in meanings)]
        print_table([row for case in shown for row in score_peer(case, options.peer, meanings)])
        return
    settings = [repr(recipe), [case.path.name for case in cases]]
    require_same_run(parser, out / "organ settings.json", settings)

    folds, rows = organ_folds(cases), []
    for fold in options.folds:
        organs = trained_organs(labelled_for(out, fold), recipe, out / f"organs{fold}.npz")
        model = Model(load_model(out / f"fold{fold}.npz").liver, organs)
        for case in (case for case in cases if folds.get(case.patient) == fold and scored_organs(case)):
            rows += remembered(out / "organ scores" / f"{case.path.name}.json", functools.partial(score, case, model))
    write_csv(rows, out / "organs.csv")
    print_table(rows)
    if options.final:
        final = trained_organs(labelled_for(out), recipe, out / "organs.npz")
        scores = {organ: Score.of(dice_of(organ, rows)) for organ in final.scores}
        save_model(Model(organs=replace(final, scores=scores)), options.final)


if __name__ == "__main__":
    main()
