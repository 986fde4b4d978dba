"""Give every scan the abdominal organs that nobody drew in it: by a model, and corrected with clicks.

SCANS is the folder that `label_by_rule` wrote, and OUT a cross-validation of the liver. Each fold trains a quick model
on the labels that its training scans have. OUT/labelled/all gets the three models' majority, and its pictures are what
`corrections.json` was written from. OUT/labelled/fold<n> gets that fold's model's own labels, so that no patient helps
to label the scans that their own score is trained on. The same clicks correct both.
"""

import json
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw

from LiverACMLib import from_labels, segment
from LiverACMLib.export.palette import colour_of
from LiverACMLib.export.slices import Frame, Outlines
from LiverACMLib.model import Model, load_model
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.overlap import dice
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.structures import LIVER, all_organs, named
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.recipes import ORGAN_RECIPES
from Testing.phantoms import voxels_of, with_voxels
from Testing.tools.crossvalidate import FOLDS, parser_for_folders, remembered
from Testing.tools.crossvalidate_organs import organ_folds, trained_organs
from Testing.tools.label_by_rule import write_case

# By case: points in LPS mm that are "inside" and "outside" an organ, the organs that are "absent" from the scan, and
# those that stayed "wrong" and are left unknown. A model chose them all from the pictures.
CORRECTIONS = Path(__file__).with_name("corrections.json")
LEAST_AGREEMENT = 0.7  # in Dice, of a fold's label with the one that was looked at
_CAVA = named("vena cava")
_ROWS, _COLUMNS, _TILE = 5, 5, (190, 255)


def corrected(ct, labels, corrections):
    """`labels` is an array on the CT's grid."""
    labels = labels * ~np.isin(labels, [named(name).value for name in corrections.get("absent", ())])
    clicked = dict.fromkeys([*corrections.get("outside", ()), *corrections.get("inside", ())])
    if not clicked:
        return labels
    result = from_labels(ct, with_voxels(ct, labels), threads=1)
    for name in clicked:
        points = {side: corrections.get(side, {}).get(name, ()) for side in ("inside", "outside")}
        result = result.corrected(**points, structure=name, threads=1)
    return voxels_of(result.labels)


def label_case(case, models, own_fold, corrections, out):
    ct, given = read_image(case.ct), voxels_of(read_image(case.labels))
    unknown = [organ for organ in all_organs() if not (case.annotates(organ) or organ.treatment.in_air)]

    def over_given(found):
        """LiTS counts part of the vena cava as liver, and a model that learned that would leave a gap in it."""
        return np.where((given == 0) | ((given == LIVER.value) & (found == _CAVA.value)), found, given)

    def found_by(fold):
        path = out / ".found" / f"{case.path.name}-{fold}.nrrd"
        if not path.exists():
            others = [organ.name for organ in unknown if organ != LIVER]
            found = segment(ct, organs=others, model=models[fold], threads=1).labels
            if LIVER in unknown:
                liver = segment(ct, model=models[fold], threads=1).labels
                found = sitk.Mask(found, liver * (found != _CAVA.value), LIVER.value, 1)
            sitk.WriteImage(found, path, True, 1)
        return over_given(voxels_of(sitk.ReadImage(path)))

    def write(folder, labels, organs):
        values = [organ.value for organ in organs]
        write_case(case, out / folder, with_voxels(ct, over_given(labels * np.isin(labels, values))), values)

    opinions = list(map(found_by, range(FOLDS))) if unknown else [given] * FOLDS
    first, second, third = opinions
    majority = corrected(
        ct, np.where(second == third, second, first * ((first == second) | (first == third))), corrections
    )
    right = [organ for organ in unknown if organ.name not in corrections.get("wrong", ())]
    write("all", majority, right)
    picture_of(ct, with_voxels(ct, majority))[0].save(out / ".pictures" / f"{case.path.name}.png")
    for fold in set(range(FOLDS)) - {own_fold}:
        own = corrected(ct, opinions[fold], corrections)
        agreeing = [one for one in right if dice(own == one.value, majority == one.value) >= LEAST_AGREEMENT]
        write(f"fold{fold}", own, agreeing)


def picture_of(ct, labels):
    """Axial slices through the abdomen, then coronal ones and a sagittal one; and each tile's frame and axis."""
    scan, drawn = OrientedScan(ct), OrientedScan(labels).volume
    outlines = Outlines(scan, [(drawn, {organ.value: colour_of(organ) for organ in all_organs()})])
    upper = drawn.with_voxels(np.isin(drawn.voxels, [organ.value for organ in all_organs() if organ.is_abdominal]))
    low, high = upper.bounds_above(1) or scan.grid.bounds
    middle, across_mm = (low + high) / 2, max(high[2] - low[2] + 30, 260)
    pixel_mm = across_mm / _TILE[1]
    size_mm = pixel_mm * np.array([_TILE[0], *_TILE])
    heights = np.linspace(high[0], low[0], (_ROWS - 1) * _COLUMNS + 3)[2:-1]
    tiles = [(Frame(middle, size_mm, np.array([height, *middle[1:]]), pixel_mm), 0) for height in heights]
    tiles += [(Frame(middle, size_mm, middle + np.array([0, back, 0]), pixel_mm), 1) for back in (-35, 0, 35)]
    whole = np.array([np.mean(scan.grid.bounds, axis=0)[0], *middle[1:]])
    pixel_mm = max(np.ptp(scan.grid.bounds, axis=0)[0] / _TILE[0], pixel_mm)
    tiles += [(Frame(whole, pixel_mm * np.array([_TILE[0], _TILE[1], _TILE[1]]), middle, pixel_mm), n) for n in (1, 2)]
    picture = Image.new("RGB", (_COLUMNS * _TILE[1], _ROWS * _TILE[0]))
    for number, (frame, axis) in enumerate(tiles):
        corner = number % _COLUMNS * _TILE[1], number // _COLUMNS * _TILE[0]
        picture.paste(outlines.cut(frame, axis, lettered=False), corner)
        ImageDraw.Draw(picture).text(corner, str(number), "yellow")
    return picture, tiles


def main(arguments=None):
    options = parser_for_folders(__doc__).parse_args(arguments)
    cases, out = all_cases(options.scans), options.out / "labelled"
    folds, corrections, models = organ_folds(cases), json.loads(CORRECTIONS.read_bytes()), []
    for folder in ".found", ".pictures", ".applied":
        (out / folder).mkdir(parents=True, exist_ok=True)
    for fold in range(FOLDS):
        seen = [case for case in cases if folds.get(case.patient) != fold]
        organs = trained_organs(seen, ORGAN_RECIPES["quick"], options.out / f"teacher{fold}.npz")
        models.append(Model(load_model(options.out / f"fold{fold}.npz").liver, organs))

    def label(case):
        """Again only if its corrections have changed."""
        own, applied = corrections.get(case.path.name, {}), out / ".applied" / f"{case.path.name}.json"
        if not applied.exists() or json.loads(applied.read_bytes()) != own:
            applied.unlink(missing_ok=True)
            label_case(case, models, folds.get(case.patient), own, out)
            remembered(applied, lambda: own)

    with using_threads():
        each(label, cases)


if __name__ == "__main__":
    main()
