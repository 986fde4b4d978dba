"""A radiotherapy structure set that refers to the source series."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pydicom
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage
from scipy import ndimage

from ..captions import caveat
from ..errors import InputError
from ..scan.dicom.files import reading
from ..scan.dicom.frames import Frame
from ..scan.dicom.stacks import Stack
from ..scan.dicom.volume import by_place, on_frame
from ..scan.volume import Box
from ..structures import Structure
from .dicom_common import algorithm_type, item, new_instance, organ_code, reference, source_headers
from .outlines import keyhole_outlines
from .sheets import Sheet

if TYPE_CHECKING:
    from ..result import Result

_FIRST_NUMBERS = {"labels": 0, "segments": 100, "veins": 200, "plan": 300, "lesions": 400}


def write_rtstruct(result: Result, sheets: Sequence[Sheet], stack: Stack, path: Path) -> None:
    with reading() as reader:
        headers = source_headers(stack, reader)
        first = next(iter(headers.values()))
        for name in "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID":
            if not all(header.get(name) for header in headers.values()):
                raise InputError(
                    f"The series has no {name}, which a structure set must refer to; leave out --rtstruct."
                )
        # An explicit VR has room for only 64 kB of a contour's points, which a lung with its holes can exceed.
        out = new_instance(result, first, RTStructureSetStorage, "RTSTRUCT", ImplicitVRLittleEndian)
        images = {frame: reference(headers[frame.file], frame) for frame in stack.frames}
        series = item(SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=list(images.values()))
        study = item(
            ReferencedSOPClassUID="1.2.840.10008.3.1.2.3.1",
            ReferencedSOPInstanceUID=first.StudyInstanceUID,
            RTReferencedSeriesSequence=[series],
        )
        space = first.FrameOfReferenceUID
        regions = _regions(sheets)
        contours: dict[Structure, list[pydicom.Dataset]] = {one: [] for one in regions}
        for sheet in sheets:
            image, by_value = sheet.image_of(), {one.value: one for one in sheet.structures}
            for frame, *_ in by_place(stack.frames):  # a repeated outline would cancel
                plane = on_frame(image, frame)
                for label, box in enumerate(ndimage.find_objects(plane), 1):
                    if box:
                        contours[by_value[label]] += _contours(plane[box] == label, box, frame, images[frame])
        # Readers stumble over a region without contours, so only a set that would be empty has one.
        organs = [one for one in regions if contours[one]] or [result.main.structure]
        missing = ", ".join(one.name for one in regions if not contours[one])
        out.update(
            item(
                StudyInstanceUID=first.StudyInstanceUID,  # even if invalid: contours are of no use without their scan
                FrameOfReferenceUID=space,
                PositionReferenceIndicator="",
                OperatorsName="",
                StructureSetLabel="LiverACM",
                StructureSetDescription=caveat(result.brief) + (f"; not found: {missing}" if missing else ""),
                StructureSetDate=out.InstanceCreationDate,
                StructureSetTime=out.InstanceCreationTime,
                ApprovalStatus="UNAPPROVED",
                ReferencedFrameOfReferenceSequence=[item(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])],
                StructureSetROISequence=[_region(*regions[organ], organ, space) for organ in organs],
                ROIContourSequence=[_outlines(regions[organ][0], organ, contours[organ]) for organ in organs],
                RTROIObservationsSequence=[_observation(regions[organ][0], organ) for organ in organs],
            )
        )
        out.save_as(path)


def _regions(sheets: Sequence[Sheet]) -> dict[Structure, tuple[int, Sheet]]:
    """Each with its number: an organ's label, or else its value after its layer's hundred."""
    return {one: (_FIRST_NUMBERS[sheet.name] + one.value, sheet) for sheet in sheets for one in sheet.structures}


def _region(number: int, sheet: Sheet, organ: Structure, space: str) -> pydicom.Dataset:
    return item(
        ROINumber=number,
        ReferencedFrameOfReferenceUID=space,
        ROIName=organ.title,
        ROIDescription="; ".join([caveat(sheet.brief, organ), *filter(None, [sheet.brief.get("figure")])]),
        ROIVolume=sheet.brief["volumes_ml"][organ.name],
        ROIGenerationAlgorithm=algorithm_type(sheet, organ),
    )


def _outlines(number: int, organ: Structure, contours: list[pydicom.Dataset]) -> pydicom.Dataset:
    return item(ReferencedROINumber=number, ROIDisplayColor=list(organ.colour), ContourSequence=contours)


def _observation(number: int, organ: Structure) -> pydicom.Dataset:
    return item(
        ObservationNumber=number,
        ReferencedROINumber=number,
        RTROIInterpretedType="" if organ.layer in ("lesions", "plan") else "ORGAN",
        ROIInterpreter="",
        RTROIIdentificationCodeSequence=[organ_code(organ)],
    )


def _contours(mask: np.ndarray, box: Box, frame: Frame, image: pydicom.Dataset) -> list[pydicom.Dataset]:
    """`mask` is cut out of the frame at `box`."""
    contours = []
    for outline in keyhole_outlines(mask):
        pixels = np.add(outline, [part.start for part in box])
        points = frame.position + (pixels * frame.spacing) @ frame.axes[1::-1]
        contours.append(
            item(
                ContourImageSequence=[image],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=[f"{value:.3f}" for value in points.ravel()],
            )
        )
    return contours
