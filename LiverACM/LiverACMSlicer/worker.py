"""The worker process. Slicer runs this file with the folders to import from as arguments.

A job comes on standard input: a line of JSON, then the slabs of each array that it names under `arrays`. Each line of
standard output is a JSON message, and the end of standard error is shown if the worker dies. No scan is ever written
to disk, and the worker ends when its input closes, so it cannot outlive Slicer.
"""

import faulthandler
import importlib
import json
import os
import queue
import sys
import threading
import traceback
from typing import Any, BinaryIO


def receive(channel: BinaryIO, jobs: "queue.SimpleQueue[dict[str, Any]]") -> None:
    """A job starts while its voxels still arrive, so the scan is never held twice."""
    try:
        for line in channel:
            job = json.loads(line)
            arriving = []
            for array in job["arrays"].values():
                slabs = queue.SimpleQueue[bytes]()
                arriving.append((slabs, array["slabs"]))
                array["slabs"] = iter(slabs.get, b"")
            jobs.put(job)
            for slabs, lengths in arriving:
                for length in [*lengths, 0]:
                    slabs.put(channel.read(length))
    finally:
        os._exit(0)  # at once, even in the middle of a job


def function_named(call: str) -> Any:
    """Of this package, such as "jobs.segment"."""
    module, name = call.split(".")
    return getattr(importlib.import_module(f"LiverACMSlicer.{module}"), name)


def main() -> None:
    # Slicer's ITK plug-ins crash the worker's SimpleITK. The launcher sets this anew, so it can be removed only here.
    os.environ.pop("ITK_AUTOLOAD_PATH", None)
    faulthandler.enable(all_threads=False)  # or a crash in a library would leave no line
    # Keep the pipes to ourselves: libraries print, and on Windows some hang on import while standard input is read.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="ascii", buffering=1)
    with open(os.devnull, "r+b") as nowhere:
        for descriptor in 0, 1:
            os.dup2(nowhere.fileno(), descriptor)

    def send(**message: Any) -> None:
        sink.write(json.dumps(message) + "\n")

    send(pid=os.getpid())
    jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=receive, args=(source, jobs), daemon=True).start()
    sys.path[:0] = sys.argv[1:]
    from LiverACMLib import InputError
    from LiverACMSlicer.packing import Arriving

    def work(job: dict[str, Any]) -> None:
        try:
            function, is_answered = function_named(job.pop("call")), not job.pop("unanswered", False)
            arrays = {name: Arriving(**array) for name, array in job.pop("arrays").items()}
            value = function(lambda **progress: send(progress=progress), **job, **arrays)
            if is_answered:
                send(done=value)
        except InputError as error:
            send(refused=str(error))
        except Exception as error:
            send(failed="".join(traceback.format_exception_only(error)).strip())

    while True:
        work(jobs.get())  # in a call of its own, so that nothing of a job outlives it


if __name__ == "__main__":
    main()
