"""Turn clicks in the slice views into points, by Slicer's own point placement."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.util import VTKObservationMixin

_POINTS = "vtkMRMLMarkupsFiducialNode"


class Picker(VTKObservationMixin):
    """`picked` gets each point in world RAS. `ended` is called when placing stops, as by a right click."""

    def __init__(self, picked: Callable[[list[float]], None], ended: Callable[[], None]) -> None:
        VTKObservationMixin.__init__(self)
        self._picked, self._ended = picked, ended
        self._points: Any = None
        self._before: tuple[str | None, str | None, int] | None = None  # how placing was set up; None while idle

    def start(self) -> None:
        if self._before:
            return
        selection, interaction = _selection_and_interaction()
        self._before = (
            selection.GetActivePlaceNodeClassName(),
            selection.GetActivePlaceNodeID(),
            interaction.GetPlaceModePersistence(),
        )
        self._prepare_points()
        selection.SetReferenceActivePlaceNodeClassName(_POINTS)
        selection.SetActivePlaceNodeID(self._points.GetID())
        interaction.SetPlaceModePersistence(1)
        interaction.SetCurrentInteractionMode(interaction.Place)
        self.addObserver(self._points, self._points.PointPositionDefinedEvent, self._on_point)
        self.addObserver(interaction, interaction.InteractionModeChangedEvent, self._on_mode)
        self.addObserver(selection, selection.ActivePlaceNodeIDChangedEvent, self._on_mode)

    def stop(self) -> None:
        if not self._before:
            return
        self.removeObservers()
        (kind, node_id, persistence), self._before = self._before, None
        selection, interaction = _selection_and_interaction()
        if selection.GetActivePlaceNodeID() == self._points.GetID():  # else the user has gone on to other points
            if interaction.GetCurrentInteractionMode() == interaction.Place:
                interaction.SetCurrentInteractionMode(interaction.ViewTransform)
            selection.SetReferenceActivePlaceNodeClassName(kind or _POINTS)
            selection.SetActivePlaceNodeID(node_id if slicer.mrmlScene.GetNodeByID(node_id or "") else None)
        interaction.SetPlaceModePersistence(persistence)
        self._ended()

    def _prepare_points(self) -> None:
        if not (self._points and slicer.mrmlScene.IsNodePresent(self._points)):
            self._points = slicer.vtkMRMLMarkupsFiducialNode()
            self._points.SetName("LiverACM clicks")
            self._points.SetHideFromEditors(True)
            self._points.SetSaveWithScene(False)
            slicer.mrmlScene.AddNode(self._points)
            self._points.CreateDefaultDisplayNodes()
        self._points.RemoveAllControlPoints()
        display = self._points.GetDisplayNode()
        display.SetSaveWithScene(False)
        display.SetPointLabelsVisibility(False)
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):  # a click in 3-D would land on the outline itself
            display.AddViewNodeID(view.GetID())

    def _on_point(self, points: Any, event: Any) -> None:
        """A point that has been used is hidden. Removing it would upset the numbering of the one under the mouse."""
        for index in range(points.GetNumberOfControlPoints()):
            is_placed = points.GetNthControlPointPositionStatus(index) == points.PositionDefined
            if is_placed and points.GetNthControlPointVisibility(index):
                points.SetNthControlPointVisibility(index, False)
                self._picked(list(points.GetNthControlPointPositionWorld(index)))

    def _on_mode(self, caller: Any, event: Any) -> None:
        selection, interaction = _selection_and_interaction()
        is_placing = interaction.GetCurrentInteractionMode() == interaction.Place
        if not is_placing or selection.GetActivePlaceNodeID() != self._points.GetID():
            self.stop()


def _selection_and_interaction() -> tuple[Any, Any]:
    logic = slicer.app.applicationLogic()
    return logic.GetSelectionNode(), logic.GetInteractionNode()
