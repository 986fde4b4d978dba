"""Ways to run `work.process` over a batch's tasks. Each yields (index, row) as scans finish."""

import multiprocessing
import os
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from ..errors import InputError
from .records import Row
from .tasks import Task
from .work import failed, process

Rows = Iterator[tuple[int, Row]]

WORKER_DIED = "The worker process ended while it had this scan, perhaps for lack of memory; run the batch again."
_NO_WORKERS = "The Dask scheduler has no workers. Waiting for one; start some, or stop this with Ctrl+C."


def in_processes(tasks: dict[int, Task], settings: tuple[Any, ...], jobs: int) -> Rows:
    """Each job has a pool of one process, so a worker that dies takes only its own scan with it."""
    waiting = list(reversed(tasks))
    idle = [_new_pool() for _ in range(min(jobs, len(tasks)))]
    running: dict[Future[Row], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                pool = idle.pop()
                try:
                    running[pool.submit(process, tasks[waiting[-1]], *settings)] = waiting[-1], pool
                    waiting.pop()
                except BrokenProcessPool:
                    pool.shutdown()
                    idle.append(_new_pool())
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                idle.append(pool)
                yield index, failed(tasks[index], WORKER_DIED) if future.exception() else future.result()
    finally:
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown()


def on_cluster(
    tasks: dict[int, Task], settings: tuple[Any, ...], scheduler: str, report: Callable[[str], None]
) -> Rows:
    """Dask gives a dead worker's scan to another, and gives up on a scan that has killed several."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('--scheduler needs Dask; install LiverACM with its extra, as ".[cluster]".') from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}; check its address.") from error
    with client:
        # Dask logs keys and errors on the cluster, so neither may hold a file's name.
        futures = {client.submit(process, task, *settings, pure=False): index for index, task in tasks.items()}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(ended.put)
        had_workers = True
        while futures:
            try:
                future = ended.get(timeout=2)
            except queue.Empty:
                # It is no error, as a cluster may start its workers only once there is work.
                has_workers = bool(client.nthreads())
                if had_workers and not has_workers:
                    report(_NO_WORKERS)
                had_workers = has_workers
                continue
            index = futures.pop(future)
            yield index, future.result() if future.status == "finished" else failed(tasks[index], WORKER_DIED)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_start_worker)


def _start_worker() -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)  # ITK's complaints name files
