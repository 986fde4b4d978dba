"""The part of the panel that shows one result and leads through its review."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverACMLib.captions import organs_in, status_of

from . import desktop, views
from .measuring import measure
from .segmentations import CT, summary_of
from .volumes import transform_between
from .wording import result_texts

# Dark text on a light ground reads in both of Slicer's themes.
_STATUS_COLOURS = {"ok": "#cfe8cf", "review": "#ffdf9e", "absent": "#dddddd"}


class ReviewPanel(VTKObservationMixin):
    def __init__(self, ui: Any) -> None:
        VTKObservationMixin.__init__(self)
        self.ui = ui
        self.node: Any = None
        self._place = -1
        self._after_edits = qt.QTimer()  # a brush stroke is many edits
        self._after_edits.setSingleShot(True)
        self._after_edits.interval = 200
        self._after_edits.connect("timeout()", self.refresh)
        ui.nextPlaceButton.connect("clicked()", self.next_place)
        ui.uncertaintyBox.connect("toggled(bool)", self._show_overlay)
        ui.editButton.connect(
            "clicked()", lambda: desktop.open_segment_editor(self.node, organs_in(summary_of(self.node))[0].key)
        )
        self.refresh()

    def show(self, node: Any) -> None:
        if node is self.node:
            return
        self.removeObservers()
        self.node, self._place, self.ui.placeLabel.text = node, -1, ""
        if node:
            edits = slicer.vtkSegmentation
            for event in (
                edits.SourceRepresentationModified,
                edits.SegmentModified,
                edits.SegmentRemoved,
                edits.SegmentAdded,
            ):
                self.addObserver(node.GetSegmentation(), event, self._on_edit)
            self.addObserver(node, node.TransformModifiedEvent, self._on_edit)
        self._show_overlay()
        self.refresh()

    def bring_into_view(self) -> None:
        views.show_result(self.node)
        if self._centre:
            views.centre_on(self._centre)
            desktop.centre_3d_views()

    def refresh(self) -> None:
        self.ui.resultBox.visible = self.node is not None
        if self.node is None:
            return
        summary, now = summary_of(self.node), measure(self.node)
        self._centre = now.centre_ras
        for name, text in result_texts(summary, now, now.mean_hu(self.node.GetNodeReference(CT))).items():
            getattr(self.ui, name).text = text
        colour = _STATUS_COLOURS[status_of(summary, now.main)]
        self.ui.statusLabel.styleSheet = f"color: black; background: {colour}; border-radius: 3px; padding: 2px 6px"
        self.ui.reasonsLabel.visible = bool(self.ui.reasonsLabel.text)
        self.ui.organReasonsLabel.visible = bool(self.ui.organReasonsLabel.text)
        self.ui.organsRow.visible = len(now.volumes_ml) > 1
        self.ui.placeLabel.visible = bool(self.ui.placeLabel.text)
        self.ui.nextPlaceButton.enabled = self.ui.uncertaintyBox.enabled = bool(summary["uncertain_places"])

    def next_place(self) -> None:
        places = summary_of(self.node)["uncertain_places"]
        self._place = (self._place + 1) % len(places)
        place = places[self._place]
        views.centre_on(transform_between(self.node, None).TransformPoint(place["ras"]))
        text = _("Place {number} of {count}: in the {where} part of the liver")
        self.ui.placeLabel.text = text.format(number=self._place + 1, count=len(places), where=place["where"])
        self.ui.placeLabel.visible = True

    def _show_overlay(self) -> None:
        views.show_uncertainty(self.node if self.ui.uncertaintyBox.checked else None)

    def _on_edit(self, caller: Any, event: Any) -> None:
        self._after_edits.start()
