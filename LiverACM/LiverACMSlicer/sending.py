"""Start a job on a CT, or on a segmentation as it is now. The CT is sent only if the worker does not hold it."""

import functools
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError
from LiverACMLib.scan.volume import Volume, tight
from LiverACMLib.structures import in_layer

from . import desktop, packages
from .layer_nodes import labels_in, layer_nodes
from .measuring import Measurement, measure
from .packing import pack, stamp_of
from .process import Job
from .segmentations import CT, RECORD, SUMMARY, summary_of
from .volumes import PlacedVoxels, is_linear, placed_voxels

PathLike = str | os.PathLike[str]


def start(call: str, *arguments: Any, **keywords: Any) -> Job:
    """As `Job` takes them."""
    require_packages()
    return Job(call, *arguments, **keywords)


def require_packages() -> None:
    if not packages.are_installed():
        raise InputError(
            _(
                "LiverACM's packages are not installed. Run LiverACMLogic().install() to download about {size} MB."
            ).format(size=packages.DOWNLOAD_MB)
        )


def start_on(
    volume: Any,
    ct: PlacedVoxels,
    call: str,
    arguments: dict[str, Any],
    finish: Callable[[Any], Any],
    node: Any = None,
    afresh: bool = False,
) -> Job:
    """The job gets `scan` and `ct` for `Scan.of`. It is cancelled if the volume, or `node`, leaves the scene."""
    warp = None if is_linear(volume) else volume.GetParentTransformNode().GetTransformToWorldMTime()
    key = volume.GetID(), volume.GetImageData().GetMTime(), warp, ct.to_world.tobytes()
    is_held = not afresh and Job.worker is not None and Job.worker.alive and Job.worker.holds == key
    scan = {"to_ras": ct.to_world.tolist(), "dicom_file": absolute(next(desktop.dicom_files(volume), None))}

    def finish_holding(value: Any) -> Any:
        assert worker
        worker.holds = key
        return finish(value)

    def is_wanted() -> bool:
        return all(slicer.mrmlScene.IsNodePresent(one) for one in (volume, node) if one)

    job = start(call, {"scan": scan, **arguments}, {} if is_held else {"ct": ct.voxels}, finish_holding, is_wanted)
    worker = Job.worker
    assert worker
    # Until the job has ended well, it is not known that a CT which was sent is held.
    worker.holds = key if is_held else (volume.GetID(),)
    return job


@dataclass(frozen=True, eq=False)
class Sent:
    """A segmentation as it was when it was sent to the worker."""

    node: Any
    volume: Any
    ct: PlacedVoxels
    now: Measurement
    layers: dict[str, Volume]
    last: "ClassVar[tuple[object, Sent] | None]" = None  # with what it depends on; an edit forgets it

    @staticmethod
    def of(node: Any) -> "Sent":
        if not (isinstance(node, slicer.vtkMRMLSegmentationNode) and node.GetAttribute(SUMMARY)):
            raise InputError(_("This is not a result of LiverACM. Labels from its files need `open_labels` first."))
        ct = placed_voxels(volume := ct_of(node))
        key = (
            node,
            volume,
            volume.GetImageData().GetMTime(),
            ct.to_world.tobytes(),
            layer_nodes(node),
            *map(node.GetAttribute, (SUMMARY, RECORD)),
        )
        if Sent.last and Sent.last[0] == key:
            return Sent.last[1]
        sent = Sent(node, volume, ct, measure(node, ct.to_world), _layers_of(node, ct.to_world))
        Sent.last = (key, sent) if sent.layers else None
        return sent

    @functools.cached_property
    def request(self) -> dict[str, Any]:
        return labels_of(self.node, self.now, self.layers)

    @functools.cached_property
    def stamp(self) -> str:
        """It changes with anything that a plan rests on."""
        return stamp_of(*(self.request[name] for name in ("labels", "layers", "reviewed", "signed_layers")))

    @property
    def has_stale_layers(self) -> bool:
        """Whether the labels have changed since the worker last measured the layers."""
        return bool(self.layers) and self.request["summary"].get("layers_of") != stamp_of(
            self.request["labels"], self.request["layers"]
        )

    def start(self, call: str, arguments: dict[str, Any], finish: Callable[[Any], Any] = lambda value: value) -> Job:
        """The job also gets `present`, for `Scan.present`."""
        arguments = {"present": self.request, **arguments}
        return start_on(self.volume, self.ct, call, arguments, finish, self.node)


def release_scan(volume: Any = None) -> None:
    """Have the worker drop the CT that it holds; given a volume, only if it is that one."""
    worker, Sent.last = Job.worker, None
    if worker and worker.alive and worker.holds and (volume is None or worker.holds[0] == volume.GetID()):
        worker.holds = None
        worker.send({"call": "jobs.forget", "unanswered": True}, {})


def ct_of(node: Any) -> Any:
    volume = node.GetNodeReference(CT)
    if volume is None:
        raise InputError(_("The CT of this result is no longer in the scene."))
    return volume


def _layers_of(node: Any, to_world: Any) -> dict[str, Volume]:
    return {
        name: labels_in(own, {one.value: one.key for one in in_layer(name)}, to_world)
        for name, own in layer_nodes(node).items()
    }


def labels_of(node: Any, now: Measurement, layers: dict[str, Volume] | None = None) -> dict[str, Any]:
    """For `Scan.present`. The measurement must be on the CT's lattice."""
    summary, layers = summary_of(node), _layers_of(node, now.drawing.to_world) if layers is None else layers
    signed = (summary.get("sign_off") or {}).get("layers", ()) if now.reviewed else ()
    return {
        "summary": summary,
        "layers": {name: pack(own) for name, own in layers.items()},
        "signed_layers": [name for name in layers if name in signed],
        "record": json.loads(node.GetAttribute(RECORD) or "null"),
        "labels": pack(tight(now.drawing.labels)),
        "cut_out": [pack(tight(mask)) for mask in now.drawing.cut_out],
        "within_liver": bool(now.drawing.cut_out),
        "beside_liver": now.drawing.beside_liver,
        "edited": [organ.name for organ in now.edited],
        "reviewed": now.reviewed,
    }


def absolute(path: PathLike | None) -> str | None:
    """The worker's working folder is not Slicer's."""
    return str(Path(path).expanduser().absolute()) if path else None
