"""Voxel-wise auto-context that spends its time only where the answer so far is in doubt."""

from collections.abc import Callable

import numpy as np

from ..scan.filters import spread
from ..scan.resample import at_spacing
from ..scan.volume import FULL, Volume, as_bytes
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
        self._asked = np.empty(0, int)
        self._answers = votes

    def ask(self, spacing_mm: float) -> Sites:
        self.probability = at_spacing(self.probability, spacing_mm)
        maps = with_context(self.maps, self.probability)
        self._asked = np.flatnonzero(self._doubtful(maps, spacing_mm))
        outline = maps.get("context", 2 * spacing_mm, 1)
        return Sites(self.probability.grid.points(self._asked), maps, self._frame, outline, self._readouts)

    def answer(self, probabilities: np.ndarray) -> None:
        voxels = self.probability.voxels.flatten()
        if self._answers is not None:
            self._answers += 1
            probabilities = as_bytes((probabilities + (self._answers - 1.0) * voxels[self._asked]) / self._answers)
        voxels[self._asked] = probabilities
        self.probability, self._asked = self.probability.with_voxels(voxels), np.empty(0, int)
