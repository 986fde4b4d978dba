"""Vary each organ of a scan on its own: its size, its brightness, or whether it is there.

An organ that the tables here do not name still changes with the whole scan.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...scan.filters import blur
from ...scan.oriented import hu_to_byte
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ...structures import Structure, all_organs, named
from ..cases import Case
from .appearance import Appearance, phase_table, random_appearance
from .augmented_scan import AugmentedScan, augmented
from .pathology import clouds
from .warps import random_pose, random_warp, swollen

# The share of the copies that an organ gets, by how hard it is. Any other gets 1.
ATTENTION = {
    "liver": 0.3,
    "right kidney": 0.7,
    "left kidney": 0.7,
    "pancreas": 1.5,
    "right lung": 0.3,
    "left lung": 0.3,
    "bladder": 0.6,
    "aorta": 0.5,
    "vena cava": 0.7,
}
_MODEL_LABELLED = 0.35  # the copies that a model's label gets, against one for a person's
_REMOVED = {"spleen": 0.11, "right kidney": 0.07, "left kidney": 0.09, "bladder": 0.05, "gallbladder": 0.1}  # how often
# Not the pancreas: darkening it would draw into the image an edge that no scan shows.
_UNENHANCED_HU = {"spleen": (32, 52), "right kidney": (10, 40), "left kidney": (10, 40)}
_UNENHANCED_HU |= {"aorta": (30, 50), "vena cava": (28, 48)}
_GROWTH = {"spleen": (0.6, 2.2), "right kidney": (0.75, 1.2), "left kidney": (0.75, 1.2), "bladder": (0.7, 1.5)}
_GROWTH |= {"gallbladder": (0.65, 1.5), "stomach": (0.65, 1.5)}
_HOLLOW = "bladder", "stomach"  # only what they hold changes its brightness, and not their wall
_DISEASED = "liver", "liver", "liver", "spleen", "right kidney", "left kidney"  # one of these gets lesions


def copies_for_organs(cases: Sequence[Case], count: int, random: np.random.Generator) -> list[AugmentedScan]:
    """`count` scans in all. An organ's copies are shared among its patients."""
    scans_of = Counter((case.patient, organ) for case in cases for organ in case.organs)

    def claim(case: Case, organ: Structure) -> float:
        worth = _MODEL_LABELLED if organ in case.model_labelled else 1
        return worth / scans_of[case.patient, organ] if organ in case.organs else 0

    claims = np.array([[claim(case, organ) for organ in all_organs()] for case in cases])
    weights = claims / np.maximum(claims.sum(axis=0), 1e-9) @ [ATTENTION.get(one.name, 1) for one in all_organs()]
    turns = (np.arange(count - len(cases)) + 0.5) / max(count - len(cases), 1)
    sources = np.searchsorted(np.cumsum(weights) / sum(weights), random.permutation(turns))
    return augmented(cases, sources.tolist(), vary_organs, random)


def vary_organs(scan: AugmentedScan, random: np.random.Generator) -> None:
    scan.warp = random_warp(
        random, scan.grid, np.mean(scan.grid.bounds, axis=0), random_pose(random), bend_mm=random.uniform(2, 11)
    )
    for organ, share in scan.organs.items():
        if organ.name in _GROWTH and random.random() < 0.35:
            low, high = share.grid.bounds
            growth = random.uniform(*_GROWTH[organ.name])
            scan.warp = swollen(scan.warp, (low + high) / 2, growth, 0.45 * np.mean(high - low))
    scan.grid = _field_of_view(random, scan)
    for organ in scan.case.organs:
        if organ.name in _REMOVED and random.random() < _REMOVED[organ.name]:
            scan.painted_over.append(_removal(random, scan, organ))
            del scan.organs[organ]
    if random.random() < 0.3:
        level = random.random()  # one for all, so that the kidneys stay alike
        scan.recoded = [_washout(scan, organ, level) for organ in scan.organs if organ.name in _UNENHANCED_HU]
    scan.appearance = _random_appearance(random, scan)
    scan.thickened_mm = random.uniform(4, 8) if random.random() < 0.1 else 0.0


def _field_of_view(random: np.random.Generator, scan: AugmentedScan) -> Grid:
    """The whole scan, or a slab of it."""
    low, high = scan.warp.usable(scan.grid)
    if random.random() < 0.55 and high[0] - low[0] > 120:
        length = random.uniform(110, high[0] - low[0])
        low[0] = np.clip(random.uniform(low[0] - 30, high[0] - length + 60), low[0], high[0] - length)
        high[0] = low[0] + length
    return scan.grid.crop(scan.grid.box_between(low, high))


def _removal(random: np.random.Generator, scan: AugmentedScan, structure: Structure) -> tuple[Volume, Volume]:
    """The organ's bed, and what falls into it: this patient's own bowel and fat, from nearby."""
    bed = scan.truth(structure, scan.grid.with_spacing(3.0))
    shift = (
        random.uniform([50, -10, -20], [100, 20, 20])
        if structure.name == "bladder"
        else random.uniform([-80, -90, -25], [0, -45, 25])
    )
    donor = replace(bed.grid, origin=bed.grid.origin + shift)
    tissue = scan.warp.apply(scan.case.ct, donor).voxels
    # What lies in another organ or in front of the patient becomes fat, and now and then all of it does.
    fat = np.maximum.reduce([scan.warp.apply(organ, donor).voxels for organ in scan.case.organs.values()]) > 20
    fat |= (tissue == 0) | (random.random() < 0.15)
    paint = np.where(fat, np.uint8(hu_to_byte(random.uniform(-110, -80))), tissue)
    others = [scan.warp.apply(organ, bed.grid).voxels for own, organ in scan.organs.items() if own != structure]
    spared = np.maximum.reduce([0 * bed.voxels, *others])
    return bed.with_voxels(np.minimum(as_bytes(6.0 * blur(bed).voxels), FULL - spared)), bed.with_voxels(paint)


def _washout(scan: AugmentedScan, structure: Structure, level: float) -> tuple[Volume, np.ndarray]:
    """Without contrast a kidney is darker than muscle, which no change to the whole scan can imitate."""
    organ = scan.truth(structure, scan.grid.with_spacing(3.0))
    inside = scan.warp.apply(scan.case.ct, organ.grid).voxels[organ.voxels >= min(240, organ.voxels.max())]
    fat, plain = hu_to_byte(-90), hu_to_byte(np.interp(level, [0, 1], _UNENHANCED_HU[structure.name]))
    enhanced = float(np.clip(np.percentile(inside, 30), plain, FULL - 1))
    table = np.interp(range(FULL + 1), [0, fat, enhanced, FULL], [0, fat, plain, plain + 0.15 * (FULL - enhanced)])
    return organ.with_voxels(as_bytes(3.0 * blur(organ).voxels)), as_bytes(table)


def _random_appearance(random: np.random.Generator, scan: AugmentedScan) -> Appearance:
    """Disease in one organ, and the contrast phase of each."""
    grid = scan.grid.with_spacing(3.0)
    organs = {structure: scan.truth(structure, grid) for structure in scan.organs if not structure.treatment.in_air}
    diseased = [organs[structure] for structure in map(named, _DISEASED) if structure in organs]
    organ = diseased[random.integers(len(diseased))] if diseased else grid.nothing()
    appearance = random_appearance(random, scan.warp.apply(scan.case.ct, organ.grid), organ)
    if scan.recoded:
        phase = phase_table(random.uniform(0.05, 0.3), random.normal(0, 3), keep_bone=random.random() < 0.7)
        noise_hu, level = random.uniform(5, 16), hu_to_byte(45)
        appearance = replace(appearance, phase=phase, noise_hu=noise_hu, level=level)
    shift = np.full(grid.shape, HALF, np.float32)
    shift[grid.box_between(*organ.grid.bounds)] = appearance.shift.voxels
    kidneys, excreted = random.normal(0, 18), random.uniform(40, 200) if random.random() < 0.15 else 0
    changes = {"spleen": random.normal(0, 10), "right kidney": kidneys, "left kidney": kidneys, "bladder": excreted}
    swallowed = random.uniform(-40, 120) if random.random() < 0.3 else 0
    changes |= {"aorta": random.normal(10, 25), "vena cava": random.normal(0, 15), "stomach": swallowed}
    for structure in [] if scan.recoded else [one for one in organs if one.name in changes]:
        share = np.clip(
            blur(organs[structure]).voxels * (1.6 / FULL) - (0.6 if structure.name in _HOLLOW else 0.1), 0, 1
        )
        shift[grid.box_between(*organs[structure].grid.bounds)] += changes[structure.name] * share
    if organs and random.random() < 0.4:
        _add_bowel_contrast(random, Volume(shift, grid), list(organs.values()))
    return replace(appearance, shift=Volume(as_bytes(shift), grid), fluid=None)


def _add_bowel_contrast(random: np.random.Generator, shift: Volume, organs: list[Volume]) -> None:
    """Brighten patches between the organs: filled bowel beside a kidney looks much like more kidney."""
    solid = np.zeros(shift.grid.shape, np.uint8)
    for organ in organs:
        part = solid[shift.grid.box_between(*organ.grid.bounds)]
        np.maximum(part, organ.voxels, out=part)
    whole = shift.with_voxels(solid)
    box = shift.grid.box_between(*whole.bounds_above(HALF, 30) or shift.grid.bounds)
    near = whole.crop(box)
    halo = np.minimum(resample(blur(at_spacing(near, 6.0), 10), near.grid).voxels / np.float32(10), 1)
    patches = np.clip(3 * (clouds(random, near, random.uniform(20, 45)) - random.uniform(0.2, 0.9)), 0, 1)
    outside = np.maximum(1 - blur(near).voxels * np.float32(3 / FULL), 0)
    shift.voxels[box] += random.uniform(35, 127) * halo * patches * outside
