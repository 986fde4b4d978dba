"""Sort files into the scans that are worth segmenting and all else that looks like a scan, each with its cause."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .files import File
from .frames import Frame, Unusable, read_headers
from .stacks import LEAST_SLICES, SAME_PLACE_MM, Stack, find_stacks, grouped, heights

_THIN_ENOUGH_MM = 5.5
# The share of a series' length that another must cover to stand in for it. Upright slices are often padded.
_COVERED, _UPRIGHT_COVERED = 0.9, 0.5


@dataclass(frozen=True)
class PassedOver:
    """`file` is the first of its files, and `series` is as `--series` takes it, or empty.

    `cause` is a sentence that quotes no header. Unless `is_fault`, the series is left out on purpose.
    """

    file: File
    series: str
    cause: str
    is_fault: bool
    slices: int = 1


def survey(files: Iterable[File]) -> tuple[list[Stack], list[PassedOver]]:
    """A series that lies in two folders counts twice. Localizers, reports, results and stray files give nothing."""
    frames, unusable = read_headers(files)
    stacks = find_stacks(frames, copies_apart=True)
    kept, left_out = worth_segmenting(stacks)
    return kept, left_out + remains(frames, unusable, stacks)


def worth_segmenting(stacks: Sequence[Stack]) -> tuple[list[Stack], list[PassedOver]]:
    """Another modality is kept unless it is derived, so that it is refused by name when it is read."""
    kept, left_out = [], []
    for study in grouped(stacks, lambda stack: stack.series.study):
        cts = [stack for stack in study if stack.series.is_ct]
        for stack in study:
            series = stack.series
            if series.modality == "CT" and series.content.map:
                cause = f"It is not in Hounsfield units but {series.content.map}; give the CT itself."
            elif cts and not series.is_ct and series.derived:
                cause = "It is a derived image that is no CT."
            elif series.is_ct and any(_stands_in(other, stack) for other in cts):
                kind = "reformatted" if series.reformat else series.content.kind or "derived"
                cause = f"It is a {kind} image of a region that another series of its study covers."
            else:
                kept.append(stack)
                continue
            left_out.append(PassedOver(stack.frames[0].file, stack.name, cause, not cts, len(stack.frames)))
    return kept, left_out


def remains(frames: Sequence[Frame], unusable: Sequence[Unusable], stacks: Sequence[Stack]) -> list[PassedOver]:
    """What is in no stack: one entry for each series in each folder."""
    faults = [
        PassedOver(alike[0].file, alike[0].series, alike[0].cause, True, len(alike))
        for alike in grouped(unusable, lambda one: (one.file.folder, one.series, one.cause, one.is_whole and one.file))
        if alike[0].is_scan or len(alike) >= LEAST_SLICES
    ]
    stacked = {(frame.series.uid, frame.file.folder) for stack in stacks for frame in stack.frames}
    loose = [frame for frame in frames if frame.series.is_ct and (frame.series.uid, frame.file.folder) not in stacked]
    studies = {stack.series.study for stack in stacks if stack.series.is_ct}
    for folder in grouped(loose, lambda frame: frame.file.folder):
        faults += _too_short(folder, studies)
    return faults


def _too_short(frames: Sequence[Frame], studies_with_scan: set[str]) -> Iterator[PassedOver]:
    series = grouped(frames, lambda frame: frame.series.uid)
    singles = [one[0] for one in series if len(one) == 1]
    if len(singles) >= LEAST_SLICES:
        cause = "Each slice has a SeriesInstanceUID of its own, as some anonymisers write; export the series again."
        yield PassedOver(singles[0].file, "", cause, True, len(singles))
        series = [one for one in series if len(one) > 1]
    for one in series:
        first = one[0]
        tracks_bolus = len(one) > 1 and np.ptp(heights(one)) < SAME_PLACE_MM
        expected = first.series.study in studies_with_scan and (tracks_bolus or first.series.derived)
        cause = f"It is too short: a scan needs {LEAST_SLICES} or more slices of one size and direction."
        yield PassedOver(first.file, first.series.uid, cause, not expected, len(one))


def _stands_in(better: Stack, stack: Stack) -> bool:
    """Whether `better` is nearer to what the scanner measured, and shows all that `stack` does."""
    if _remoteness(better) >= _remoteness(stack):
        return False
    if better.step_mm > max(_THIN_ENOUGH_MM, 1.5 * stack.step_mm):
        return False
    if not stack.series.reformat and _are_phases(better, stack):
        return False
    (low, high), (start, end) = stack.reach_mm, better.reach_mm
    share = _COVERED if stack.series.axial else _UPRIGHT_COVERED
    return min(high, end) - max(low, start) >= share * (high - low)


def _remoteness(stack: Stack) -> tuple[bool, bool, bool]:
    return stack.series.reformat, bool(stack.series.content.kind), stack.series.derived


def _are_phases(first: Stack, second: Stack) -> bool:
    """An archive may mark a whole contrast phase as derived. Its acquisition number still tells it apart."""
    ours, theirs = ({frame.acquisition[0] for frame in stack.frames} - {0} for stack in (first, second))
    return bool(ours and theirs and not ours & theirs)
