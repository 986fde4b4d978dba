"""The names of image files, and the form in which ITK needs them."""

import locale
import sys
from pathlib import Path

IMAGE_FILES = ".nii.gz", ".nii", ".nrrd", ".mha", ".mhd", ".nhdr"


def itk_name(path: Path) -> str:
    """ITK hands names to the C library as UTF-8, which on Windows reads them so only once it is told to."""
    if sys.platform == "win32" and not str(path).isascii():
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
    return str(path)
