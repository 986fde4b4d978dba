"""A batch as one job, which outlives a worker that a scan kills."""

from typing import Any

from .cases import require_saved
from .process import Job, WorkerDied
from .sending import release_scan, require_packages


class Batch(Job):
    """The worker does the scans itself, as process pools are not safe under Slicer's launcher."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        require_packages()
        require_saved(arguments["out"])
        release_scan()
        self._arguments = {**arguments, "fatal": []}
        super().__init__("jobs.batch", self._arguments)

    def poll(self) -> bool:
        try:
            return super().poll()
        except WorkerDied:
            if "case" not in self.progress or self.progress["case"] in self._arguments["fatal"]:
                raise
            self._arguments["fatal"].append(self.progress["case"])
            text = self.progress["text"]
            super().__init__("jobs.batch", self._arguments)
            self.progress["text"] = text  # until the new worker has something to say
            return False
