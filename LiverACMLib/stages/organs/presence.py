"""Whether a find is the organ, or something else that lies where the organ would."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...scan.oriented import hu_to_byte
from ...scan.volume import FULL, Volume
from .refine import Rough

_FAT_HU = -60
_SIGNS = 7  # of the calibration's; stored models have weights for so many


@dataclass(frozen=True, eq=False)
class Find:
    EVIDENCE = _SIGNS + 4  # its length

    rough: Rough
    result: Volume
    signs: np.ndarray  # those of the calibration
    expected_dice: float

    @property
    def evidence(self) -> np.ndarray:
        """For `Presence`. Their order is part of the model file's format."""
        peak = float(self.rough.fused.voxels.max())
        may_be_dark = self.rough.treatment.in_air or self.rough.organ.holds_gas
        is_fat = not may_be_dark and self.rough.around.level < hu_to_byte(_FAT_HU)
        belief = np.log(peak / (FULL + 1 - peak)), np.log(self.rough.fused.millilitres + 1)
        return np.array([*self.signs[:_SIGNS], np.log(1 - self.expected_dice + 0.01), *belief, is_fat])


@dataclass(frozen=True, eq=False)
class Presence:
    """A logistic regression, learned from out-of-fold finds in scans with the organ and without."""

    weights: np.ndarray
    intercept: float

    def believes(self, find: Find) -> bool:
        return self.accepts(find.evidence)

    def accepts(self, evidence: np.ndarray) -> bool:
        return bool(evidence @ self.weights + self.intercept > 0)


@dataclass(frozen=True)
class Rules:
    """What models of formats 1 and 2 hold instead."""

    least_dice: Sequence[Sequence[float]]  # from each volume in mL upwards, the least expected Dice
    darkest_hu: float

    def believes(self, find: Find) -> bool:
        return find.rough.around.level >= hu_to_byte(self.darkest_hu) and any(
            find.result.millilitres >= least_ml and find.expected_dice >= dice for least_ml, dice in self.least_dice
        )
