"""Place the boundaries of the segments by the liver's shape: its lobes, its fissures, and the groove of the cava."""

import functools

import numpy as np

from ...learning.maps import Maps
from ...learning.probes import Sites
from ...scan.filters import blur
from ...scan.resample import at_spacing
from ...scan.volume import FULL, HALF, Volume, as_bytes
from .boundaries import SIDES, fitted, likeliest, segments_at
from .shape import Shape

READOUTS = 12
SPACING_MM = 6.0
_USUAL_SIZE_MM = 116.0


class SideLabelling:
    """A `Labelling` of the side of each boundary that each 6 mm voxel lies on. It keeps the mean of its answers."""

    def __init__(self, shape: Shape) -> None:
        coarse = at_spacing(shape.liver, SPACING_MM)
        self.shape, self.points = shape, coarse.grid.points(np.flatnonzero(coarse.voxels >= coarse.voxels.max() / 2))
        self._answers: list[np.ndarray] = []
        # Positions are given against the centre, and against the liver's ends.
        low, high = np.quantile(shape.positions(self.points)[:3], [0.005, 0.995], axis=1)
        self._ends = np.append(low, high)
        rows, one = shape.to_position[:3], np.array([0, 0, 0, 1])
        stretched = 200 * (rows - np.outer((low + high) / 2, one)) / (high - low + 0.1)[:, None]
        self._readouts = np.vstack([90 * rows, stretched, np.outer(90 * self._ends, one)]) + HALF * one
        self._maps = Maps(liver=shape.liver, grooves=_grooves)

    def ask(self, spacing_mm: float) -> Sites:
        frame = np.linalg.inv(self.shape.axes) * self.shape.size_mm / _USUAL_SIZE_MM
        return Sites(self.points, self._maps, frame, readouts=self._readouts)

    def answer(self, probabilities: np.ndarray) -> None:
        self._answers.append(probabilities)

    @functools.cached_property
    def quadrics(self) -> np.ndarray:
        sides = np.mean(self._answers, axis=0) / FULL
        return fitted(self.shape, self.points, np.where(np.isnan(SIDES[:, likeliest(sides)]), np.nan, sides))

    @property
    def build(self) -> np.ndarray:
        """The liver's size and proportions, and those of its segments. Stored models depend on their order."""
        shares = np.bincount(segments_at(self.points, self.quadrics), minlength=9)[1:] / self.points.shape[1]
        moments = np.cov(self.shape.positions(self.points)[:3], bias=True)[np.triu_indices(3)]
        return np.array([np.log(self.shape.size_mm), *np.sqrt(shares), *self._ends, *moments])


def _grooves(maps: Maps) -> Volume:
    """What is not liver, but has liver on most sides."""
    liver = maps.get("liver")
    return liver.with_voxels(as_bytes((blur(liver, 10).voxels - np.float32(90)) * (FULL - liver.voxels) / 110))
