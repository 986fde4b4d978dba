"""Plans in the scene. Each is a segmentation of remnant and resection, which keeps its settings and its figures."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverACMLib.structures import in_layer

from .layer_nodes import RESULT, add_part
from .masks import LABELMAP, oriented_image
from .packing import unpack
from .segmentations import caption, new_segment
from .volumes import PlacedVoxels, world_matrix

PLAN, PLANE = "LiverACM.Plan", "LiverACM.Plane"  # an attribute, as JSON; and the reference to a Markups plane
_PLANE_MM = 220


def plans_of(result: Any) -> list[Any]:
    """The oldest first."""
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if result and node.GetAttribute(PLAN) and node.GetNodeReference(RESULT) is result]


def stored(plan: Any) -> dict[str, Any]:
    """Its "settings", its "summary" or else the "fault" that there is none, and the "stamp" of the labels it is of."""
    return json.loads(plan.GetAttribute(PLAN))


def settings_of(plan: Any) -> dict[str, Any]:
    """As `Result.plan` takes them, but with a plane in world RAS, where it lies now."""
    settings, plane = stored(plan)["settings"], plan.GetNodeReference(PLANE)
    return settings | ({"plane": position_of(plane)} if plane and settings["remove"] is None else {})


def position_of(plane: Any) -> list[list[float]]:
    return [list(plane.GetOriginWorld()), list(plane.GetNormalWorld())]


def add_plane(point: Sequence[float], normal: Sequence[float]) -> Any:
    plane = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsPlaneNode", slicer.mrmlScene.GenerateUniqueName(_("Cut")))
    plane.CreateDefaultDisplayNodes()
    plane.SetPlaneType(plane.PlaneTypePointNormal)
    plane.AddControlPointWorld(*point)
    plane.SetNormalWorld(normal)
    plane.SetSize(_PLANE_MM, _PLANE_MM)
    display = plane.GetDisplayNode()
    display.SetPropertiesLabelVisibility(False)
    display.SetFillOpacity(0.15)
    display.SetHandlesInteractive(True)
    display.SetTranslationHandleVisibility(True)
    display.SetRotationHandleVisibility(True)
    display.SetScaleHandleVisibility(False)
    return plane


def store(result: Any, plan: Any, ct: PlacedVoxels, settings: dict[str, Any], found: dict[str, Any]) -> Any:
    """Into `plan` or, if that is None, into a new node. `found` is one of what `layer_jobs.plan` gives."""
    labels = unpack(found["labels"]) if "labels" in found else None
    if plan is None:
        assert labels
        plan = add_part(result, ct, "plan", labels)
    elif labels:
        segmentation, is_shown = plan.GetSegmentation(), plan.GetSegmentation().ContainsRepresentation("Closed surface")
        labelmap = oriented_image(labels, np.linalg.solve(world_matrix(plan), ct.to_world))
        with slicer.util.NodeModify(plan):
            for part in in_layer("plan"):
                segmentation.RemoveSegment(part.key)
            for part in in_layer("plan"):
                segmentation.AddSegment(new_segment(part, labelmap), part.key)
            segmentation.CreateRepresentation("Closed surface" if is_shown else LABELMAP)
    if "brief" in found:
        caption(plan, found["brief"], in_layer("plan"))
    own = {name: found.get(name) for name in ("summary", "fault", "stamp")}
    plan.SetAttribute(PLAN, json.dumps({"format": 1, "settings": settings, "is_drawn": bool(labels), **own}))
    return plan
