"""Find the scans under a folder, and name their outputs."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..scan.dicom.files import File, files_in
from ..scan.dicom.frames import frames_in
from ..scan.dicom.stacks import Stack, find_stacks, without_reformats
from ..scan.source import IMAGE_FILES

LABELS_SUFFIX = ".labels.nii.gz"


@dataclass(frozen=True)
class Task:
    """One scan. `input` and `labels` are relative to the batch's two folders; `series` is as `--series` takes it."""

    path: Path
    input: str
    labels: str
    stack: Stack | None = None

    @property
    def series(self) -> str:
        return self.stack.name if self.stack else ""

    def fingerprint(self) -> str:
        """Changes when any of the scan's files does. Reading them all again would take as long as segmenting."""
        files = {frame.file.path for frame in self.stack.frames} if self.stack else {self.path}
        if self.path.suffix.lower() in (".mhd", ".nhdr"):  # their voxels are in a file beside them
            files |= {file for file in self.path.parent.iterdir() if file.name.startswith(f"{self.path.stem}.")}
        facts = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
        return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()


def find_tasks(folder: Path) -> list[Task]:
    """Image files, and the DICOM scans in folders and zips. Hidden files and earlier results are passed over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds scans.")
    tasks, others = [], []
    for file in files_in(folder):
        relative, name = file.path.relative_to(folder), file.path.name.lower()
        if name.endswith(LABELS_SUFFIX) or any(part.startswith(".") for part in relative.parts):
            continue
        if name.endswith(IMAGE_FILES):
            stem = (relative.with_suffix("") if name.endswith(".gz") else relative).with_suffix("")
            tasks.append(Task(file.path, relative.as_posix(), stem.as_posix()))
        elif name.endswith(".zip"):
            try:
                tasks += _dicom_tasks(folder, files_in(file.path))
            except InputError:  # it gets a row, with the same refusal
                tasks.append(Task(file.path, relative.as_posix(), relative.as_posix()))
        else:
            others.append(file)
    tasks += _dicom_tasks(folder, others)
    if not tasks:
        raise InputError(
            f"{folder} holds no DICOM series and no NIfTI, NRRD or MetaImage file; give a folder of scans."
        )
    return _with_unique_labels(sorted(tasks, key=lambda task: (task.input, task.series)))


def _dicom_tasks(folder: Path, files: Iterable[File]) -> list[Task]:
    tasks = []
    for stack in without_reformats(find_stacks(frames_in(files), copies_apart=True)):
        first = stack.frames[0].file
        path = first.path if first.member else first.folder
        digest = hashlib.sha256(stack.series.uid.encode(errors="replace")).hexdigest()[:8]  # a UID could be any text
        name = f"series-{digest}{stack.suffix.replace('/', '-')}"
        relative = path.relative_to(folder)
        tasks.append(Task(path, relative.as_posix(), (relative / name).as_posix(), stack))
    return tasks


def _with_unique_labels(tasks: list[Task]) -> list[Task]:
    """Scans that differ only in suffix or in case, or copies within one zip, are numbered."""
    uses: Counter[str] = Counter()
    named = []
    for task in tasks:
        name = task.labels
        while uses[name.lower()]:
            uses[task.labels.lower()] += 1
            name = f"{task.labels}-{uses[task.labels.lower()]}"
        uses[name.lower()] = 1
        named.append(replace(task, labels=name + LABELS_SUFFIX))
    return named
