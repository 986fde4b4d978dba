"""The files of a folder or a zip, opened alike. A zip is never unpacked, so no copy of a scan is left on disk."""

import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pydicom
from pydicom.uid import ImplicitVRLittleEndian

from ...errors import InputError

MAX_ZIP_BYTES = 16 << 30
MAX_ZIP_FILES = 200_000


@dataclass(frozen=True, slots=True)
class File:
    """A file on disk or, with `member`, in the zip at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return (self.path / (self.member or "")).name

    @property
    def folder(self) -> Path:
        return (self.path / (self.member or "")).parent


def files_in(path: Path) -> list[File]:
    """Everything under a folder, or in a zip."""
    if path.is_dir():
        return [File(file) for file in sorted(_files_under(path))]
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path} is cut short or damaged; copy or export it again.") from error
    if len(entries) > MAX_ZIP_FILES or sum(entry.file_size for entry in entries) > MAX_ZIP_BYTES:
        limit = f"{MAX_ZIP_BYTES >> 30} GB or {MAX_ZIP_FILES:,} files"
        raise InputError(f"{path} is too large (over {limit} unpacked); unpack it and give one series.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{path} has a password; unpack it first.")
    return [File(path, name) for name in sorted(entry.filename for entry in entries)]


def _files_under(root: Path) -> Iterator[Path]:
    """Links to folders are followed last, so that a folder which has a real path under `root` is known by that."""
    seen = set(root.resolve().parents)  # a link upwards would bring in all that lies beside the root
    tops = [root]
    for top in tops:
        for folder, folders, names in os.walk(top):
            if (real := Path(folder).resolve()) in seen:
                folders.clear()
                continue
            seen.add(real)
            folders.sort()
            tops += [link for name in folders if (link := Path(folder, name)).is_symlink()]
            yield from (file for name in names if (file := Path(folder, name)).is_file())


class Reader:
    """Keeps zips open from file to file."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._zips: dict[Path, zipfile.ZipFile] = {}

    def is_marked_as_dicom(self, file: File) -> bool:
        with self._open(file) as stream:
            return stream.read(132)[128:] == b"DICM"

    def read(self, file: File, pixels: bool) -> pydicom.Dataset:
        with self._open(file) as stream:
            start = stream.read(132)
            # Old archives leave out the preamble, and begin at once with group 2 or 8.
            if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
                raise pydicom.errors.InvalidDicomError
            stream.seek(0)
            dataset = pydicom.dcmread(stream, stop_before_pixels=not pixels, force=True)
        dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
        return dataset

    def _open(self, file: File) -> IO[bytes]:
        if file.member and file.path not in self._zips:
            self._zips[file.path] = self._stack.enter_context(zipfile.ZipFile(file.path))
        return self._zips[file.path].open(file.member) if file.member else file.path.open("rb")


@contextmanager
def reading() -> Iterator[Reader]:
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pydicom's warnings quote header values, which may name the patient
        yield Reader(stack)
