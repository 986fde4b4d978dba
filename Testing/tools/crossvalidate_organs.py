"""Cross-validate the organ model on the liver's three folds, scoring only against labels that people drew.

OUT is a finished cross-validation of the liver, whose fold models supply the liver. Writes OUT/organs<n>.npz and
OUT/organs.csv. Run again, it carries on where it stopped.
"""

import functools
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LiverACMLib import segment
from LiverACMLib.labels import LIVER, NAMES
from LiverACMLib.learning.cases import all_cases
from LiverACMLib.model import Model, load_model, save_model
from LiverACMLib.organs.recipe import ORGAN_RECIPES
from LiverACMLib.organs.training import score_of
from LiverACMLib.scan.oriented import array_view
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.volume import overlap
from LiverACMLib.training import train_others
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
    return [label for label in NAMES if label != LIVER and case.annotates(label) and label not in case.model_labelled]


def organ_folds(cases):
    """The liver's folds, and then the patients who have only other organs drawn."""
    folds = fold_of_patients(cases)
    others = sorted({case.patient for case in cases if drawn_by_people(case)} - set(folds))
    return folds | {patient: n % FOLDS for n, patient in enumerate(others)}


def scored_labels(case):
    return [LIVER] * len(scored_cases([case])) + drawn_by_people(case)


def trained_organs(cases, recipe, path):
    return trained(path, lambda report: Model(organs=train_others(cases, recipe, 0, report))).organs


def dice_of(found, reference, labels):
    return overlap(np.isin(array_view(found), labels), np.isin(array_view(reference), labels))


def score(case, model):
    result, reference = segment(case.ct, organs="all", model=model), read_image(case.labels)
    return [
        {
            "case": case.path.name,
            "label": label,
            "dice": dice_of(result.labels, reference, [label]),
            "flagged": any(NAMES[label] in reason for reason in result.reasons),
            "status": result.status,
        }
        for label in scored_labels(case)
    ]


def score_peer(case, command, meanings):
    """`meanings` has, for each of the peer's labels from 1 up, ours that it stands for."""
    with tempfile.TemporaryDirectory() as folder:
        run_peer(command, case.ct, Path(folder))
        output = Path(folder, "peer.nii.gz")
        found, reference = (sitk.GetArrayFromImage(read_image(path)) for path in (output, case.labels))
    return [
        {"label": label, "dice": overlap(found == theirs, np.isin(reference, ours))}
        for theirs, ours in enumerate(meanings, 1)
        for label in set(ours) & set(scored_labels(case))
    ]


def print_table(rows):
    print(f"{'Jaccard %':14}{'scans':>7}{'median':>8}{'mean':>8}{'worst':>8}")
    for label, name in NAMES.items():
        if jaccard := [100 * row["dice"] / (2 - row["dice"]) for row in rows if row["label"] == label]:
            print(f"{name:14}{len(jaccard):7}{np.median(jaccard):8.1f}{np.mean(jaccard):8.1f}{min(jaccard):8.1f}")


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
        shown = [case for case in cases if set(drawn_by_people(case)) & {label for ours in meanings for label in ours}]
        print_table([row for case in shown for row in score_peer(case, options.peer, meanings)])
        return
    settings = [repr(recipe), [case.path.name for case in cases]]
    require_same_run(parser, out / "organ settings.json", settings)

    folds, rows = organ_folds(cases), []
    for fold in options.folds:
        seen = [case for case in cases if folds.get(case.patient) != fold]
        model = Model(
            load_model(out / f"fold{fold}.npz").liver, trained_organs(seen, recipe, out / f"organs{fold}.npz")
        )
        for case in (case for case in cases if folds.get(case.patient) == fold and scored_labels(case)):
            rows += remembered(out / "organ scores" / f"{case.path.name}.json", functools.partial(score, case, model))
    write_csv(rows, out / "organs.csv")
    print_table(rows)
    if options.final:
        final = trained_organs(cases, recipe, out / "organs.npz")
        scores = (
            score_of(own.label, [row["dice"] for row in rows if row["label"] == own.label]) for own in final.scores
        )
        save_model(Model(organs=replace(final, scores=tuple(scores))), options.final)


if __name__ == "__main__":
    main()
