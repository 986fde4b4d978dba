"""The module's panel: choosing a CT, running a job, and the settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from LiverACMLib import InputError
from LiverACMLib.structures import LIVER, OrganChoice, organs_named

from . import desktop, packages, views
from .logic import LiverACMLogic
from .measuring import measure
from .process import Cancelled, Job, stop_worker
from .review import ReviewPanel
from .segmentations import CT, SUMMARY, results_for
from .volumes import placed_voxels
from .wording import stage_text
from .worklist import WorklistPanel


class LiverACMWidget(ScriptedLoadableModuleWidget, VTKObservationMixin):
    def __init__(self, parent: Any = None) -> None:
        self.logic = LiverACMLogic()
        self.job: Job | None = None
        self._then: Callable[[Any], None] = print
        self._syncing = self._entered = False
        self._has_other_organs = False
        VTKObservationMixin.__init__(self)
        ScriptedLoadableModuleWidget.__init__(self, parent)  # last: without a parent, it calls `setup`

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        panel = slicer.util.loadUI(self.resourcePath("UI/LiverACM.ui"))
        self.layout.addWidget(panel)
        self.ui = ui = slicer.util.childWidgetVariables(panel)
        self.review = ReviewPanel(ui)
        self.worklist = WorklistPanel(self, self._set_job, self._on_segmented, self._reporting_faults)
        panel.layout().insertWidget(panel.layout().indexOf(ui.settingsBox), self.worklist.widget)
        self._timer = qt.QTimer()
        self._timer.interval = 20
        self._timer.connect("timeout()", self._poll)
        ui.resultSelector.addAttribute("vtkMRMLSegmentationNode", SUMMARY)
        for selector in ui.volumeSelector, ui.resultSelector:
            selector.setMRMLScene(slicer.mrmlScene)
        ui.volumeSelector.connect("currentNodeIDChanged(QString)", self._on_volume_chosen)
        ui.resultSelector.connect("currentNodeIDChanged(QString)", self._on_result_chosen)
        for path in ui.modelPath, ui.trainingPath:
            path.connect("currentPathChanged(QString)", self._store_settings)
        ui.threadsBox.connect("valueChanged(int)", self._store_settings)
        ui.segmentButton.connect("clicked()", lambda: self.segment())
        ui.allOrgansButton.connect("clicked()", lambda: self.segment("all"))
        ui.cancelButton.connect("clicked()", self.cancel)
        ui.trainingButton.connect("clicked()", self.add_to_training_set)
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.NodeAddedEvent, self._on_node_added)
        for event in scene.EndCloseEvent, scene.EndImportEvent:
            self.addObserver(scene, event, self._on_scene_changed)
        self._set_job(None)
        self._say("")
        self._load_settings()

    def enter(self) -> None:
        self._entered = True
        self._load_settings()

    def exit(self) -> None:
        self._entered = False

    def cleanup(self) -> None:
        self._entered = False
        self._set_job(None)
        self.review.show(None)
        self.removeObservers()
        with self._syncing_panel():  # or a panel that was unloaded would go on storing its settings in the scene
            for selector in self.ui.volumeSelector, self.ui.resultSelector:
                selector.setMRMLScene(None)
        stop_worker()

    def segment(self, organs: OrganChoice = "liver") -> None:
        if self.job:
            return
        with self._reporting_faults():
            self._has_other_organs = organs_named(organs) != [LIVER]
            volume = self.ui.volumeSelector.currentNode()
            if packages.are_installed():
                settings = self.ui.modelPath.currentPath, self.ui.threadsBox.value or None, organs
                self._set_job(self.logic.start_segment(volume, *settings), self._on_segmented)
                return
            placed_voxels(volume)  # no download for a volume that would be refused anyway
            question = _(
                "LiverACM needs some Python packages, once: a download of about {download} MB, which takes {disk} MB "
                "in {folder}. Slicer's own packages stay as they are, and no scan leaves this computer."
            )
            if desktop.confirm(
                question.format(download=packages.DOWNLOAD_MB, disk=packages.DISK_MB, folder=packages.home())
            ):
                self._set_job(self.logic.start_install(), lambda nothing: self.segment(organs))

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._poll()

    def add_to_training_set(self) -> None:
        folder = self.ui.trainingPath.currentPath or Path.home() / "LiverACM training set"
        with self._reporting_faults():
            # A segment may have been removed only to get it out of the way, and the model would learn to miss it.
            erased = ", ".join(_(organ.title) for organ in measure(self.review.node).erased)
            question = _("Erased: {organs}. Save as absent from this scan? Cancel if it is there but not outlined.")
            if erased and not desktop.confirm(question.format(organs=erased)):
                return
            try:
                case = self.logic.add_to_training_set(self.review.node, folder)
            except FileExistsError:
                if not desktop.confirm(_("This CT is already in the training set. Replace its labels with these?")):
                    return
                case = self.logic.add_to_training_set(self.review.node, folder, replace=True)
            self._say(_("Saved without patient identifiers in {folder}").format(folder=case))

    def _poll(self) -> None:
        job, then = self.job, self._then
        if job is None:
            return
        with self._reporting_faults(clear=False):
            ended = True
            try:
                ended = job.poll()
            finally:
                if ended:
                    self._set_job(None)
            if ended:
                then(job.value)
            else:
                self._show_progress(job.progress)

    def _set_job(self, job: Job | None, then: Callable[[Any], None] = print) -> None:
        self.job, self._then = job, then
        self.ui.segmentButton.enabled = self.ui.allOrgansButton.enabled = self.ui.volumeSelector.enabled = job is None
        self.ui.progressRow.visible = job is not None
        self._show_progress({})
        self.worklist.refresh()
        (self._timer.start if job else self._timer.stop)()

    def _show_progress(self, progress: dict[str, Any]) -> None:
        self.ui.progressBar.format, self.ui.progressBar.value = stage_text(progress, self._has_other_organs)

    def _on_segmented(self, node: Any) -> None:
        self._select(node.GetNodeReference(CT), node)
        self.review.bring_into_view()

    def _on_volume_chosen(self) -> None:
        if not self._syncing:
            volume = self.ui.volumeSelector.currentNode()
            self._select(volume, next(reversed(results_for(volume)), None))

    def _on_result_chosen(self) -> None:
        if not self._syncing:
            node = self.ui.resultSelector.currentNode()
            self._select((node and node.GetNodeReference(CT)) or self.ui.volumeSelector.currentNode(), node)
            if node and not slicer.mrmlScene.IsBatchProcessing():
                views.show_result(node)

    def _select(self, volume: Any, result: Any) -> None:
        """The figures shown always belong to the CT that is chosen."""
        with self._syncing_panel():
            self.ui.volumeSelector.setCurrentNode(volume)
            self.ui.resultSelector.setCurrentNode(result)
        if not slicer.mrmlScene.IsBatchProcessing():  # else its nodes may be half loaded or half gone
            self.review.show(result)
            self.worklist.refresh()
            self._store_settings()

    def _store_settings(self) -> None:
        if self._syncing:
            return
        parameters = self.logic.getParameterNode()
        for role, selector in ("CT", self.ui.volumeSelector), ("Result", self.ui.resultSelector):
            parameters.SetNodeReferenceID(role, selector.currentNodeID or None)
        parameters.SetParameter("Model", self.ui.modelPath.currentPath)
        parameters.SetParameter("TrainingSet", self.ui.trainingPath.currentPath)
        parameters.SetParameter("Threads", str(self.ui.threadsBox.value))

    def _load_settings(self, follow_views: bool = True) -> None:
        parameters = self.logic.getParameterNode()
        with self._syncing_panel():
            # Closing a scene empties the node; the site's own model should not quietly give way to the bundled one.
            if parameters.GetParameter("Threads").isdecimal():
                self.ui.modelPath.currentPath = parameters.GetParameter("Model")
                self.ui.trainingPath.currentPath = parameters.GetParameter("TrainingSet")
                self.ui.threadsBox.value = int(parameters.GetParameter("Threads"))
        shown = views.shown_volume() if follow_views and not self.job else None
        volume = shown or parameters.GetNodeReference("CT") or self.ui.volumeSelector.currentNode()
        results, stored = results_for(volume), parameters.GetNodeReference("Result")
        self._select(volume, stored if stored in results else next(reversed(results), None))

    @vtk.calldata_type(vtk.VTK_OBJECT)  # type: ignore[untyped-decorator]
    def _on_node_added(self, caller: Any, event: Any, node: Any) -> None:
        """A CT that is loaded while the panel is open is the one that the user means."""

        def choose() -> None:
            if slicer.mrmlScene.IsNodePresent(node) and not self.job:
                self.ui.volumeSelector.setCurrentNode(node)

        is_ct = node.GetClassName() == "vtkMRMLScalarVolumeNode" and not node.GetHideFromEditors()
        if is_ct and self._entered and not slicer.mrmlScene.IsBatchProcessing():
            qt.QTimer.singleShot(0, choose)

    def _on_scene_closing(self, caller: Any, event: Any) -> None:
        self.cancel()
        self.review.show(None)

    def _on_scene_changed(self, caller: Any, event: Any) -> None:
        qt.QTimer.singleShot(0, lambda: self._load_settings(follow_views=False))  # once the selectors have caught up

    def _say(self, message: str) -> None:
        self.ui.messageLabel.text, self.ui.messageLabel.visible = message, bool(message)

    @contextmanager
    def _reporting_faults(self, clear: bool = True) -> Iterator[None]:
        """In the panel, not in a dialog: Slicer copies dialogs to its log, and a path may name a patient."""
        if clear:
            self._say("")
        try:
            yield
        except Cancelled:
            self._say(_("Cancelled."))
        except (InputError, RuntimeError, OSError) as error:
            self._say(str(error))

    @contextmanager
    def _syncing_panel(self) -> Iterator[None]:
        self._syncing = True
        try:
            yield
        finally:
            self._syncing = False
