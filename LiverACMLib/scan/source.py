"""A CT from wherever users keep one: an image file, a DICOM folder, one file of a series, or a zip."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from . import nifti
from .checks import check_ct
from .layout import Layout
from .names import IMAGE_FILES, header_file
from .other_images import BARE_ARRAY, from_nibabel, is_nibabel
from .reading import as_volume, read_image

if TYPE_CHECKING:
    from .dicom.stacks import Stack


@dataclass(frozen=True)
class Provenance:
    """What reading a scan found out about it."""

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
    path: Path | None = None  # of an image file

    @property
    def files(self) -> set[Path]:
        return {frame.file.path for frame in self.stack.frames} if self.stack else set(filter(None, [self.path]))


ImageChoice: TypeAlias = sitk.Image | Source | str | os.PathLike[str] | Any  # or a nibabel image


def open_ct(image: ImageChoice, series: str | None = None) -> Source:
    """Whatever a user gives as a CT, checked to be one."""
    if isinstance(image, str | os.PathLike):
        image = read_source(Path(image), series)
    elif isinstance(image, sitk.Image):
        image = Source(as_volume(image))
    elif is_nibabel(image):
        image = _with_header(*from_nibabel(image))
    elif isinstance(image, np.ndarray):
        raise InputError(BARE_ARRAY)
    elif not isinstance(image, Source):
        raise InputError(f"The image is a {type(image).__name__}; give a SimpleITK or nibabel image, or a path.")
    check_ct(Layout(image.image).view(image.image))
    return image


def read_source(path: Path, series: str | None = None) -> Source:
    path = header_file(path) if path.is_file() else path
    if not path.exists() or (path.is_file() and path.name.lower().endswith(IMAGE_FILES)):
        if series and path.exists():
            raise InputError(f"{path} is not DICOM, so it has no series to choose; leave out --series.")
        return _with_header(read_image(path), nifti.read_header(path), path)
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


def _with_header(image: sitk.Image, header: nifti.Header | None, path: Path | None = None) -> Source:
    if header is None:
        return Source(image, path=path)
    provenance = Provenance(nifti.doubts_about(header), nifti_placement=nifti.placement(header))
    return Source(image, provenance=provenance, path=path)
