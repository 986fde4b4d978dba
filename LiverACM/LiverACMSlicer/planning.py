"""Start the jobs that find layers and work out plans, and put what they return into the scene."""

from collections.abc import Sequence
from typing import Any

import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError
from LiverACMLib.planning.cuts import Removal, cut_for
from LiverACMLib.planning.standards import Body
from LiverACMLib.structures import OrganChoice, layers_named

from . import changes, plan_nodes
from .layer_nodes import RESULT
from .process import Job
from .sending import PathLike, Sent, absolute
from .watching import watcher


def start_layers(node: Any, layers: OrganChoice, model: PathLike | None, threads: int | None) -> Job:
    changes.require_unwarped(node)
    sent, names = Sent.of(node), layers_named(layers)

    def finish(found: dict[str, Any]) -> Any:
        if found["layers"].keys() != sent.layers.keys():
            changes.history.pop(node, None)  # its steps know nothing of the new layers
        changes.follow(node, sent, found)
        watcher().refresh(node)
        return node

    arguments = {"layers": "all" if names is None else names, "model": absolute(model), "threads": threads}
    return sent.start("layer_jobs.add_layers", arguments, finish)


def settings_for(remove: Removal | None, plane: Any, **body: float | None) -> dict[str, Any]:
    """Refuses what the worker would. `plane` is a Markups plane, or a point and a normal in world RAS."""
    position = plan_nodes.position_of(plane) if isinstance(plane, slicer.vtkMRMLMarkupsPlaneNode) else plane
    cut = cut_for(remove, position)
    own = {"remove": list(cut.segments) or None, "plane": None if cut.segments else [cut.point, cut.normal]}
    return own | {name: value and float(value) for name, value in vars(Body(**body)).items()}


def start_planning(node: Any, plans: Sequence[tuple[Any, dict[str, Any]]], drawn: bool = True) -> Job:
    """For pairs of a plan's node, or None for a new one, and its settings. The job's value is their nodes."""
    sent = Sent.of(node)

    def finish(found: list[dict[str, Any]]) -> list[Any]:
        nodes = []
        for (plan, settings), own in zip(plans, found, strict=True):
            if plan is None and "fault" in own:
                raise InputError(own["fault"])
            if plan is None or slicer.mrmlScene.IsNodePresent(plan):
                nodes.append(plan_nodes.store(node, plan, sent.ct, settings, own | {"stamp": sent.stamp}))
        return nodes

    return sent.start("layer_jobs.plan", {"plans": [settings for _, settings in plans], "drawn": drawn}, finish)


def result_of(plan: Any) -> Any:
    if not (isinstance(plan, slicer.vtkMRMLSegmentationNode) and plan.GetAttribute(plan_nodes.PLAN)):
        raise InputError(_("This is not a plan of LiverACM."))
    if not (result := plan.GetNodeReference(RESULT)):
        raise InputError(_("The liver of this plan is no longer in the scene."))
    return result
