"""Find which way a patient really lies, in case the header is wrong.

One classifier says of a point whether its surroundings look the right way round. Turning an axis round only turns
the probes, so all eight ways cost a few milliseconds, and points all over the body vote.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from ..learning.autocontext import Step, classify
from ..learning.maps import TISSUE, Maps
from ..learning.probes import Sites
from ..scan.parallel import each
from ..scan.volume import FULL, HALF
from .anatomy import spread_points

REVERSALS = [axes for count in range(4) for axes in itertools.combinations(range(3), count)]
BALLOT_READOUTS = 2


class Ballot:
    """A `Labelling` of points spread through the body, seen with some axes turned round."""

    def __init__(self, whole: Maps, axes: np.ndarray, reversed_axes: tuple[int, ...]) -> None:
        self._whole = whole
        self._frame = np.linalg.inv(axes) * np.where(np.isin(range(3), reversed_axes), -1, 1)

    def ask(self, spacing_mm: float) -> Sites:
        points = spread_points(self._whole.get("body", spacing_mm), TISSUE + 1)
        # On the lattice, probes fall between voxels and round one way, which would give away how the frame is turned.
        points += spacing_mm * (np.random.default_rng(0).random(points.shape, np.float32) - 0.5)
        from_middle = 0.6 * np.linalg.inv(self._frame)[1:]  # to the back and to the left
        readouts = np.column_stack([from_middle, HALF - from_middle @ points.sum(axis=1) / max(points.shape[1], 1)])
        return Sites(points, self._whole, self._frame, readouts=readouts)

    def answer(self, probabilities: np.ndarray) -> None:
        """No later step reads it."""


def best_reversal(whole: Maps, axes: np.ndarray, steps: Sequence[Step]) -> tuple[tuple[int, ...], float]:
    """The likeliest axes to turn round, and their lead over the header in mean probability, usually well below 0."""
    if not steps or whole.get("body", steps[0].spacing_mm).voxels.max() <= TISSUE:
        return (), -1.0
    votes = each(lambda way: classify(steps[0], Ballot(whole, axes, way).ask(steps[0].spacing_mm)), REVERSALS)
    header, *others = np.mean(votes, axis=1) / FULL
    return REVERSALS[1 + int(np.argmax(others))], float(max(others) - header)
