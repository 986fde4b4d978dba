"""Find which way a patient really lies, in case the header is wrong.

One classifier says of a point whether its surroundings look the right way round. Turning an axis round only turns
the probes, so all eight ways cost a few milliseconds, and points all over the body vote.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from ..learning.autocontext import Step, classify
from ..learning.maps import Maps
from ..learning.probes import Sites
from ..scan.parallel import each
from ..scan.volume import FULL
from .locate import TISSUE

REVERSALS = [axes for count in range(4) for axes in itertools.combinations(range(3), count)]
_VOTERS = 1000
_MARGIN = 0.12  # of mean probability, by which another way round must beat the header's


class Ballot:
    """A `Labelling` of points spread through the body, seen with some axes turned round."""

    def __init__(self, whole: Maps, axes: np.ndarray, reversed_axes: tuple[int, ...]) -> None:
        self._whole = whole
        self._frame = np.linalg.inv(axes) * np.where(np.isin(range(3), reversed_axes), -1, 1)

    def ask(self, spacing_mm: float) -> Sites:
        body = self._whole.get("body", spacing_mm)
        tissue = np.flatnonzero(body.voxels > TISSUE)
        return Sites(body.grid.points(tissue[:: len(tissue) // _VOTERS + 1]), self._whole, self._frame)

    def answer(self, probabilities: np.ndarray) -> None:
        """No later step reads it."""


def suspected_reversal(whole: Maps, axes: np.ndarray, steps: Sequence[Step]) -> tuple[int, ...]:
    """The axes along which the anatomy clearly runs against the header; usually none."""
    if not steps:
        return ()
    votes = each(lambda way: classify(steps[0], Ballot(whole, axes, way).ask(steps[0].spacing_mm)), REVERSALS)
    support = np.sum(votes, axis=1) / FULL / max(len(votes[0]), 1)
    return REVERSALS[support.argmax()] if support.max() > support[0] + _MARGIN else ()
