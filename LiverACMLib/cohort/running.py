"""Segment every scan under a folder."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..export.drafts import clear_abandoned
from ..export.files import staged
from ..request import request_for
from ..scan.memory import available_cores
from ..structures import OrganChoice
from .columns import Line, as_lines, patients_and_days
from .listing import TABLE, Entry, up_to_date
from .origin import claim_for
from .records import FOLDER, Row
from .runners import WORKER_DIED, Rows, in_processes, on_cluster
from .tables import additions_to, write_overviews
from .tasks import NO_SCANS, Task, find_tasks
from .work import LABEL_MAP, failed, model_in, process, settled

PathLike = str | os.PathLike[str]

_MOST_JOBS = 4  # by default: each holds a scan in memory


def batch(
    folder: PathLike,
    out: PathLike,
    *,
    organs: OrganChoice = "liver",
    layers: OrganChoice | None = None,
    model: PathLike | None = None,
    jobs: int | None = 0,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] = lambda text: None,
    starting: Callable[[int], None] = lambda case: None,
    fatal: Collection[int] = (),
) -> list[Line]:
    """Write a mask for each scan, OUT/results.csv and OUT/contact-sheet.html. Run again, it does what is left.

    Args:
        folder: Holds the scans, in any depth.
        out: Gets the results.
        organs: As `segment` takes it.
        layers: The same. Each is written beside its scan's mask.
        model: A file made by `liveracm train`; the bundled model by default.
        jobs: The worker processes that share the scans; None for one a core, up to four. With 0, this process does
            the work, which needs no `if __name__ == "__main__"` in a script.
        threads: For each job.
        scheduler: The address of a Dask scheduler, to run on its cluster.
        progress: Called with a line of text at each step. It never names a scan, as a path may name its patient.
        starting: With no jobs, called with each case's number before this process takes it on.
        fatal: The cases in which an earlier attempt's process died. They get a `failed` row.

    Returns:
        The rows of results.csv as dictionaries, ready for `pandas.DataFrame`.
    """
    folder, out, path = Path(folder).absolute(), Path(out).absolute(), Path(model).absolute() if model else None
    request = request_for(organs, model_in(path), layers)
    settings = out, path, [organ.name for organ in request.wanted], list(request.layers)
    progress("looking for scans")
    tasks = dict(enumerate(find_tasks(folder), 1))
    _prepare(out)
    claim_for(folder, list(tasks.values()), out)
    rows = {number: row for number, task in tasks.items() if (row := settled(task, out, request))}
    rows |= {number: failed(tasks[number], WORKER_DIED) for number in fatal}
    todo = {number: task for number, task in tasks.items() if number not in rows}

    def here() -> Rows:
        for number, task in todo.items():
            starting(number)
            yield number, process(task, *settings, threads)

    if scheduler:
        finished = on_cluster(todo, (*settings, threads or 1), scheduler, progress)
    elif jobs == 0:
        finished = here()
    else:
        jobs = min(jobs or min(available_cores(), _MOST_JOBS), max(len(todo), 1))
        finished = in_processes(todo, (*settings, threads or max(1, available_cores() // jobs)), jobs)
    try:
        for number, row in finished:
            rows[number] = row
            progress(f"{len(rows)} of {len(tasks)} done; case {number}: {row.status}")
    finally:
        table = [
            replace(rows.get(number) or _not_reached(task), case=number, patient=patient, days=days)
            for (number, task), (patient, days) in zip(tasks.items(), patients_and_days([*tasks.values()]), strict=True)
        ]
        # A mask may have been edited or accepted while the batch ran.
        entries = [up_to_date(out, Entry(row)) for row in table if row.status != LABEL_MAP]
        write_overviews(entries, out)
    if not entries:
        raise InputError(f"{folder} {NO_SCANS}")
    return as_lines([entry.row for entry in entries])


def _prepare(out: Path) -> None:
    """Refuse, before any work, a folder that cannot be written or whose results.csv could not be kept."""
    if (out / TABLE).exists() and not (out / FOLDER).is_dir():
        raise InputError(f"{out} holds a {TABLE} that is not from a batch; give another folder.")
    additions_to(out)
    for parent, _, _ in os.walk(out):
        clear_abandoned(Path(parent))
    marker = out / FOLDER / "README.txt"
    with staged([marker], overwrite=True) as drafts:
        drafts[marker].write_text("These records let `liveracm batch` resume, and tell edited masks from its own.\n")


def _not_reached(task: Task) -> Row:
    return failed(task, "The batch was stopped before this scan; run it again.")
