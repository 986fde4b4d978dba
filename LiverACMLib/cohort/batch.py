"""Segment every scan under a folder."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..model import choose_model, name_of
from ..results.drafts import clear_abandoned
from ..results.files import staged
from ..scan.memory import available_cores
from .additions import read_additions
from .origin import claim_for
from .records import FOLDER, Row
from .runners import WORKER_DIED, Rows, in_processes, on_cluster
from .tables import TABLE, write_overviews
from .tasks import NO_SCANS, Task, find_tasks
from .work import LABEL_MAP, failed, model_in, process, settled

_MOST_JOBS = 4  # by default: each holds a scan in memory


def segment_folder(
    folder: Path,
    out: Path,
    report: Callable[[str], None],
    model: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fatal: Collection[int] = (),
    organs: str = "liver",
) -> list[Row]:
    """Write a mask for each scan, OUT/results.csv and OUT/contact-sheet.html. Run again, it does what is left.

    `jobs` worker processes share the scans, and a bad scan or a dead worker costs one row. With `jobs=0` this process
    does the work and reports "case N of M" before each; a caller that sees it die there can list N in `fatal`.
    Progress never names a scan, as a path may name its patient.
    """
    folder, out, path = folder.absolute(), out.absolute(), Path(model).absolute() if model else None
    model_name = name_of(*choose_model(model_in(path), organs))
    report("looking for scans")
    tasks = dict(enumerate(find_tasks(folder), 1))
    _prepare(out)
    claim_for(folder, list(tasks.values()), out)
    rows = {number: row for number, task in tasks.items() if (row := settled(task, out, model_name))}
    rows |= {number: failed(tasks[number], WORKER_DIED) for number in fatal}
    todo = {number: task for number, task in tasks.items() if number not in rows}

    def here() -> Rows:
        for number, task in todo.items():
            report(f"case {number} of {len(tasks)}")
            yield number, process(task, out, path, organs, threads)

    if scheduler:
        finished = on_cluster(todo, (out, path, organs, threads or 1), scheduler, report)
    elif jobs == 0:
        finished = here()
    else:
        jobs = min(jobs or min(available_cores(), _MOST_JOBS), max(len(todo), 1))
        finished = in_processes(todo, (out, path, organs, threads or max(1, available_cores() // jobs)), jobs)
    try:
        for number, row in finished:
            rows[number] = row
            report(f"{len(rows)} of {len(tasks)} done; case {number}: {row.status}")
    finally:
        table = [replace(rows.get(number) or _not_reached(task), case=number) for number, task in tasks.items()]
        table = [row for row in table if row.status != LABEL_MAP]
        write_overviews(table, out)
    if not table:
        raise InputError(f"{folder} {NO_SCANS}")
    return table


def _prepare(out: Path) -> None:
    """Refuse, before any work, a folder that cannot be written or whose results.csv could not be kept."""
    if (out / TABLE).exists() and not (out / FOLDER).is_dir():
        raise InputError(f"{out} holds a {TABLE} that is not from a batch; give another folder.")
    read_additions(out / TABLE)
    for parent, _, _ in os.walk(out):
        clear_abandoned(Path(parent))
    marker = out / FOLDER / "README.txt"
    with staged([marker], overwrite=True) as drafts:
        drafts[marker].write_text("These records let `liveracm batch` resume, and tell edited masks from its own.\n")


def _not_reached(task: Task) -> Row:
    return failed(task, "The batch was stopped before this scan; run it again.")
