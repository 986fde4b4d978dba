"""NIfTI headers as they are stored. ITK keeps one of their two transforms, and replaces a spacing it dislikes by 1.

nibabel reads them too, but takes a quarter of a second to load.
"""

import math
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from isal import igzip

from ..errors import InputError

# Each field's type and offset in NIfTI-1, then in NIfTI-2. None is text, so no copy of them can name the patient.
_PLACE = {
    "pixdim": ("8f4", 76, "8f8", 104),
    "xyzt_units": ("u1", 123, "i4", 500),
    "qform_code": ("i2", 252, "i4", 344),
    "sform_code": ("i2", 254, "i4", 348),
    "quaternion": ("3f4", 256, "3f8", 352),
    "qoffset": ("3f4", 268, "3f8", 376),
    "srows": ("(3,4)f4", 280, "(3,4)f8", 400),
}
_STORAGE = {
    "dim": ("8i2", 40, "8i8", 16),
    "datatype": ("i2", 70, "i2", 12),
    "bitpix": ("i2", 72, "i2", 14),
    "scaling": ("2f4", 112, "2f8", 176),
}
_FRAME = {"sizeof_hdr": ("i4", 0, "i4", 0), "vox_offset": ("f4", 108, "i8", 168), "magic": ("S4", 344, "S4", 4)}
_FIELDS = _PLACE | _STORAGE | _FRAME
_ONE, _TWO = (
    np.dtype({name: field[first : first + 2] for name, field in _FIELDS.items()})  # type: ignore[call-overload]
    for first in (0, 2)
)
_LAYOUTS = {348: _ONE, 540: _TWO}  # by the length that a header gives for itself
_FIRST_VOXEL = 352
_DESCRIPTION = slice(148, 227)
_DATATYPES = {"uint8": 2, "float32": 16}
_INTEGERS = 2, 4, 8, 512  # uint8, int16, int32 and uint16
_MOST_SHEAR = 0.02  # the cosine between two axes: about a degree off square
_MOST_DISAGREEMENT = 0.01  # between two statements of one spacing

Header = np.void


def opened(path: Path) -> BufferedIOBase:
    return igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def read_header(path: Path) -> Header | None:
    """None for another format."""
    with opened(path) as stream:
        return parse_header(stream.read(max(_LAYOUTS)), str(path))


def parse_header(start: bytes, name: str = "The image") -> Header | None:
    for order in "<>":
        length = int.from_bytes(start[:4], "little" if order == "<" else "big")
        if length in _LAYOUTS and len(start) >= length:
            header = np.frombuffer(start, _LAYOUTS[length].newbyteorder(order), 1)[0]
            if header["magic"] not in (b"n+1", b"ni1", b"n+2", b"ni2"):
                raise InputError(f"{name} is an Analyze file, which cannot tell left from right; give NIfTI or DICOM.")
            return header
    return None


def size_of(header: Header) -> tuple[int, ...]:
    return tuple(header["dim"][1:][: header["dim"][0]].tolist())


def first_voxel(header: Header) -> int:
    """Some writers leave the offset at zero in a single file, where the voxels cannot begin before the header ends."""
    least = header["sizeof_hdr"] + 4 if b"+" in header["magic"] else 0
    return int(max(least, np.nan_to_num(header["vox_offset"], posinf=0)))


def voxel_bytes(header: Header) -> int:
    return math.prod(size_of(header)) * int(header["bitpix"]) // 8


def holds_plain_integers(header: Header) -> bool:
    """Whether its voxels can be used as they are stored."""
    slope, intercept = np.nan_to_num(header["scaling"])
    return bool(header["datatype"] in _INTEGERS and header["dim"].dtype.isnative and slope in (0, 1) and not intercept)


def check_geometry(header: Header, path: Path) -> None:
    spacing = header["pixdim"][1:4].astype(float)
    if not (np.isfinite(spacing).all() and spacing.min() > 0):
        raise InputError(f"{path} gives its voxel spacing (pixdim) as {_lengths(spacing)}; correct its header.")
    if header["sform_code"] <= 0:
        return
    axes = header["srows"][:, :3].astype(float)
    steps = np.linalg.norm(axes, axis=0)
    check_axes(axes, str(path))
    if not np.allclose(steps, spacing, rtol=_MOST_DISAGREEMENT, atol=0):
        both = f"{_lengths(spacing)} in pixdim and {_lengths(steps)} in its sform"
        raise InputError(f"{path} gives two voxel spacings, {both}; correct the one that is wrong.")


def check_axes(axes: np.ndarray, name: str) -> None:
    """ITK squares up the axes in silence, which for a tilted gantry would misplace every slice."""
    steps = np.linalg.norm(axes, axis=0)
    if not (np.isfinite(steps).all() and steps.min() > 0):
        raise InputError(f"The voxel spacing in {name} is {_lengths(steps)}; correct its header.")
    if (np.abs(np.triu(axes.T @ axes, 1)) > _MOST_SHEAR * np.outer(steps, steps)).any():
        raise InputError(f"The axes in {name} are not at right angles, as from a tilted gantry; give the DICOM series.")


def doubts_about(header: Header) -> tuple[str, ...]:
    has_qform, has_sform = header["qform_code"] > 0, header["sform_code"] > 0
    if not (has_qform or has_sform):
        return ("The file has neither qform nor sform, so it does not say how the patient lies: check left and right.",)
    # The sign of pixdim[0] is the handedness of the qform.
    if has_qform and has_sform and (header["pixdim"][0] < 0) != (np.linalg.det(header["srows"][:, :3]) < 0):
        return ("The file's qform and sform are mirror images, so viewers will disagree: check left and right.",)
    return ()


def as_version_1(header: Header) -> bytes:
    """What precedes the same voxels in a single NIfTI-1 file."""
    content = bytearray(_FIRST_VOXEL)
    copy = np.frombuffer(content, _ONE if header.dtype.isnative else _ONE.newbyteorder(), 1)
    for name in _PLACE | _STORAGE:
        copy[name] = header[name]
    copy["sizeof_hdr"], copy["vox_offset"], copy["magic"] = 348, _FIRST_VOXEL, b"n+1"
    return bytes(content)


def placement(header: Header) -> bytes:
    """For `write_placed`."""
    return as_version_1(np.array([header]).astype(header.dtype.newbyteorder("="))[0])


def write_placed(voxels: np.ndarray, place: bytes, description: str, path: Path) -> None:
    """Write (z, y, x) voxels with another file's spacing, units, qform and sform, and their codes."""
    content = bytearray(place)
    header = np.frombuffer(content, _ONE, 1)
    header["dim"], header["scaling"] = (3, *voxels.shape[::-1], 1, 1, 1, 1), (1, 0)
    header["datatype"], header["bitpix"] = _DATATYPES[voxels.dtype.name], 8 * voxels.itemsize
    room = _DESCRIPTION.stop - _DESCRIPTION.start
    content[_DESCRIPTION] = description.encode()[:room].ljust(room, b"\0")
    # Without a time, the same labels make the same file.
    with igzip.IGzipFile(path, "wb", mtime=0) if path.suffix.lower() == ".gz" else path.open("wb") as stream:
        stream.write(content)
        for plane in voxels:
            stream.write(plane.tobytes())


def _lengths(spacing: np.ndarray) -> str:
    return " x ".join(f"{length:.4g}" for length in spacing)
