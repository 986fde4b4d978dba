"""Find which way a patient really lies when the header may be wrong."""

import itertools

import numpy as np

from ..learning.autocontext import run
from ..scan.oriented import Scan
from ..scan.parallel import each
from ..scan.resample import resample
from ..scan.volume import FULL, Grid, Volume
from .align import align
from .locate import located_liver, start_locating
from .model import LiverModel

_REVERSALS = [axes for count in range(4) for axes in itertools.combinations(range(3), count)]


class _Reversed:
    """A `Scan`, from voxels that are already at 3 mm, with some axes turned round."""

    def __init__(self, ct: Volume, axes: np.ndarray, reversed_axes: tuple[int, ...]) -> None:
        self._ct = ct.with_voxels(np.flip(ct.voxels, reversed_axes))
        signs = np.where(np.isin(range(3), reversed_axes), -1, 1)
        self.grid, self.axes = ct.grid, axes * np.outer(signs, signs)

    def sample(self, grid: Grid) -> Volume:
        return resample(self._ct, grid)


def likeliest_reversal(scan: Scan, model: LiverModel) -> tuple[int, ...]:
    """The axes to turn round so that locating finds the most convincing liver; none if the header is best."""
    if not model.locate:
        return ()
    ct = scan.sample(scan.grid.with_spacing(3.0))
    convictions = each(lambda axes: _conviction(_Reversed(ct, scan.axes, axes), model), _REVERSALS)
    return _REVERSALS[int(np.argmax(convictions))]


def _conviction(scan: Scan, model: LiverModel) -> float:
    """High for a large liver with sharp edges and a usual shape."""
    locating = start_locating(scan)
    run(model.locate, locating)
    liver = located_liver(model.locate, locating.probability, scan.grid)
    if liver is None:
        return 0.0
    probability = liver.voxels / FULL
    sharpness = np.square(probability).sum() / probability.sum()
    fit = align(liver, model.spaces[len(model.spaces) // 2].atlas.liver, scan.axes).fit
    return float(probability.sum() ** 0.25 * sharpness * fit)
