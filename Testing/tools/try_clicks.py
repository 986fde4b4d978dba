"""Score clicks by a simulated user, who clicks the deepest point of the largest error, on each scan's own grid.

OUT is a finished cross-validation with the models of `train_clicks`. Each scan is segmented and corrected by models
that never saw its patient. Prints the mean and worst Dice after each click, and writes OUT/clicks.csv.
"""

import time
from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from LiverACMLib import segment
from LiverACMLib.model import load_model
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.overlap import dice
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.structures import organs_named
from LiverACMLib.training.cases import all_cases
from Testing.tools.crossvalidate import FOLDS, fold_model, parser_for_folders, write_csv
from Testing.tools.crossvalidate_organs import organ_folds, scored_organs

CLICKS = 5
_LATTICE_MM = 1.5  # the user looks at about every voxel of so fine a lattice


def next_click(found, truth):
    """The point, on the grid of both masks, and whether it is in the organ; None if there is no error."""
    steps = np.maximum(1, np.rint(_LATTICE_MM / found.grid.spacing)).astype(int)
    ours, theirs = (mask.voxels[:: steps[0], :: steps[1], :: steps[2]] for mask in (found, truth))
    errors = []
    for inside, wrong in (True, theirs & ~ours), (False, ours & ~theirs):
        pieces, count = ndimage.label(wrong)
        if count:
            sizes = np.bincount(pieces[wrong])
            errors.append((sizes.max(), inside, pieces == sizes.argmax()))
    if not errors:
        return None
    _, inside, error = max(errors, key=lambda one: one[0])
    (box,) = ndimage.find_objects(error.view(np.uint8))
    image = sitk.GetImageFromArray(np.pad(~error[box], 1, constant_values=True).view(np.uint8))
    image.SetSpacing((steps * found.grid.spacing)[::-1].tolist())
    depth = sitk.GetArrayFromImage(sitk.SignedMaurerDistanceMap(image, useImageSpacing=True))[1:-1, 1:-1, 1:-1]
    index = np.add(np.unravel_index((depth * error[box]).argmax(), depth.shape), [part.start for part in box])
    return found.grid.origin + index * steps * found.grid.spacing, inside


def curve(result, organ, reference):
    """The Dice before any click and after each, and the seconds that each took."""
    truth = reference.volume.with_voxels(reference.volume.voxels == organ.value)
    truth = truth.crop(truth.grid.box_between(*truth.bounds_above(1)))
    scores, seconds = [], []
    for number in range(CLICKS + 1):
        found, grid = result.mask(organ), result.layout.grid
        room = grid.crop(grid.box_around([truth, found] if found.voxels.any() else [truth]))
        found, wanted = found.within(room), truth.within(room)
        scores.append(dice(found.voxels, wanted.voxels))
        if number < CLICKS and (click := next_click(found, wanted)):
            points, started = (
                {"inside" if click[1] else "outside": [result.layout.to_physical(click[0])]},
                time.perf_counter(),
            )
            result = result.corrected(**points, structure=organ.name, threads=1)
            seconds.append(time.perf_counter() - started)
    return scores, seconds


def print_table(rows):
    print(f"{'':22}", *(f"{number:6}" for number in range(CLICKS + 1)), " most that a click cost")
    for name in dict.fromkeys(row["organ"] for row in rows):
        scores = np.array([[row[str(number)] for number in range(CLICKS + 1)] for row in rows if row["organ"] == name])
        print(f"{f'{name}, mean of {len(scores)}':22}", *(f"{value:.4f}" for value in scores.mean(axis=0)), end="  ")
        print(f"{-np.diff(scores).min():.4f}\n{'  worst':22}", *(f"{value:.4f}" for value in scores.min(axis=0)))
    print(f"median seconds for a click, on one thread: {np.median([row['seconds'] for row in rows]):.3f}")


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("--organs", default="liver,spleen,kidneys")
    options = parser.parse_args(arguments)
    cases, wanted = all_cases(options.scans), organs_named(options.organs)
    folds, models = organ_folds(cases), [fold_model(options.out, fold) for fold in range(FOLDS)]

    def rows_of(case):
        organs, fold = [organ for organ in scored_organs(case) if organ in wanted], folds.get(case.patient)
        if not organs:
            return []
        result = segment(case.ct, organs=[organ.name for organ in organs], model=models[fold], threads=1)
        result = replace(result, click_model=load_model(options.out / f"clicks{fold}.npz").clicks)
        reference = OrientedScan(read_image(case.labels), result.layout.reversed_axes)
        return [
            {"case": case.path.name, "organ": organ.name, **{str(n): value for n, value in enumerate(scores)}}
            | {"seconds": np.median(seconds)}
            for organ in organs
            for scores, seconds in [curve(result, organ, reference)]
        ]

    with using_threads():
        rows = [row for own in each(rows_of, cases) for row in own]
    write_csv(rows, options.out / "clicks.csv")
    print_table(rows)


if __name__ == "__main__":
    main()
