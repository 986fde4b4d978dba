"""What the panel and Slicer's Python console both call. It needs no widget and no main window."""

import os
import re
from pathlib import Path
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from LiverACMLib import InputError

from . import desktop, packages, views
from .measuring import labels_on, measure
from .packing import as_image
from .process import Job, WorkerDied, stop_worker
from .segmentations import CT, add_segmentation
from .volumes import placed_voxels

PathLike = str | os.PathLike[str]


class LiverACMLogic(ScriptedLoadableModuleLogic):
    """Each method waits for its work and keeps Slicer responsive; those named `start_` return a `Job` to poll.

    `model` is a model file, the bundled one by default; `threads` is all cores by default. A refused input raises
    `LiverACMLib.InputError`, whose message says why.
    """

    def install(self) -> None:
        """Download the worker's packages into a private folder, unless they are there."""
        if not packages.are_installed():
            _wait(self.start_install())

    def start_install(self) -> Job:
        stop_worker()  # pip leaves a process unfit for other work, so it gets one of its own
        return Job("packages.install", {"destination": str(packages.folder())}, finish=lambda nothing: stop_worker())

    def segment(
        self, volume: Any, model: PathLike | None = None, threads: int | None = None, organs: str = "liver"
    ) -> Any:
        """Segment the liver, or with `organs="all"` eight organs, in a volume node. Returns a new node."""
        return _wait(self.start_segment(volume, model, threads, organs))

    def start_segment(
        self, volume: Any, model: PathLike | None = None, threads: int | None = None, organs: str = "liver"
    ) -> Job:
        ct = placed_voxels(volume)
        image = {"shape": ct.voxels.shape, "dtype": ct.voxels.dtype.str, "to_ras": ct.to_world.tolist()}

        def finish(found: dict[str, Any]) -> Any:
            views.remove_orphans()
            return add_segmentation(volume, ct, found)

        settings = {"model": _path(model), "threads": threads, "organs": organs}
        arguments = {**image, "dicom_file": _path(desktop.dicom_file(volume)), **settings}
        return _job("segment", arguments, ct.voxels, finish, lambda: bool(slicer.mrmlScene.IsNodePresent(volume)))

    def batch(
        self,
        folder: PathLike,
        out: PathLike,
        model: PathLike | None = None,
        threads: int | None = None,
        organs: str = "liver",
    ) -> Any:
        """Do as `liveracm batch` does, and return its results as a table node."""
        arguments = {
            "folder": _path(folder),
            "out": _path(out),
            "model": _path(model),
            "threads": threads,
            "organs": organs,
        }
        fatal: list[int] = []
        while True:
            # The worker does the scans itself, as process pools are not safe under Slicer's launcher.
            job = _job("batch", {**arguments, "fatal": fatal}, None, _add_table)
            try:
                return _wait(job, printing=True)
            except WorkerDied:
                if not (case := re.match(r"case (\d+)", job.progress)):
                    raise
                fatal.append(int(case[1]))

    def add_to_training_set(self, segmentation: Any, folder: PathLike, replace: bool = False) -> Path:
        """Save a result, as edited, with its CT; return the case's folder. FileExistsError if the CT is in already.

        An organ that was erased is saved as absent. One that the model did not find, and nobody drew, stays unknown.
        """
        from LiverACMLib.training.training_set import add_case

        volume = segmentation.GetNodeReference(CT)
        if volume is None:
            raise InputError(_("The CT of this result is no longer in the scene."))
        ct = placed_voxels(volume)
        now = measure(segmentation)
        drawn = [organ for organ, volume_ml in now.volumes_ml.items() if volume_ml]
        images = as_image(ct.voxels, ct.to_world), as_image(labels_on(ct, segmentation, drawn), ct.to_world)
        corrected = {organ.value: organ in now.edited for organ in now.volumes_ml if organ in drawn + now.erased}
        return add_case(Path(folder).expanduser(), *images, corrected, replace)

    def train(self, folder: PathLike, output: PathLike, threads: int | None = None) -> dict[str, Any]:
        """Adapt the bundled model to a training set. The returned "verdict" says which of the two is better."""
        return _wait(
            _job("train", {"folder": _path(folder), "output": _path(output), "threads": threads}), printing=True
        )


def _job(name: str, *arguments: Any) -> Job:
    if not packages.are_installed():
        raise InputError(
            _(
                "LiverACM's packages are not installed. Run LiverACMLogic().install() to download about {size} MB."
            ).format(size=packages.DOWNLOAD_MB)
        )
    return Job(f"jobs.{name}", *arguments)


def _wait(job: Job, printing: bool = False) -> Any:
    shown = ""
    try:
        while not job.poll():
            if printing and job.progress != shown:
                print(shown := job.progress)
            desktop.keep_responsive()
    finally:
        job.cancel()  # if the wait was interrupted
    return job.value


def _path(path: PathLike | None) -> str | None:
    """The worker's working folder is not Slicer's."""
    return str(Path(path).expanduser().absolute()) if path else None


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
