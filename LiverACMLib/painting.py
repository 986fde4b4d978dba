"""Between findings' smooth maps and labels on the scan's own voxels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import SimpleITK as sitk

from .findings import Finding
from .scan.filters import blur
from .scan.layout import Layout
from .scan.parallel import together
from .scan.resample import resample
from .scan.volume import FULL, HALF, Volume

_MAP_MM, _MARGIN_MM = 1.5, 4.5
_CONTESTED = 0.1  # of a structure: more than this inside another means that one of the two is wrong


def paint(findings: Sequence[Finding], layout: Layout) -> tuple[sitk.Image, list[Finding]]:
    """The label image, and the findings with their volumes. A voxel that two claim goes by their precedence."""
    ranked = sorted(findings, key=lambda finding: finding.structure.precedence)
    maps = {finding: finding.probability for finding in ranked if finding.probability}
    blank, *parts = together(layout.blank, *(partial(on_scan_grid, own, layout, HALF) for own in maps.values()))
    claims = dict(zip(maps, parts, strict=True))
    del parts  # so that each is freed once it is painted
    grid = layout.grid.crop(layout.grid.box_around(claims.values()))
    labels = Volume(np.zeros(grid.shape, np.uint8), grid)
    painted: dict[Finding, Finding] = {}
    for finding in maps:
        claim = claims.pop(finding)
        box, free = labels.voxels[grid.box_between(*claim.grid.bounds)], claim.voxels >= HALF
        volume_ml = claimed_ml = layout.millilitres(free)
        if painted:
            free &= box == 0
            volume_ml = layout.millilitres(free)
        box += free.view(np.uint8) * np.uint8(finding.structure.value)
        own = _conceded(maps[finding], [maps[rival] for rival in painted])
        is_contested = volume_ml < (1 - _CONTESTED) * claimed_ml
        painted[finding] = replace(finding, probability=own, volume_ml=volume_ml).concerned("contested", is_contested)
    return layout.to_image(labels, blank), [painted.get(finding, finding) for finding in findings]


def on_scan_grid(volume: Volume, layout: Layout, least: int = 1) -> Volume:
    """Interpolate onto the scan's own voxels, in the box where `volume` reaches `least`."""
    bounds = volume.bounds_above(least, volume.grid.spacing.max() + layout.grid.spacing.max() / 2)
    low, high = bounds or (volume.grid.origin, volume.grid.origin)
    inside = np.maximum(low, volume.grid.bounds[0] - 0.5), np.minimum(high, volume.grid.bounds[1] + 0.5)
    return resample(volume, layout.grid.crop(layout.grid.box_between(*inside)))


def map_of(labels: Volume, value: int, layout: Layout) -> Volume | None:
    """A smooth map of one label in a crop of the scan's grid; None if no voxel has it."""
    mask = labels.with_voxels((labels.voxels == value).view(np.uint8))
    bounds = mask.bounds_above(1, _MARGIN_MM + layout.grid.spacing.max())
    if bounds is None:
        return None
    around = mask.within(layout.grid.crop(layout.grid.box_between(*bounds)))
    share = resample(around, around.grid.with_spacing(_MAP_MM), window=(0, 1))
    smooth = blur(share)
    return smooth if smooth.voxels.max() >= HALF else share


def redrawn(probability: Volume | None, labels: Volume, value: int, changed: Volume, layout: Layout) -> Volume | None:
    """A label's map after the voxels of the mask `changed` have joined or left it. Elsewhere it stays as it is."""
    if probability is None:
        return map_of(labels, value, layout)
    old, (low, high) = probability.grid, layout.grid.bounds
    corners = np.clip(np.add(changed.grid.bounds, [[-_MARGIN_MM], [_MARGIN_MM]]), low, high)
    first, last = np.rint((corners - old.origin) / old.spacing).astype(int)
    whole = probability.within(old.crop(tuple(map(slice, first.clip(max=0), np.maximum(last + 1, old.shape)))))
    box = whole.grid.box_between(*corners)
    around = layout.grid.crop(layout.grid.box_between(*corners))

    def share(mask: Volume) -> np.ndarray:
        return blur(resample(mask.with_voxels(mask.voxels.view(np.uint8)), whole.grid.crop(box), (0, 1))).voxels

    near = labels.within(around)
    np.copyto(whole.voxels[box], share(near.with_voxels(near.voxels == value)), where=share(changed.within(around)) > 0)
    return whole


def _conceded(probability: Volume, rivals: Sequence[Volume]) -> Volume:
    """The map without what goes to its rivals, so that its surface encloses only its own label."""
    own = probability.with_voxels(probability.voxels.copy())
    for rival in rivals:
        (low, high), (rival_low, rival_high) = own.grid.bounds, rival.grid.bounds
        if (np.minimum(high, rival_high) - np.maximum(low, rival_low) > own.grid.spacing).all():
            box = own.grid.box_between(rival_low, rival_high)
            np.minimum(own.voxels[box], FULL - resample(rival, own.grid.crop(box)).voxels, out=own.voxels[box])
    return own
