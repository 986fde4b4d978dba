"""Ask the anatomy what the header cannot be trusted with: which part of the body this is, and its true proportions.

One small classifier answers for points all over the body, and their answers are averaged. It serves every model.
"""

import functools
from dataclasses import dataclass

import numpy as np

from .learning.autocontext import Step, classify
from .learning.maps import TISSUE, Maps
from .learning.probes import Sites
from .scan.filters import recode
from .scan.resample import at_spacing
from .scan.volume import FULL, HALF, Volume, as_bytes

TRUNK, ABDOMEN, STRETCH = 0, 1, slice(2, 5)  # the classifier's outputs
OCTAVES = 3.0  # the range of stretch that an output spans, with no stretch in its middle
CHANGES = {f"change {axis} over {mm:.0f} mm": (axis, mm) for axis in range(3) for mm in (6.0, 12.0)}
_SMALL_STEPS = as_bytes(FULL * np.tanh(np.arange(FULL + 1) / 50))  # so that the edge of the air does not swamp the rest
_VOTERS = 1000
_LEAST_BELIEF = 0.75  # of patients left out of training, real trunks reach 0.9, and a head 0.7


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The classifier's view of one scan."""

    whole: Maps
    axes: np.ndarray
    step: Step

    @functools.cached_property
    def _maps(self) -> Maps:
        return with_changes(self.whole)

    @functools.cached_property
    def _votes(self) -> np.ndarray:
        return self._ask(points_of(self.whole.get("body", 12.0), TISSUE + 1))

    @property
    def is_trunk(self) -> bool:
        """And not a head or a limb."""
        return bool(self._votes[TRUNK] > _LEAST_BELIEF)

    @property
    def shows_abdomen(self) -> bool:
        """Whether most of the scan lies at about the height of the liver."""
        return self.is_trunk and bool(self._votes[ABDOMEN] > 0.5)

    @property
    def stretch(self) -> np.ndarray:
        """How much too long the body is from head to foot, front to back and side to side, as powers of two."""
        return (self._votes[STRETCH] - 0.5) * OCTAVES

    def is_in_abdomen(self, organ: Volume) -> bool:
        return self.abdomen_at(organ) > _LEAST_BELIEF

    def abdomen_at(self, organ: Volume) -> float:
        """The belief, from 0 to 1, that an organ's map lies in an abdomen."""
        coarse = at_spacing(organ, 6.0)
        return float(self._ask(points_of(coarse, min(HALF, int(coarse.voxels.max()))))[ABDOMEN])

    def _ask(self, points: np.ndarray) -> np.ndarray:
        if not points.size:
            return np.array([0, 0, 0.5, 0.5, 0.5])
        return classify(self.step, Sites(points, self._maps, np.linalg.inv(self.axes))).mean(axis=1) / FULL


def with_changes(whole: Maps) -> Maps:
    """Add how fast the body changes along each axis. Stretching an axis slows the change along it alone."""

    def change(axis: int, spacing_mm: float) -> Volume:
        body = whole.get("body", spacing_mm)
        voxels = body.voxels.astype(np.int16)
        steps = np.abs(np.diff(voxels, axis=axis, append=voxels.take([-1], axis)))
        return at_spacing(recode(body.with_voxels(steps.astype(np.uint8)), _SMALL_STEPS), 12.0)

    return Maps(whole, **{name: change(*where) for name, where in CHANGES.items()})


def points_of(volume: Volume, least: int) -> np.ndarray:
    """Up to a thousand of the voxels that reach `least`, evenly spread."""
    voxels = np.flatnonzero(volume.voxels >= least)
    return volume.grid.points(voxels[:: len(voxels) // _VOTERS + 1])
