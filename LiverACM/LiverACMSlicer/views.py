"""Steer the slice views, through MRML alone."""

from collections.abc import Sequence
from typing import Any

import slicer

from LiverACMLib.structures import LIVER

from .layer_nodes import layer_nodes
from .plan_nodes import PLAN, PLANE, plans_of, stored
from .segmentations import CT, UNCERTAINTY, results_for


def show_result(node: Any) -> None:
    """Show this result over its CT, and hide the CT's other results."""
    volume = node.GetNodeReference(CT)
    for other in results_for(volume):
        other.SetDisplayVisibility(other is node)
        for part in _parts_of(other) if other is not node else ():
            part.SetDisplayVisibility(False)
    if volume:
        slicer.util.setSliceViewerLayers(background=volume)
    if layer_nodes(node):
        show_parts(node, next((plan for plan in plans_of(node) if plan.GetDisplayVisibility()), None))
    else:
        node.CreateClosedSurfaceRepresentation()


def show_parts(node: Any, whole: Any) -> None:
    """Show the liver as `whole`, a plan or by default the segments, with the veins and lesions inside it."""
    layers = layer_nodes(node)
    whole = whole or layers.get("segments")
    shown = [whole, *(own for name, own in layers.items() if name != "segments")]
    if whole and whole.GetAttribute(PLAN) and stored(whole)["settings"]["remove"] is None:
        shown.append(whole.GetNodeReference(PLANE))
    for part in _parts_of(node):
        part.SetDisplayVisibility(part in shown)
        if part in shown and part.IsA("vtkMRMLSegmentationNode"):
            part.CreateClosedSurfaceRepresentation()
    display = node.GetDisplayNode()
    display.SetSegmentVisibility3D(LIVER.key, not whole)
    display.SetSegmentVisibility2DFill(LIVER.key, not whole)
    display.SetSegmentOpacity3D(LIVER.key, 0.35)
    if not whole or node.GetSegmentation().GetNumberOfSegments() > 1:
        node.CreateClosedSurfaceRepresentation()


def _parts_of(node: Any) -> list[Any]:
    plans = plans_of(node)
    return [*layer_nodes(node).values(), *plans, *filter(None, (plan.GetNodeReference(PLANE) for plan in plans))]


def centre_on(ras: Sequence[float]) -> None:
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        view.JumpSliceByCentering(*ras)


def shown_volume() -> Any:
    layers = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    return next(
        filter(None, (slicer.mrmlScene.GetNodeByID(view.GetBackgroundVolumeID() or "") for view in layers)), None
    )


def show_uncertainty(node: Any) -> None:
    """Of this result, or of none. A foreground that is the user's own is cleared only to make room."""
    overlay = node and node.GetNodeReference(UNCERTAINTY)
    if overlay:
        slicer.util.setSliceViewerLayers(foreground=overlay, foregroundOpacity=0.6)
        return
    ours = _overlays_in_use()
    for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if view.GetForegroundVolumeID() in ours:
            view.SetForegroundVolumeID(None)


def remove_orphans() -> None:
    """Overlays are hidden from the user, so those of deleted results would otherwise stay in the scene for good."""
    ours = _overlays_in_use()
    for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if volume.GetAttribute(UNCERTAINTY) and volume.GetID() not in ours:
            slicer.mrmlScene.RemoveNode(volume)


def _overlays_in_use() -> set[str | None]:
    return {node.GetNodeReferenceID(UNCERTAINTY) for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")}
