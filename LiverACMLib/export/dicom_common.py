"""What every DICOM result has: the source's patient and study, an identity of its own, and codes."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import highdicom
import pydicom
from pydicom.datadict import dictionary_VR
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import DA, TM, validate_value

from .. import __version__
from ..captions import caveat
from ..scan.dicom.files import File, Reader
from ..scan.dicom.frames import Frame
from ..scan.dicom.stacks import Stack
from ..structures import Structure
from .sheets import Sheet

if TYPE_CHECKING:
    from ..result import Result

LONGEST_TEXT = 64  # of a label or a description
# A result must have the first, if only empty, and may have the second.
_REQUIRED = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "ReferringPhysicianName",
    "StudyID",
    "StudyDate",
    "StudyTime",
)
_OPTIONAL = "IssuerOfPatientID", "PatientAge", "PatientSize", "PatientWeight", "StudyDescription"
# What pydicom's own checks let through.
_PATTERNS = {"CS": "[MFO]", "DA": r"[12]\d{7}", "PN": r"[^^=]*(\^[^^=]*){0,4}(=[^^=]*(\^[^^=]*){0,4}){0,2}"}
_PARSERS = {"DA": DA, "TM": TM}


def item(**values: Any) -> pydicom.Dataset:
    dataset = pydicom.Dataset()
    for name, value in values.items():
        setattr(dataset, name, value)
    return dataset


def coded(code: tuple[str, str], scheme: str = "SCT") -> highdicom.sr.CodedConcept:
    return highdicom.sr.CodedConcept(code[0], scheme, code[1])


def organ_code(organ: Structure) -> highdicom.sr.CodedConcept:
    code = coded(organ.code)
    if organ.side_code:
        code.SegmentedPropertyTypeModifierCodeSequence = [coded(organ.side_code)]
    return code


def subject(result: Result) -> str:
    if result.planned:
        return "Plan"
    return result.main.structure.title if len(result.findings) == 1 else "Organs"


def algorithm_type(sheet: Sheet, organ: Structure) -> str:
    return "SEMIAUTOMATIC" if organ.name in sheet.brief["edited"] else "AUTOMATIC"


def digests(result: Result) -> list[str]:
    """The models' whole names would not fit DICOM's 64 letters."""
    return [name.split()[-1] for name in result.model.split(" and ")]


def uid_in(header: pydicom.Dataset, name: str) -> str:
    """Empty where an anonymiser removed it or wrote a word there.

    One that only breaks a rule for its numbers, as by a leading zero, is kept: it still links a result to its scan.
    """
    text = str(header.get(name, ""))
    return text if re.fullmatch(r"[0-9.]{1,64}", text) else ""


def source_headers(stack: Stack, reader: Reader) -> dict[File, pydicom.Dataset]:
    return {file: reader.read(file, pixels=False) for file in dict.fromkeys(frame.file for frame in stack.frames)}


def reference(header: pydicom.Dataset, frame: Frame | None = None) -> pydicom.Dataset:
    """To a file, or to one of its frames."""
    is_multi_frame = "PerFrameFunctionalGroupsSequence" in header
    return item(
        ReferencedSOPClassUID=uid_in(header, "SOPClassUID") or CTImageStorage,
        ReferencedSOPInstanceUID=header.SOPInstanceUID,
        **({"ReferencedFrameNumber": frame.index + 1} if frame and is_multi_frame else {}),
    )


def new_instance(
    result: Result, source: pydicom.Dataset, sop_class: str, modality: str, syntax: str
) -> pydicom.Dataset:
    """A new series in the source's study. What an anonymiser left invalid there is not copied."""
    about = result.planned.remnant_in_words() if result.planned else caveat(result.brief)
    out = highdicom.SOPClass(
        study_instance_uid=uid_in(source, "StudyInstanceUID") or generate_uid(),
        series_instance_uid=generate_uid(),
        series_number=900,
        sop_instance_uid=generate_uid(),
        sop_class_uid=sop_class,
        instance_number=1,
        modality=modality,
        manufacturer="LiverACM",
        manufacturer_model_name="LiverACM",
        software_versions=__version__,
        device_serial_number=" ".join(digests(result)),
        series_description=f"{subject(result)}: {about}"[:LONGEST_TEXT],
        transfer_syntax_uid=syntax,
    )
    out.SpecificCharacterSet = "ISO_IR 192"
    out.update(item(**{name: _if_valid(source, name) for name in _REQUIRED}))
    # Some readers count a text's limit of 64 in bytes, and UTF-8 may need more of them than the source did.
    out.update(
        item(
            **{name: text for name in _OPTIONAL if 0 < len((text := _if_valid(source, name)).encode()) <= LONGEST_TEXT}
        )
    )
    if source.get("PatientIdentityRemoved") == "YES":
        out.PatientIdentityRemoved = "YES"
        out.DeidentificationMethod = _if_valid(source, "DeidentificationMethod") or "As in the source images"
    return out


def _if_valid(source: pydicom.Dataset, name: str) -> str:
    kind = dictionary_VR(name)
    try:
        text = str(source[name].value) if name in source and source[name].VM == 1 else ""
        validate_value(kind, text, pydicom.config.RAISE)
        _PARSERS.get(kind, str)(text)
    except (ValueError, OverflowError):
        return ""
    return text if re.fullmatch(_PATTERNS.get(kind, ".*"), text) and not re.search(r"[\x00-\x1f\x7f]", text) else ""
