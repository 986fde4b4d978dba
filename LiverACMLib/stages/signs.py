"""The signs of trouble that every structure's confidence is predicted from. Each grows with the error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..scan.overlap import dice
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume


@dataclass(frozen=True)
class Signs:
    size: int  # of the result, in the stages' voxels
    hesitations: list[float]  # of each stage, and then of the result
    departures: list[float]  # how much the result differs from each stage

    @property
    def smallness(self) -> float:
        return float(1 / self.size**0.5)


def signs_in(stages: Sequence[Volume], result: Volume) -> Signs:
    """`stages` are the earlier maps, on one grid."""
    mask = resample(result, stages[0].grid).voxels >= HALF
    size = max(int(mask.sum()), 1)
    last = hesitation(result).sum() / max(result.voxels.sum(), 1)
    hesitations = [*(hesitation(stage).sum() / FULL / size for stage in stages), last]
    return Signs(size, hesitations, [1 - dice(stage.voxels >= HALF, mask) for stage in stages])


def are_certain(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where two opinions, as bytes, agree: the first to within 2 % of certainty, and the second to within 5 %."""
    return ((first < 5) & (second < 13)) | ((first > FULL - 5) & (second > FULL - 13))


def hesitation(probability: Volume) -> np.ndarray:
    return np.minimum(probability.voxels, FULL - probability.voxels)
