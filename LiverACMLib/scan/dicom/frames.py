"""What the headers say of each slice."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom.multival import MultiValue
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, LegacyConvertedEnhancedCTImageStorage
from pydicom.valuerep import TM

from ..names import IMAGE_FILES
from .content import Content, content_of
from .files import File, Reader, reading
from .visit import Visit, visit_in

_CT_CLASSES = CTImageStorage, EnhancedCTImageStorage, LegacyConvertedEnhancedCTImageStorage
_REFORMATS = {"MPR", "REFORMATTED", "MIP", "MINIP"}
_DAMAGED = "It is cut short, damaged or locked; copy or export it again."


@dataclass(frozen=True, slots=True)
class Series:
    """What the slices of one scan have in common."""

    uid: str
    number: str
    study: str
    modality: str
    derived: bool
    shape: tuple[int, int]  # rows, columns
    colour: bool
    axial: bool
    reformat: bool  # derived, and cut anew from another series
    content: Content
    visit: Visit

    @property
    def is_ct(self) -> bool:
        """Whether its pixels are Hounsfield units."""
        return self.modality == "CT" and not self.colour and not self.content.map


@dataclass(frozen=True, slots=True)
class Frame:
    """One slice: a file, or frame `index` of a multi-frame file. Vectors are LPS, in mm."""

    file: File
    index: int
    uid: str
    series: Series
    position: tuple[float, ...]
    orientation: tuple[float, ...]  # along a row, then down a column
    spacing: tuple[float, ...]  # between rows, then between columns
    slope: float
    intercept: float
    acquisition: tuple[int, int]
    seconds: float | None
    instance: int

    @property
    def axes(self) -> np.ndarray:
        """Rows: along a row, down a column, and the normal."""
        across, down = np.reshape(self.orientation, (2, 3))
        down = down - across * (across @ down) / (across @ across)
        axes = np.array([across, down, np.cross(across, down)])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)


@dataclass(frozen=True, slots=True)
class Unusable:
    """A file that gives no slice, though it looks as if it should. `cause` is a sentence that quotes no header."""

    file: File
    cause: str
    series: str = ""
    is_scan: bool = True  # false for a screen capture, which is part of a scan only if there are many
    is_whole: bool = False  # it is an archive or a volume, and not one slice of many


class _HeaderError(ValueError):
    """Its message is the cause."""


def read_headers(files: Iterable[File]) -> tuple[list[Frame], list[Unusable]]:
    """The slices that have a place in the patient. Localizers, reports, DICOMDIR and stray files give nothing."""
    frames: list[Frame] = []
    unusable: list[Unusable] = []
    with reading() as reader:
        for file in files:
            header = pydicom.Dataset()
            try:
                header = reader.read(file, pixels=False)
                frames += list(_frames_of(file, header))
            except Exception as error:  # any file may lie here, and each part of pydicom has errors of its own
                unusable += _unusable(file, header, error, reader)
    return frames, unusable


def frames_in(files: Iterable[File]) -> list[Frame]:
    return read_headers(files)[0]


def _unusable(file: File, header: pydicom.Dataset, error: Exception, reader: Reader) -> list[Unusable]:
    name = file.name.lower()
    if name.startswith("."):  # macOS leaves such a twin beside each file that it copies
        return []
    if name.endswith((".zip", *IMAGE_FILES) if file.member else ".zip"):
        cause = "It lies inside a zip; unpack that first." if file.member else "It is a zip; give it on its own."
        return [Unusable(file, cause, is_whole=True)]
    try:
        sop_class = header.get("SOPClassUID") or getattr(header, "file_meta", {}).get("MediaStorageSOPClassUID")
        series, is_ct = str(header.get("SeriesInstanceUID", "")), header.get("Modality") == "CT"
        is_scan = sop_class in _CT_CLASSES or not (sop_class and pydicom.uid.UID(sop_class).keyword)
        if not (sop_class or name.endswith(".dcm") or reader.is_marked_as_dicom(file)) or not (is_scan or is_ct):
            return []
    except Exception:  # not even this much can be read
        return [Unusable(file, _DAMAGED)]
    return [Unusable(file, str(error) if isinstance(error, _HeaderError) else _DAMAGED, series, is_scan)]


def _frames_of(file: File, header: pydicom.Dataset) -> Iterator[Frame]:
    if "LOCALIZER" in _texts(header.get("ImageType")) or header.get("Modality") in ("SEG", "RTDOSE"):
        return
    shape, visit = (int(header.Rows), int(header.Columns)), visit_in(header)
    shared = (header.get("SharedFunctionalGroupsSequence") or [{}])[0]
    for index, own in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [{}]):

        def value(group: str, name: str, default: Any = None, own: Any = own) -> Any:
            places = (*(own.get(group) or []), *(shared.get(group) or []), *(header.get(group) or []), header)
            return next((place.get(name) for place in places if place.get(name) not in (None, "")), default)

        position, orientation, spacing = _geometry(value)
        slope, intercept = _rescale(value)
        kind = _texts(value("CTImageFrameTypeSequence", "FrameType", header.get("ImageType")))
        units = [
            code.get("CodeValue") for code in value("RealWorldValueMappingSequence", "MeasurementUnitsCodeSequence", [])
        ]
        is_axial = abs(orientation[0] * orientation[4] - orientation[1] * orientation[3]) > 0.8
        series = Series(
            uid=str(header.get("SeriesInstanceUID", "")),
            number=str(_whole(header, "SeriesNumber") or ""),
            study=str(header.get("StudyInstanceUID", "")),
            modality=str(header.get("Modality", "")),
            derived="DERIVED" in kind,
            shape=shape,
            colour=header.get("SamplesPerPixel", 1) > 1,
            axial=is_axial,
            reformat="DERIVED" in kind and not (is_axial and _REFORMATS.isdisjoint(kind)),
            visit=visit,
            content=content_of(
                tuple(kind),
                tuple(_texts([value("PixelValueTransformationSequence", "RescaleType"), *units])),
                str(header.get("SeriesDescription", "")),
                bool(value("MultienergyCTCharacteristicsSequence", "MonoenergeticEnergyEquivalent")),
            ),
        )
        yield Frame(
            file=file,
            index=index,
            uid=str(header.get("SOPInstanceUID", "")),
            series=series,
            position=position,
            orientation=orientation,
            spacing=spacing,
            slope=slope,
            intercept=intercept,
            acquisition=(
                int(value("FrameContentSequence", "FrameAcquisitionNumber", _whole(header, "AcquisitionNumber"))),
                int(
                    value("FrameContentSequence", "TemporalPositionIndex", _whole(header, "TemporalPositionIdentifier"))
                ),
            ),
            seconds=_seconds(value("FrameContentSequence", "AcquisitionTime")),
            instance=_whole(header, "InstanceNumber"),
        )


def _geometry(value: Callable[[str, str], Any]) -> tuple[tuple[float, ...], ...]:
    """Position, orientation and spacing."""

    def numbers(group: str, name: str, count: int, is_sound: Callable[[np.ndarray], Any]) -> tuple[float, ...]:
        with suppress(ValueError, TypeError):
            if is_sound(found := np.asarray_chkfinite(value(group, name), float).reshape(count)):
                return tuple(found.tolist())
        raise _HeaderError(f"Its {name} is missing, zero or not a number; export the series again.")

    return (
        numbers("PlanePositionSequence", "ImagePositionPatient", 3, lambda position: True),
        numbers(
            "PlaneOrientationSequence", "ImageOrientationPatient", 6, lambda both: np.cross(both[:3], both[3:]).any()
        ),
        numbers("PixelMeasuresSequence", "PixelSpacing", 2, lambda spacing: spacing.min() > 0),
    )


def _rescale(value: Callable[[str, str, float], Any]) -> tuple[float, float]:
    with suppress(ValueError, TypeError):
        slope = float(value("PixelValueTransformationSequence", "RescaleSlope", 1))
        intercept = float(value("PixelValueTransformationSequence", "RescaleIntercept", 0))
        if slope and np.isfinite([slope, intercept]).all():
            return slope, intercept
    raise _HeaderError("Its RescaleSlope or RescaleIntercept gives no Hounsfield units; export the series again.")


def _texts(values: Any) -> list[str]:
    return [str(value) for value in (values if isinstance(values, MultiValue | list) else [values]) if value]


def _whole(header: pydicom.Dataset, name: str) -> int:
    """Anonymisers write words even into numbers, which must not cost the slice."""
    try:
        return int(header.get(name) or 0)
    except (ValueError, TypeError, OverflowError):
        return 0


def _seconds(text: str | None) -> float | None:
    try:
        time = TM(text) if text else None
    except (ValueError, TypeError):
        return None
    return None if time is None else 3600 * time.hour + 60 * time.minute + time.second
