"""The names of image files, and the form in which ITK needs them."""

import locale
import sys
from pathlib import Path

IMAGE_FILES = ".nii.gz", ".nii", ".nrrd", ".mha", ".mhd", ".nhdr", ".hdr", ".hdr.gz"
_HEADERS, _VOXELS = (".hdr", ".hdr.gz"), (".img", ".img.gz")  # the two files of a NIfTI pair


def header_file(path: Path) -> Path:
    """The .hdr beside an .img; any other path as it is."""
    return _partner(path, _VOXELS, _HEADERS)


def voxel_file(path: Path) -> Path:
    """The .img beside a .hdr; any other path as it is."""
    return _partner(path, _HEADERS, _VOXELS)


def beside(path: Path, part: str) -> Path:
    """The file for a part of an output: liver-veins.nii.gz for liver.nii.gz."""
    suffix = path.name[-7:] if path.name.lower().endswith(".nii.gz") else path.suffix
    return path.with_name(f"{path.name.removesuffix(suffix)}-{part}{suffix}")


def _partner(path: Path, own: tuple[str, str], others: tuple[str, str]) -> Path:
    for suffix, likeliest in zip(own, (others, others[::-1]), strict=True):
        if path.name.lower().endswith(suffix):
            names = (path.name[: -len(suffix)] + case(other) for other in likeliest for case in (str.lower, str.upper))
            return next(filter(Path.is_file, map(path.with_name, names)), path)
    return path


def itk_name(path: Path) -> str:
    """ITK hands names to the C library as UTF-8, which on Windows reads them so only once it is told to."""
    if sys.platform == "win32" and not str(path).isascii():
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
    return str(path)
