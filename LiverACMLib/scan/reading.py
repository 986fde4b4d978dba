"""Read an image file, or say in one line why it cannot be used."""

import math
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from isal import igzip, isal_zlib

from ..errors import InputError
from .names import itk_name

MAX_VOXELS = 2**32  # more than 1024 × 1024 × 4000
_MOST_SHEAR = 0.02  # the cosine between two axes: about a degree off square
# Cosines that are square but for rounding would otherwise make ITK refuse a NIfTI file. Real shear is refused below.
os.environ.setdefault("ITK_NIFTI_SFORM_PERMISSIVE", "ON")
_FORMATS = "give a NIfTI, NRRD or MetaImage file"


def read_image(path: str | os.PathLike[str]) -> sitk.Image:
    """The 3-D scalar image in a file. What the header shows to be unusable is refused before any voxel is read."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} {'is a folder' if path.is_dir() else 'does not exist'}; {_FORMATS}.")
    try:
        with _without_twin(path) as alone, ThreadPoolExecutor(1) as background:
            reader = sitk.ImageFileReader()
            reader.SetFileName(itk_name(alone))
            if alone.suffix.lower() == ".mha":
                reader.SetImageIO("MetaImageIO")  # which does not claim an upper-case suffix by itself
            reader.ReadImageInformation()
            check_shape(reader.GetSize(), reader.GetNumberOfComponents(), str(path))
            _check_shear(reader, path)
            whole = background.submit(_is_whole, alone, _nifti_bytes(reader))
            image = reader.Execute()
            if not whole.result():
                raise InputError(f"{path} is cut short or damaged; copy or export it again.")
    except (RuntimeError, OSError) as error:
        raise InputError(f"{path} cannot be read: it is damaged, locked or not an image; {_FORMATS}.") from error
    return as_volume(image, str(path))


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


def _check_shear(header: sitk.ImageFileReader, path: Path) -> None:
    """ITK squares up a NIfTI file's axes in silence, which for a tilted gantry would misplace every slice."""
    if header.HasMetaDataKey("sform_code") and header.GetMetaData("sform_code") != "0":
        axes = np.array([header.GetMetaData(f"srow_{axis}").split()[:3] for axis in "xyz"], float)
        axes /= np.linalg.norm(axes, axis=0) + 1e-30
        if np.abs(np.triu(axes.T @ axes, 1)).max() > _MOST_SHEAR:
            raise InputError(
                f"The axes in {path} are not at right angles, as from a tilted gantry; give the DICOM series."
            )


@contextmanager
def _without_twin(path: Path) -> Iterator[Path]:
    """Asked for x.nii.gz, ITK takes the voxels from an x.nii beside it, so such a file is read through a link."""
    if path.suffix.lower() != ".gz" or not path.with_suffix("").exists():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "scan.nii.gz")
        try:
            link.symlink_to(path.absolute())
        except OSError as error:  # Windows allows links only in developer mode
            raise InputError(f"{path} cannot be told from {path.stem} beside it; rename one of the two.") from error
        yield link


def _nifti_bytes(header: sitk.ImageFileReader) -> float | None:
    """How long a NIfTI file should be once unpacked; None for another format."""
    if not header.HasMetaDataKey("nifti_type") or header.GetMetaData("nifti_type") != "1":
        return None
    return float(header.GetMetaData("vox_offset")) + math.prod(header.GetSize()) * int(header.GetMetaData("bitpix")) / 8


def _is_whole(path: Path, needed: float | None) -> bool:
    """ITK reads a cut or corrupt NIfTI file without complaint, and makes up the rest."""
    if needed is None:
        return True
    if path.suffix.lower() != ".gz":
        return path.stat().st_size >= needed
    try:
        with igzip.open(path) as stream:
            return bool(sum(len(block) for block in iter(lambda: stream.read(1 << 22), b"")) >= needed)
    except (OSError, EOFError, isal_zlib.error):  # type: ignore[misc]  # isal's stub has it as an instance
        return False
