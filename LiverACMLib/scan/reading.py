"""Read an image file, or say in one line why it cannot be used."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

import SimpleITK as sitk
from isal import isal_zlib

from ..errors import InputError
from . import nifti
from .layout import array_view
from .names import header_file, itk_name, voxel_file

MAX_VOXELS = 2**32  # more than 1024 × 1024 × 4000
# Cosines that are square but for rounding would otherwise make ITK refuse a NIfTI file. We refuse real shear.
os.environ.setdefault("ITK_NIFTI_SFORM_PERMISSIVE", "ON")
_MOST_PACKING = 1032  # gzip can shrink nothing further, so a shorter file is refused before room is made for it
_FORMATS = "give a NIfTI, NRRD or MetaImage file"


def read_image(path: str | os.PathLike[str]) -> sitk.Image:
    """The 3-D scalar image in a file. What the header shows to be unusable is refused before any voxel is read."""
    return as_volume(_read(Path(path), any_shape=False), str(path))


def read_labels(path: Path) -> sitk.Image:
    """As `read_image`, but a segmentation from Slicer may have several layers, or be cropped to a single slice."""
    return _read(path, any_shape=path.suffix.lower() in (".nrrd", ".nhdr"))


def _read(path: Path, any_shape: bool) -> sitk.Image:
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}; {_FORMATS}.")
    path = header_file(path)
    try:
        if (header := nifti.read_header(path)) is not None:
            check_shape(nifti.size_of(header), 1, str(path))
            nifti.check_geometry(header, path)
        with _for_itk(path, header) as readable:
            reader = sitk.ImageFileReader()
            reader.SetFileName(itk_name(readable))
            if readable.suffix.lower() == ".mha":
                reader.SetImageIO("MetaImageIO")  # which does not claim an upper-case suffix by itself
            reader.ReadImageInformation()
            if not any_shape or math.prod(reader.GetSize()) > MAX_VOXELS:
                check_shape(reader.GetSize(), reader.GetNumberOfComponents(), str(path))
            image, is_whole = _voxels_of(reader, readable)
            if not is_whole:
                raise InputError(f"{path} is cut short or damaged; copy or export it again.")
    except (RuntimeError, OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]  # isal's stub is wrong
        raise InputError(f"{path} cannot be read: it is damaged, locked or not an image; {_FORMATS}.") from error
    return image


def as_volume(image: sitk.Image, name: str = "The image") -> sitk.Image:
    """The image itself if it is 3-D and scalar, less a fourth axis of length one."""
    check_shape(image.GetSize(), image.GetNumberOfComponentsPerPixel(), name)
    if "complex" in image.GetPixelIDTypeAsString() or "label" in image.GetPixelIDTypeAsString():
        raise InputError(f"{name} holds {image.GetPixelIDTypeAsString()} voxels; give one with plain numbers.")
    return image if image.GetDimension() == 3 else image[(slice(None),) * 3 + (0,) * (image.GetDimension() - 3)]


def check_shape(size: tuple[int, ...], components: int, name: str) -> None:
    shape = " x ".join(map(str, size))
    if len(size) < 3 or min(size[:3]) < 2:
        raise InputError(f"{name} is 2-D ({shape}); give a 3-D volume with all its slices.")
    if math.prod(size[3:]) > 1:
        raise InputError(f"{name} is {len(size)}-D ({shape}); save one 3-D volume of it.")
    if components > 1:
        raise InputError(f"{name} has {components} values in each voxel (colour or vectors); give a scalar 3-D volume.")
    if math.prod(size) > MAX_VOXELS:
        raise InputError(f"{name} is too large ({shape}; the limit is {MAX_VOXELS:,} voxels); crop it to the trunk.")


@contextmanager
def _for_itk(path: Path, header: nifti.Header | None) -> Iterator[Path]:
    """The file itself or, where ITK would misread that, a passing copy as a plain NIfTI-1 file.

    ITK knows no NIfTI-2. Asked for x.nii.gz or x.hdr, it may take the voxels from a namesake such as x.nii.
    """
    has_twin = path.suffix.lower() == ".gz" and path.with_suffix("").exists()
    if header is None or (header["magic"] == b"n+1" and not has_twin and voxel_file(path) == path):
        yield path
        return
    if header["magic"].startswith(b"ni") and voxel_file(path) == path:
        raise InputError(f"{path} is only a header; put the .img file with its voxels beside it.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "scan.nii")
        with nifti.opened(voxel_file(path)) as voxels, copy.open("wb") as stream:
            voxels.seek(nifti.first_voxel(header))
            stream.write(nifti.as_version_1(header))
            shutil.copyfileobj(voxels, stream)
        yield copy


def _voxels_of(reader: sitk.ImageFileReader, path: Path) -> tuple[sitk.Image, bool]:
    """The image, and whether the file was whole. ITK unpacks a third as fast as ISA-L, and then holds two copies."""
    header = nifti.read_header(path)
    if header is None or not nifti.holds_plain_integers(header) or reader.GetDimension() != 3:
        with ThreadPoolExecutor(1) as background:
            whole = background.submit(_is_whole, path)
            return reader.Execute(), whole.result()
    if nifti.voxel_bytes(header) > _MOST_PACKING * path.stat().st_size:
        return sitk.Image(), False
    image = sitk.Image(reader.GetSize(), reader.GetPixelID())
    image.SetSpacing(reader.GetSpacing())
    image.SetOrigin(reader.GetOrigin())
    image.SetDirection(reader.GetDirection())
    for key in reader.GetMetaDataKeys():
        image.SetMetaData(key, reader.GetMetaData(key).encode(errors="replace").decode())
    voxels = array_view(image, is_new=True)
    with nifti.opened(path) as stream:
        stream.seek(nifti.first_voxel(header))
        length = sum(stream.readinto(plane.data.cast("B")) for plane in voxels)
        _length_left(stream)  # only at its end does a packed file show that it is damaged
    return image, length == voxels.nbytes


def _length_left(stream: BufferedIOBase) -> int:
    return sum(len(block) for block in iter(lambda: stream.read(1 << 22), b""))


def _is_whole(path: Path) -> bool:
    """ITK reads a cut or corrupt NIfTI file without complaint, and makes up the rest."""
    if (header := nifti.read_header(path)) is None:
        return True
    with nifti.opened(path) as stream:
        length = _length_left(stream) if path.suffix.lower() == ".gz" else path.stat().st_size
    return length >= nifti.first_voxel(header) + nifti.voxel_bytes(header)
