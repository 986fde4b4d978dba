"""The few regions of which a model is least sure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..findings import Finding
from ..scan.filters import blur, grown
from ..scan.layout import Layout
from ..scan.pieces import Pieces
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Volume, tight

_MOST = 5
_DOUBTFUL = 28  # a byte of doubt: about one chance in nine
_LUMP = 0.75 * FULL  # of a 6 mm voxel must be doubtful; the thin doubt along every edge fills less


@dataclass(frozen=True)
class Place:
    """A region that lies `inside` the outline and may not belong there, or outside it and may.

    `lps_mm` is a point deep in it, in the input's physical space. `doubt` runs from 0 to 1.
    """

    lps_mm: tuple[float, ...]
    where: str
    doubt: float
    volume_ml: float
    inside: bool


def uncertain_places(finding: Finding, layout: Layout) -> list[Place]:
    """The largest first, as that could be the largest error. One that a person has clicked in is settled."""
    if not (finding.doubt and finding.probability):
        return []
    doubt, low_and_high = finding.doubt, finding.probability.bounds_above(HALF) or finding.probability.grid.bounds
    box = doubt.grid.crop(doubt.grid.box_between(*finding.probability.grid.bounds))
    organ = resample(finding.probability, box).within(doubt.grid).voxels
    clicked = [np.multiply(click.voxel, layout.grid.spacing) for click in finding.clicks]
    places = []
    for inside in True, False:
        doubtful = doubt.with_voxels(((doubt.voxels >= _DOUBTFUL) & ((organ >= HALF) == inside)) * np.uint8(FULL))
        for volume_ml, region in _lumps(doubtful, clicked):
            depth = blur(region, 3).voxels * (region.voxels > 0)
            deepest = region.grid.points(np.flatnonzero(depth == depth.max())).T.astype(float)
            point = deepest[np.linalg.norm(deepest - deepest.mean(axis=0), axis=1).argmin()]
            strength = doubt.within(region.grid).voxels[region.voxels > 0].mean() / FULL
            position = tuple(layout.to_physical(point).round(1).tolist())
            where = _in_words((point - low_and_high[0]) / np.subtract(*low_and_high[::-1]))
            places.append(Place(position, where, round(float(strength), 2), round(volume_ml, 1), inside))
    return sorted(places, key=lambda place: -place.volume_ml)[:_MOST]


def _lumps(doubtful: Volume, clicked: list[np.ndarray]) -> Iterator[tuple[float, Volume]]:
    """The largest lumps, each with its volume in mL and its part of `doubtful`."""
    coarse = at_spacing(doubtful, 6.0)
    pieces = Pieces(coarse.with_voxels(coarse.voxels >= min(_LUMP, max(coarse.voxels.max(), 1)))).numbers
    pieces = np.where(pieces, pieces, grown(pieces))  # each takes in its rim
    volumes_ml = np.bincount(pieces.ravel(), coarse.voxels.ravel()) * coarse.grid.voxel_ml / FULL
    volumes_ml[[0, *(pieces[coarse.grid.box_between(point, point)].item() for point in clicked)]] = 0
    for piece in np.argsort(-volumes_ml, kind="stable")[: min(_MOST, np.count_nonzero(volumes_ml))]:
        own = coarse.with_voxels((pieces == piece) * np.uint8(FULL))
        part = doubtful.crop(doubtful.grid.box_between(*tight(own).grid.bounds))
        region = part.with_voxels(part.voxels * (resample(own, part.grid).voxels >= HALF))
        if region.voxels.any():
            yield float(volumes_ml[piece]), region


def _in_words(position: np.ndarray) -> str:
    """From a position in the organ's box, 0 to 1 along each axis."""
    names = ("inferior", "superior"), ("anterior", "posterior"), ("right", "left")
    words = [pair[int(share > 0.5)] for pair, share in zip(names, position, strict=True) if abs(share - 0.5) > 1 / 6]
    return " ".join(words) or "central"
