"""Cross-validate the layers and the plans from the CT alone, with the livers of a finished `crossvalidate`.

Writes OUT/layers<n>.npz and OUT/layers.csv. With --stamp, the scores and the width of the ranges go into the bundled
model.
"""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverACMLib import InputError, from_labels, segment
from LiverACMLib.layers.layer import numbered
from LiverACMLib.layers.lesion_list import lesions_in
from LiverACMLib.learning.score import Score
from LiverACMLib.model import BUNDLED, Model, load_model, save_model
from LiverACMLib.planning.cuts import OPERATIONS
from LiverACMLib.scan.overlap import dice
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.structures import LAYERS, LIVER
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.layer_cases import (
    UNKNOWN_VEIN,
    layer_file,
    load_layer_case,
    load_shape,
    read_layer,
    shape_files,
    teaches_layers,
)
from LiverACMLib.training.layer_trainer import train_layers
from LiverACMLib.training.recipes import LAYER_RECIPES
from Testing.tools.crossvalidate import (
    FOLDS,
    fold_of_patients,
    parser_for_folders,
    read_case,
    scored_cases,
    seen_by,
    trained,
    write_csv,
)

PLANS = "right", "left", "extended-right"
MEASURABLE_MM = 10


def layers_of_fold(cases, shapes, fold, path):
    """A shape is left out with any scan of its number, as lits001 is the liver of lossless001.

    So is each model-labelled scan, as its model has seen the patients of every fold.
    """
    seen = seen_by(cases, fold)
    unseen = {case.path.name[-3:] for case in cases if case not in seen and layer_file(case, "segments").exists()}

    def train(report):
        files = [
            pair for pair in shape_files(shapes, seen).items() if pair[0].name.removeprefix("lits")[:3] not in unseen
        ]
        loaded = each(
            lambda case: load_layer_case(case, LAYERS),
            [one for one in seen if teaches_layers(one, LAYERS) and LIVER.value not in one.model_labelled],
        )
        divisions = each(lambda pair: load_shape(*pair), files)
        return Model(layers=train_layers(loaded, divisions, LAYER_RECIPES["default"], 0, report))

    return trained(path, train).layers


def score(case, model, is_liver_given):
    ct, reference = read_case(case)
    result = (
        from_labels(ct, reference, model=model, layers="all")
        if is_liver_given
        else segment(ct, model=model, layers="all")
    )
    scan, liver = result.anatomy.scan, result.layout.view(reference)
    grid = scan.grid.crop(scan.grid.box_between(*liver.bounds_above(1, 45)))
    true = {name: own.within(grid) for name in LAYERS if (own := read_layer(case, scan, name))}
    found = {name: layer.labels.within(grid).voxels for name, layer in result.inside.layers.items()}
    row = {"case": case.path.name, "segments_status": result.layer_status["segments"]}
    row |= segment_scores(result, found["segments"], true["segments"].voxels, true["lesions"].voxels > 0)
    row |= vein_scores(found["veins"], true["veins"].voxels if "veins" in true else None, liver.within(grid).voxels > 0)
    return row | lesion_scores(result, found["lesions"], numbered(true["lesions"]))


def segment_scores(result, found, true, lesions):
    counts = np.bincount(true[(true > 0) & ~lesions], minlength=9)
    row = {
        "segments": np.mean([dice(found == n, true == n) for n in range(1, 9)]),
        "left_share_error": 100 * abs(np.mean(found[found > 0] < 5) - np.mean(true[true > 0] < 5)),
    }
    for name in PLANS:
        plan, percent = result.plan(name), 100 * (1 - counts[list(OPERATIONS[name][1])].sum() / counts.sum())
        low, high = plan.remnant_percent_range or (np.nan, np.nan)  # a partial liver gives none
        row |= {f"{name}_error": abs((plan.remnant_percent or np.nan) - percent), f"{name}_width": high - low}
        row[f"{name}_cut_off"] = float(any("may lose" in warning for warning in plan.warnings))
        reach = (high if percent > (plan.remnant_percent or 0) else low) - (plan.remnant_percent or np.nan)
        row[f"{name}_leeway"] = row[f"{name}_error"] / abs(reach)
    return row


def vein_scores(found, true, liver):
    if true is None:
        return dict.fromkeys(("veins", "portal", "hepatic"), np.nan)
    known = liver & (true != UNKNOWN_VEIN)
    trees = {
        name: dice((found == value) & known, (true == value) & known) for value, name in ((1, "portal"), (2, "hepatic"))
    }
    return {"veins": dice((found > 0) & liver, (true > 0) & liver), **trees}


def lesion_scores(result, found, true):
    """A lesion is found if a candidate overlaps it. Each measurable one is clicked in a result that lacks it."""
    measurable = [one for one in lesions_in(true, None, result.anatomy.scan) if one.diameter_mm >= MEASURABLE_MM]
    empty = replace(result.inside.layers["lesions"], labels=true.grid.nothing(), edited=True)
    without, clicked = replace(result, inside=result.inside.replacing([empty])), []
    for one in measurable:
        (box,) = ndimage.find_objects((own := true.voxels == one.number).view(np.uint8))
        part = true.with_voxels(own).crop(box).padded(1)
        deepest = part.grid.points(ndimage.distance_transform_edt(part.voxels, part.grid.spacing).argmax()[None])
        try:
            after = without.corrected([result.layout.to_physical(deepest[:, 0])], structure="lesions")
        except InputError:  # it lies wholly outside the liver that was found
            clicked.append(0.0)
            continue
        added = after.inside.layers["lesions"].labels.within(true.grid)
        clicked.append(dice(added.voxels == added.at(deepest)[0], own) if added.at(deepest)[0] else 0.0)
    hit = set(true.voxels[found > 0].tolist())
    return {
        "lesions": dice(found > 0, true.voxels > 0) if true.voxels.any() else np.nan,
        "measurable": len(measurable),
        "found": sum(one.number in hit for one in measurable),
        "false": len(result.lesions) - len(set(found[true.voxels > 0].tolist()) - {0}),
        "clicked": " ".join(f"{value:.3f}" for value in clicked),
    }


def print_table(rows):
    def column(*names):
        values = np.array([row[name] for row in rows for name in names], float)
        return values[~np.isnan(values)]

    for name in "segments", "left_share_error", "veins", "portal", "hepatic", "lesions", "false":
        print(f"{name:16} mean {(own := column(name)).mean():.3f}, median {np.median(own):.3f}, of {len(own)} scans")
    print(
        f"lesions of {MEASURABLE_MM} mm or more found: {column('found').sum():.0f} of {column('measurable').sum():.0f}"
    )
    print(
        f"after one click, median Dice {np.median([float(one) for row in rows for one in row['clicked'].split()]):.3f}"
    )
    for figure in "error", "width", "cut_off":
        values = column(*(f"{name}_{figure}" for name in PLANS))
        print(f"remnant's {figure:6} mean {values.mean():.2f}, largest {values.max():.2f}, of {len(values)} plans")
    needed, leeway = column(*(f"{name}_leeway" for name in PLANS)), leeway_of(rows)
    print(f"ranges hold {np.sum(needed <= 1)} plans as trained, and {np.sum(needed <= leeway)} widened by {leeway}")
    print("segments sent to review:", [row["case"] for row in rows if row["segments_status"] == "review"])


def leeway_of(rows):
    """The least that makes nine in ten ranges hold."""
    needed = [row[f"{name}_leeway"] for row in rows for name in PLANS]
    return float(np.ceil(100 * np.nanquantile(needed, 0.9, method="inverted_cdf")) / 100)


def stamp(rows):
    scores = {name: Score.of([row[name] for row in rows if not np.isnan(row[name])]) for name in LAYERS}
    own = load_model(BUNDLED / "layers.npz").layers
    stamped = replace(own, scores=scores, usual=replace(own.usual, leeway=leeway_of(rows)))
    save_model(Model(layers=stamped), BUNDLED / "layers.npz")


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("shapes", type=Path, help="the livers without a CT")
    parser.add_argument("--folds", type=int, nargs="+", choices=range(FOLDS), default=range(FOLDS))
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--stamp", action="store_true")
    either.add_argument("--true-liver", action="store_true", help="find the layers in the liver that people drew")
    options = parser.parse_args(arguments)
    cases, out, rows = all_cases(options.scans), options.out, []
    folds = fold_of_patients(cases)
    for fold in options.folds:
        layers = layers_of_fold(cases, options.shapes, fold, out / f"layers{fold}.npz")
        model = Model(load_model(out / f"fold{fold}.npz").liver, layers=layers)
        own = [case for case in scored_cases(cases) if folds[case.patient] == fold]
        own = [case for case in own if layer_file(case, "segments").exists()]
        with using_threads():
            rows += each(functools.partial(score, model=model, is_liver_given=options.true_liver), own)
    write_csv(rows, out / "layers.csv")
    print_table(rows)
    if options.stamp:
        stamp(rows)


if __name__ == "__main__":
    main()
