"""What every DICOM result has: the source's headers, an identity of its own, and codes."""

from typing import Any

import highdicom
import pydicom
from pydicom.uid import generate_uid

from .. import __version__
from ..errors import InputError
from ..scan.dicom.files import File
from ..scan.dicom.stacks import Stack
from .result import Result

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


def coded(code: tuple[str, str]) -> highdicom.sr.CodedConcept:
    return highdicom.sr.CodedConcept(code[0], "SCT", code[1])


def subject(result: Result) -> str:
    return "Liver" if len(result.organs) == 1 else "Organs"


def digests(result: Result) -> list[str]:
    """The models' whole names would not fit DICOM's 64 letters."""
    return [name.split()[-1] for name in result.model.split(" and ")]


def source_headers(stack: Stack, reader: Any) -> dict[File, pydicom.Dataset]:
    headers = {file: reader.read(file, pixels=False) for file in dict.fromkeys(frame.file for frame in stack.frames)}
    for header in headers.values():
        for name in "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID":
            if not header.get(name):
                raise InputError(f"The series has no {name}, so no DICOM result can refer to it; write a label map.")
        for name in _MAY_BE_EMPTY:
            header.setdefault(name, "")
    # Patient and study are copied from the first, whose character set may not be the result's UTF-8.
    next(iter(headers.values())).decode()
    return headers


def identity(result: Result) -> dict[str, Any]:
    return {
        "series_instance_uid": generate_uid(),
        "series_number": 900,
        "sop_instance_uid": generate_uid(),
        "instance_number": 1,
        "manufacturer": "LiverACM",
        "manufacturer_model_name": "LiverACM",
        "software_versions": __version__,
        "device_serial_number": " ".join(digests(result)),
        "series_description": f"{subject(result)}: {result.caveat()}",
        "specific_character_set": "ISO_IR 192",
    }
