"""A radiotherapy structure set that refers to the source series."""

from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, RTStructureSetStorage
from scipy import ndimage
from skimage.measure import find_contours

from ..labels import Organ
from ..scan.dicom.files import reading
from ..scan.dicom.frames import Frame
from ..scan.dicom.stacks import Stack
from ..scan.dicom.volume import on_frame
from ..scan.volume import Box
from .dicom_common import coded, identity, source_headers
from .result import Result


def write_rtstruct(result: Result, stack: Stack, path: Path) -> None:
    with reading() as reader:
        headers = source_headers(stack, reader)
        first = next(iter(headers.values()))
        out = highdicom.SOPClass(
            first.StudyInstanceUID,
            sop_class_uid=RTStructureSetStorage,
            modality="RTSTRUCT",
            transfer_syntax_uid=ExplicitVRLittleEndian,
            **identity(result),
        )
        out.copy_patient_and_study_information(first)
        images = {frame: _reference(headers[frame.file], frame) for frame in stack.frames}
        series = _item(SeriesInstanceUID=first.SeriesInstanceUID, ContourImageSequence=list(images.values()))
        study = _item(
            ReferencedSOPClassUID="1.2.840.10008.3.1.2.3.1",
            ReferencedSOPInstanceUID=first.StudyInstanceUID,
            RTReferencedSeriesSequence=[series],
        )
        space = first.FrameOfReferenceUID
        one_per_place = {frame.position: frame for frame in stack.frames}.values()  # a repeated outline would cancel
        contours: dict[int, list[pydicom.Dataset]] = {organ.label: [] for organ in result.organs}
        for frame in one_per_place:
            plane = on_frame(result.labels, frame)
            for label, box in enumerate(ndimage.find_objects(plane), 1):
                if box:
                    contours[label] += _contours(plane[box] == label, box, frame, images[frame])
        out.update(
            _item(
                FrameOfReferenceUID=space,
                PositionReferenceIndicator="",
                OperatorsName="",
                StructureSetLabel="LiverACM",
                StructureSetDescription=result.caveat(),
                StructureSetDate=out.InstanceCreationDate,
                StructureSetTime=out.InstanceCreationTime,
                ApprovalStatus="UNAPPROVED",
                ReferencedFrameOfReferenceSequence=[
                    _item(FrameOfReferenceUID=space, RTReferencedStudySequence=[study])
                ],
                StructureSetROISequence=[_region(result, organ, space) for organ in result.organs],
                ROIContourSequence=[_outlines(organ, contours[organ.label]) for organ in result.organs],
                RTROIObservationsSequence=[_observation(organ) for organ in result.organs],
            )
        )
        out.save_as(path)


def _region(result: Result, organ: Organ, space: str) -> pydicom.Dataset:
    return _item(
        ROINumber=organ.label,
        ReferencedFrameOfReferenceUID=space,
        ROIName=organ.title,
        ROIDescription=result.caveat(organ),
        ROIVolume=result.volumes_ml[organ.name],
        ROIGenerationAlgorithm="AUTOMATIC",
    )


def _outlines(organ: Organ, contours: list[pydicom.Dataset]) -> pydicom.Dataset:
    outlines = {"ContourSequence": contours} if contours else {}
    return _item(ReferencedROINumber=organ.label, ROIDisplayColor=list(organ.colour), **outlines)


def _observation(organ: Organ) -> pydicom.Dataset:
    code = coded(organ.code)
    if organ.side:
        code.SegmentedPropertyTypeModifierCodeSequence = [coded(organ.side)]
    return _item(
        ObservationNumber=organ.label,
        ReferencedROINumber=organ.label,
        RTROIInterpretedType="ORGAN",
        ROIInterpreter="",
        RTROIIdentificationCodeSequence=[code],
    )


def _reference(header: pydicom.Dataset, frame: Frame) -> pydicom.Dataset:
    number = {"ReferencedFrameNumber": frame.index + 1} if header.get("NumberOfFrames") else {}
    return _item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID, **number)


def _contours(mask: np.ndarray, box: Box, frame: Frame, image: pydicom.Dataset) -> list[pydicom.Dataset]:
    """Between the pixels inside and those outside. `mask` is cut out at `box`. A hole is a contour within a contour."""
    contours = []
    for outline in find_contours(np.pad(mask, 1), 0.5):
        steps = np.diff(outline, axis=0)
        turns = (steps != np.roll(steps, 1, axis=0)).any(axis=1)
        pixels = outline[:-1][turns] - 1 + [part.start for part in box]
        points = frame.position + (pixels * frame.spacing) @ frame.axes[1::-1]
        contours.append(
            _item(
                ContourImageSequence=[image],
                ContourGeometricType="CLOSED_PLANAR",
                NumberOfContourPoints=len(points),
                ContourData=[f"{value:.3f}" for value in points.ravel()],
            )
        )
    return contours


def _item(**values: Any) -> pydicom.Dataset:
    item = pydicom.Dataset()
    for name, value in values.items():
        setattr(item, name, value)
    return item
