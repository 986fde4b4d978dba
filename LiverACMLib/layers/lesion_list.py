"""Measure each lesion."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..scan.attenuation import mean_under
from ..scan.coverage import CoveredScan
from ..scan.volume import Volume

_LEAST_SHARE, _LEAST_ML = 0.03, 0.1  # a segment is named if it has either of a lesion
_ANGLES = np.linspace(0, np.pi, 60, endpoint=False)


@dataclass(frozen=True)
class Lesion:
    """A candidate for a person to confirm. `lps_mm` is a point in it, and `segments` start with its main one."""

    number: int
    volume_ml: float
    diameter_mm: float  # the longest in any one axial slice
    mean_hu: float | None
    segments: tuple[int, ...]
    lps_mm: tuple[float, ...]


def lesions_in(labels: Volume, segments: Volume | None, scan: CoveredScan) -> list[Lesion]:
    boxes = ndimage.find_objects(labels.voxels)
    return [_measured(number, labels.crop(box), segments, scan) for number, box in enumerate(boxes, 1) if box]


def _measured(number: int, labels: Volume, segments: Volume | None, scan: CoveredScan) -> Lesion:
    mask, layout = labels.with_voxels(labels.voxels == number), scan.layout
    counts = np.bincount(segments.within(mask.grid).voxels[mask.voxels], minlength=9)[1:] if segments else np.zeros(8)
    least = min(_LEAST_SHARE * counts.sum(), _LEAST_ML / mask.grid.voxel_ml)
    named = [int(index) + 1 for index in np.argsort(-counts, kind="stable") if counts[index] > least]
    points = mask.grid.points((inside := np.flatnonzero(mask.voxels))[:: len(inside) // 2000 + 1]).astype(float)
    middle = points[:, np.linalg.norm(points - points.mean(axis=1, keepdims=True), axis=0).argmin()]
    mean_hu = mean_under(layout.view(scan.image), labels, number)
    return Lesion(
        number,
        round(layout.millilitres(mask.voxels), 2),
        round(_diameter(mask), 1),
        mean_hu and round(mean_hu, 1),
        tuple(named),
        tuple(layout.to_physical(middle).round(2).tolist()),
    )


def _diameter(mask: Volume) -> float:
    """The widest that a caliper opens in any slice, from the two ends of each row."""
    voxels, (_, row_mm, column_mm) = mask.voxels, mask.grid.spacing
    slices, rows = np.nonzero(voxels.any(axis=2))
    ends = voxels.argmax(axis=2)[slices, rows], voxels.shape[2] - 1 - voxels[..., ::-1].argmax(axis=2)[slices, rows]
    first, last = (
        np.outer(rows * row_mm, np.cos(_ANGLES)) + np.outer(end * column_mm, np.sin(_ANGLES)) for end in ends
    )
    starts = np.unique(slices, return_index=True)[1]
    return float((np.maximum.reduceat(last, starts) - np.minimum.reduceat(first, starts)).max() + column_mm / 2)
