"""The worker process. Slicer runs this file with the folders to import from as arguments.

A job comes on standard input: a line of JSON, then `bytes` bytes of voxels. Each line of standard output is a JSON
message. No scan is ever written to disk, and the worker ends when its input closes, so it cannot outlive Slicer.
"""

import importlib
import json
import os
import queue
import sys
import threading
import traceback
from typing import Any, BinaryIO


def receive(channel: BinaryIO, jobs: "queue.SimpleQueue[tuple[dict[str, Any], bytes]]") -> None:
    try:
        for line in channel:
            job = json.loads(line)
            jobs.put((job, channel.read(job.pop("bytes"))))
    finally:
        os._exit(0)  # at once, even in the middle of a job


def main() -> None:
    # Keep the pipes to ourselves: libraries print, and on Windows some hang on import while standard input is read.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="ascii", buffering=1)
    with open(os.devnull, "r+b") as nowhere:
        for descriptor in 0, 1, 2:
            os.dup2(nowhere.fileno(), descriptor)

    def send(**message: Any) -> None:
        sink.write(json.dumps(message) + "\n")

    send(pid=os.getpid())
    jobs: queue.SimpleQueue[tuple[dict[str, Any], bytes]] = queue.SimpleQueue()
    threading.Thread(target=receive, args=(source, jobs), daemon=True).start()
    sys.path[:0] = sys.argv[1:]
    from LiverACMLib import InputError

    def work(job: dict[str, Any], payload: bytes) -> None:
        try:
            module, name = job.pop("call").split(".")
            function = getattr(importlib.import_module(f"LiverACMSlicer.{module}"), name)
            send(done=function(lambda text: send(progress=text), *([payload] if payload else []), **job))
        except InputError as error:
            send(refused=str(error))
        except Exception as error:
            send(failed="".join(traceback.format_exception_only(error)).strip())

    while True:
        work(*jobs.get())  # in a call of its own, so that an idle worker holds no scan


if __name__ == "__main__":
    main()
