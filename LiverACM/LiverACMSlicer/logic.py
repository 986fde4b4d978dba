"""What the panel and Slicer's Python console both call. It needs no widget and no main window."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from LiverACMLib import InputError, Worklist
from LiverACMLib.cohort.records import Row
from LiverACMLib.planning.cuts import Removal
from LiverACMLib.structures import LIVER, OrganChoice, layers_named, organs_named

from . import cases, changes, desktop, loaded, packages, plan_nodes, planning, reviewing, tables, views
from .batches import Batch
from .layer_nodes import describe_layers, layer_nodes
from .measuring import measure
from .packing import as_image, pack, patch
from .process import Job, stop_worker
from .segmentations import add_segmentation, copy_own_segments, place_in_world
from .sending import PathLike, Sent, absolute, ct_of, labels_of, release_scan, start, start_on
from .volumes import Points, placed_voxels
from .watching import watcher


class LiverACMLogic(ScriptedLoadableModuleLogic):
    """Each method waits for its work and keeps Slicer responsive; those named `start_` return a `Job` to poll.

    `model` is a model file, the bundled one by default; `threads` is all cores by default. A refused input raises
    `LiverACMLib.InputError`, whose message says why.
    """

    def __init__(self, parent: Any = None) -> None:
        ScriptedLoadableModuleLogic.__init__(self, parent)
        watcher()

    def install(self) -> None:
        """Download the worker's packages into a private folder, unless they are there."""
        if not packages.are_installed():
            wait(self.start_install())

    def start_install(self) -> Job:
        stop_worker()  # pip leaves a process unfit for other work, so it gets one of its own
        return Job("packages.install", {"destination": str(packages.folder())}, finish=lambda nothing: stop_worker())

    def segment(
        self,
        volume: Any,
        model: PathLike | None = None,
        threads: int | None = None,
        organs: OrganChoice = "liver",
        keep: Any = None,
        layers: OrganChoice | None = None,
    ) -> Any:
        """Segment a volume node, and return a new node. `organs` is "all", or names such as ["liver", "spleen"].

        The liver of `keep`, an earlier result of this volume, takes the place of the model's. `layers` is as
        `add_layers` takes it.
        """
        return wait(self.start_segment(volume, model, threads, organs, keep, layers))

    def start_segment(
        self,
        volume: Any,
        model: PathLike | None = None,
        threads: int | None = None,
        organs: OrganChoice = "liver",
        keep: Any = None,
        layers: OrganChoice | None = None,
    ) -> Job:
        ct, settings = placed_voxels(volume), _settings(model, threads, organs, layers)
        kept = keep and measure(keep, ct.to_world)
        has_liver = settings["organs"] == "all" or LIVER.name in settings["organs"]
        if kept and not (ct_of(keep) is volume and kept.main == LIVER and has_liver):
            raise InputError(_("A liver can be kept only from a result of this CT, and if the liver is asked for."))

        def finish(found: dict[str, Any]) -> Any:
            views.remove_orphans()
            node = add_segmentation(volume, ct, found)
            describe_layers(node, ct, found["layers"])
            if keep:
                copy_own_segments(keep, node)
            return node

        settings["keep"] = kept and labels_of(keep, kept)
        return start_on(volume, ct, "jobs.segment", settings, finish, keep, afresh=True)

    def add_layers(
        self, node: Any, layers: OrganChoice = "all", model: PathLike | None = None, threads: int | None = None
    ) -> dict[str, Any]:
        """Find "segments", "veins" or "lesions" in a result's liver. Returns the node of each layer that it has."""
        return layer_nodes(wait(planning.start_layers(node, layers, model, threads)))

    def plan(
        self,
        node: Any,
        remove: Removal | None = None,
        plane: Any = None,
        height_cm: float | None = None,
        weight_kg: float | None = None,
        recipient_kg: float | None = None,
    ) -> Any:
        """Add a plan to a result, as `Result.plan` does, and return its node, which `export` takes too.

        `plane` is a Markups plane, which the plan then follows, or a point and a normal in world RAS.
        """
        settings = planning.settings_for(
            remove, plane, height_cm=height_cm, weight_kg=weight_kg, recipient_kg=recipient_kg
        )
        self.add_layers(node)
        (plan,) = wait(planning.start_planning(node, [(None, settings)]))
        plan.SetNodeReferenceID(plan_nodes.PLANE, plane.GetID() if hasattr(plane, "GetID") else None)
        return plan

    def add_plane(self, node: Any) -> Any:
        """A Markups plane on the boundary between a result's halves. Its normal points into the right one."""
        self.add_layers(node)
        return plan_nodes.add_plane(*wait(self.start_with_result(node, "layer_jobs.between_halves", {})))

    def plan_summary(self, plan: Any) -> dict[str, Any]:
        """A plan's figures, for the labels and its plane as they are now."""
        self.summary(node := planning.result_of(plan))
        wait(planning.start_planning(node, [(plan, plan_nodes.settings_of(plan))]))
        if fault := plan_nodes.stored(plan)["fault"]:
            raise InputError(fault)
        return dict(plan_nodes.stored(plan)["summary"])

    def correct(
        self, node: Any, inside: Points = (), outside: Points = (), organ: str | None = None, threads: int | None = None
    ) -> dict[str, float]:
        """Put points, in world RAS, in and out of an organ: the node's first, unless one is named.

        Each mends the whole leak or gap that it lies in. `organ` may also be "lesions", or a segment such as
        "segment 4". Returns the change in mL of each that changed.
        """
        return dict(wait(self.start_correct(node, inside, outside, organ, threads)))

    def start_correct(
        self, node: Any, inside: Points = (), outside: Points = (), organ: str | None = None, threads: int | None = None
    ) -> Job:
        return reviewing.start_clicks(node, organ, threads, inside=inside, outside=outside, keep=())

    def settle(self, node: Any, place: dict[str, Any], keep: bool) -> dict[str, float]:
        """Keep one of the summary's `uncertain_places` as it is, or else remove or add it, as `correct` does."""
        return dict(wait(self.start_settle(node, place, keep)))

    def start_settle(self, node: Any, place: dict[str, Any], keep: bool) -> Job:
        side = "keep" if keep else "outside" if place["inside"] else "inside"
        points = {"inside": [], "outside": [], "keep": [], side: [place_in_world(node, place)]}
        return reviewing.start_clicks(node, None, None, **points)

    def undo(self, node: Any) -> dict[str, float]:
        """Take back the last `correct` or `settle`. What was drawn by hand since then stays."""
        changes_ml = changes.undo(node, placed_voxels(ct_of(node)))
        watcher().refresh(node)
        return changes_ml

    def summary(self, node: Any) -> dict[str, Any]:
        """The summary of the labels as they are now. Its places have `ras`, in the node's own space."""
        return dict(wait(reviewing.start_describing(node, None)))

    def mark_reviewed(self, node: Any, by: str = "") -> None:
        """Record that a person has reviewed the labels as they are now. A later edit takes it back."""
        wait(self.start_mark_reviewed(node, by))

    def start_mark_reviewed(self, node: Any, by: str = "") -> Job:
        return reviewing.start_describing(node, by)

    def export(
        self, node: Any, path: PathLike, rtstruct: bool = False, title: str = "", overwrite: bool = False
    ) -> None:
        """Write the labels as they are now, as `Result.save` does. A .dcm needs a CT that was loaded from DICOM."""
        wait(self.start_export(node, path, rtstruct, title, overwrite))

    def start_export(
        self, node: Any, path: PathLike, rtstruct: bool = False, title: str = "", overwrite: bool = False
    ) -> Job:
        return reviewing.start_export(node, path, rtstruct=rtstruct, title=title, overwrite=overwrite)

    def open_labels(self, labels: Any, volume: Any) -> Any:
        """Make a result of a node that was loaded from one of LiverACM's files, and return the result's node."""
        return wait(self.start_open_labels(labels, volume))

    def start_open_labels(self, labels: Any, volume: Any) -> Job:
        ct = placed_voxels(volume)
        (voxels, header), digests = loaded.labels_and_header(labels, volume), loaded.digests_of(labels)

        def finish(found: dict[str, Any]) -> Any:
            describe_layers(node := loaded.as_result(labels, volume, ct, digests, found), ct, found["layers"])
            watcher().refresh(node)
            return node

        layers = {"layers": loaded.layers_in(labels, ct.to_world), "file": loaded.file_of(labels)}
        return start_on(
            volume, ct, "jobs.open_labels", {"labels": pack(voxels), "header": header, **layers}, finish, labels
        )

    def start_with_result(
        self, node: Any, function: str, arguments: dict[str, Any], finish: Callable[[Any], Any] = lambda value: value
    ) -> Job:
        """Call `function(report, result, **arguments)` in the worker, where it is named as "module.function".

        The `Result` has the node's labels as they are now, on its CT, and knows what was edited and any sign-off.
        """
        return Sent.of(node).start("jobs.with_result", {"function": function, **arguments}, finish)

    def batch(
        self,
        folder: PathLike,
        out: PathLike,
        model: PathLike | None = None,
        threads: int | None = None,
        organs: OrganChoice = "liver",
        layers: OrganChoice | None = None,
    ) -> Any:
        """Do as `liveracm batch` does, and return its results as a table node."""
        return tables.add_table(wait(self.start_batch(folder, out, model, threads, organs, layers), printing=True))

    def start_batch(
        self,
        folder: PathLike,
        out: PathLike,
        model: PathLike | None,
        threads: int | None,
        organs: OrganChoice,
        layers: OrganChoice | None = None,
    ) -> Job:
        return Batch({"folder": absolute(folder), "out": absolute(out), **_settings(model, threads, organs, layers)})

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


def _settings(
    model: PathLike | None, threads: int | None, organs: OrganChoice, layers: OrganChoice | None
) -> dict[str, Any]:
    wanted, names = organs_named(organs), layers_named(layers)
    chosen = {"organs": [one.name for one in wanted] if wanted else "all", "layers": "all" if names is None else names}
    return {"model": absolute(model), "threads": threads, **chosen}
