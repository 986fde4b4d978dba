"""Choose the one scan that a path stands for, and say what was passed over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from .files import File, files_in
from .frames import Frame, read_headers
from .stacks import LEAST_SLICES, Stack, find_stacks
from .survey import PassedOver, remains, worth_segmenting

_SLAB_MM = 50  # no liver fits in less


@dataclass(frozen=True)
class Choice:
    """`doubts` and `notes` are as in `Provenance`."""

    stack: Stack
    doubts: tuple[str, ...]
    notes: tuple[str, ...]


def choose(path: Path, wanted: str | None) -> Choice:
    """The only plausible scan in a folder or a zip, or the one that a slice belongs to.

    `wanted` names one by series UID or number instead, with a phase or without.
    """
    if path.name.upper() == "DICOMDIR" and path.is_file():
        path = path.parent  # the files that it lists lie under its own folder
    own = [] if path.is_dir() or path.suffix.lower() == ".zip" else _slices_of(path)
    files = [File(other) for other in sorted(path.parent.iterdir()) if other.is_file()] if own else files_in(path)
    frames, unusable = read_headers(files)
    stacks = find_stacks(frames)
    faults = [fault for fault in remains(frames, unusable, stacks) if fault.is_fault]
    candidates = stacks
    if own and not wanted:
        slices = {(frame.uid, frame.position) for frame in own}
        candidates = [stack for stack in stacks if any((f.uid, f.position) in slices for f in stack.frames)]
    stack = _one_of(candidates, wanted, f"The folder of {path}" if own else str(path), faults)
    notes = _about_unused_slices(stack, frames, stacks)
    if wanted or own:
        faults = [fault for fault in faults if fault.series == stack.series.uid]
    else:
        notes += _about_others(stack, stacks)
    # So many slices may have been the scan that was meant, or a large part of it.
    doubts = [_about_fault(fault) for fault in faults if fault.slices >= LEAST_SLICES]
    notes += [_about_fault(fault) for fault in faults if fault.slices < LEAST_SLICES]
    return Choice(stack, tuple(dict.fromkeys(doubts)), tuple(dict.fromkeys(notes)))


def _slices_of(path: Path) -> list[Frame]:
    frames, unusable = read_headers([File(path)])
    if frames:
        return frames
    if unusable:
        raise InputError(f"{path} cannot be used. {unusable[0].cause}")
    raise InputError(f"{path} is not a slice of a scan; give DICOM, a zip, or a NIfTI, NRRD or MetaImage file.")


def _one_of(stacks: Sequence[Stack], wanted: str | None, where: str, faults: Sequence[PassedOver]) -> Stack:
    if not stacks:
        worst = max(faults, key=lambda fault: fault.slices, default=None)
        advice = f": {worst.file} was passed over. {worst.cause}" if worst else "; give a whole 3-D CT."
        raise InputError(f"{where} holds no DICOM series of {LEAST_SLICES} or more usable slices{advice}")
    cts = [stack for stack in stacks if stack.series.is_ct]
    if wanted:
        found = [
            stack
            for stack in stacks
            if wanted in {name + end for name in (stack.series.uid, stack.series.number) for end in ("", stack.suffix)}
        ]
        found = [stack for stack in found if stack.series.is_ct] or found[:1]
    else:
        kept = worth_segmenting(cts)[0]
        found = [stack for stack in kept if not any(_is_slab_beside(stack, other) for other in kept)]
        # What is no CT in Hounsfield units is refused by name when it is read.
        found = found or [max(stacks, key=lambda stack: stack.series.modality == "CT")]
    if len(found) == 1:
        return found[0]
    options = "; ".join(f"{stack.name} ({_described(stack)})" for stack in (wanted and found) or cts or stacks)
    problem = "holds several CT scans" if found else f"has no series {wanted}"
    raise InputError(f"{where} {problem}; choose one with --series: {options}")


def _is_slab_beside(stack: Stack, other: Stack) -> bool:
    return stack.series.study == other.series.study and stack.length_mm < min(_SLAB_MM, other.length_mm / 2)


def _described(stack: Stack) -> str:
    series = stack.series
    kind = series.content.map or series.content.kind or ("derived" if series.derived else "")
    return ", ".join(
        filter(None, [f"series {series.number or '?'}{stack.suffix}", f"{len(stack.frames)} slices", kind])
    )


def _about_others(stack: Stack, stacks: Sequence[Stack]) -> list[str]:
    others = "; ".join(_described(other) for other in stacks if other is not stack and other.series.modality == "CT")
    return [f"Segmented: {_described(stack)}. Passed over: {others}. Choose another with --series."] if others else []


def _about_unused_slices(stack: Stack, frames: Sequence[Frame], stacks: Sequence[Stack]) -> list[str]:
    used = {(frame.uid, frame.index) for one in stacks for frame in one.frames}
    count = len({(frame.uid, frame.index) for frame in frames if frame.series.uid == stack.series.uid} - used)
    cause = "two passes overlap there, or they do not fit the others"
    return [f"Of this series' slices, {count} were passed over: {cause}."] if count else []


def _about_fault(fault: PassedOver) -> str:
    return f"{'A file' if fault.slices == 1 else f'A set of {fault.slices} images'} was passed over. {fault.cause}"
