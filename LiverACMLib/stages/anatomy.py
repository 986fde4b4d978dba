"""Ask the anatomy what the header cannot be trusted with: which part of the body this is, and its true proportions.

One small classifier answers for points all over the body, and their answers are averaged. It serves every model.
"""

import functools
from dataclasses import asdict, dataclass

import numpy as np

from ..learning.autocontext import Step, classify, step_from_tree, step_to_tree
from ..learning.maps import TISSUE, Maps, whole_scan_maps
from ..learning.modelfile import Tree
from ..learning.probes import Sites
from ..scan.coverage import CoveredScan
from ..scan.filters import recode
from ..scan.resample import at_spacing
from ..scan.volume import FULL, HALF, Volume, as_bytes

TRUNK, ABDOMEN, STRETCH = 0, 1, slice(2, 5)  # the classifier's outputs
OCTAVES = 3.0  # the range of stretch that an output spans, with no stretch in its middle
CHANGES = {f"change {axis} over {mm:.0f} mm": (axis, mm) for axis in range(3) for mm in (6.0, 12.0)}
_SMALL_STEPS = as_bytes(FULL * np.tanh(np.arange(FULL + 1) / 50))  # so that the edge of the air does not swamp the rest
_VOTERS = 1000
_COARSE_MM = 2.5  # such voxels are not averaged on the way to 3 mm, and their noise reads as a shorter body
_ABDOMEN_MM = 200  # more than lies either above the liver or below it
_SHORT_SCAN_MM = 80  # so little of the body shows its proportions only roughly


@dataclass(frozen=True)
class AnatomyLimits:
    """Each lies just beyond what real patients gave who were left out of training. Stretch is in powers of two."""

    least_belief: float = 0.75  # that this is a trunk, or an abdomen
    most_distortion: float = 0.34  # the difference in stretch between two axes
    least_size: float = -0.75  # the mean stretch
    most_size: float = 0.3


@dataclass(frozen=True, eq=False)
class AnatomyModel:
    step: Step
    limits: AnatomyLimits


def anatomy_to_tree(model: AnatomyModel) -> Tree:
    return {"step": step_to_tree(model.step), "limits": asdict(model.limits)}


def anatomy_from_tree(tree: Tree) -> AnatomyModel:
    return AnatomyModel(step_from_tree(tree["step"]), AnatomyLimits(**tree["limits"]))


class Anatomy:
    """One scan, seen one way round: the coarse maps that every stage starts from, and what they say of the body."""

    def __init__(self, scan: CoveredScan, model: AnatomyModel) -> None:
        self.scan, self.whole = scan, whole_scan_maps(scan)
        self._step, self._limits = model.step, model.limits

    @property
    def is_trunk(self) -> bool:
        """And not a head or a limb."""
        return bool(self._votes[TRUNK] > self._limits.least_belief)

    @property
    def shows_abdomen(self) -> bool:
        """Whether most of the scan lies at about the height of the liver."""
        return self.is_trunk and bool(self._votes[ABDOMEN] > 0.5)

    @property
    def spans_abdomen(self) -> bool:
        """Whether it shows so much of an abdomen that the liver must be in view."""
        length_mm = self.scan.grid.shape[0] * self.scan.grid.spacing[0]
        return self.is_trunk and bool(self._votes[ABDOMEN] * length_mm > _ABDOMEN_MM)

    def is_in_abdomen(self, organ: Volume) -> bool:
        coarse = at_spacing(organ, 6.0)
        return bool(self._ask(coarse, min(HALF, int(coarse.voxels.max())))[ABDOMEN] > self._limits.least_belief)

    @property
    def stretch(self) -> np.ndarray:
        """How much too long the body is from head to foot, front to back and side to side, as powers of two."""
        return (self._votes[STRETCH] - 0.5) * OCTAVES

    @property
    def is_distorted(self) -> bool:
        return bool(np.ptp(self.stretch) > self._leeway * self._limits.most_distortion)

    @property
    def is_out_of_size(self) -> bool:
        return not self._limits.least_size < self.stretch.mean() < self._leeway * self._limits.most_size

    @property
    def _leeway(self) -> float:
        grid = self.scan.layout.grid
        if (grid.spacing == 1).all() and grid.shape[1:] == (512, 512):
            return 0.5  # programs that lose the spacing write 1 mm for it
        if grid.shape[0] * grid.spacing[0] < _SHORT_SCAN_MM:
            return 2.0
        return 1.5 if grid.spacing.min() > _COARSE_MM else 1.0

    @functools.cached_property
    def _maps(self) -> Maps:
        return with_changes(self.whole)

    @functools.cached_property
    def _votes(self) -> np.ndarray:
        return self._ask(self.whole.get("body", 12.0), TISSUE + 1)

    def _ask(self, volume: Volume, least: int) -> np.ndarray:
        """The mean answer of the voxels that reach `least`."""
        points = spread_points(volume, least)
        if not points.size:
            return np.array([0, 0, 0.5, 0.5, 0.5])
        return classify(self._step, Sites(points, self._maps, np.linalg.inv(self.scan.axes))).mean(axis=1) / FULL


def with_changes(whole: Maps) -> Maps:
    """Add how fast the body changes along each axis. Stretching an axis slows the change along it alone."""

    def change(axis: int, spacing_mm: float) -> Volume:
        body = whole.get("body", spacing_mm)
        voxels = body.voxels.astype(np.int16)
        steps = np.abs(np.diff(voxels, axis=axis, append=voxels.take([-1], axis)))
        return at_spacing(recode(body.with_voxels(steps.astype(np.uint8)), _SMALL_STEPS), 12.0)

    return Maps(whole, **{name: change(*where) for name, where in CHANGES.items()})


def spread_points(volume: Volume, least: int) -> np.ndarray:
    """Up to a thousand of the voxels that reach `least`, evenly spread."""
    voxels = np.flatnonzero(volume.voxels >= least)
    return volume.grid.points(voxels[:: len(voxels) // _VOTERS + 1])
