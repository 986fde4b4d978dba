"""What is removed: some segments, or all on one side of a plane."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..structures import in_layer, words_in

OPERATIONS = {
    "right": ("Right hepatectomy", (5, 6, 7, 8)),
    "left": ("Left hepatectomy", (2, 3, 4)),
    "extended-right": ("Extended right hepatectomy", (4, 5, 6, 7, 8)),
    "extended-left": ("Extended left hepatectomy", (2, 3, 4, 5, 8)),
    "left-lateral": ("Left lateral sectionectomy", (2, 3)),
    "right-posterior": ("Right posterior sectionectomy", (6, 7)),
    "right-anterior": ("Right anterior sectionectomy", (5, 8)),
}
Removal = str | Iterable[int]
Plane = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Cut:
    """A plane is in LPS mm, and its normal, of length 1, points into what is removed."""

    segments: tuple[int, ...] = ()
    point: tuple[float, ...] = ()
    normal: tuple[float, ...] = ()

    @property
    def operation(self) -> str | None:
        return next((name for name, (_, own) in OPERATIONS.items() if own == self.segments), None)

    @property
    def title(self) -> str:
        if not self.segments:
            return "Resection along a plane"
        listed = f"segment{'s' * (len(self.segments) > 1)} {numerals(self.segments)}"
        return f"{OPERATIONS[self.operation][0]} ({listed})" if self.operation else f"Resection of {listed}"


def cut_for(remove: Removal | None, plane: Plane | None) -> Cut:
    if (remove is None) == (plane is None):
        raise InputError("A plan removes an operation or some segments, or else cuts along a plane; give one of these.")
    return _along(plane) if remove is None else _of_segments(remove)


def numerals(segments: Iterable[int]) -> str:
    return ", ".join(in_layer("segments")[number - 1].numeral for number in segments)


def _of_segments(remove: Removal) -> Cut:
    words = words_in(remove)
    for name, (_, segments) in OPERATIONS.items():
        if words == words_in(name):
            return Cut(segments)
    values = {text: one.value for one in in_layer("segments") for text in (str(one.value), one.numeral.lower())}
    # A range such as 5-8 must not pass for its two ends, so each word has to be one whole number.
    if not words or not words <= values.keys() or re.search(r"-\d", str(remove)):
        raise InputError(
            f"{remove!r} cannot be removed; give segments such as 5,6,7,8, or one of {', '.join(OPERATIONS)}."
        )
    if len(segments := tuple(sorted({values[word] for word in words}))) == len(in_layer("segments")):
        raise InputError("That removes the whole liver; leave a segment.")
    return Cut(segments)


def _along(plane: Plane | None) -> Cut:
    fault = InputError("A plane is a point and a normal that is not zero, each three finite numbers in LPS mm.")
    try:
        point, normal = both = np.asarray_chkfinite(plane, float)
    except (TypeError, ValueError) as error:
        raise fault from error
    if both.shape != (2, 3) or not np.linalg.norm(normal):
        raise fault
    return Cut((), tuple(point.tolist()), tuple((normal / np.linalg.norm(normal)).tolist()))
