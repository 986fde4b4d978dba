"""A DICOM segmentation on the source series' own slices."""

import itertools
from dataclasses import replace
from pathlib import Path

import highdicom
import numpy as np
from pydicom.sr.coding import Code

from .. import __version__
from ..errors import InputError
from ..labels import CATEGORY, Organ, segment_name
from ..scan.dicom.files import reading
from ..scan.dicom.stacks import Stack, heights
from ..scan.dicom.volume import on_frame
from .dicom_common import coded, digests, identity, source_headers, subject
from .result import Result


def write_seg(result: Result, stack: Stack, path: Path) -> None:
    stack = _spanning(result, stack)
    with reading() as reader:
        headers = source_headers(stack, reader)
        first = next(iter(headers.values()))
        if multi_frame := int(first.get("NumberOfFrames") or 0):
            if len(headers) > 1:
                raise InputError("A DICOM SEG cannot refer to several multi-frame files; use --rtstruct.")
            slots = [frame.index for frame in stack.frames]
        else:
            slots = list(range(len(stack.frames)))
        pixels = np.zeros((multi_frame or len(slots), *stack.series.shape), np.uint8)
        for slot, frame in zip(slots, stack.frames, strict=True):
            pixels[slot] = on_frame(result.labels, frame)
        # DICOM numbers segments from 1 without gaps, which a model that lacks an organ would leave.
        for number, organ in enumerate(result.organs, 1):
            if number != organ.label:
                pixels[pixels == organ.label] = number
        segments = [_segment(result, organ, number) for number, organ in enumerate(result.organs, 1)]
        highdicom.seg.Segmentation(
            list(headers.values()),
            pixels,
            "BINARY",
            segments,
            content_label=subject(result).upper(),
            **identity(result),
        ).save_as(path)


def _spanning(result: Result, stack: Stack) -> Stack:
    """The slices from the first to the last that has a label. The others would only cost time and memory."""
    levels = heights(stack.frames)
    labelled = levels[[on_frame(result.labels, frame).any() for frame in stack.frames]]
    if len(set(labelled)) < 2:
        return stack
    kept = (levels >= labelled.min()) & (levels <= labelled.max())
    return replace(stack, frames=tuple(itertools.compress(stack.frames, kept)))


def _segment(result: Result, organ: Organ, number: int) -> highdicom.seg.SegmentDescription:
    segment = highdicom.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment_name(result.summary(), organ),
        segmented_property_category=coded(CATEGORY),
        segmented_property_type=coded(organ.code),
        algorithm_type="AUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            "LiverACM",
            Code("123110", "DCM", "Artificial Intelligence"),
            f"{__version__}, model {', '.join(digests(result))}",
        ),
        display_color=highdicom.color.CIELabColor.from_rgb(*organ.colour),
    )
    segment.SegmentDescription = f"{organ.title} {result.volume_text(organ)}"
    if organ.side:
        segment.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [coded(organ.side)]
    return segment
