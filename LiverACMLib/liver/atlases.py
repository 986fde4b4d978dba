"""Make the atlases: each the mean of a group of similar livers, never one patient's."""

from collections.abc import Sequence

import numpy as np

from ..learning.cases import Case
from ..scan.interpolate import interpolate
from ..scan.parallel import each
from ..scan.resample import at_spacing
from ..scan.volume import Volume, as_bytes
from .align import ATLAS_GRID, Alignment, align


def build_atlases(cases: Sequence[Case], most: int) -> list[Volume]:
    """Align all livers to their mean, order the patients along the main way that they differ, and split them evenly.

    There are fewer than `most` atlases if that is what it takes to give each at least two patients.
    """
    mean = _mean(each(lambda case: _in_atlas(case, _centred(case)), cases))
    for _ in range(2):
        shapes = np.array(each(lambda case: _in_atlas(case, align(case.organ, mean, case.axes)), cases))  # noqa: B023
        mean = _mean(shapes)
    owners = np.array([case.patient for case in cases])
    patients = np.array([shapes[owners == patient].mean(axis=0) for patient in dict.fromkeys(owners)])
    main_mode = np.linalg.svd(patients - patients.mean(axis=0), full_matrices=False)[0][:, 0]
    groups = np.array_split(np.argsort(main_mode), max(1, min(most, len(patients) // 2)))
    return [_mean(patients[group]) for group in groups]


def _centred(case: Case) -> Alignment:
    liver = at_spacing(case.organ, 6.0)
    centre = np.average(liver.grid.points(np.arange(liver.voxels.size)), axis=1, weights=liver.voxels.ravel())
    return Alignment(np.column_stack([case.axes, -case.axes @ centre]), fit=0)


def _in_atlas(case: Case, alignment: Alignment) -> np.ndarray:
    liver = at_spacing(case.organ, 6.0)
    points = alignment.to_scan(ATLAS_GRID.points(np.arange(np.prod(ATLAS_GRID.shape))))
    low, high = liver.grid.bounds
    return np.asarray(interpolate(liver, points)[0] * ((low <= points.T) & (high >= points.T)).all(axis=1))


def _mean(shapes: Sequence[np.ndarray] | np.ndarray) -> Volume:
    return Volume(as_bytes(np.mean(shapes, axis=0)).reshape(ATLAS_GRID.shape), ATLAS_GRID)
