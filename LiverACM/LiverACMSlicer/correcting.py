"""The part of the panel that corrects a result: by clicks in the slices, and at its uncertain places."""

from collections import deque
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from LiverACMLib.captions import organs_in
from LiverACMLib.structures import Structure

from . import changes, desktop, views
from .logic import LiverACMLogic
from .picking import Picker
from .running import Runner
from .segmentations import place_in_world, summary_of
from .wording import change_text, place_text


class CorrectionPanel:
    def __init__(self, ui: Any, logic: LiverACMLogic, runner: Runner) -> None:
        self.ui, self._logic, self._runner = ui, logic, runner
        self.node: Any = None
        self.picker = Picker(self._on_point, self._on_picking_ended)
        self._organs: list[Structure] = []
        self._waiting: deque[Callable[[], None]] = deque()  # clicks that came while the worker was busy
        self._number = -1
        self._place: dict[str, Any] | None = None  # the one that is shown
        ui.outsideButton.connect("clicked()", lambda: self._pick(ui.outsideButton, ui.insideButton))
        ui.insideButton.connect("clicked()", lambda: self._pick(ui.insideButton, ui.outsideButton))
        ui.organBox.connect("currentIndexChanged(int)", self._name_buttons)
        ui.undoButton.connect("clicked()", self.undo)
        ui.nextPlaceButton.connect("clicked()", self.next_place)
        ui.keepButton.connect("clicked()", lambda: self._settle(keep=True))
        ui.changeButton.connect("clicked()", lambda: self._settle(keep=False))
        ui.editButton.connect("clicked()", self._edit)
        runner.listeners.append(lambda: qt.QTimer.singleShot(0, self._next_click))

    @property
    def organ(self) -> Structure:
        return self._organs[max(self.ui.organBox.currentIndex, 0)]

    def show(self, node: Any) -> None:
        self.picker.stop()
        self._waiting.clear()
        self.node, self._number, self._place, self._organs = node, -1, None, []
        self.ui.organBox.clear()
        self._say("")
        if node:
            self._organs = organs_in(summary_of(node))
            for organ in self._organs:
                self.ui.organBox.addItem(_(organ.title))
            self.ui.organBox.visible = len(self._organs) > 1

    def refresh(self) -> None:
        places = summary_of(self.node)["uncertain_places"]
        if self._place not in places:  # so that its buttons never act on another place
            self._place = None
        self.ui.undoButton.visible = bool(changes.history.get(self.node))
        self.ui.nextPlaceButton.enabled = self.ui.uncertaintyBox.enabled = bool(places)
        self.ui.placeRow.visible = self._place is not None
        if self._place:
            self.ui.placeLabel.text = place_text(places, self._place, self._organs[0])
            self.ui.changeButton.text = _("Remove") if self._place.get("inside") else _("Add")
            # The places in a scene of 0.1 or 0.2 are only points.
            self.ui.keepButton.visible = self.ui.changeButton.visible = "inside" in self._place

    def next_place(self) -> None:
        places = summary_of(self.node)["uncertain_places"]
        if places:
            self._number = (self._number + 1) % len(places)
            self._place = places[self._number]
            views.centre_on(place_in_world(self.node, places[self._number]))
        self.refresh()

    def undo(self) -> None:
        with self._runner.reporting_faults():
            self._say(_("Undone. {change}").format(change=change_text(self._logic.undo(self.node))))

    def _pick(self, button: Any, other: Any) -> None:
        other.checked = False
        if button.checked:
            self.picker.start()
            self._say(_("Click the middle of the mistake in a slice view. A right click ends it."))
        else:
            self.picker.stop()

    def _on_picking_ended(self) -> None:
        self.ui.insideButton.checked = self.ui.outsideButton.checked = False
        if not changes.history.get(self.node):
            self._say("")

    def _on_point(self, ras: list[float]) -> None:
        points = {"inside" if self.ui.insideButton.checked else "outside": [ras]}
        node, organ, threads = self.node, self.organ.name, self.ui.threadsBox.value or None
        self._waiting.append(
            lambda: self._runner.run(
                lambda: self._logic.start_correct(node, organ=organ, threads=threads, **points),
                lambda changes_ml: self._show_change(node, changes_ml),
                brief=True,
            )
        )
        qt.QTimer.singleShot(0, self._next_click)  # once Slicer has finished placing the point

    def _next_click(self) -> None:
        while self._waiting and not self._runner.job:
            self._waiting.popleft()()

    def _settle(self, keep: bool) -> None:
        node, place = self.node, self._place
        assert place

        def then(changes_ml: dict[str, float]) -> None:
            self._show_change(node, changes_ml)
            if node is self.node:
                self._number -= 1  # the next has moved up
                if keep:  # a change is first to be looked at
                    self.next_place()

        self._runner.run(lambda: self._logic.start_settle(node, place, keep), then, brief=True)

    def _show_change(self, node: Any, changes_ml: dict[str, float]) -> None:
        if node is self.node:
            self._say(change_text(changes_ml))

    def _edit(self) -> None:
        self.picker.stop()
        desktop.open_segment_editor(self.node, self.organ.key)

    def _name_buttons(self) -> None:
        if self._organs:
            self.ui.insideButton.text = _(self.organ.title)
            self.ui.outsideButton.text = _("Not {organ}").format(organ=_(self.organ.name))

    def _say(self, text: str) -> None:
        self.ui.changeLabel.text, self.ui.changeLabel.visible = text, bool(text)
