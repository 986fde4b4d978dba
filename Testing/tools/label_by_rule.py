"""Gather the development scans and series in one training folder, with lungs and bladders found by rule.

BTCV's own labels of four more organs get our numbers. Each label by rule is listed as model-labelled in its case.json,
so it is trained on and never scored against. OUT/.pictures shows them all; those that looked wrong there are listed
below, and left unknown.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from skimage.segmentation import watershed

from LiverACMLib.export.files import write_image
from LiverACMLib.export.picture import GREEN, ORANGE, three_planes
from LiverACMLib.painting import on_scan_grid
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.resample import resample
from LiverACMLib.scan.volume import FULL, HALF, Volume, as_bytes
from LiverACMLib.structures import LAYERS
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.layer_cases import layer_file
from Testing.tools.train_anatomy import is_negative, series_in

RIGHT_LUNG, LEFT_LUNG, BLADDER = 6, 7, 8
NEIGHBOURS = {4: 9, 7: 10, 8: 11, 9: 12}  # gallbladder, stomach, aorta and vena cava: BTCV's numbers, and ours
STEP_MM = 2.0
VOXEL_ML = STEP_MM**3 / 1000
IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]

# Judged from the pictures, by the start of a case's name.
NO_LUNGS_IN_VIEW = ("pelvic",)
WRONG_LUNGS = "btcv0005", "btcv0031", "btcv0037", "ircad2", "lits", "msd001", "thca"  # in LiTS, lung reads like fat
NO_BLADDER_IN_VIEW = (
    *("btcv0031", "hcc", "kits00000_arterial", "lits029", "lits03", "lits040", "lits041", "lits042", "lits043"),
    *("btcv0005", "btcv0009", "lossless", "lung001", "pancreas001"),
    *("crlm", "lidc", "lung4d", "nsclc", "ricord"),
)
WRONG_BLADDER = (
    *("btcv0006", "btcv0028", "btcv0033", "kits00000_late", "kits00000_unenhanced"),
    *("lits000", "lits016", "lits018", "lits022", "lits023", "lits047", "thca"),
)


def hounsfield(scan, low, high):
    return low + resample(scan.volume, scan.grid.with_spacing(STEP_MM), (low, high)).voxels * np.float32(
        (high - low) / FULL
    )


def enclosed(wall, gap):
    """The largest piece of `wall`, closed over gaps of so many voxels and filled; and its centre in voxels."""
    pieces, _ = ndimage.label(wall)
    largest = pieces == np.bincount(pieces.ravel())[1:].argmax() + 1
    trunk = ndimage.binary_fill_holes(largest | ndimage.binary_closing(largest, IN_PLANE, iterations=gap), IN_PLANE)
    return trunk, ndimage.center_of_mass(trunk)


def lungs(scan):
    """The gas in the trunk that reaches the top of the scan or is too large for bowel, less the windpipe."""
    hu = hounsfield(scan, -1000, 240)
    floor = hu.min()
    # A clipped scan shows gas only as an even stretch of its lowest value.
    gas = hu < -400 if floor < -900 else ndimage.gaussian_filter(hounsfield(scan, -125, -105), 0.6) < -123.5
    trunk, (_, _, midline) = enclosed(ndimage.binary_opening(~gas, IN_PLANE, iterations=3), gap=6)  # without the table
    gas = ndimage.binary_opening(gas & trunk, IN_PLANE, iterations=1 if floor < -900 else 2)
    to_left_mm = np.broadcast_to(STEP_MM * (np.arange(hu.shape[2]) - midline), hu.shape)
    islands, _ = ndimage.label(gas, np.pad(IN_PLANE, ((1, 1), (0, 0), (0, 0))))
    areas = np.bincount(islands.ravel())
    aside_mm = np.bincount(islands.ravel(), np.abs(to_left_mm).ravel()) / areas
    gas &= ~((areas * STEP_MM**2 < 900) & (aside_mm < 28))[islands]

    depth = ndimage.distance_transform_edt(gas)
    cores, _ = ndimage.label(depth > 1.5)
    sizes_ml = np.bincount(cores.ravel()) * VOXEL_ML
    is_lung = (sizes_ml > 500) | (np.isin(np.arange(len(sizes_ml)), cores[-2]) & (sizes_ml > 5))
    seeds = np.where(is_lung[cores], (to_left_mm < -35) + 2 * (to_left_mm > 35), 3) * (cores > 0)
    sides = watershed(-depth, seeds, mask=gas)
    return {label: _with_vessels(sides == side) for side, label in ((1, RIGHT_LUNG), (2, LEFT_LUNG))}


def _with_vessels(lung):
    return ndimage.binary_fill_holes(lung | ndimage.binary_closing(lung, iterations=2), IN_PLANE)


def bladder(scan):
    """Grown from the deepest pool of urine-dense fluid near the midline of the pelvis, with 3 mm for the wall."""
    hu = ndimage.gaussian_filter(hounsfield(scan, -125, 240), 1.0)
    trunk, (_, centre_y, midline) = enclosed(hu > -40, gap=3)
    fluid = ndimage.binary_fill_holes((hu > -20) & (hu < 30) & trunk)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(fluid), 0.7)
    z, y, x = np.ogrid[tuple(map(slice, hu.shape))]
    pelvis = (z * STEP_MM < 200) & (np.abs(x - midline) * STEP_MM < 30) & (np.abs(y - centre_y + 8) * STEP_MM < 55)
    seed = np.unravel_index(np.argmax(depth * pelvis), depth.shape)
    neck = max(1.3, 0.3 * depth[seed])  # what joins it by less is bowel, or the partial volume along a muscle
    pools, _ = ndimage.label(depth >= min(neck, depth[seed]))
    away = ndimage.distance_transform_edt(pools != pools[seed])
    urine = fluid & (away <= neck + 1.5)
    return {BLADDER: (ndimage.distance_transform_edt(~urine) * STEP_MM <= 3) & (hu > -25)}


def label_case(case, out):
    name, scan = case.path.name, case.read_scan()
    made = {}
    for labels, rule, not_in_view, wrong in (
        ((RIGHT_LUNG, LEFT_LUNG), lungs, NO_LUNGS_IN_VIEW, WRONG_LUNGS),
        ((BLADDER,), bladder, NO_BLADDER_IN_VIEW, WRONG_BLADDER),
    ):
        if not (labels[0] in (case.annotated or ()) or name.startswith(wrong)):
            made |= dict.fromkeys(labels) if name.startswith(not_in_view) else rule(scan)

    voxels = np.zeros(scan.grid.shape, np.uint8)
    if case.labels.exists():
        given = OrientedScan(read_image(case.labels))
        voxels[...] = given.volume.voxels
    drawn = []
    if (neighbours := case.path / "neighbours.nii.gz").exists():
        theirs, drawn = OrientedScan(read_image(neighbours)).volume.voxels, list(NEIGHBOURS.values())
        for number, label in NEIGHBOURS.items():
            voxels[(theirs == number) & (voxels == 0)] = label
    for label, mask in made.items():
        if mask is not None and mask.any():
            smooth = as_bytes(ndimage.gaussian_filter(FULL * mask.astype(np.float32), 0.6))
            part = on_scan_grid(Volume(smooth, scan.grid.with_spacing(STEP_MM)), scan.layout)
            box = voxels[scan.grid.box_between(*part.grid.bounds)]
            box[(part.voxels >= HALF) & (box == 0)] = label
    image = scan.layout.to_image(Volume(voxels, scan.grid))
    write_case(case, out, image, made, drawn)
    for organ, labels in ("lungs", (RIGHT_LUNG, LEFT_LUNG)), ("bladder", (BLADDER,)):
        if made.get(labels[0]) is not None:
            masks = [(image == label, colour) for label, colour in zip(labels, (ORANGE, GREEN), strict=False)]
            three_planes(scan.image, masks, name).save(out / ".pictures" / f"{organ}-{name}.png")


def write_case(case, out, labels, model_labelled, drawn=()):
    """A copy of the case in the folder `out`, with more labels. Its CT and its layers are links."""
    folder, description = out / case.path.name, json.loads((case.path / "case.json").read_bytes())
    folder.mkdir(parents=True, exist_ok=True)
    for path in filter(Path.exists, [case.ct, *(layer_file(case, name) for name in LAYERS)]):
        (folder / path.name).unlink(missing_ok=True)
        (folder / path.name).symlink_to(path.resolve())
    write_image(labels, folder / "labels.nii.gz")
    description["annotated"] = sorted([*case.annotated, *drawn, *model_labelled])
    description["model_labelled"] = sorted({*case.model_labelled, *model_labelled})
    (folder / "case.json").write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")


def add_series(folder, patient, image):
    """As a case with nothing drawn."""
    folder.mkdir(parents=True, exist_ok=True)
    write_image(image, folder / "ct.nii.gz")
    write_image(sitk.Cast(image, sitk.sitkUInt8) * 0, folder / "labels.nii.gz")
    (folder / "case.json").write_text(json.dumps({"patient": patient, "annotated": []}), encoding="utf-8")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="the development scans")
    parser.add_argument("out", type=Path)
    parser.add_argument("--series", type=Path, help="a folder of DICOM for each unlabelled scan")
    options = parser.parse_args(arguments)
    (options.out / ".pictures").mkdir(parents=True, exist_ok=True)
    cases, unpacked = all_cases(options.scans), options.out / ".series"
    if options.series:
        for name, (patient, read) in series_in(options.series).items():
            if not is_negative(name):
                add_series(unpacked / name, patient, read())
        cases += all_cases(unpacked)
    with using_threads():
        each(lambda case: label_case(case, options.out), cases)


if __name__ == "__main__":
    main()
