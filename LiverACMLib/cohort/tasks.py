"""Find the scans under a folder, and name their outputs."""

import functools
import hashlib
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..scan.dicom.files import File, files_in
from ..scan.dicom.stacks import Stack
from ..scan.dicom.survey import survey
from ..scan.names import IMAGE_FILES
from ..structures import LAYERS

LABELS_SUFFIX = ".labels.nii.gz"
_OUTPUTS = LABELS_SUFFIX, ".seg.nrrd", *(f".labels-{layer}.nii.gz" for layer in LAYERS)
NO_SCANS = "holds no DICOM series and no CT as a NIfTI, NRRD or MetaImage file; give a folder of scans."
_ARCHIVES = ".7z", ".iso", ".rar", ".tar", ".tgz", ".tar.gz", ".dcm.gz", ".nrrd.gz", ".mha.gz", ".bz2", ".xz", ".zst"


@dataclass(frozen=True)
class Task:
    """One scan. `input` and `labels` are relative to the batch's two folders; `series` is as `--series` takes it.

    One that is known not to be segmented has no `labels`, and `left_out` is the status and the cause for its row.
    """

    path: Path
    input: str
    labels: str = ""
    series: str = ""
    stack: Stack | None = None
    left_out: tuple[str, str] | None = None

    def fingerprint(self) -> str:
        """Changes when any of the scan's files does, and needs none of them to be read."""
        return _digest([(file.name, *_size_and_date(file)) for file in self._files()])

    def contents(self) -> str:
        """The same for a copy of the scan."""
        return _digest(sorted(_checksum(file, *_size_and_date(file)) for file in self._files()))

    def _files(self) -> list[Path]:
        if self.stack:
            return sorted({frame.file.path for frame in self.stack.frames})
        if not self.path.name.lower().endswith((".mhd", ".nhdr", ".hdr", ".hdr.gz")):
            return [self.path]
        # The voxels are in a file beside the header, which has the same stem or is named in it.
        start, words = f"{_stem(self.path).name}.", self.path.read_text("utf-8", "replace").split()
        beside = [file for file in self.path.parent.iterdir() if file.name.startswith(start) or file.name in words]
        return sorted(file for file in beside if file.is_file() and not file.name.endswith(_OUTPUTS))


def find_tasks(folder: Path) -> list[Task]:
    """All that looks like a scan, in folders and zips too. Hidden files and earlier results are passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds scans.")

    def failure(path: Path, cause: str) -> Task:
        return Task(path, path.relative_to(folder).as_posix(), left_out=("failed", cause))

    tasks, others = [failure(path, cause) for path, cause in _out_of_reach(folder)], []
    for file in files_in(folder):
        relative, name = file.path.relative_to(folder), file.path.name.lower()
        if name.endswith(_OUTPUTS) or any(part.startswith(".") for part in relative.parts):
            continue
        if name.endswith((".img", ".img.gz")):
            others.append(file)  # it is read through its .hdr, unless it is a DICOM slice
        elif name.endswith(IMAGE_FILES):
            tasks.append(Task(file.path, relative.as_posix(), _stem(relative).as_posix()))
        elif name.endswith(".zip"):
            try:
                tasks += _dicom_tasks(folder, files_in(file.path))
            except InputError as error:
                tasks.append(failure(file.path, str(error)))
        elif name.endswith(_ARCHIVES):
            tasks.append(failure(file.path, "It is packed in a way that cannot be read; unpack it first."))
        else:
            others.append(file)
    tasks += _dicom_tasks(folder, others)
    if not tasks:
        raise InputError(f"{folder} {NO_SCANS}")
    return _with_unique_labels(sorted(tasks, key=lambda task: (task.input, task.series)))


def tasks_at(folder: Path, place: str, series: str) -> Iterator[Task]:
    """The scans that a row's `input` and `series` may mean. The whole cohort is searched only as a last resort."""
    path = folder / place
    if not series:
        yield Task(path, place)
    elif path.exists():
        for top in dict.fromkeys([path, path if path.is_file() else folder]):  # a series may span several folders
            yield from (task for task in _dicom_tasks(folder, files_in(top)) if task.stack and task.series == series)


def _out_of_reach(folder: Path) -> Iterator[tuple[Path, str]]:
    """What may hold scans but cannot be listed, such as a link to a drive that is not connected."""
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            path = os.path.join(parent, name)
            if not name.startswith(".") and os.path.islink(path) and not os.path.exists(path):
                yield Path(path), "It is a link to something that is not there; mend or remove it."
    yield from ((Path(error.filename), f"The folder cannot be opened ({error.strerror}).") for error in closed)


def _dicom_tasks(folder: Path, files: Iterable[File]) -> Iterator[Task]:
    def place(file: File) -> tuple[Path, str]:
        path = file.path if file.member else file.folder
        return path, path.relative_to(folder).as_posix()

    stacks, passed_over = survey(files)
    for stack in stacks:
        path, relative = place(stack.frames[0].file)
        digest = hashlib.sha256(stack.series.uid.encode(errors="replace")).hexdigest()[:8]  # a UID could be any text
        name = f"series-{digest}{stack.suffix.replace('/', '-')}"
        yield Task(path, relative, Path(relative, name).as_posix(), stack.name, stack)
    for one in passed_over:
        # Without a series, only the file's name tells this row from its neighbours.
        cause = one.cause if one.series else f"{one.file.member or one.file.name}: {one.cause}"
        yield Task(*place(one.file), series=one.series, left_out=("failed" if one.is_fault else "skipped", cause))


def _stem(path: Path) -> Path:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix("")


def _size_and_date(file: Path) -> tuple[int, int]:
    return (facts := file.stat()).st_size, facts.st_mtime_ns


@functools.lru_cache(maxsize=64)  # a zip may hold many scans
def _checksum(file: Path, size: int, date: int) -> tuple[int, int]:
    """A CRC is several times as fast as a hash, and is enough to tell one patient's file from another's."""
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return size, checksum


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()


def _with_unique_labels(tasks: list[Task]) -> list[Task]:
    """Scans that differ only in suffix or in case, or copies within one zip, are numbered."""
    uses: Counter[str] = Counter()
    named = []
    for task in tasks:
        if task.left_out:
            named.append(task)
            continue
        name = task.labels
        while uses[name.lower()]:
            uses[task.labels.lower()] += 1
            name = f"{task.labels}-{uses[task.labels.lower()]}"
        uses[name.lower()] = 1
        named.append(replace(task, labels=name + LABELS_SUFFIX))
    return named
