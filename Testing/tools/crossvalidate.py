"""Cross-validate the liver model on three fixed patient-wise folds, scoring each scan on its own grid.

Writes OUT/fold<n>.npz, OUT/scans.csv and OUT/worst.png. Run again, it carries on where it stopped.
"""

import argparse
import csv
import functools
import hashlib
import json
import sys
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

import LiverACMLib
from LiverACMLib import evaluate, segment
from LiverACMLib.export.files import staged
from LiverACMLib.export.picture import GREEN, ORANGE, three_planes
from LiverACMLib.model import Model, load_model, save_model
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.resample import resample
from LiverACMLib.structures import LIVER
from LiverACMLib.training.cases import all_cases, load_cases, showing
from LiverACMLib.training.from_folder import with_phases
from LiverACMLib.training.liver_trainer import train_liver
from LiverACMLib.training.recipes import RECIPES

FOLDS = 3
SCORED = "lits", "btcv"  # labelled by people; other cases are only trained on
WORST_SHOWN = 6
LOOKALIKES = {"lits022", "lits023"}  # probably one patient, in two folds


def scored_cases(cases):
    return [case for case in cases if case.path.name.startswith(SCORED) and case.annotates(LIVER)]


def fold_of_patients(cases):
    """The scored patients, dealt out in order of name; then those with several phases. Others belong to no fold."""
    scored = sorted({case.patient for case in scored_cases(cases)})
    phased = sorted({case.patient for case in cases if case.phase} - set(scored))
    return {patient: n % FOLDS for n, patient in enumerate(scored + phased)}


def seen_by(cases, fold):
    """Those that a fold's models may learn from."""
    folds = fold_of_patients(cases)
    unseen = {patient for patient, own in folds.items() if own == fold}
    unseen |= LOOKALIKES if LOOKALIKES & unseen else set()
    return [case for case in cases if case.patient not in unseen]


def read_case(case):
    return read_image(case.ct), read_image(case.labels) == LIVER.value


def parser_for_folders(description):
    """For the tools that go on from a finished cross-validation."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("scans", type=Path, help="the training folder; for the organs, as label_by_rule wrote it")
    parser.add_argument("out", type=Path, help="the cross-validation's folder")
    return parser


def remembered(path, make):
    """The JSON value in `path`, made and stored first if it is not there."""
    if not path.exists():
        with staged([path], overwrite=False) as drafts:
            drafts[path].write_text(json.dumps(make()))
    return json.loads(path.read_text())


def require_same_run(parser, path, settings):
    """Refuse to go on from folds that other settings, scans or code made."""
    source = sorted(
        path for folder in (*LiverACMLib.__path__, Path(__file__).parent) for path in Path(folder).rglob("*.py")
    )
    settings = [*settings, hashlib.sha256(b"".join(file.read_bytes() for file in source)).hexdigest()]
    if remembered(path, lambda: settings) != settings:
        parser.error(f"{path.parent} holds a run with other settings, scans or code; give a new folder")


def trained(path, train_model):
    """The model in `path`, made first by `train_model(report)` if it is not there."""
    started = time.monotonic()

    def report(step):
        print(f"{path.stem}  {time.monotonic() - started:4.0f} s  {step}", file=sys.stderr, flush=True)

    if not path.exists():
        with staged([path], overwrite=False) as drafts, using_threads():
            save_model(train_model(report), drafts[path])
    return load_model(path)


def liver_of_fold(cases, fold, recipe, seed, path, carry_phases=False):
    seen = seen_by(cases, fold)

    def train(report):
        loaded = showing(LIVER, load_cases(seen, [LIVER], report).values(), report)
        loaded += with_phases(seen, loaded, seed, report) if carry_phases else []
        return Model(train_liver(loaded, recipe, seed, report))

    return trained(path, train)


def fold_model(out, fold):
    """All the parts in a cross-validation's folder that never saw this fold's patients."""
    organs = out / f"organs{fold}.npz"
    liver, anatomy = load_model(out / f"fold{fold}.npz").liver, load_model(out / f"anatomy{fold}.npz").anatomy
    return Model(liver, load_model(organs).organs if organs.exists() else None, anatomy)


def score(case, fold, model):
    ct, reference = read_case(case)
    result = segment(ct, model=model)
    return {
        "case": case.path.name,
        "fold": fold,
        "slice_mm": round(max(ct.GetSpacing()), 3),
        **evaluate(result, reference)["liver"],
        "status": result.status,
        "confidence": result.confidence,
        "partial": bool(result.partial),
    }


def contact_sheet(rows, cases, out):
    """The worst scans, each cut through its largest error: the reference in green, ours in orange."""
    strips = []
    for row in sorted(rows, key=lambda row: row["dice"])[:WORST_SHOWN]:
        ct, reference = read_case(next(case for case in cases if case.path.name == row["case"]))
        found = segment(ct, model=out / f"fold{row['fold']}.npz").labels
        wrong = OrientedScan(sitk.NotEqual(found, reference))
        errors = resample(wrong.volume, wrong.grid.with_spacing(18.0), window=(0, 1))
        worst = errors.grid.points(np.array([errors.voxels.argmax()]))[:, 0]
        caption = f"{row['case']}   Dice {row['dice']:.3f}   {row['status']}, expected {row['confidence']:.3f}"
        strips.append(np.asarray(three_planes(ct, [(reference, GREEN), (found, ORANGE)], caption, worst)))
    return Image.fromarray(np.vstack(strips))


def write_csv(rows, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def print_table(rows):
    def column(name, among=rows):
        return np.array([row[name] for row in among], float)

    names = "dice", "voe", "rvd", "assd", "rmsd", "msd", "score", "confidence"
    print(f"{'case':10}", *(f"{name:>10}" for name in names), " status")
    for row in rows:
        print(f"{row['case']:10}", *(f"{column(name, [row])[0]:10.3f}" for name in names), "", row["status"])
    for label, average in ("mean", np.mean), ("median", np.median):
        print(f"{label:10}", *(f"{average(column(name)):10.4f}" for name in names))
    thin = [row for row in rows if row["slice_mm"] <= 2.5]
    print(f"{len(rows)} scans; worst Dice {column('dice').min():.3f}")
    print(f"median volume error {np.median(np.abs(column('rvd'))):.2f} %")
    if thin:
        print(f"score on the {len(thin)} scans with slices of 2.5 mm or less: {column('score', thin).mean():.1f}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="a training folder")
    parser.add_argument("out", type=Path)
    parser.add_argument("--recipe", choices=RECIPES, default="default", help="quick is for trying ideas")
    parser.add_argument("--folds", type=int, nargs="+", choices=range(FOLDS), default=range(FOLDS))
    parser.add_argument("--carry-phases", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    cases, out, recipe = all_cases(options.scans), options.out, RECIPES[options.recipe]
    folds = fold_of_patients(cases)
    if len({case.patient for case in scored_cases(cases)}) < FOLDS:
        parser.error(f"too few patients whose cases' names start with {' or '.join(SCORED)}")
    settings = [repr(recipe), options.seed, options.carry_phases, [case.path.name for case in cases]]
    require_same_run(parser, out / "settings.json", settings)

    rows = []
    for fold in options.folds:
        model = liver_of_fold(cases, fold, recipe, options.seed, out / f"fold{fold}.npz", options.carry_phases)
        rows += [
            remembered(out / "scores" / f"{case.path.name}.json", functools.partial(score, case, fold, model))
            for case in scored_cases(cases)
            if folds[case.patient] == fold
        ]
    rows.sort(key=lambda row: row["case"])
    write_csv(rows, out / "scans.csv")
    contact_sheet(rows, cases, out).save(out / "worst.png")
    print_table(rows)


if __name__ == "__main__":
    main()
