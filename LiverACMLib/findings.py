"""What a result is made of: a finding for each structure, and reasons to doubt them."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from .scan.volume import Volume
from .structures import Structure

Status = Literal["ok", "review", "absent"]
Kind = Literal[
    "absent",  # the scan has no such structure
    "missing",  # it was not found, though it should be in view
    "outside",  # all or part of it lies beyond the scan's edge
    "gap",  # the scan has no data for part of it
    "uncertain",  # its expected Dice is low
    "unjudged",  # the model cannot predict its own Dice
    "odd shape",
    "mass beside",  # it was left out, and may be the structure's own
    "too large",
    "contested",  # a neighbour claims much of it
    "unequal",  # the two of a pair differ in size
    "sides",  # left and right may be wrong
    "no abdomen",
    "stacked",
    "spacing",
    "orientation",
    "input",  # reading the file raised a doubt
    "earlier",  # the labels come from a result that needed review
]


@dataclass(frozen=True)
class Extent:
    """What the scan lacks of an organ: the sides that are cut off, and the width in mm of each gap through it."""

    cut_sides: list[str]
    gaps_mm: list[float]

    @property
    def partial(self) -> bool:
        return bool(self.cut_sides or self.gaps_mm)


@dataclass(frozen=True)
class Click:
    """A person's word that one voxel of the scan's grid is, or is not, in a structure."""

    voxel: tuple[int, ...]
    inside: bool


@dataclass(frozen=True)
class SignOff:
    """That a person has reviewed a result: when, in ISO 8601, and who, if they said."""

    at: str
    by: str = ""

    @staticmethod
    def now(by: str = "") -> "SignOff":
        return SignOff(datetime.now().astimezone().isoformat(timespec="seconds"), " ".join(by.split()))


@dataclass(frozen=True, eq=False)
class Finding:
    """One structure in one scan."""

    structure: Structure
    probability: Volume | None = None  # None if it was not found
    confidence: float | None = None  # the Dice that is expected of it
    doubt: Volume | None = None
    concerns: frozenset[Kind] = frozenset()  # what the stage that found it was unsure of
    experimental: bool = False
    edited: bool = False
    volume_ml: float = 0.0
    extent: Extent | None = None
    clicks: tuple[Click, ...] = ()

    @property
    def partial(self) -> bool:
        return bool(self.volume_ml and self.extent and self.extent.partial)

    def concerned(self, kind: Kind, holds: bool = True) -> "Finding":
        return replace(self, concerns=self.concerns | {kind}) if holds else self


@dataclass(frozen=True)
class Reason:
    """Why a result needs a close look, as a sentence for a clinician. One `about` no structure is about the scan."""

    kind: Kind
    sentence: str
    about: tuple[Structure, ...] = ()
