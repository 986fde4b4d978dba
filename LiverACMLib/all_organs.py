"""Add the other organs to a liver's result, and judge each of them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .anatomy import Anatomy
from .labels import BLADDER, KIDNEYS, LIVER, LUNGS, NAMES, PANCREAS, SPLEEN
from .organs.hierarchy import centre_of_body
from .organs.model import OrganModel
from .organs.pipeline import Found, find_organs
from .results import verdict
from .results.extent import extent_of
from .results.result import Result, on_scan_grid
from .scan.coverage import CoveredScan
from .scan.oriented import Layout
from .scan.parallel import is_compiled, kernel
from .scan.resample import at_spacing, resample
from .scan.volume import FULL, HALF, Volume

_PRECEDENCE = LIVER, *KIDNEYS, SPLEEN, PANCREAS, BLADDER, *LUNGS  # for a voxel that two organs claim
_MIRRORED = dict([KIDNEYS, KIDNEYS[::-1], LUNGS, LUNGS[::-1]])
_CONTESTED = 0.1  # of an organ: more than this inside another means that one of the two is wrong
_MOST_ML = {SPLEEN: 800, KIDNEYS[0]: 330, KIDNEYS[1]: 330}  # the confidence has met too few larger ones to judge them


def with_organs(
    liver: Result, scan: CoveredScan, anatomy: Anatomy, model: OrganModel, header_doubted: bool,
    progress: Callable[[str], None],
) -> Result:  # fmt: skip
    """`scan` lies the way round that the liver was segmented. The liver's own labels stay as they are."""
    if not is_compiled(_sentinel):
        progress("compile")
    whole, found = anatomy.whole, {}
    if anatomy.is_trunk or liver.volumes_ml["liver"]:
        found = find_organs(scan, model, [score.label for score in model.scores], progress, whole)
    if not liver.volumes_ml["liver"]:
        strays = found.keys() & {SPLEEN, *KIDNEYS, PANCREAS}
        strays = {label for label in strays if not anatomy.is_in_abdomen(found[label].probability)}
        found = {label: organ for label, organ in found.items() if label not in strays}
    progress("organ labels")
    if not liver.volumes_ml["liver"] and not found.keys() & {SPLEEN, *KIDNEYS}:
        found.pop(PANCREAS, None)  # no scan shows it alone, so it is a loop of bowel
    misplaced = _on_the_wrong_side(found, centre_of_body(whole), scan.axes)
    # Mirrored anatomy may be situs inversus under a true header, so there the file's left and right stand.
    renamed = _MIRRORED if scan.layout.reversed_axes == (2,) else {}
    named_by_file = bool(renamed) or 2 not in scan.layout.reversed_axes
    found = dict(sorted((renamed.get(label, label), organ) for label, organ in found.items()))
    offered = dict(sorted((renamed.get(score.label, score.label), score) for score in model.scores))
    maps = liver.maps | {label: scan.cleared(organ.probability) for label, organ in found.items()}
    labels, volumes_ml, contested = _painted(maps, scan.layout)

    cut = {label: extent for label, organ in found.items() if (extent := extent_of(organ.probability, scan)).partial}
    huge = [label for label, most_ml in _MOST_ML.items() if volumes_ml.get(label, 0) > most_ml]
    paired = any(label in found for label in _MIRRORED)
    expected = [label for label in (SPLEEN, *KIDNEYS, PANCREAS) if label in offered and volumes_ml[LIVER]]
    reasons = [
        *(verdict.about_sides(named_by_file) if paired and (header_doubted or scan.layout.reversed_axes) else []),
        *verdict.about_misplaced(misplaced),
        *verdict.about_missing([label for label in expected if label not in found]),
        *verdict.about_contested(contested),
        *verdict.about_organ_outlines([label for label, organ in found.items() if organ.doubtful or label in huge]),
        *verdict.about_kidneys([volumes_ml[label] for label in KIDNEYS if label in found.keys() - cut.keys()]),
        # Nearly every scan of the abdomen cuts the lungs, so that alone is no cause for review.
        *(text for label in cut if label not in LUNGS for text in verdict.about_extent(cut[label], label)),
    ]
    return replace(
        liver,
        labels=scan.layout.to_image(labels),
        volumes_ml={NAMES[label]: round(volumes_ml.get(label, 0.0), 1) for label in [LIVER, *offered]},
        status="review" if reasons and liver.status == "ok" else liver.status,
        reasons=liver.reasons + reasons,
        partial=liver.partial + [NAMES[label] for label in cut],
        experimental=[NAMES[label] for label, score in offered.items() if score.experimental],
        organ_confidence={NAMES[label]: round(dice, 3) for label, organ in found.items() if (dice := organ.confidence)},
        maps=maps | {label: _conceded(maps, label) for label in found},
    )


@kernel
def _sentinel() -> None:
    pass


def _painted(maps: dict[int, Volume], layout: Layout) -> tuple[Volume, dict[int, float], list[int]]:
    """The labels in a box of the scan's grid, the volume of each, and the organs that lost much to another."""
    corners, margin_mm = np.array([organ.grid.bounds for organ in maps.values()]), layout.grid.spacing + 1
    grid = layout.grid.crop(layout.grid.box_between(corners[:, 0].min(0) - margin_mm, corners[:, 1].max(0) + margin_mm))
    labels, volumes_ml, contested = Volume(np.zeros(grid.shape, np.uint8), grid), {}, []
    for label in (label for label in _PRECEDENCE if label in maps):
        part = on_scan_grid(maps[label], layout, HALF)
        box, claimed = labels.voxels[grid.box_between(*part.grid.bounds)], part.voxels >= HALF
        free = claimed & (box == 0)
        np.copyto(box, label, where=free)
        volumes_ml[label] = layout.millilitres(free)
        if volumes_ml[label] < (1 - _CONTESTED) * layout.millilitres(claimed):
            contested.append(label)
    return labels, volumes_ml, contested


def _conceded(maps: dict[int, Volume], label: int) -> Volume:
    """An organ's map without what goes to the organs before it, so that its surface encloses only its own label."""
    own = maps[label].with_voxels(maps[label].voxels.copy())
    for rival in (maps[other] for other in _PRECEDENCE[: _PRECEDENCE.index(label)] if other in maps):
        (low, high), (rival_low, rival_high) = own.grid.bounds, rival.grid.bounds
        if (np.minimum(high, rival_high) - np.maximum(low, rival_low) > own.grid.spacing).all():
            box = own.grid.box_between(rival_low, rival_high)
            np.minimum(own.voxels[box], FULL - resample(rival, own.grid.crop(box)).voxels, out=own.voxels[box])
    return own


def _on_the_wrong_side(found: dict[int, Found], middle: np.ndarray, axes: np.ndarray) -> list[tuple[int, int]]:
    """The pairs whose right organ does not lie to the right of the left one or, if one is missing, of the middle."""

    def leftwards(label: int) -> float:
        if label not in found:
            return float(axes[2] @ middle)
        coarse = at_spacing(found[label].probability, 6.0)
        return float(axes[2] @ coarse.grid.centre_of(coarse.voxels + 1e-9))

    return [pair for pair in (KIDNEYS, LUNGS) if found.keys() & pair and leftwards(pair[1]) - leftwards(pair[0]) < 20]
