"""Train the classifier that tells a trunk from a head or a limb, and judges the voxel spacing.

SERIES holds a folder of DICOM for each unlabelled scan; those named head* or limb* are the negatives. Writes
OUT/anatomy<n>.npz without the patients of each fold, for `stress`, and with --final a classifier of them all.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from LiverACMLib.learning.autocontext import Step
from LiverACMLib.learning.maps import TISSUE, maps_of_body
from LiverACMLib.learning.probes import FeatureReader, Probes, Sites, shells
from LiverACMLib.model import Model, bundled, save_model
from LiverACMLib.scan.dicom.files import files_in
from LiverACMLib.scan.dicom.frames import frames_in
from LiverACMLib.scan.dicom.stacks import find_stacks
from LiverACMLib.scan.filters import recode
from LiverACMLib.scan.oriented import OrientedScan, hu_to_byte
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.resample import at_spacing, resample
from LiverACMLib.scan.source import read_stack
from LiverACMLib.scan.volume import FULL, HALF, Grid, Volume, as_bytes
from LiverACMLib.stages import anatomy
from LiverACMLib.stages.liver.pipeline import outline_liver
from LiverACMLib.structures import LIVER
from LiverACMLib.training.adamw import AdamW
from LiverACMLib.training.augmentation.appearance import phase_table, thickened
from LiverACMLib.training.augmentation.pathology import clouds, lesions
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.probe_sets import in_the_body
from Testing.tools.crossvalidate import FOLDS, fold_of_patients, parser_for_folders

TRUNK_COPIES, NEGATIVE_COPIES, DRAWN_COPIES, POINTS = 3600, 1200, 400, 200
LIMITS = anatomy.AnatomyLimits()
LEARNER = AdamW((160, 64), 24_000, weight_decay=0.1, dropout=0.03)
LEAST_LIVER_ML = 150  # a smaller find may be false, and tells little of where the abdomen is


@dataclass(frozen=True, eq=False)
class Body:
    """A scan at 1.5 mm. `liver` is at 3 mm, and None where no liver is in view."""

    patient: str
    ct: Volume
    is_trunk: bool
    liver: Volume | None = None


def is_negative(name):
    return name.startswith(("head", "limb"))


def series_in(folder):
    """By name, each with its patient and a function that reads it. A series of several phases gives its first."""

    def reader(path):
        return lambda: read_stack(find_stacks(frames_in(files_in(path)))[0]).image

    paths = [path for path in sorted(folder.iterdir()) if path.is_dir()]
    return {
        path.name: (path.name if is_negative(path.name) else re.split("_", path.name)[0], reader(path))
        for path in paths
    }


def all_folds(cases, series):
    """The liver's folds, and the other patients dealt out after them."""
    folds = fold_of_patients(cases)
    others = sorted(({case.patient for case in cases} | {patient for patient, _ in series.values()}) - set(folds))
    return folds | {patient: n % FOLDS for n, patient in enumerate(others)}


def body_of(patient, image, liver=None):
    """Where nobody drew the liver, the bundled model's tells the height of the abdomen."""
    scan = OrientedScan(image)
    ct = scan.sample(scan.grid.with_spacing(1.5))
    if is_negative(patient):
        return Body(patient, ct, False)
    grid = ct.grid.with_spacing(3.0)
    if liver is not None:
        share = resample(OrientedScan(liver).volume, grid, window=(0, 1))
    elif finding := outline_liver(scan, bundled("liver").liver, lambda stage: None):
        share = Volume(np.zeros(grid.shape, np.uint8), grid)
        box = grid.box_between(*finding.liver.grid.bounds)
        share.voxels[box] = resample(finding.liver, grid.crop(box)).voxels
    else:
        return Body(patient, ct, True)
    return Body(patient, ct, True, share if np.sum(share.voxels >= HALF) * grid.voxel_ml > LEAST_LIVER_ML else None)


def drawn_negative(random):
    """A head, or a limb or two, made of ellipsoids: there are too few real heads to learn their variety from."""
    grid = Grid((80, 100, 150), np.full(3, 3.0), np.array([-118.5, -148.5, -223.5]))
    z, y, x = np.ogrid[-118.5:120:3, -148.5:150:3, -223.5:225:3]
    hu = np.full(grid.shape, -1000, np.float32)
    lumps = clouds(random, Volume(hu, grid), 30)
    if random.random() < 0.6:
        radii = random.normal([75, 95, 76], 6)
        depth_mm = (1 - np.sqrt((z / radii[0]) ** 2 + (y / radii[1]) ** 2 + (x / radii[2]) ** 2)) * 80
        neck = (np.hypot(y - 15, x) < random.uniform(45, 65)) & (z < 0)
        hu[neck] = np.where(lumps > 0.6, -90, 55)[neck]
        hu[(np.hypot(y - 25, x) < 17) & (z < 0)] = 400
        scalp_mm = random.uniform(3, 8)
        for below_mm, value in (0, random.uniform(-60, 40)), (scalp_mm, 900), (scalp_mm + random.uniform(3, 9), 32):
            hu[depth_mm > below_mm] = value
        hu[(depth_mm > 40) & (lumps > 0.7)] = 8
        if random.random() < 0.25:  # a dry skull or a test object
            hu[(hu < 200) & (lumps < random.uniform(0.5, 2.5))] = -1000
    else:
        radius_mm = random.uniform(40, 95)
        for middle in [0] if random.random() < 0.3 else np.array([-1, 1]) * (radius_mm + random.uniform(0, 25)):
            outwards = np.hypot(y, x - middle) / (radius_mm * (1 + z * random.uniform(0, 0.002)))
            hu[outwards < 1] = -100
            muscle = (outwards + 0.06 * lumps < random.uniform(0.65, 0.92)) & (np.abs(lumps) > 0.08)
            hu[muscle] = 55
            hu[np.broadcast_to(np.hypot(y + 0.2 * radius_mm, x - middle) < 0.17 * radius_mm, grid.shape)] = 900
    return Body("", Volume(as_bytes(hu_to_byte(hu + random.normal(0, 5, grid.shape))), grid), False)


def random_stretch(random):
    """In octaves. A header is wrong along the slices, within them, or along one axis; a child is small all round."""
    stretch = np.full(3, random.uniform(-1, 0.2) if random.random() < 0.2 else 0.0)
    if random.random() < 0.7:
        for axes in ([0], [1, 2], [1], [2]):
            if random.random() < (0.55 if axes in ([0], [1, 2]) else 0.15):
                stretch[axes] += random.uniform(-1.3, 1.3)
    if random.random() < 0.03:
        stretch[0] = random.uniform(-3.4, -1.3)  # a slice spacing in centimetres, or 1 mm for thick slices
    return stretch.clip(max=1.3)


def random_view(random, body):
    """The whole scan, a slab of it, or a crop: for a trunk, a tight one around the liver or a small field of view."""
    low, high = body.ct.grid.bounds
    kind = random.random()
    if body.liver and kind < 0.12:
        corners = body.liver.bounds_above(HALF)
        return corners[0] - random.uniform(0, 30, 3), corners[1] + random.uniform(0, 30, 3)
    if kind < 0.3:
        spare = np.maximum(high - low - (260 if body.is_trunk else 130), 0) * [0, 0.5, 0.5]
        low, high = low + spare * random.random(3), high - spare * random.random(3)
    if random.random() < 0.7:
        length = min(np.exp(random.uniform(np.log(45), np.log(450))), high[0] - low[0])
        low[0] = random.uniform(low[0], high[0] - length + 1e-6)
        high[0] = low[0] + length
    return low, high


def random_look(random, ct, liver):
    voxels = recode(ct, phase_table(random.uniform(0.1, 1.6), random.normal(0, 8), True)).voxels.astype(np.float32)
    if liver and liver.voxels.max() >= HALF and random.random() < 0.4:
        voxels += lesions(random, liver, float(np.median(voxels[liver.voxels >= HALF])), 0.0) * (liver.voxels / FULL)
    voxels += random.standard_normal(voxels.shape, np.float32) * random.exponential(1.5) * (voxels > 0)
    window = (hu_to_byte(random.uniform(-125, -45)), hu_to_byte(random.uniform(160, 240)))
    ct = ct.with_voxels(as_bytes(voxels.clip(*window) if random.random() < 0.15 else voxels))
    return thickened(ct, random.uniform(4, 10)) if random.random() < 0.2 else ct


def examples(random, body, probes):
    """The features and targets of some points in one altered copy."""
    stretch = random_stretch(random) if body.is_trunk else random.normal(random.uniform(-0.3, 0.4), 0.12, 3)
    factors = 2.0**stretch
    view = body.ct.grid.crop(body.ct.grid.box_between(*random_view(random, body))).with_spacing(3.0 / factors)
    grid = replace(view, spacing=np.full(3, 3.0), origin=view.origin * factors)
    liver = body.liver and Volume(resample(body.liver, view).voxels, grid)
    whole = maps_of_body(random_look(random, Volume(resample(body.ct, view).voxels, grid), liver))
    tissue = at_spacing(whole.get("body"), 6.0)
    candidates = np.flatnonzero(tissue.voxels > TISSUE)
    points = tissue.grid.points(random.choice(candidates, POINTS) if len(candidates) else candidates)
    points += random.uniform(-3, 3, points.shape).astype(np.float32)
    frame = Rotation.from_rotvec(random.normal(0, [8, 3, 3] if body.is_trunk else [60, 12, 12]), True).as_matrix()
    frame *= np.where(random.random(3) < (0.07 if body.is_trunk else 0.5), -1, 1)  # a header may be flipped as well

    targets = np.full((points.shape[1], 5), np.nan, np.float32)
    targets[:, anatomy.TRUNK] = body.is_trunk
    if body.is_trunk:
        targets[:, anatomy.STRETCH] = (0.5 + stretch / anatomy.OCTAVES).clip(0, 1)
    if body.liver:
        (bottom, *_), (top, *_) = body.liver.bounds_above(HALF)
        height = points[0] / factors[0]
        targets[(height > bottom - 80) & (height < top + 10), anatomy.ABDOMEN] = 1
        targets[(height < bottom - 180) | (height > top + 70), anatomy.ABDOMEN] = 0
    elif not body.is_trunk:
        targets[:, anatomy.ABDOMEN] = 0
    return FeatureReader(probes, Sites(points, anatomy.with_changes(whole), frame)).read(slice(None)).T.copy(), targets


def anatomy_probes(random):
    """Besides the locator's, rays along each axis: they measure the body's width and the rhythm of ribs and spine."""
    rays = np.vstack([np.eye(3), -np.eye(3)]).astype(np.float32)
    return (
        *in_the_body(random),
        Probes("body", 6.0, 0, np.vstack([mm * rays for mm in range(6, 55, 6)])),
        Probes("body", 12.0, 0, np.vstack([mm * rays for mm in (70, 90, 115, 145, 180, 220, 270, 330)])),
        Probes("body", 12.0, 1, shells(random, [190, 260], 14)),
        *(Probes(name, 12.0, 1, np.vstack([0 * rays[:1], 30 * rays])) for name in anatomy.CHANGES),
        *(Probes(name, 24.0, 3, np.vstack([0 * rays[:1], 80 * rays])) for name in anatomy.CHANGES),
    )


def train_anatomy(bodies, folds, paths):
    """`paths` has the file to write for each fold that is left out."""
    random = np.random.default_rng(0)
    probes, scans_of, drawn = anatomy_probes(random), Counter(body.patient for body in bodies), [None] * DRAWN_COPIES
    for is_trunk, copies in (True, TRUNK_COPIES), (False, NEGATIVE_COPIES):
        kind = [body for body in bodies if body.is_trunk == is_trunk]
        # A patient's scans share one patient's copies. The few heads count as much as four limbs each.
        shares = np.array([(4 if body.patient.startswith("head") else 1) / scans_of[body.patient] for body in kind])
        drawn += [kind[n] for n in random.choice(len(kind), copies, p=shares / shares.sum())]
    randoms = random.spawn(len(drawn))
    copies = each(lambda n: examples(randoms[n], drawn[n] or drawn_negative(randoms[n]), probes), range(len(drawn)))
    features, targets = map(np.concatenate, zip(*copies, strict=True))
    fold_of_row = np.repeat([folds[body.patient] if body else -1 for body in drawn], [len(own) for own, _ in copies])

    def fit(fold):
        classifier = LEARNER.fit(features, targets, np.flatnonzero(fold_of_row != fold), 0)
        save_model(Model(anatomy=anatomy.AnatomyModel(Step(12.0, probes, 0, classifier), LIMITS)), paths[fold])

    each(fit, paths)


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("series", type=Path)
    parser.add_argument("--final", type=Path, metavar="FILE")
    options = parser.parse_args(arguments)
    cases, series = all_cases(options.scans), series_in(options.series)

    def from_case(case):
        scan = case.read_scan()
        return body_of(
            case.patient, scan.image, case.read_labels(scan) == LIVER.value if case.annotates(LIVER) else None
        )

    paths = {fold: options.out / f"anatomy{fold}.npz" for fold in range(FOLDS)}
    options.out.mkdir(parents=True, exist_ok=True)
    with using_threads():
        bodies = each(from_case, cases) + [body_of(patient, read()) for patient, read in series.values()]
        train_anatomy(bodies, all_folds(cases, series), paths | ({FOLDS: options.final} if options.final else {}))


if __name__ == "__main__":
    main()
