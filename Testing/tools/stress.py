"""Try the models of a finished cross-validation on spoiled copies of the scans that they never saw.

Prints a row for each kind of damage, then the volumes of each patient's contrast phases. Every scan's figures go
to OUT/stress.csv.
"""

import functools
from collections import Counter
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from LiverACMLib import segment
from LiverACMLib.model import Model
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.training.cases import all_cases
from Testing.phantoms import dice
from Testing.tools.crossvalidate import (
    FOLDS,
    fold_model,
    fold_of_patients,
    parser_for_folders,
    read_case,
    scored_cases,
    write_csv,
)
from Testing.tools.degradations import DEGRADATIONS
from Testing.tools.train_anatomy import all_folds, is_negative, series_in

FLIPS = "upside down", "front to back", "mirrored", "turned half round"


def liver_ml(mask):
    return np.count_nonzero(sitk.GetArrayViewFromImage(mask)) * np.prod(mask.GetSpacing()) / 1000


def stress_case(case, model, kinds):
    whole = read_case(case)
    rows = []
    for kind in kinds:
        if spoiled := DEGRADATIONS[kind](*whole):
            result = segment(spoiled[0], model=model, threads=1)
            cropped = spoiled[1].GetSpacing() == whole[1].GetSpacing() and spoiled[1].GetSize() != whole[1].GetSize()
            rows.append(
                {
                    "kind": kind,
                    "case": case.path.name,
                    "dice": dice(result.labels, spoiled[1]),
                    "liver_ml": liver_ml(spoiled[1]),
                    "cropped_away": 1 - liver_ml(spoiled[1]) / liver_ml(whole[1]) if cropped else 0,
                    "confidence": result.confidence,
                    "status": result.status,
                    "partial": bool(result.partial),
                    "reasons": " ".join(result.reasons),
                }
            )
    return rows


def print_table(rows, kinds):
    print(f"{'':18} scans  mean median worst     ok review absent partial  ok below 0.90")
    for kind in kinds:
        chosen = [row for row in rows if row["kind"] == kind]
        scores = [row["dice"] for row in chosen] or [np.nan]
        counts = [sum(row["status"] == status for row in chosen) for status in ("ok", "review", "absent")]
        counts.append(sum(row["partial"] for row in chosen))
        missed = sum(row["status"] == "ok" and row["dice"] < 0.9 for row in chosen)
        averages = (f"{average(scores):.3f}" for average in (np.mean, np.median, min))
        print(f"{kind:18} {len(chosen):5}", *averages, *(f"{count:6}" for count in [*counts, missed]))
    for kinds_of, name in (FLIPS, "flipped"), (set(kinds) - set(FLIPS), "other"):
        called = ["anatomy appears" in row["reasons"] for row in rows if row["kind"] in kinds_of]
        print(f"{name} scans called flipped: {sum(called)} of {len(called)}")
    for words in "voxel spacing of", "stacked", "look like an abdomen":
        named = Counter(row["kind"] for row in rows if words in row["reasons"])
        print(f"reasons with {words!r}:", dict(named))
    good = [row for row in rows if row["kind"] == "clean" and row["dice"] > 0.95 and not row["partial"]]
    print(f"clean whole livers above 0.95 sent to review: {sum(row['status'] != 'ok' for row in good)} of {len(good)}")
    for name, low, high in ("under 0.5 %", -1, 0.005), ("0.5 to 2 %", 0.005, 0.02), ("over 2 %", 0.02, 0.999):
        cut = [row for row in rows if "grazed" in row["kind"] and low < row["cropped_away"] <= high]
        print(f"grazed livers with {name} cut off, called partial: {sum(row['partial'] for row in cut)} of {len(cut)}")
    errors = [abs(row["confidence"] - row["dice"]) for row in rows if row["status"] != "absent" and row["liver_ml"]]
    print(f"median gap between confidence and Dice: {np.median(errors):.3f}")


def print_phases(cases, folds, models):
    for case in cases:
        if case.phase:
            print(f"{case.path.name:22}", segment(case.ct, model=models[folds[case.patient]]).headline())


def print_series(cases, folder, models):
    """The liver's and the organs' models never saw a series; the anatomy is that of the fold that left it out."""
    series = series_in(folder)
    folds, found = all_folds(cases, series), []
    for name, (patient, read) in series.items():
        result = segment(read(), organs="all", model=Model(anatomy=models[folds[patient]].anatomy))
        organs = [organ for organ, ml in result.volumes_ml.items() if ml]
        print(f"{name:22}", result.headline().splitlines()[0], "|", ", ".join(organs))
        found += [bool(organs)] * is_negative(name)
    print(f"heads and limbs with any organ: {sum(found)} of {len(found)}")


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("--series", type=Path, help="also score these, as `train_anatomy` takes them")
    parser.add_argument("--only", nargs="+", choices=DEGRADATIONS, default=list(DEGRADATIONS), metavar="KIND")
    options = parser.parse_args(arguments)
    cases = all_cases(options.scans)
    folds = fold_of_patients(cases)
    models = [fold_model(options.out, fold) for fold in range(FOLDS)]
    stress = functools.partial(stress_case, kinds=options.only)
    with using_threads():
        by_case = each(lambda case: stress(case, models[folds[case.patient]]), scored_cases(cases))
    rows = [row for case_rows in by_case for row in case_rows]
    write_csv(rows, options.out / "stress.csv")
    print_table(rows, options.only)
    print_phases(cases, folds, models)
    if options.series:
        print_series(cases, options.series, models)


if __name__ == "__main__":
    main()
