"""The part of the panel that runs or opens a batch, and leads through its cases."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError, Worklist
from LiverACMLib.cohort.records import Row

from . import cases, desktop
from .process import Cancelled, Job
from .sending import absolute
from .wording import whole

if TYPE_CHECKING:
    from .widget import LiverACMWidget


class WorklistPanel:
    """Its jobs, progress and messages are those of the main panel."""

    def __init__(self, panel: "LiverACMWidget", show_result: Callable[[Any], None]) -> None:
        self.panel, self._runner, self._show_result = panel, panel.runner, show_result
        self.widget = slicer.util.loadUI(panel.resourcePath("UI/Worklist.ui"))
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self._work: Worklist | None = None
        self._rows: list[Row] = []
        ui.runButton.connect("clicked()", lambda: self._when_idle(self._run))
        ui.listButton.connect("clicked()", lambda: self._when_idle(self._open_results))
        for signal in "clicked(QModelIndex)", "activated(QModelIndex)":  # the second is the Enter key
            ui.caseList.connect(signal, lambda: self._when_idle(self._open_chosen))
        ui.acceptButton.connect("clicked()", lambda: self._when_idle(self._accept))
        self._runner.listeners.append(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        """Follow the main panel: whether it is busy, and which result it shows."""
        shown, is_idle = self._shown_case(), self.panel.job is None
        self.ui.listRow.visible = self._work is not None
        self.ui.acceptButton.visible = shown is not None
        self.ui.runButton.enabled = self.ui.listButton.enabled = is_idle
        self.ui.caseList.enabled = self.ui.acceptButton.enabled = is_idle
        if is_idle:
            listed = shown["case"] if shown and self._work and Path(shown["out"]) == self._work.out else None
            self.ui.caseList.currentRow = next((at for at, row in enumerate(self._rows) if row.case == listed), -1)

    def _when_idle(self, action: Callable[[], None]) -> None:
        if self.panel.job is None:
            with self._runner.reporting_faults():
                action()
            self.refresh()

    def _run(self) -> None:
        scans, out = absolute(self.ui.scansPath.currentPath), absolute(self.ui.resultsPath.currentPath)
        if not (scans and out):
            raise InputError(_("Choose the folder of scans, and a folder for the results."))
        organs = "all" if self.ui.allOrgansBox.checked else "liver"
        layers = "all" if self.ui.layersBox.checked else None
        settings = scans, out, *self._settings(), organs, layers
        self._runner.run(lambda: self.panel.logic.start_batch(*settings), lambda rows: self._list(Worklist(out, scans)))

    def _open_results(self) -> None:
        if not (out := absolute(self.ui.resultsPath.currentPath)):
            raise InputError(_("Choose the folder that holds a batch's results."))
        self._list(work := Worklist(out, absolute(self.ui.scansPath.currentPath)))
        if work.is_stale():
            self._runner.run(lambda: cases.start_update(out, work.scans), lambda nothing: self._list(work))

    def _list(self, work: Worklist) -> None:
        self._rows, self._work = work.cases(), work
        self.ui.caseList.clear()
        self.ui.caseList.addItems([_line(row) for row in self._rows])
        reviewed = sum(bool(row.reviewed) for row in self._rows)
        failed = sum(row.status == "failed" for row in work.rows())
        text = _("{reviewed} of {count} reviewed. The least confident come first.")
        text += " " + _("{failed} failed; results.csv gives the causes.") if failed else ""
        self.ui.countLabel.text = text.format(reviewed=reviewed, count=len(self._rows), failed=failed)
        self.refresh()

    def _open_chosen(self) -> None:
        if self._work and self.ui.caseList.currentRow >= 0:
            self._open(self._work, self._rows[self.ui.caseList.currentRow].case)

    def _open(self, work: Worklist, case: int) -> None:
        settings = work.out, case, work.scans, *self._settings()
        self._run_asking(lambda discard: cases.start_open(*settings, discard), self._show_result)

    def _accept(self) -> None:
        node, by = self.panel.review.node, self.panel.ui.reviewerEdit.text
        case = cases.case_of(node)

        def go_on(following: int | None) -> None:
            self._list(work := Worklist(case["out"], case["scans"]))
            if following is not None:
                self._open(work, following)

        with_result = self.panel.logic.start_with_result
        self._run_asking(lambda discard: cases.start_accept(with_result, node, by, discard), go_on)

    def _run_asking(self, start: Callable[[bool], Job], then: Callable[[Any], None]) -> None:
        """`start` takes whether unsaved work may be discarded."""

        def start_with_consent() -> Job:
            try:
                return start(False)
            except cases.WouldLoseWork as error:
                if not desktop.confirm(_("{loss} Go on?").format(loss=error.loss)):
                    raise Cancelled from error
            return start(True)

        self._runner.run(start_with_consent, then)

    def _shown_case(self) -> dict[str, Any] | None:
        node = self.panel.review.node
        return cases.case_of(node) if node and node.GetAttribute(cases.CASE) else None

    def _settings(self) -> tuple[str, int | None]:
        return self.panel.ui.modelPath.currentPath, self.panel.ui.threadsBox.value or None


def _line(row: Row) -> str:
    statuses = {"ok": [], "review": [_("look closely")], "absent": [_("absent")]}
    volumes = [_("{volume} mL").format(volume=whole(volume_ml)) for volume_ml in row.volumes_ml.values()]
    dice = [_("Dice {share}%").format(share=f"{100 * row.expected_dice:.0f}")] * bool(row.expected_dice)
    state = [_("edited")] * bool(row.edited) + ([_("✓ reviewed")] if row.reviewed else statuses[row.status])
    return _("Case {case}: {facts}").format(case=row.case, facts=", ".join([*dice, *volumes[:1], *state]))
