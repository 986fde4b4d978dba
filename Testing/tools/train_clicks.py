"""Train the classifiers that turn a click into a region, on simulated clicks.

OUT is a finished cross-validation of liver and organs. The mistakes that are clicked on are those that its models make
on varied copies of scans that they never saw, and larger ones that are put in on purpose. Writes OUT/clicks<n>.npz
without the patients of each fold, for `try_clicks`, and with --final a model of them all.
"""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverACMLib.learning.autocontext import Step, run
from LiverACMLib.learning.maps import whole_scan_maps
from LiverACMLib.learning.probes import FeatureReader, Probes, neighbours, profiles
from LiverACMLib.model import Model, save_model
from LiverACMLib.scan.filters import blur, flood, recode
from LiverACMLib.scan.interpolate import interpolate
from LiverACMLib.scan.oriented import OrientedScan, hu_to_byte
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.resample import at_spacing, resample
from LiverACMLib.scan.volume import FULL, HALF, Volume, as_bytes
from LiverACMLib.stages.clicks import READOUTS, ClickModel, Dispute, box_at, level_of, start_dispute
from LiverACMLib.stages.liver.pipeline import outline_liver
from LiverACMLib.stages.organs.pipeline import outline_organs
from LiverACMLib.structures import LIVER, all_organs
from LiverACMLib.training.adamw import AdamW
from LiverACMLib.training.augmentation.liver_changes import copies_for_liver
from LiverACMLib.training.augmentation.organ_changes import copies_for_organs
from LiverACMLib.training.augmentation.pathology import clouds
from LiverACMLib.training.cases import all_cases, load_cases
from Testing.tools.crossvalidate import FOLDS, fold_model, parser_for_folders
from Testing.tools.crossvalidate_organs import organ_folds

LIVER_COPIES, ORGAN_COPIES, SHARE_OF_SITES = 300, 50, 0.04
LEARNER = AdamW((64, 32), 12_000, weight_decay=0.5, dropout=0.05)
NATURAL, PUT_IN = 12, 3  # clicks on each outline's own mistakes, and mistakes put in


@dataclass(frozen=True, eq=False)
class Outline:
    """One organ in one scan. `body` and `doubt` are at 3 mm; `found` and `truth` at 1.5 mm, in boxes of their own."""

    fold: int
    body: Volume
    found: Volume
    truth: Volume
    doubt: Volume
    slice_mm: float


def as_published(folder, case):
    """Training closes the vessels that a label cuts out. A user may well click on one."""
    if LIVER not in case.organs:
        return case
    liver = OrientedScan(read_image(folder.labels) == LIVER.value).volume
    return replace(case, organs=case.organs | {LIVER: resample(liver, case.organs[LIVER].grid, window=(0, 1))})


def outlines_of(folders, out, random):
    """Only what people labelled, each by the models of the fold that left its patient out."""
    models = [fold_model(out, fold) for fold in range(FOLDS)]
    folds = organ_folds(folders)
    loaded = load_cases([folder for folder in folders if folder.patient in folds], all_organs(), print)
    cases = each(lambda pair: as_published(*pair), loaded.items())
    with_liver = [case for case in cases if LIVER in case.organs.keys() - case.model_labelled]
    with_others = [case for case in cases if case.organs.keys() - case.model_labelled - {LIVER}]

    def outlines(scan, is_for_liver):
        fold, whole, nothing = folds[scan.case.patient], whole_scan_maps(scan), scan.grid.nothing()
        if is_for_liver:
            evidence = outline_liver(scan, models[fold].liver, lambda stage: None, whole)
            found = {LIVER: (evidence.liver, evidence.doubt)} if evidence else {}
        else:
            drawn = [one for one in all_organs() if one in scan.organs.keys() - scan.case.model_labelled - {LIVER}]
            findings = outline_organs(scan, whole, models[fold].organs, drawn, lambda stage: None)
            found = dict.fromkeys(drawn, (nothing, nothing))
            found |= {organ: (finding.probability, finding.doubt) for organ, finding in findings.items()}
        fine = scan.grid.with_spacing(1.5)
        return [
            Outline(fold, whole.get("body"), own, scan.truth(organ, fine), doubt, scan.slice_mm)
            for organ, (own, doubt) in found.items()
        ]

    scans = [(scan, True) for scan in copies_for_liver(with_liver, LIVER_COPIES, random)]
    scans += [(scan, False) for scan in copies_for_organs(with_others, ORGAN_COPIES, random)]
    return [one for own in each(lambda pair: outlines(*pair), scans) for one in own if one.truth.millilitres > 10]


def placed(volume, grid):
    """On `grid`, with zeros beyond its own box."""
    return resample(volume, grid.crop(grid.box_between(*volume.grid.bounds))).within(grid)


def with_mistake(random, body, found):
    """The map with a neighbour taken in, a part cut off, or nothing left."""
    inside, kind = found.voxels >= HALF, random.random()
    if not inside.any() or (kind > 0.9 and found.millilitres < 600):
        return found.with_voxels(0 * found.voxels)
    size_mm = 10 * found.millilitres ** (1 / 3)
    ct, smooth = resample(body, found.grid), blur(found, 2).voxels
    level = level_of(ct, found)
    if kind < 0.5:
        beside = (smooth > 0) & (smooth < 25) & (ct.voxels > hu_to_byte(-10))
        candidates = np.flatnonzero(beside)
        if not candidates.size:
            return found.with_voxels(found.voxels.copy())
        likeness = np.exp(-np.abs(ct.voxels.flat[candidates] - level) / 30)
        start = random.choice(candidates, p=likeness / likeness.sum())
    else:
        direction = random.normal(size=3)
        voxels = np.flatnonzero(inside)
        start = voxels[np.argmax(direction @ found.grid.points(voxels))] if kind < 0.8 else random.choice(voxels)
    centre = found.grid.points(np.array([start]))
    apart_mm = np.linalg.norm(found.grid.all_points() - centre, axis=0).reshape(found.grid.shape)
    radius_mm = size_mm * random.uniform(0.15, 0.4 if 0.8 <= kind < 0.9 else 0.75)
    share = np.clip((radius_mm + random.uniform(0, 6) * clouds(random, found, 30) - apart_mm) / 3 + 0.5, 0, 1)
    if kind >= 0.5:
        return found.with_voxels(as_bytes(found.voxels * (1 - share)))
    if random.random() < 0.8:  # most leaks follow one tissue
        seed = np.zeros_like(found.voxels)
        seed.flat[start] = FULL
        table = 254 * np.exp(
            -(((np.arange(FULL + 1) - int(blur(ct).voxels.flat[start])) / random.uniform(35, 90)) ** 2)
        )
        openness = recode(blur(ct), as_bytes(table)).voxels * ~inside
        grown = flood(found.with_voxels(seed), found.with_voxels(openness), 3).voxels > 25
        share = share * np.clip(blur(found.with_voxels((grown | inside) * np.uint8(FULL)), 2).voxels / 80 - 0.9, 0, 1)
    return found.with_voxels(np.maximum(found.voxels, as_bytes(FULL * share)))


def clicked_points(random, found, truth, count):
    """Deep points of the thickest mistakes, each with whether it is in the organ. Not every click is the deepest.

    A thick mistake is mended in `found` once it has had its click, or a shallow click beside it would seem to own it.
    """
    difference = truth.voxels.astype(np.int16) - found.voxels
    wrong = np.abs(difference) >= HALF
    if not wrong.any():
        return
    (box,) = ndimage.find_objects(wrong.view(np.uint8))
    depth = np.zeros(wrong.shape, np.float32)
    depth[box] = ndimage.distance_transform_cdt(np.pad(wrong[box], 1), "taxicab")[1:-1, 1:-1, 1:-1]
    # The blur settles ties, and tells how thick a mistake is that is thinner than two voxels.
    depth += wrong * (blur(truth.with_voxels(as_bytes(np.abs(difference))), 2).voxels / np.float32(HALF) - 1)
    for _ in range(count):
        deepest = np.unravel_index(depth.argmax(), depth.shape)
        if depth[deepest] <= 0:
            return
        reach = 6 + int(depth[deepest])
        around = tuple(slice(max(at - reach, 0), at + reach + 1) for at in deepest)
        choices = np.argwhere(depth[around] >= depth[deepest] * random.choice([1, 1, 0.85, 0.6]))
        index = random.choice(choices) + [part.start for part in around]
        yield truth.grid.origin + index * truth.grid.spacing, bool(difference[tuple(index)] > 0)
        if depth[deepest] >= 2:
            cores, _ = ndimage.label(depth[box] >= max(1.7, depth[deepest] / 3))
            core = cores == cores[tuple(at - part.start for at, part in zip(deepest, box, strict=True))]
            own = ndimage.maximum_filter(core, 5 + 2 * int(depth[deepest] / 3))
            found.voxels[box][own], depth[box][own] = truth.voxels[box][own], 0
        depth[around] = 0


def disputes_in(outline, random):
    """Each with the share of each voxel that is wrong. A model is never sure of a mistake that was put in."""
    body = outline.body
    grid = body.grid.crop(body.grid.box_around([outline.found, outline.truth], 60))
    found, truth, doubt = (placed(volume, grid) for volume in (outline.found, outline.truth, outline.doubt))
    versions = [(with_mistake(random, body, found), 1) for _ in range(PUT_IN)] + [(found, NATURAL)]
    for version, count in versions:
        level = level_of(body.within(grid), version)
        for point, adding in clicked_points(random, version, truth, count):
            point = point + random.uniform(-1, 1, 3)
            ct = box_at(body, point)
            organ = version.within(ct.grid)
            wrong = (truth.within(ct.grid).voxels.astype(np.int16) - organ.voxels) * (1 if adding else -1)
            has_doubt = version is found and level is not None and random.random() < 0.8
            dispute = Dispute(ct, organ, doubt.within(ct.grid) if has_doubt else None, point, adding, level)
            yield dispute, ct.with_voxels(as_bytes(wrong))


def click_probes(random, spacing_mm):
    here, around = neighbours(3.0, 0), neighbours(spacing_mm, 1)
    across = profiles([-6, -3, 0, 3, 6])
    return (
        *(Probes(name, 3.0, 0, here) for name in ("nearness", "depths", "alike", "unbroken", "roomy", "unsure")),
        *(Probes(name, 6.0, 0, here) for name in ("alike", "unbroken", "roomy", "unsure", "disputed", "doubt")),
        *(Probes(name, 6.0, 1, here) for name in ("disputed", "doubt", "contrast", "clicked", "texture")),
        *(
            Probes(name, 3.0, 0, across, steered=True)
            for name in ("disputed", "contrast", "clicked", "texture", "doubt")
        ),
        Probes("disputed", 3.0, 0, around),
        Probes("contrast", 3.0, 0, around),
        Probes("ct", 3.0, 0, here),
        Probes("bulk", 12.0, 0, here),
        Probes("context", spacing_mm, 0, around),
        Probes("context", 6.0, 1, profiles([-18, -9, 0, 9, 18]), steered=True),
        Probes("reach", 3.0, 0, here),
    )[: -1 if spacing_mm > 3 else None]


def train_clicks(outlines, paths):
    """`paths` has the file for each fold that is left out.

    Each step learns from new clicks, whose context comes from the classifiers that left their patient out.
    """
    random, steps = np.random.default_rng(0), {fold: [] for fold in paths}

    def add_step(spacing_mm):
        probes = click_probes(random, spacing_mm)

        def samples_of(outline, own_random):
            for dispute, wrong in disputes_in(outline, own_random):
                band = start_dispute(dispute, np.eye(3))
                run(steps[outline.fold], band)
                sites = band.ask(spacing_mm)
                # A site's chance does not depend on its band's size, or a band that ran wild would count for little.
                apart_mm = np.linalg.norm(sites.points - dispute.point[:, None], axis=0)
                chance = SHARE_OF_SITES * (1 + 10 * np.exp(-apart_mm / 12))
                chosen = np.flatnonzero(own_random.random(len(chance)) < chance)
                targets = interpolate(at_spacing(wrong, spacing_mm), sites.points[:, chosen])[0] / FULL
                yield FeatureReader(probes, sites, READOUTS).read(chosen).T, targets, np.full(len(chosen), outline.fold)

        by_outline = each(lambda pair: list(samples_of(*pair)), zip(outlines, random.spawn(len(outlines)), strict=True))
        features, targets, folds = map(np.concatenate, zip(*itertools.chain(*by_outline), strict=True))
        features = np.ascontiguousarray(features)
        classifiers = each(lambda fold: LEARNER.fit(features, targets, np.flatnonzero(folds != fold), 0), paths)
        for fold, classifier in zip(paths, classifiers, strict=True):
            steps[fold].append(Step(spacing_mm, probes, READOUTS, classifier))

    for spacing_mm in 6.0, 3.0:
        add_step(spacing_mm)
    for fold, path in paths.items():
        save_model(Model(clicks=ClickModel(tuple(steps[fold]))), path)


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("--final", type=Path, metavar="FILE")
    options = parser.parse_args(arguments)
    folders, paths = all_cases(options.scans), {fold: options.out / f"clicks{fold}.npz" for fold in range(FOLDS)}
    with using_threads():
        outlines = outlines_of(folders, options.out, np.random.default_rng(0))
        train_clicks(outlines, paths | ({FOLDS: options.final} if options.final else {}))


if __name__ == "__main__":
    main()
