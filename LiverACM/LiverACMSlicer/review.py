"""The part of the panel that shows one result."""

from typing import Any

from LiverACMLib.captions import status_of

from . import desktop, views
from .correcting import CorrectionPanel
from .handover import HandoverPanel
from .logic import LiverACMLogic
from .measuring import Measurement
from .running import Runner
from .segmentations import CT, summary_of
from .watching import watcher
from .wording import result_texts

# Dark text on a light ground reads in both of Slicer's themes.
_STATUS_COLOURS = {"ok": "#cfe8cf", "review": "#ffdf9e", "absent": "#dddddd"}


class ReviewPanel:
    def __init__(self, ui: Any, logic: LiverACMLogic, runner: Runner) -> None:
        self.ui = ui
        self.node: Any = None
        self.corrections, self.handover = CorrectionPanel(ui, logic, runner), HandoverPanel(ui, logic, runner)
        ui.uncertaintyBox.connect("toggled(bool)", self._show_overlay)
        for button in ui.reviewedButton, ui.exportButton:  # or a stray click would edit what has just been signed
            button.connect("clicked()", self.corrections.picker.stop)
        watcher().listeners.append(self._on_measured)
        self.refresh()

    def close(self) -> None:
        self.show(None)
        watcher().listeners.remove(self._on_measured)

    def show(self, node: Any) -> None:
        if node is self.node:
            return
        self.node = node
        self.corrections.show(node)
        self.handover.show(node)
        self._show_overlay()
        self.refresh()

    def bring_into_view(self) -> None:
        views.show_result(self.node)
        if centre := self._now.centre_ras:
            views.centre_on(centre)
            desktop.centre_3d_views()

    def refresh(self) -> None:
        self.ui.resultBox.visible = self.node is not None
        if self.node:
            watcher().refresh(self.node)

    def _on_measured(self, node: Any, now: Measurement) -> None:
        if node is not self.node:
            return
        summary, self._now = summary_of(node), now
        for name, text in result_texts(summary, now, now.mean_hu(node.GetNodeReference(CT))).items():
            getattr(self.ui, name).text = text
        colour = _STATUS_COLOURS[status_of(summary, now.main)]
        self.ui.statusLabel.styleSheet = f"color: black; background: {colour}; border-radius: 3px; padding: 2px 6px"
        for label in self.ui.reasonsLabel, self.ui.organReasonsLabel:
            label.visible = bool(label.text)
        self.ui.organsRow.visible = len(now.volumes_ml) > 1
        self.corrections.refresh()
        self.handover.refresh(now)

    def _show_overlay(self) -> None:
        views.show_uncertainty(self.node if self.ui.uncertaintyBox.checked else None)
