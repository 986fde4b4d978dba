"""Slicer's end of the worker process: start it, give it one job at a time, and stop it."""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import LiverACMLib
from LiverACMLib import InputError

from . import packages
from .error_lines import last_errors

if sys.platform == "linux":
    import fcntl

_SLAB = 8  # slices
_ENDINGS = {"done", "refused", "failed", "died"}


class Cancelled(Exception):
    """The job was stopped before it ended."""


class WorkerDied(RuntimeError):
    """The next job starts a new worker."""


class Worker:
    """Threads move the bytes, so Slicer never blocks on a pipe."""

    def __init__(self) -> None:
        folders = [packages.folder(), Path(LiverACMLib.__file__).parents[1], Path(__file__).parents[1]]
        python = shutil.which("PythonSlicer") or sys.executable
        self.process = subprocess.Popen(  # without warnings, which may quote a DICOM header
            [python, "-P", "-Wignore", Path(__file__).with_name("worker.py"), *folders],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        if sys.platform == "linux" and self.process.stdin:
            with contextlib.suppress(OSError):  # where the system allows a wide pipe, a scan crosses in half the time
                fcntl.fcntl(self.process.stdin, fcntl.F_SETPIPE_SZ, 1 << 20)
        self.pid: int | None = None  # of the interpreter: PythonSlicer is only its launcher
        self.holds: tuple[Any, ...] | None = None  # tells which CT it keeps; the first item is the volume's ID
        self.messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._outgoing: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._stopped = False
        self._errors: deque[str] = deque(maxlen=200)  # enough for the longest traceback
        self._error_reader = threading.Thread(target=self._read_errors, daemon=True)
        self._error_reader.start()
        for loop in self._read, self._write:
            threading.Thread(target=loop, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._stopped and self.process.poll() is None

    def send(self, job: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        slabs, headers = [], {}
        for name, array in arrays.items():
            own = [np.ascontiguousarray(array[first : first + _SLAB]) for first in range(0, len(array), _SLAB)]
            headers[name] = {"shape": array.shape, "dtype": array.dtype.str, "slabs": [slab.nbytes for slab in own]}
            slabs += own
        self._outgoing.put(json.dumps({**job, "arrays": headers}).encode() + b"\n")
        for slab in slabs:
            self._outgoing.put(slab.data)

    def stop(self) -> None:
        """A worker that has not yet said who it is ends by itself, on finding its input closed."""
        if self.alive and self.pid:
            with contextlib.suppress(OSError):
                os.kill(self.pid, signal.SIGTERM)
        self._stopped = True
        self._outgoing.put(None)

    def _write(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as pipe:  # `_read` reports a worker that died
            while (part := self._outgoing.get()) is not None:
                pipe.write(part)
                pipe.flush()
                del part

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe:
            for line in pipe:
                if line.startswith(b"{") and line.endswith(b"\n"):  # not a launcher's chatter or a dying word
                    message = json.loads(line)
                    self.pid = message.get("pid", self.pid)
                    if message.keys() & _ENDINGS:
                        self._errors.clear()  # what a job survived does not explain a later death
                    self.messages.put(message)
        self._outgoing.put(None)
        self.process.wait()
        self._error_reader.join()
        self.messages.put({"died": last_errors(list(self._errors))})

    def _read_errors(self) -> None:
        assert self.process.stderr
        with self.process.stderr as pipe:
            for line in pipe:
                self._errors.append(line[:1000].decode(errors="replace"))


class Job:
    """One call of a function of this package in the worker. `finish` turns what it returns into the job's value.

    The function gets `report`, the arguments, and each array as an `Arriving` under its name. `progress` has the latest
    value of each keyword that it gave to `report`. The worker is shared and stays warm from job to job.
    """

    worker: Worker | None = None
    running: "Job | None" = None

    def __init__(
        self,
        call: str,
        arguments: dict[str, Any],
        arrays: Mapping[str, np.ndarray] | None = None,
        finish: Callable[[Any], Any] = lambda value: value,
        still_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        if Job.running:
            raise InputError("LiverACM is still busy; wait for it to finish, or cancel it.")
        if Job.worker is None or not Job.worker.alive:
            Job.worker = Worker()
        Job.worker.send({"call": call, **arguments}, arrays or {})
        Job.running = self
        self._worker, self._finish, self._still_wanted = Job.worker, finish, still_wanted
        self.progress: dict[str, Any] = {}
        self.value: Any = None

    def poll(self) -> bool:
        """Whether the job has ended; raises if it ended badly. The short wait lets the threads have the GIL."""
        if not self._still_wanted():
            self.cancel()
        if Job.running is not self:
            raise Cancelled
        deadline = time.monotonic() + 0.02
        with contextlib.suppress(queue.Empty):
            while Job.running is self:
                self._take(self._worker.messages.get(timeout=max(0, deadline - time.monotonic())))
        return Job.running is not self

    def cancel(self) -> None:
        if Job.running is self:
            stop_worker()

    def _take(self, message: dict[str, Any]) -> None:
        self.progress |= message.get("progress", {})
        if message.keys() & _ENDINGS:
            Job.running = None
        if "refused" in message:
            raise InputError(message["refused"])
        if "died" in message:
            cause = "\n".join(message["died"]) or "It gave no cause, as happens when memory runs out. Try again."
            raise WorkerDied(f"The worker process ended unexpectedly.\n{cause}")
        if "failed" in message:
            raise RuntimeError(f"LiverACM could not finish: {message['failed']}")
        if "done" in message:
            self.value = self._finish(message["done"])


def stop_worker() -> None:
    if Job.worker:
        Job.worker.stop()
    Job.worker = Job.running = None
