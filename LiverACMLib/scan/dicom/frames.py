"""What the headers say of each slice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom.valuerep import TM

from .files import File, reading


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


def frames_in(files: Iterable[File]) -> list[Frame]:
    """The slices that have a place in the patient. Localizers, reports, DICOMDIR and stray files are passed over."""
    frames: list[Frame] = []
    with reading() as reader:
        for file in files:
            try:
                frames += list(_frames_of(file, reader.read(file, pixels=False)))
            except Exception:  # any file may lie here; a slice that is lost this way shows as a gap
                continue
    return frames


def _frames_of(file: File, header: pydicom.Dataset) -> Iterator[Frame]:
    kind = header.get("ImageType") or []
    if "LOCALIZER" in kind or header.get("Modality") in ("SEG", "RTDOSE"):
        return
    series = Series(
        uid=str(header.get("SeriesInstanceUID", "")),
        number=str(header.get("SeriesNumber") or ""),
        study=str(header.get("StudyInstanceUID", "")),
        modality=str(header.get("Modality", "")),
        derived="DERIVED" in kind,
        shape=(int(header.Rows), int(header.Columns)),
        colour=header.get("SamplesPerPixel", 1) > 1,
    )
    shared = (header.get("SharedFunctionalGroupsSequence") or [{}])[0]
    for index, own in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [{}]):

        def value(group: str, name: str, default: Any = None, own: Any = own) -> Any:
            places = (*(own.get(group) or []), *(shared.get(group) or []), header)
            return next((place.get(name) for place in places if place.get(name) not in (None, "")), default)

        time = value("FrameContentSequence", "AcquisitionTime")
        frame = Frame(
            file=file,
            index=index,
            uid=str(header.get("SOPInstanceUID", "")),
            series=series,
            position=_numbers(value("PlanePositionSequence", "ImagePositionPatient"), 3),
            orientation=_numbers(value("PlaneOrientationSequence", "ImageOrientationPatient"), 6),
            spacing=_numbers(value("PixelMeasuresSequence", "PixelSpacing"), 2),
            slope=float(value("PixelValueTransformationSequence", "RescaleSlope", 1)),
            intercept=float(value("PixelValueTransformationSequence", "RescaleIntercept", 0)),
            acquisition=(
                int(value("FrameContentSequence", "FrameAcquisitionNumber", header.get("AcquisitionNumber") or 0)),
                int(
                    value(
                        "FrameContentSequence", "TemporalPositionIndex", header.get("TemporalPositionIdentifier") or 0
                    )
                ),
            ),
            seconds=_seconds(time),
            instance=int(header.get("InstanceNumber") or 0),
        )
        if min(frame.spacing) > 0 and np.isfinite(frame.axes).all():
            yield frame


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    return tuple(np.asarray_chkfinite(values, float).reshape(count).tolist())


def _seconds(text: str | None) -> float | None:
    try:
        time = TM(text) if text else None
    except ValueError:
        return None
    return None if time is None else 3600 * time.hour + 60 * time.minute + time.second
