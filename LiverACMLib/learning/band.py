"""Voxel-wise auto-context that spends its time only where the answer so far is in doubt."""

from collections.abc import Callable, Sequence

import numpy as np

from ..scan.filters import spread
from ..scan.parallel import kernel
from ..scan.resample import at_spacing
from ..scan.volume import FULL, Volume, as_bytes
from .autocontext import Step, classify
from .maps import Maps
from .probes import NO_READOUTS, Sites

# A value is carried about 30 mm along even tissue at 3 mm, and hardly at all across a step of 25 HU.
_CARRY = 0.9 * np.exp(-((np.arange(FULL + 1) / 14) ** 2))


def with_context(maps: Maps, probability: Volume) -> Maps:
    """Add the last step's answer as `context`, and as `reach` the same carried along even tissue."""
    return Maps(maps, context=probability, reach=lambda own: spread(own.get("context", 3.0), own.get("ct"), _CARRY))


class BandLabelling:
    """A `Labelling` of the voxels that `doubtful` picks from the maps; all others keep their probability.

    Given `votes`, a step's answer is not taken alone but with those before it, and the map that they began from counts
    as so many. With very few patients to learn from, the steps differ enough for their mean to beat the last.
    """

    def __init__(
        self,
        probability: Volume,
        maps: Maps,
        doubtful: Callable[[Maps, float], np.ndarray],
        frame: np.ndarray,
        readouts: np.ndarray = NO_READOUTS,
        votes: int | None = None,
    ) -> None:
        self.probability = probability
        self.maps = maps
        self._doubtful = doubtful
        self._frame = frame
        self._readouts = readouts
        self._asked = self._between = np.empty(0, int)
        self._answers = votes

    def ask(self, spacing_mm: float, is_chequered: bool = False) -> Sites:
        self.probability = at_spacing(self.probability, spacing_mm)
        maps = with_context(self.maps, self.probability)
        doubtful = self._doubtful(maps, spacing_mm)
        if is_chequered:
            z, y, x = (np.arange(length) % 2 > 0 for length in doubtful.shape)
            is_odd = z[:, None, None] ^ (y[:, None] ^ x)
            self._between, doubtful = np.flatnonzero(doubtful & is_odd), doubtful & ~is_odd
        self._asked = np.flatnonzero(doubtful)
        outline = maps.get("context", 2 * spacing_mm, 1)
        return Sites(self.probability.grid.points(self._asked), maps, self._frame, outline, self._readouts)

    def answer(self, probabilities: np.ndarray) -> None:
        voxels = self.probability.voxels.flatten()
        if self._answers is not None:
            self._answers += 1
            probabilities = as_bytes((probabilities + (self._answers - 1.0) * voxels[self._asked]) / self._answers)
        voxels[self._asked] = probabilities
        _fill_in(voxels, *self.probability.grid.shape, self._between)
        self.probability, self._asked = self.probability.with_voxels(voxels), np.empty(0, int)
        self._between = self._asked


def skim(steps: Sequence[Step], band: BandLabelling) -> None:
    """As `run`, in half the time: only every second voxel is classified, and the others follow their neighbours."""
    for step in steps:
        band.answer(classify(step, band.ask(step.spacing_mm, is_chequered=True)))


@kernel
def _fill_in(voxels: np.ndarray, depth: int, height: int, width: int, chosen: np.ndarray) -> None:
    """Give each of the chosen voxels the mean of the six that share a face with it."""
    for voxel in chosen:
        total = count = 0
        for step, length in (1, width), (width, height), (height * width, depth):
            place = voxel // step % length
            if place > 0:
                total, count = total + voxels[voxel - step], count + 1
            if place < length - 1:
                total, count = total + voxels[voxel + step], count + 1
        voxels[voxel] = (total + count // 2) // max(count, 1)
