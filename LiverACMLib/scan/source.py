"""A CT from wherever users keep one: an image file, a DICOM folder, one file of a series, or a zip."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import SimpleITK as sitk

from ..errors import InputError
from .reading import read_image

if TYPE_CHECKING:
    from .dicom.stacks import Stack

IMAGE_FILES = ".nii.gz", ".nii", ".nrrd", ".mha", ".mhd", ".nhdr"


@dataclass(frozen=True)
class Provenance:
    """What reading a scan found out about it. A result keeps this, and not the scan."""

    doubts: tuple[str, ...] = ()  # sentences that are cause for review
    notes: tuple[str, ...] = ()  # sentences that are not


@dataclass(frozen=True, eq=False)
class Source:
    """`stack` is the DICOM that the image came from, and `gaps` the runs of slices, with their mm, that it lacked."""

    image: sitk.Image
    stack: "Stack | None" = None
    gaps: list[tuple[slice, float]] = field(default_factory=list)
    provenance: Provenance = field(default_factory=Provenance)


def read_source(path: Path, series: str | None = None) -> Source:
    if not path.exists() or (path.is_file() and path.name.lower().endswith(IMAGE_FILES)):
        if series and path.exists():
            raise InputError(f"{path} is not DICOM, so it has no series to choose; leave out --series.")
        return Source(read_image(path))
    # Imported here, as pydicom takes longer to load than a small image does to segment.
    from .dicom.files import File, files_in
    from .dicom.frames import frames_in
    from .dicom.stacks import choose, find_stacks

    if path.is_dir() or path.suffix.lower() == ".zip":
        return read_stack(choose(find_stacks(frames_in(files_in(path))), series, str(path)))
    own = frames_in([File(path)])
    if not own:
        raise InputError(f"{path} is not a slice of a scan; give DICOM, a zip, or a NIfTI, NRRD or MetaImage file.")
    beside = [File(other) for other in sorted(path.parent.iterdir()) if other.is_file()]
    stacks = find_stacks(frames_in(beside))
    slices = {(frame.uid, frame.position) for frame in own}
    holding = [stack for stack in stacks if any((frame.uid, frame.position) in slices for frame in stack.frames)]
    return read_stack(choose(stacks if series else holding, series, f"The folder of {path}"))


def read_stack(stack: "Stack") -> Source:
    from .dicom.volume import build_image

    image, gaps = build_image(stack)
    return Source(image, stack, gaps)
