"""What the panel and Slicer's Python console both call. It needs no widget and no main window."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from LiverACMLib import Worklist
from LiverACMLib.cohort.records import Row
from LiverACMLib.structures import OrganChoice, organs_named

from . import cases, desktop, packages, views
from .batches import Batch
from .measuring import measure
from .packing import as_image, patch
from .process import Job, stop_worker
from .segmentations import add_segmentation
from .sending import PathLike, absolute, ct_of, labels_of, release_scan, start, start_on
from .volumes import placed_voxels


class LiverACMLogic(ScriptedLoadableModuleLogic):
    """Each method waits for its work and keeps Slicer responsive; those named `start_` return a `Job` to poll.

    `model` is a model file, the bundled one by default; `threads` is all cores by default. A refused input raises
    `LiverACMLib.InputError`, whose message says why.
    """

    def install(self) -> None:
        """Download the worker's packages into a private folder, unless they are there."""
        if not packages.are_installed():
            wait(self.start_install())

    def start_install(self) -> Job:
        stop_worker()  # pip leaves a process unfit for other work, so it gets one of its own
        return Job("packages.install", {"destination": str(packages.folder())}, finish=lambda nothing: stop_worker())

    def segment(
        self, volume: Any, model: PathLike | None = None, threads: int | None = None, organs: OrganChoice = "liver"
    ) -> Any:
        """Segment a volume node, and return a new node. `organs` is "all", or names such as ["liver", "spleen"]."""
        return wait(self.start_segment(volume, model, threads, organs))

    def start_segment(
        self, volume: Any, model: PathLike | None = None, threads: int | None = None, organs: OrganChoice = "liver"
    ) -> Job:
        ct = placed_voxels(volume)

        def finish(found: dict[str, Any]) -> Any:
            views.remove_orphans()
            return add_segmentation(volume, ct, found)

        return start_on(volume, ct, "jobs.segment", _settings(model, threads, organs), finish, afresh=True)

    def start_with_result(
        self, node: Any, function: str, arguments: dict[str, Any], finish: Callable[[Any], Any] = lambda value: value
    ) -> Job:
        """Call `function(report, result, **arguments)` in the worker, where it is named as "module.function".

        The `Result` has the node's labels as they are now, on its CT, and knows what was edited and any sign-off.
        """
        volume = ct_of(node)
        ct = placed_voxels(volume)
        arguments = {"function": function, "present": labels_of(node, measure(node, ct.to_world)), **arguments}
        return start_on(volume, ct, "jobs.with_result", arguments, finish, node)

    def batch(
        self,
        folder: PathLike,
        out: PathLike,
        model: PathLike | None = None,
        threads: int | None = None,
        organs: OrganChoice = "liver",
    ) -> Any:
        """Do as `liveracm batch` does, and return its results as a table node."""
        return _add_table(wait(self.start_batch(folder, out, model, threads, organs), printing=True))

    def start_batch(
        self, folder: PathLike, out: PathLike, model: PathLike | None, threads: int | None, organs: OrganChoice
    ) -> Job:
        return Batch({"folder": absolute(folder), "out": absolute(out), **_settings(model, threads, organs)})

    def cases(self, out: PathLike) -> list[Row]:
        """Those of the finished batch in `out`, the least confident first."""
        return Worklist(out).cases()

    def open_case(
        self,
        out: PathLike,
        case: int,
        scans: PathLike | None = None,
        model: PathLike | None = None,
        threads: int | None = None,
        discard: bool = False,
    ) -> Any:
        """Load a case in place of the one that is open, and return its segmentation. `scans` is where they have moved.

        If that would lose edits, it is refused unless `discard` is set.
        """
        return wait(cases.start_open(out, case, scans, model, threads, discard))

    def accept_and_next(self, node: Any, by: str = "", discard: bool = False) -> Any:
        """Save an open case as reviewed, and clear the scene of it. Returns the next one's segmentation, or None."""
        case = cases.case_of(node)
        following = wait(cases.start_accept(self.start_with_result, node, by, discard))
        return following and self.open_case(case["out"], following, case["scans"], case["model"])

    def add_to_training_set(self, segmentation: Any, folder: PathLike, replace: bool = False) -> Path:
        """Save a result, as edited, with its CT; return the case's folder. FileExistsError if the CT is in already.

        An organ that was erased is saved as absent. One that the model did not find, and nobody drew, stays unknown.
        """
        from LiverACMLib.training.training_set import add_case

        ct = placed_voxels(ct_of(segmentation))
        now, whole = measure(segmentation, ct.to_world), patch(ct.voxels)
        drawn = [organ for organ, volume_ml in now.volumes_ml.items() if volume_ml]
        images = as_image(whole, ct.to_world), as_image(now.drawing.labels.within(whole.grid), ct.to_world)
        corrected = {organ.value: organ in now.edited for organ in now.volumes_ml if organ in drawn + now.erased}
        return add_case(Path(folder).expanduser(), *images, corrected, replace)

    def train(self, folder: PathLike, output: PathLike, threads: int | None = None) -> dict[str, Any]:
        """Adapt the bundled model to a training set. The returned "verdict" says which of the two is better."""
        release_scan()
        arguments = {"folder": absolute(folder), "output": absolute(output), "threads": threads}
        return wait(start("jobs.train", arguments), printing=True)


def wait(job: Job, printing: bool = False) -> Any:
    shown = ""
    try:
        while not job.poll():
            if printing and job.progress.get("text", "") != shown:
                print(shown := job.progress["text"])
            desktop.keep_responsive()
    finally:
        job.cancel()  # if the wait was interrupted
    return job.value


def _settings(model: PathLike | None, threads: int | None, organs: OrganChoice) -> dict[str, Any]:
    wanted = organs_named(organs)
    return {"model": absolute(model), "threads": threads, "organs": [one.name for one in wanted] if wanted else "all"}


def _add_table(rows: list[dict[str, Any]]) -> Any:
    scene = slicer.mrmlScene
    table = scene.AddNewNodeByClass("vtkMRMLTableNode", scene.GenerateUniqueName(_("LiverACM results")))
    for name in rows[0]:
        numeric = name in ("case", "patient", "days") or name.endswith(("confidence", "_ml", "_hu", "_ratio"))
        column = vtk.vtkDoubleArray() if numeric else vtk.vtkStringArray()
        column.SetName(name)
        for row in rows:
            column.InsertNextValue((float("nan") if numeric else "") if row[name] is None else row[name])
        table.AddColumn(column)
        if name.endswith("_ml"):
            table.SetColumnUnitLabel(name, "mL")
    return table
