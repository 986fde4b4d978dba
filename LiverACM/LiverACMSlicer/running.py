"""The part of the panel that runs one job at a time, and shows its progress and its faults."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
from slicer.i18n import tr as _

from LiverACMLib import InputError

from . import desktop, packages
from .logic import LiverACMLogic
from .process import Cancelled, Job
from .wording import stage_text

_BRIEF_SECONDS = 1.0  # a bar that came and went with every click would make the panel jump
_NOT_WHILE_BUSY = (
    "segmentButton allOrgansButton layersButton planButton volumeSelector openButton undoButton keepButton "
    "changeButton reviewedButton exportButton trainingButton"
)


class Runner:
    def __init__(self, ui: Any, logic: LiverACMLogic) -> None:
        self.ui, self._logic = ui, logic
        self.job: Job | None = None
        self.listeners: list[Callable[[], None]] = []  # called as a job starts or ends
        self._then: Callable[[Any], None] = print
        self._bar_from = 0.0
        self._timer = qt.QTimer()
        self._timer.interval = 10
        self._timer.connect("timeout()", self._poll)
        ui.cancelButton.connect("clicked()", self.cancel)
        self.set_job(None)
        self.say("")

    def run(
        self, start: Callable[[], Job], then: Callable[[Any], None] = lambda value: None, brief: bool = False
    ) -> None:
        """Start a job, after an install if the user agrees to one. `then` gets its value, if it ends well."""
        if self.job:
            return
        with self.reporting_faults():
            if packages.are_installed():
                self.set_job(start(), then, brief)
                return
            question = _(
                "LiverACM needs some Python packages, once: a download of about {download} MB, which takes {disk} MB "
                "in {folder}. Slicer's own packages stay as they are, and no scan leaves this computer."
            )
            if desktop.confirm(
                question.format(download=packages.DOWNLOAD_MB, disk=packages.DISK_MB, folder=packages.home())
            ):
                self.set_job(self._logic.start_install(), lambda nothing: self.run(start, then, brief))

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._poll()

    def set_job(self, job: Job | None, then: Callable[[Any], None] = print, brief: bool = False) -> None:
        self.job, self._then, self._bar_from = job, then, time.monotonic() + _BRIEF_SECONDS * brief
        for name in _NOT_WHILE_BUSY.split():
            getattr(self.ui, name).enabled = job is None
        self._show_progress()
        (self._timer.start if job else self._timer.stop)()
        for listener in self.listeners:
            listener()

    def say(self, message: str) -> None:
        self.ui.messageLabel.text, self.ui.messageLabel.visible = message, bool(message)

    @contextmanager
    def reporting_faults(self, clear: bool = True) -> Iterator[None]:
        """In the panel, not in a dialog: Slicer copies dialogs to its log, and a path may name a patient."""
        if clear:
            self.say("")
        try:
            yield
        except Cancelled:
            self.say(_("Cancelled."))
        except (InputError, RuntimeError, OSError) as error:
            self.say(str(error))

    def _poll(self) -> None:
        job, then = self.job, self._then
        if job is None:
            return
        with self.reporting_faults(clear=False):
            ended = True
            try:
                ended = job.poll()
            finally:
                if ended:
                    self.set_job(None)
            if ended:
                then(job.value)
            else:
                self._show_progress()

    def _show_progress(self) -> None:
        self.ui.progressRow.visible = self.job is not None and time.monotonic() >= self._bar_from
        self.ui.progressBar.format, self.ui.progressBar.value = stage_text(self.job.progress if self.job else {})
