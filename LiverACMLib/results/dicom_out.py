"""DICOM results that refer to the source series: a segmentation, or a radiotherapy structure set."""

from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from pydicom.sr.coding import Code
from pydicom.uid import ExplicitVRLittleEndian, RTStructureSetStorage, generate_uid
from skimage.measure import approximate_polygon, find_contours

from .. import __version__
from ..errors import InputError
from ..labels import LIVER_COLOUR, segment_name
from ..scan.dicom.files import File, reading
from ..scan.dicom.frames import Frame
from ..scan.dicom.stacks import Stack
from ..scan.dicom.volume import on_frame
from .result import Result

_LIVER = Code("10200004", "SCT", "Liver")
# Every image must have these, if only empty, but anonymisers remove them.
_MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
)


def write_seg(result: Result, stack: Stack, path: Path) -> None:
    with reading() as reader:
        headers = _headers(stack, reader)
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
        description = highdicom.seg.SegmentDescription(
            segment_number=1,
            segment_label=segment_name(result.summary()),
            segmented_property_category=Code("123037004", "SCT", "Anatomical Structure"),
            segmented_property_type=_LIVER,
            algorithm_type="AUTOMATIC",
            algorithm_identification=highdicom.AlgorithmIdentificationSequence(
                "LiverACM", Code("123110", "DCM", "Artificial Intelligence"), f"{__version__}, {result.model}"
            ),
            display_color=highdicom.color.CIELabColor.from_rgb(*LIVER_COLOUR),
        )
        highdicom.seg.Segmentation(
            list(headers.values()), pixels, "BINARY", [description], content_label="LIVER", **_identity(result)
        ).save_as(path)


def write_rtstruct(result: Result, stack: Stack, path: Path) -> None:
    with reading() as reader:
        headers = _headers(stack, reader)
        first = next(iter(headers.values()))
        out = highdicom.SOPClass(
            first.StudyInstanceUID,
            sop_class_uid=RTStructureSetStorage,
            modality="RTSTRUCT",
            transfer_syntax_uid=ExplicitVRLittleEndian,
            **_identity(result),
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
        contours = [contour for frame in one_per_place for contour in _contours(result, frame, images[frame])]
        outlines = {"ContourSequence": contours} if contours else {}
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
                StructureSetROISequence=[
                    _item(
                        ROINumber=1,
                        ReferencedFrameOfReferenceUID=space,
                        ROIName="Liver",
                        ROIDescription=result.caveat(),
                        ROIGenerationAlgorithm="AUTOMATIC",
                    )
                ],
                ROIContourSequence=[_item(ReferencedROINumber=1, ROIDisplayColor=list(LIVER_COLOUR), **outlines)],
                RTROIObservationsSequence=[
                    _item(
                        ObservationNumber=1,
                        ReferencedROINumber=1,
                        RTROIInterpretedType="ORGAN",
                        ROIInterpreter="",
                        RTROIIdentificationCodeSequence=[highdicom.sr.CodedConcept.from_code(_LIVER)],
                    )
                ],
            )
        )
        out.save_as(path)


def _headers(stack: Stack, reader: Any) -> dict[File, pydicom.Dataset]:
    headers = {file: reader.read(file, pixels=False) for file in dict.fromkeys(frame.file for frame in stack.frames)}
    for header in headers.values():
        for name in "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID":
            if not header.get(name):
                raise InputError(f"The series has no {name}, so no DICOM result can refer to it; write a label map.")
        header.decode()  # from the source's character set, as the result is written in UTF-8
        for name in _MAY_BE_EMPTY:
            header.setdefault(name, "")
    return headers


def _identity(result: Result) -> dict[str, Any]:
    return {
        "series_instance_uid": generate_uid(),
        "series_number": 900,
        "sop_instance_uid": generate_uid(),
        "instance_number": 1,
        "manufacturer": "LiverACM",
        "manufacturer_model_name": "LiverACM",
        "software_versions": __version__,
        "device_serial_number": result.model.split()[-1],
        "series_description": f"Liver: {result.caveat()}",
        "specific_character_set": "ISO_IR 192",
    }


def _reference(header: pydicom.Dataset, frame: Frame) -> pydicom.Dataset:
    number = {"ReferencedFrameNumber": frame.index + 1} if header.get("NumberOfFrames") else {}
    return _item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID, **number)


def _contours(result: Result, frame: Frame, image: pydicom.Dataset) -> list[pydicom.Dataset]:
    """Between the pixels inside and those outside. A hole is a contour within a contour."""
    mask, contours = on_frame(result.labels, frame), []
    for outline in find_contours(np.pad(mask, 1), 0.5) if mask.any() else []:
        pixels = approximate_polygon(outline, 0.2)[:-1] - 1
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
