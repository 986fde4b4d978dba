"""A CT from wherever users keep one: an image file, a DICOM folder, one file of a series, or a zip."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import SimpleITK as sitk

from ..errors import InputError
from . import nifti
from .names import IMAGE_FILES as IMAGE_FILES
from .names import header_file
from .reading import read_image

if TYPE_CHECKING:
    from .dicom.stacks import Stack


@dataclass(frozen=True)
class Provenance:
    """What reading a scan found out about it. A result keeps this, and not the scan."""

    doubts: tuple[str, ...] = ()  # sentences that are cause for review
    notes: tuple[str, ...] = ()  # sentences that are not
    image_kind: str = ""  # such as "virtual unenhanced"; empty for an ordinary CT
    nifti_placement: bytes = b""  # where a NIfTI input says that it lies, as `nifti.write_placed` takes it


@dataclass(frozen=True, eq=False)
class Source:
    """`stack` is the DICOM that the image came from, and `gaps` the runs of slices, with their mm, that it lacked."""

    image: sitk.Image
    stack: "Stack | None" = None
    gaps: list[tuple[slice, float]] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)


def read_source(path: Path, series: str | None = None) -> Source:
    path = header_file(path) if path.is_file() else path
    if not path.exists() or (path.is_file() and path.name.lower().endswith(IMAGE_FILES)):
        if series and path.exists():
            raise InputError(f"{path} is not DICOM, so it has no series to choose; leave out --series.")
        image, header = read_image(path), nifti.read_header(path)
        if header is None:
            return Source(image)
        return Source(image, provenance=Provenance(nifti.doubts_about(header), nifti_placement=nifti.placement(header)))
    # Imported here, as pydicom takes longer to load than a small image does to segment.
    from .dicom.choice import choose

    choice = choose(path, series)
    return read_stack(choice.stack, choice.doubts, choice.notes)


def read_stack(stack: "Stack", doubts: tuple[str, ...] = (), notes: tuple[str, ...] = ()) -> Source:
    from .dicom.volume import build_image

    image, gaps = build_image(stack)
    if kind := stack.series.content.kind:
        notes += (f"This is a {kind} image, so its attenuation is not that of an ordinary CT.",)
    return Source(image, stack, gaps, Provenance(doubts, notes, kind))
