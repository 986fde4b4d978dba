"""The few places where a result is least sure."""

from dataclasses import dataclass

import numpy as np

from ..findings import Finding
from ..scan.filters import blur
from ..scan.layout import Layout
from ..scan.resample import at_spacing
from ..scan.volume import FULL, HALF

_MOST = 5
_APART_MM = 36


@dataclass(frozen=True)
class Place:
    """`lps_mm` is in the input's physical space; `doubt` runs from 0 to 1."""

    lps_mm: tuple[float, ...]
    where: str
    doubt: float


def uncertain_places(finding: Finding, layout: Layout) -> list[Place]:
    """The peaks of doubt, highest first. Blurring lets a doubtful lump outweigh the thin doubt along any edge."""
    doubt, organ = finding.doubt, finding.probability
    if not (doubt and organ):
        return []
    remaining = blur(at_spacing(doubt, 6.0))
    low, high = organ.bounds_above(HALF) or organ.grid.bounds
    places: list[Place] = []
    while len(places) < _MOST and (peak := int(remaining.voxels.max())) > 0:
        point = remaining.grid.points(np.array([remaining.voxels.argmax()]))[:, 0].astype(float)
        position = tuple(layout.to_physical(point).round(1).tolist())
        places.append(Place(position, _in_words((point - low) / (high - low)), round(peak / FULL, 2)))
        remaining.voxels[remaining.grid.box_between(point - _APART_MM, point + _APART_MM)] = 0
    return places


def _in_words(position: np.ndarray) -> str:
    """From a position in the organ's box, 0 to 1 along each axis."""
    names = ("inferior", "superior"), ("anterior", "posterior"), ("right", "left")
    words = [pair[int(share > 0.5)] for pair, share in zip(names, position, strict=True) if abs(share - 0.5) > 1 / 6]
    return " ".join(words) or "central"
