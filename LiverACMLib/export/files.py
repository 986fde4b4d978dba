"""Write outputs whole or not at all, and never over a file unasked."""

import errno
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from ..scan.names import itk_name
from .drafts import clear_abandoned, draft_folder

IMAGE_SUFFIXES = ".nii.gz", ".nii", ".nrrd", ".mha"
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_NIFTI_HEADER_BYTES = 352


@contextmanager
def staged(outputs: Sequence[Path], overwrite: bool, inputs: Sequence[Path] = ()) -> Iterator[dict[Path, Path]]:
    """Give a draft path for each output, and move the drafts into place once the block has finished them all.

    Whatever would stop an output from being written is found on entry, before the work is done.
    """
    require_apart(outputs, inputs)
    for index, output in enumerate(outputs):
        _check_free(output, overwrite)
        if any(_same_file(output, other) for other in outputs[:index]):
            raise InputError(f"{output} is named for two outputs; give each its own name.")
    with _explaining_full_disk(outputs), ExitStack() as stack:
        drafts = {output: _draft(output, stack) for output in outputs}
        yield drafts
        for draft in drafts.values():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # a network disk may report only now that it is full
        for output in outputs:
            _check_free(output, overwrite)  # someone may have saved there since
            output.parent.mkdir(parents=True, exist_ok=True)
        for output, draft in drafts.items():
            try:
                os.replace(draft, output)
            except PermissionError as error:  # on Windows, while a viewer or a spreadsheet has it open
                raise InputError(f"{output} cannot be replaced; close any program that has it open.") from error


def require_apart(outputs: Sequence[Path], inputs: Collection[Path]) -> None:
    for output in outputs:
        if any(_same_file(output, other) for other in inputs):
            raise InputError(f"{output} is also an input; give the output another name.")


def check_suffix(path: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> None:
    if not path.name.lower().endswith(suffixes):
        raise InputError(f"{path} is not a format that can be written; end its name with {', '.join(suffixes)}.")


def write_image(image: sitk.Image, path: Path) -> None:
    """ITK often says nothing when it could write only part of a file, so the file's end is checked."""
    cut_short = OSError(errno.ENOSPC, "The image could not be written whole")
    try:
        sitk.WriteImage(image, itk_name(path), useCompression=not path.name.endswith(".nii"))
    except RuntimeError as error:
        raise cut_short from error
    if not _ends_properly(path, sitk.GetArrayViewFromImage(image).nbytes):
        raise cut_short


def _ends_properly(path: Path, voxel_bytes: int) -> bool:
    size = path.stat().st_size
    if path.suffix == ".nii":
        return size >= _NIFTI_HEADER_BYTES + voxel_bytes
    with path.open("rb") as file:
        if path.suffix == ".mha":
            header = re.search(rb"(?s)\nCompressedDataSize = (\d+).*?ElementDataFile = LOCAL\r?\n", file.read(1 << 16))
            return header is not None and size == header.end() + int(header[1])
        file.seek(max(0, size - 4))  # a gzip stream ends with its unpacked length
        unpacked = voxel_bytes + (_NIFTI_HEADER_BYTES if path.suffix == ".gz" else 0)
        return file.read() == (unpacked % 2**32).to_bytes(4, "little")


@contextmanager
def _explaining_full_disk(outputs: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not _is_full_disk(error):
            raise
        names = ", ".join(map(str, outputs))
        raise OSError(f"{names} could not be written: the disk or a quota is full. Make room and try again.") from error


def _is_full_disk(error: BaseException | None) -> bool:
    """pydicom raises a new error, which has no number, from the one that it met."""
    return isinstance(error, OSError) and (error.errno in _NO_ROOM or _is_full_disk(error.__cause__))


def _check_free(output: Path, overwrite: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder; give a file name.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} already exists; choose another name, or replace it with --overwrite.")


def _same_file(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()


def _draft(output: Path, stack: ExitStack) -> Path:
    """A path on the output's own file system. Its name is in lower case, as ITK needs a suffix to be."""
    nearest = next(folder for folder in output.absolute().parents if folder.exists())
    clear_abandoned(nearest)
    try:
        return stack.enter_context(draft_folder(nearest)) / output.name.lower()
    except OSError as error:
        if _is_full_disk(error):
            raise
        raise InputError(f"{output} cannot be written ({error.strerror}); choose another folder.") from error
