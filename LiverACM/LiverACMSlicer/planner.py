"""The part of the panel that plans resections. It also keeps layers and plans true to every edit."""

import functools
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from LiverACMLib import InputError
from LiverACMLib.captions import as_sentence
from LiverACMLib.planning import wording
from LiverACMLib.planning.cuts import OPERATIONS, Cut
from LiverACMLib.structures import LAYERS

from . import packages, planning, reviewing, views
from .layer_nodes import layer_nodes
from .measuring import Measurement
from .plan_nodes import PLANE, add_plane, plans_of, settings_of, stored
from .sending import Sent
from .watching import watcher

if TYPE_CHECKING:
    from .widget import LiverACMWidget

_TICKED, _PLANE = len(OPERATIONS), len(OPERATIONS) + 1  # the last two choices
_BODY = {"height_cm": "heightBox", "weight_kg": "weightBox", "recipient_kg": "recipientBox"}


class PlanPanel(VTKObservationMixin):
    def __init__(self, panel: "LiverACMWidget") -> None:
        VTKObservationMixin.__init__(self)
        self.panel, self._runner = panel, panel.runner
        self.widget = slicer.util.loadUI(panel.resourcePath("UI/Plan.ui"))
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.node: Any = None
        self.plan: Any = None
        self._ticks = [getattr(ui, f"segment{number}Box") for number in range(1, 9)]
        self._is_syncing = self._is_changed = self._is_asked = False
        self._fault = ""  # of the settings in the panel
        self._tried: object = None  # the last work that was begun unasked; if it fails, it is not tried again
        self._at_rest = qt.QTimer()  # a plane that is dragged gets its figures at once, and its outlines when it rests
        self._at_rest.setSingleShot(True)
        self._at_rest.interval = 400
        self._at_rest.connect("timeout()", self._catch_up)
        for title in *(title for title, _own in OPERATIONS.values()), "Ticked segments", "Along a plane":
            ui.operationBox.addItem(_(title))
        ui.operationBox.connect("currentIndexChanged(int)", self._on_operation)
        for tick in self._ticks:
            tick.connect("clicked()", self._on_tick)
        for box in _BODY.values():
            getattr(ui, box).connect("valueChanged(double)", self._on_changed)
        ui.planList.connect("currentRowChanged(int)", self._on_chosen)
        ui.newPlanButton.connect("clicked()", self.new_plan)
        ui.removePlanButton.connect("clicked()", self.remove_plan)
        self._runner.listeners.append(self._soon)
        watcher().listeners.append(self._on_measured)
        self.show(None)

    def close(self) -> None:
        self.show(None)
        watcher().listeners.remove(self._on_measured)

    def show(self, node: Any) -> None:
        if node is not self.node or node is None:
            self.node = node
            plans = plans_of(node)
            self._choose(next((one for one in plans if one.GetDisplayVisibility()), plans[-1] if plans else None))
            self._soon()

    def new_plan(self) -> None:
        """A copy of the one that is shown, or else a right hepatectomy. Whatever it needs is found first."""
        node = self.node
        if node is None or layer_nodes(node).keys() != set(LAYERS):
            self.panel.find_layers(then=self._begin)
        else:
            self._begin()

    def _begin(self) -> None:
        position = self.plan and settings_of(self.plan)["plane"]
        self._start_new(add_plane(*position) if position else None)

    def remove_plan(self) -> None:
        for node in filter(None, [self.plan.GetNodeReference(PLANE), self.plan]):
            slicer.mrmlScene.RemoveNode(node)
        self._choose(next(reversed(plans_of(self.node)), None))

    def refresh(self) -> None:
        ui, plans = self.ui, plans_of(self.node)
        self.widget.visible = self.plan is not None
        self.panel.review.handover.offer_plan(self.plan)
        if self.plan is None:
            return
        self._is_syncing = True
        ui.planList.clear()
        for one in map(stored, plans):
            title = Cut(tuple(one["settings"]["remove"] or ())).title.partition(" (")[0]
            ui.planList.addItem(f"{title}: {wording.remnant_text(one['summary']) if one['summary'] else '–'}")
        ui.planList.currentRow, ui.planList.visible = plans.index(self.plan), len(plans) > 1
        self._is_syncing = False
        own = stored(self.plan)
        self._show_figures(None if self._fault else own["summary"], self._fault or own["fault"])

    def _show_figures(self, summary: Any, fault: Any) -> None:
        ui, rows = self.ui, list(wording.figures(summary)) if summary else []
        ui.remnantLabel.text = as_sentence(wording.remnant_text(summary)) if summary else "–"
        ui.figureNames.text, ui.figureValues.text = ("\n".join(row[column] for row in rows) for column in (0, 1))
        ui.warningsLabel.text = (
            "\n".join([*dict.fromkeys(summary["warnings"]), wording.confirmation(summary)]) if summary else fault
        )
        ui.limitsLabel.text = " ".join(wording.limits(summary)) if summary else ""

    def _start_new(self, plane: Any) -> None:
        node = self.node

        def then(plans: list[Any]) -> None:
            plans[0].SetNodeReferenceID(PLANE, plane and plane.GetID())
            if node is self.node:
                self._choose(plans[0])

        self._runner.run(lambda: planning.start_planning(node, [(None, self._settings(plane))]), then)

    def _settings(self, plane: Any) -> dict[str, Any]:
        ticked = [number for number, tick in enumerate(self._ticks, 1) if tick.checked]
        if not (plane or ticked):
            raise InputError(_("Tick the segments to remove."))
        body = {name: getattr(self.ui, box).value or None for name, box in _BODY.items()}
        body["height_cm"] = body["weight_kg"] and body["height_cm"]  # the weight may be about to be typed
        return planning.settings_for(None if plane else ticked, plane, **body)

    def _choose(self, plan: Any) -> None:
        self.plan, self._is_changed, self._is_asked, self._fault = plan, False, False, ""
        self.removeObservers()
        settings = settings_of(plan) if plan else {}
        self._is_syncing = True
        for name, box in _BODY.items():  # never those of the last patient
            getattr(self.ui, box).value = settings.get(name) or 0
        self._show_cut(tuple(settings["remove"] or ()) if plan else OPERATIONS["right"][1])
        self._is_syncing = False
        if plan and (plane := plan.GetNodeReference(PLANE)):
            self._watch(plane)
        if self.node and layer_nodes(self.node):
            views.show_parts(self.node, plan)
        self.refresh()

    def _watch(self, plane: Any) -> None:
        for event in plane.PointModifiedEvent, "ModifiedEvent", plane.TransformModifiedEvent:
            self.addObserver(plane, event, self._on_plane_moved)

    def _show_cut(self, segments: tuple[int, ...]) -> None:
        operation = Cut(segments).operation
        self.ui.operationBox.currentIndex = (
            list(OPERATIONS).index(operation) if operation else _TICKED if segments else _PLANE
        )
        for number, tick in enumerate(self._ticks, 1):
            tick.checked = number in segments

    def _on_chosen(self, row: int) -> None:
        if not self._is_syncing and row >= 0:
            qt.QTimer.singleShot(0, functools.partial(self._choose, plans_of(self.node)[row]))  # the list is made anew

    def _on_operation(self) -> None:
        index = self.ui.operationBox.currentIndex
        if not self._is_syncing and index != _TICKED:
            self._show_cut(() if index == _PLANE else list(OPERATIONS.values())[index][1])
            self._on_changed()

    def _on_tick(self) -> None:
        self._is_syncing = True
        if segments := tuple(number for number, tick in enumerate(self._ticks, 1) if tick.checked):
            self._show_cut(segments)
        self._is_syncing = False
        self._on_changed()

    def _on_plane_moved(self, plane: Any, event: Any) -> None:
        if settings_of(self.plan) != stored(self.plan)["settings"]:
            self._on_changed()

    def _on_changed(self) -> None:
        if not self._is_syncing and self.plan:
            self._is_changed = True
            self._at_rest.start()
            self._catch_up()

    def _on_measured(self, node: Any, now: Measurement) -> None:
        if node is self.node:
            self._soon()

    def _soon(self) -> None:
        qt.QTimer.singleShot(0, self._catch_up)

    def _catch_up(self) -> None:
        """Do the most urgent of what is out of date. The end of each job leads here again."""
        node = self.node
        if (
            self._runner.job
            or not (node and layer_nodes(node) and packages.are_installed())
            or slicer.mrmlScene.IsBatchProcessing()
        ):
            return
        if self.plan and not slicer.mrmlScene.IsNodePresent(self.plan):
            self._choose(next(reversed(plans_of(node)), None))
        with self._runner.reporting_faults(clear=False):
            if self._is_changed:
                self._is_changed = False
                self._replan()
                return
            sent = Sent.of(node)
            stale = [one for one in plans_of(node) if stored(one)["stamp"] != sent.stamp or not stored(one)["is_drawn"]]
            work = sent.stamp, sent.has_stale_layers, [stored(one) for one in stale]
            is_behind = bool(sent.has_stale_layers or stale)
            if self._is_asked or (is_behind and work == self._tried):  # its job was cancelled, or failed
                self._fault = _("These figures are out of date. Choose the operation again.")
                self.refresh()
            if work == self._tried or self._at_rest.isActive() or not is_behind:
                return
            self._tried = work
            if sent.has_stale_layers:
                self._runner.set_job(reviewing.start_describing(node, None), lambda summary: None, brief=True)
            else:
                job = planning.start_planning(node, [(one, settings_of(one)) for one in stale])
                self._runner.set_job(job, lambda plans: self.refresh(), brief=True)

    def _replan(self) -> None:
        plan, is_plane = self.plan, self.ui.operationBox.currentIndex == _PLANE
        if is_plane and not plan.GetNodeReference(PLANE):

            def then(position: list[list[float]]) -> None:
                plan.SetNodeReferenceID(PLANE, (plane := add_plane(*position)).GetID())
                self._watch(plane)
                self._on_changed()

            self._runner.set_job(self.panel.logic.start_with_result(self.node, "layer_jobs.between_halves", {}), then)
            return
        try:
            settings = self._settings(plan.GetNodeReference(PLANE) if is_plane else None)
        except InputError as error:  # no figure may stand beside settings that it is not of
            self._fault = str(error)
            self.refresh()
            return
        self._fault, self._is_asked, self._tried = "", True, None

        def show(plans: list[Any]) -> None:
            self._is_asked = False
            self.refresh()
            views.show_parts(self.node, self.plan)

        self._runner.set_job(planning.start_planning(self.node, [(plan, settings)], drawn=False), show, brief=True)
