"""Train the classifiers that turn a click into a region, on simulated clicks.

OUT is a finished cross-validation of liver and organs. The mistakes that are clicked on are those that its models make
on varied copies of scans that they never saw, and larger ones that are put in on purpose. Writes OUT/clicks<n>.npz
without the patients of each fold, for `try_clicks`, and with --final a model of them all.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverACMLib.learning.autocontext import Step, classify
from LiverACMLib.learning.maps import whole_scan_maps
from LiverACMLib.learning.probes import FeatureReader, Probes, neighbours, profiles, shells
from LiverACMLib.model import Model, save_model
from LiverACMLib.scan.filters import blur, flood, recode
from LiverACMLib.scan.interpolate import interpolate
from LiverACMLib.scan.oriented import hu_to_byte
from LiverACMLib.scan.parallel import each, using_threads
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

LIVER_COPIES, ORGAN_COPIES, SITES = 190, 45, 450
NATURAL, PUT_IN = 6, 3  # clicks on each outline's own mistakes, and mistakes put in


@dataclass(frozen=True, eq=False)
class Outline:
    """One organ in one scan. `body` and `doubt` are at 3 mm; `found` and `truth` at 1.5 mm, in boxes of their own."""

    fold: int
    body: Volume
    found: Volume
    truth: Volume
    doubt: Volume
    slice_mm: float


def outlines_of(cases, folds, out, random):
    """Only what people labelled, each by the models of the fold that left its patient out."""
    models = [fold_model(out, fold) for fold in range(FOLDS)]
    cases = [case for case in cases if case.patient in folds]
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
            return found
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
    """Deep points of the largest mistakes, each with whether it is in the organ. Not every click is the deepest."""
    difference = truth.voxels.astype(int) - found.voxels
    depths = []
    for sign in 1, -1:
        wrong = truth.with_voxels(as_bytes(sign * difference))
        depths.append(blur(wrong, 3).voxels * (sign * difference > HALF))
    depth = np.maximum(*depths).astype(np.float32)
    for _ in range(count):
        deepest = np.unravel_index(
            ndimage.uniform_filter(depth, 5).argmax() if depth.max() > 250 else depth.argmax(), depth.shape
        )
        around = tuple(slice(max(at - 8, 0), at + 9) for at in deepest)
        near = depth[around] * ((difference[around] > 0) == (difference[deepest] > 0))
        if near.max() < 40:
            return
        choices = np.argwhere(near >= near.max() * random.choice([1, 0.97, 0.8, 0.55]))
        index = random.choice(choices) + [part.start for part in around]
        yield truth.grid.origin + index * truth.grid.spacing, bool(difference[tuple(index)] > 0)
        depth[around] = 0


def disputes_in(outline, random):
    """Each with the share of each voxel that is wrong."""
    body = outline.body
    grid = body.grid.crop(body.grid.box_around([outline.found, outline.truth], 60))
    found, truth, doubt = (placed(volume, grid) for volume in (outline.found, outline.truth, outline.doubt))
    if random.random() < 0.3:  # as for labels that someone drew
        doubt = doubt.with_voxels(0 * doubt.voxels)
    versions = [(found, NATURAL)] + [(with_mistake(random, body, found), 1) for _ in range(PUT_IN)]
    for version, count in versions:
        for point, adding in clicked_points(random, version, truth, count):
            point = point + random.uniform(-1, 1, 3)
            ct = box_at(body, point)
            organ, level = version.within(ct.grid), level_of(body.within(grid), version)
            wrong = (truth.within(ct.grid).voxels.astype(int) - organ.voxels) * (1 if adding else -1)
            dispute = Dispute(
                ct, organ, doubt.within(ct.grid), point, adding, level, version.millilitres, outline.slice_mm
            )
            yield dispute, ct.with_voxels(as_bytes(wrong))


def click_probes(random, spacing_mm):
    here, around = neighbours(3.0, 0), neighbours(spacing_mm, 1)
    blurs = int(spacing_mm > 3)
    return (
        *(Probes(name, 3.0, 0, around) for name in ("alike", "unbroken", "roomy", "held", "disputed", "contrast")),
        Probes("nearness", 3.0, 0, here),
        Probes("clicked", 3.0, blurs, around),
        Probes("clicked", 3.0, 0, profiles([-9, -6, -3, 3, 6, 9]), steered=True),
        Probes("contrast", 3.0, 0, profiles([-9, -6, -3, 3, 6, 9]), steered=True),
        Probes("contrast", 6.0, 0, shells(random, [0, 12], 8)),
        Probes("ct", 3.0, 0, here),
        Probes("texture", 3.0, 0, np.vstack([here, profiles([-6, -3, 3, 6])]), steered=True),
        Probes("doubt", 3.0, 0, here),
        Probes("doubt", 6.0, 0, shells(random, [0, 8], 6)),
        Probes("disputed", 6.0, 0, shells(random, [0, 9], 8)),
        Probes("disputed", 6.0, 1, here),
        Probes("bulk", 12.0, 0, np.vstack([here, profiles([-24, 24])]), steered=True),
        Probes("context", spacing_mm, 0, around),
        Probes("context", 6.0, 1, np.vstack([here, profiles([-18, -9, 9, 18])]), steered=True),
    )


def train_clicks(outlines, paths):
    """`paths` has the file for each fold that is left out. A click's context comes from its own fold's classifier."""
    random = np.random.default_rng(0)

    def begin(pair):
        outline, own_random = pair
        return [(outline.fold, start_dispute(one, np.eye(3)), wrong) for one, wrong in disputes_in(outline, own_random)]

    clicks = [one for own in each(begin, zip(outlines, random.spawn(len(outlines)), strict=True)) for one in own]
    steps = {fold: [] for fold in paths}
    for spacing_mm in 6.0, 3.0, 3.0:
        probes, randoms = click_probes(random, spacing_mm), random.spawn(len(clicks))

        def sample(number, spacing_mm=spacing_mm, probes=probes, randoms=randoms):
            _, band, wrong = clicks[number]
            sites = band.ask(spacing_mm)
            count = sites.points.shape[1]
            # Near the click, where a small mistake lies whole, sites are drawn more often.
            weights = (
                np.exp(interpolate(sites.maps.get("nearness"), sites.points)[0] / 40)
                if spacing_mm > 3
                else np.ones(count)
            )
            chosen = np.sort(randoms[number].choice(count, SITES, p=weights / weights.sum())) if count else np.arange(0)
            features = FeatureReader(probes, sites, READOUTS).read(chosen).T.copy()
            targets = interpolate(at_spacing(wrong, spacing_mm), sites.points[:, chosen])[0] / FULL
            sites.maps.forget()
            return features, targets

        samples = each(sample, range(len(clicks)))
        features, targets = map(np.concatenate, zip(*samples, strict=True))
        fold_of_row = np.repeat([fold for fold, _, _ in clicks], [len(own) for own, _ in samples])

        def fit(fold, features=features, targets=targets, fold_of_row=fold_of_row):
            return AdamW((96, 48), 7000, weight_decay=0.2, dropout=0.05).fit(
                features, targets, np.flatnonzero(fold_of_row != fold), 0
            )

        for fold, classifier in zip(paths, each(fit, paths), strict=True):
            steps[fold].append(Step(spacing_mm, probes, READOUTS, classifier))

        def advance(click):
            fold, band, _ = click
            sites = band.ask(steps[fold][-1].spacing_mm)
            band.answer(classify(steps[fold][-1], sites))
            sites.maps.forget()

        each(advance, clicks if len(steps[0]) < 3 else [])
    for fold, path in paths.items():
        save_model(Model(clicks=ClickModel(tuple(steps[fold]))), path)


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    parser.add_argument("--final", type=Path, metavar="FILE")
    options = parser.parse_args(arguments)
    folders, paths = all_cases(options.scans), {fold: options.out / f"clicks{fold}.npz" for fold in range(FOLDS)}
    with using_threads():
        cases = load_cases(folders, all_organs(), print).values()
        outlines = outlines_of(cases, organ_folds(folders), options.out, np.random.default_rng(0))
        del cases
        train_clicks(outlines, paths | ({FOLDS: options.final} if options.final else {}))


if __name__ == "__main__":
    main()
