"""Which cohort an output folder belongs to, so that a second one cannot replace its masks."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .records import FOLDER, Record, read_record, write_json, write_record

if TYPE_CHECKING:
    from .tasks import Task

_SOURCE = Path(FOLDER, "source.json")


def claim_for(folder: Path, tasks: "Sequence[Task]", out: Path) -> None:
    """Refuse another cohort, and take over the records of one that was moved or copied."""
    path, here = out / _SOURCE, str(folder.resolve())
    earlier_folder, earlier_scans = _read(path)
    scans, to_update = {}, {}
    for task in tasks:
        with suppress(OSError):  # the scan has gone since the folder was listed, as its row will say
            if task.labels:
                scans[task.labels] = task.fingerprint()
                if record := _recognised(
                    task, scans[task.labels], read_record(out, task.labels), earlier_folder != here
                ):
                    to_update[task.labels] = record
    if earlier_folder not in (None, here) and not _same_cohort(earlier_scans, to_update, out):
        raise InputError(
            f"{out} holds the results of another cohort, from {earlier_folder}; give a new output folder for this one."
        )
    # The folder is named last, so that a kill in between leads to the same comparison again.
    for labels, record in to_update.items():
        write_record(out, labels, record)
    write_json(path, {"folder": here, "scans": scans})


def scans_of(out: Path) -> Path | None:
    folder = _read(out / _SOURCE)[0]
    return Path(folder) if folder else None


def _read(path: Path) -> tuple[str | None, dict[str, str]]:
    """The last run's folder, and the fingerprints that its scans had, by the names of their masks."""
    if not path.exists():
        return None, {}
    try:
        stored = json.loads(path.read_bytes())
        return stored.get("folder"), dict(stored.get("scans", {}))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged; if this is the same cohort, delete that file and run again.") from error


def _recognised(task: "Task", fingerprint: str, record: Record, elsewhere: bool) -> Record | None:
    """The record brought up to date, if it needs that and is of these very files."""
    if not record.contents:
        return replace(record, contents=task.contents()) if record.fingerprint == fingerprint else None
    # Sizes and dates cannot tell: a copy has new dates, and two patients' files may have the same size.
    return replace(record, fingerprint=fingerprint) if elsewhere and record.contents == task.contents() else None


def _same_cohort(earlier_scans: dict[str, str], recognised: dict[str, Record], out: Path) -> bool:
    """Every scan that was done must be here unchanged. More scans may have joined them."""
    records = {labels: record for labels in earlier_scans if (record := read_record(out, labels)).masks}
    done = {labels for labels, record in records.items() if record.fingerprint == earlier_scans[labels]}
    return done <= recognised.keys() and bool(recognised or not records)
