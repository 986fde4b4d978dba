"""Whose scan a series is, and when it was taken: enough to pair scans, and nothing that names the patient."""

import datetime
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass

import pydicom
from pydicom.valuerep import DA

# What anonymisers write for everybody. Taking it at its word would make a whole cohort one patient.
_PLACEHOLDER = re.compile(r"[\W_0x]*(anon(ym\w*?)?|unknown|none|removed|redacted|n/?a)?[\W_]*(patient|id)?[\W_0x]*")


@dataclass(frozen=True, slots=True)
class Visit:
    patient: str  # a digest
    date: datetime.date | None


def visit_in(header: pydicom.Dataset) -> Visit:
    """A patient is known by ID, or else by name. With neither, each study is a patient of its own."""
    texts = {name: str(header.get(name, "")).strip() for name in ("PatientID", "PatientName", "StudyInstanceUID")}
    telling = (f"{name} {text}" for name, text in texts.items() if not _PLACEHOLDER.fullmatch(text.lower()))
    identity = f"{header.get('IssuerOfPatientID', '')} {next(telling, header.get('SeriesInstanceUID'))}"
    return Visit(hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16], _date(header))


def _date(header: pydicom.Dataset) -> datetime.date | None:
    for name in "StudyDate", "SeriesDate", "AcquisitionDate":
        with suppress(ValueError, TypeError):
            if date := DA(str(header.get(name, ""))):
                return datetime.date(date.year, date.month, date.day)
    return None
