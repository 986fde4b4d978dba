"""Steer the slice views, through MRML alone."""

from collections.abc import Sequence
from typing import Any

import slicer

from .segmentations import CT, UNCERTAINTY, results_for


def show_result(node: Any) -> None:
    """Show this result over its CT, and hide the CT's other results."""
    volume = node.GetNodeReference(CT)
    for other in results_for(volume):
        other.SetDisplayVisibility(other is node)
    if volume:
        slicer.util.setSliceViewerLayers(background=volume)
    node.CreateClosedSurfaceRepresentation()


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
