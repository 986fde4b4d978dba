"""The part of the panel that shows the liver's layers, and corrects them by clicks."""

import functools
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from LiverACMLib import captions
from LiverACMLib.planning.cuts import numerals
from LiverACMLib.structures import LIVER, in_layer

from . import desktop, views
from .layer_nodes import layer_node, layer_nodes
from .measuring import Measurement
from .picking import Picker
from .segmentations import place_in_world, summary_of
from .watching import watcher
from .wording import change_text

if TYPE_CHECKING:
    from .widget import LiverACMWidget


class InsidePanel:
    """Its jobs, progress and messages are those of the main panel."""

    def __init__(self, panel: "LiverACMWidget") -> None:
        self.panel, self._runner, self._logic = panel, panel.runner, panel.logic
        self.widget = slicer.util.loadUI(panel.resourcePath("UI/Inside.ui"))
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.node: Any = None
        self.picker = Picker(self._on_point, self._on_picking_ended)
        self._buttons = ui.boundaryButton, ui.addLesionButton, ui.removeLesionButton
        self._waiting: deque[Callable[[], None]] = deque()  # clicks that came while the worker was busy
        self._number = -1
        for segment in in_layer("segments"):
            ui.segmentBox.addItem(_(segment.title))
        for button in self._buttons:
            button.connect("clicked()", functools.partial(self._pick, button))
        ui.nextLesionButton.connect("clicked()", self.next_lesion)
        for name, button in ("segments", ui.editSegmentsButton), ("lesions", ui.editLesionsButton):
            button.connect("clicked()", functools.partial(self._edit, name))
        self._runner.listeners.append(lambda: qt.QTimer.singleShot(0, self._next_click))
        watcher().listeners.append(self._on_measured)
        self.show(None)

    def close(self) -> None:
        self.show(None)
        watcher().listeners.remove(self._on_measured)

    def show(self, node: Any) -> None:
        if node is not self.node:
            self.picker.stop()
            self._waiting.clear()
            self.node, self._number = node, -1
            self._say("")
        self.refresh()

    def refresh(self) -> None:
        summary = summary_of(self.node) if self.node else {}
        own = [name for name in summary.get("layer_status", ()) if layer_node(self.node, name)]
        self.widget.visible = bool(own)
        if not own:
            return
        lines = dict(zip(summary["layer_status"], captions.layer_lines(summary), strict=True))
        for name in "segments", "veins", "lesions":
            getattr(self.ui, f"{name}Row").visible = name in own
            notes = [captions.placement(summary)] if name == "segments" and name in own else []
            getattr(self.ui, f"{name}Label").text = lines.get(name, "")
            getattr(self.ui, f"{name}Notes").text = text = " ".join([*summary["layer_reasons"].get(name, ()), *notes])
            getattr(self.ui, f"{name}Notes").visible = bool(text)
        volumes = [
            f"{numerals([int(number)])}:\N{NO-BREAK SPACE}{ml:.0f}"
            for number, ml in summary.get("segments_ml", {}).items()
        ]
        self.ui.volumesLabel.text = _("In mL: {volumes}").format(volumes=",  ".join(volumes))
        self.ui.nextLesionButton.enabled = bool(summary.get("lesions"))

    def next_lesion(self) -> None:
        lesions = summary_of(self.node)["lesions"]
        self._number = (self._number + 1) % len(lesions)
        lesion = lesions[self._number]
        views.centre_on(place_in_world(self.node, lesion))
        text = _("Lesion {number} of {count}: {volume_ml:.1f} mL, {diameter_mm:.0f} mm, {mean} HU, segment {where}")
        mean = "–" if lesion["mean_hu"] is None else f"{lesion['mean_hu']:.0f}"
        self._say(text.format(**lesion, count=len(lesions), mean=mean, where=numerals(lesion["segments"]) or "–"))

    def _on_measured(self, node: Any, now: Measurement) -> None:
        if node is self.node:
            self.refresh()

    def _pick(self, button: Any) -> None:
        for other in self._buttons:
            other.checked = other is button and button.checked
        if not button.checked:
            self.picker.stop()
            return
        self.picker.start()
        self._say(_("Click in a slice view. A right click ends it."))
        if button is self.ui.boundaryButton:
            views.show_parts(self.node, layer_nodes(self.node)["segments"])

    def _on_picking_ended(self) -> None:
        for button in self._buttons:
            button.checked = False

    def _on_point(self, ras: list[float]) -> None:
        node, ui = self.node, self.ui
        name = in_layer("segments")[ui.segmentBox.currentIndex].name if ui.boundaryButton.checked else "lesions"
        inside, outside = ([], [ras]) if ui.removeLesionButton.checked else ([ras], [])

        def then(changes_ml: dict[str, float]) -> None:
            if node is self.node:
                self._say(change_text({name: ml for name, ml in changes_ml.items() if name != LIVER.name}))

        self._waiting.append(
            lambda: self._runner.run(lambda: self._logic.start_correct(node, inside, outside, name), then, brief=True)
        )
        qt.QTimer.singleShot(0, self._next_click)  # once Slicer has finished placing the point

    def _next_click(self) -> None:
        while self._waiting and not self._runner.job:
            self._waiting.popleft()()

    def _edit(self, name: str) -> None:
        self.picker.stop()
        node = layer_node(self.node, name)
        if name == "segments":
            views.show_parts(self.node, node)
        key = in_layer(name)[self.ui.segmentBox.currentIndex if name == "segments" else 0].key
        desktop.open_segment_editor(node, key)

    def _say(self, text: str) -> None:
        self.ui.insideLabel.text, self.ui.insideLabel.visible = text, bool(text)
