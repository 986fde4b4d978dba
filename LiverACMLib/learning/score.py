"""How well a model did on patients that it had not seen, and whether that is good enough to depend on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scan.overlap import jaccard_from
from ..structures import Structure

_DEPENDABLE_JACCARD = 70  # a Dice of 0.82: below it, an outline is a rough guide and its volume is not to be used
_CHANCE = 50  # twice the spread of an organ's Jaccard from scan to scan


@dataclass(frozen=True)
class Score:
    """A median Jaccard, in per cent, on so many scans that people labelled and the model did not see."""

    jaccard: float
    scans: int

    @staticmethod
    def of(dice: Sequence[float]) -> "Score":
        return Score(round(float(np.median(list(map(jaccard_from, dice)))), 1) if dice else 0.0, len(dice))

    @staticmethod
    def of_each(organs: Sequence[Structure], dice: Mapping[tuple[Any, Structure], float]) -> "dict[Structure, Score]":
        """`dice` is by scan and organ."""
        return {organ: Score.of([value for (_, own), value in dice.items() if own == organ]) for organ in organs}

    @property
    def experimental(self) -> bool:
        """Whether the true figure could well be too low, given how few scans it rests on."""
        return not self.scans or self.jaccard - _CHANCE / self.scans**0.5 < _DEPENDABLE_JACCARD

    def in_words(self) -> str:
        figure = f"median Jaccard {self.jaccard:.0f} on {self.scans} scans left out" if self.scans else "not scored"
        return figure + ("; experimental" if self.experimental else "")
