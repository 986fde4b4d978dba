"""Keep what each result says of itself true while it is edited, whether or not the panel shows it."""

import functools
import json
from collections.abc import Callable
from typing import Any

import qt
import slicer
import vtk
from slicer.util import VTKObservationMixin

from . import changes
from .layer_nodes import RESULT
from .measuring import Measurement, measure
from .plan_nodes import PLAN
from .segmentations import SUMMARY, caption, summary_of
from .sending import Sent, release_scan


class Watcher(VTKObservationMixin):
    def __init__(self) -> None:
        VTKObservationMixin.__init__(self)
        self.listeners: list[Callable[[Any, Measurement], None]] = []
        self._touched: set[Any] = set()
        self._after_edits = qt.QTimer()  # a brush stroke is many edits
        self._after_edits.setSingleShot(True)
        self._after_edits.interval = 200
        self._after_edits.connect("timeout()", self._catch_up)
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.NodeAddedEvent, self._on_node_added)
        self.addObserver(scene, scene.NodeRemovedEvent, self._on_node_removed)
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            self._on_node_added(scene, None, node)

    def refresh(self, node: Any) -> Measurement:
        """Measure a result, bring its summary, names and tags into line, and tell the listeners."""
        summary, now = summary_of(node), measure(node)
        state = {"edited": [organ.name for organ in now.edited], "reviewed": now.reviewed}
        if summary | state != summary:
            node.SetAttribute(SUMMARY, json.dumps(summary | state))
        volumes_ml = summary["volumes_ml"] | {organ.name: round(now.volumes_ml[organ], 1) for organ in now.edited}
        caption(node, summary | state | {"volumes_ml": volumes_ml})
        self._touched.discard(node)
        for listener in self.listeners:
            listener(node, now)
        return now

    def _catch_up(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():  # its nodes may be half loaded
            self._after_edits.start()
            return
        while self._touched:
            if (node := self._touched.pop()).GetAttribute(SUMMARY) and slicer.mrmlScene.IsNodePresent(node):
                self.refresh(node)

    def _on_edit(self, node: Any, event: Any) -> None:
        if node.GetAttribute(PLAN):
            return
        Sent.last = None
        self._touched.add(node.GetNodeReference(RESULT) or node)
        self._after_edits.start()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_added(self, caller: Any, event: Any, node: Any) -> None:
        if node.IsA("vtkMRMLSegmentationNode"):
            for edit in _edits():
                self.addObserver(node, edit, self._on_edit)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_removed(self, caller: Any, event: Any, node: Any) -> None:
        if node.IsA("vtkMRMLVolumeNode"):
            release_scan(node)
        if node.IsA("vtkMRMLSegmentationNode"):
            for edit in _edits():
                self.removeObserver(node, edit, self._on_edit)
            self._touched.discard(node)
            changes.history.pop(node, None)
            Sent.last = None


@functools.cache
def watcher() -> Watcher:
    """The only one, which starts at the first call."""
    return Watcher()


def _edits() -> tuple[int, ...]:
    own = slicer.vtkSegmentation
    moved = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
    return own.SourceRepresentationModified, own.SegmentModified, own.SegmentRemoved, own.SegmentAdded, moved
