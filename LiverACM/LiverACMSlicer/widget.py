"""The module's panel: choosing a CT, running a job, and the settings."""

import functools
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

from LiverACMLib.structures import LIVER, OrganChoice, all_organs, organs_named

from . import desktop, loaded, packages, planning, views
from .inside import InsidePanel
from .layer_nodes import layer_nodes
from .logic import LiverACMLogic
from .measuring import measure
from .planner import PlanPanel
from .process import Job, stop_worker
from .review import ReviewPanel
from .running import Runner
from .segmentations import CT, SUMMARY, results_for, summary_of
from .volumes import placed_voxels
from .worklist import WorklistPanel


class LiverACMWidget(ScriptedLoadableModuleWidget, VTKObservationMixin):
    def __init__(self, parent: Any = None) -> None:
        self.logic = LiverACMLogic()
        self._syncing = self._entered = False
        self._tried: set[str] = set()  # the IDs of loaded labels that were opened unasked, or refused
        VTKObservationMixin.__init__(self)
        ScriptedLoadableModuleWidget.__init__(self, parent)  # last: without a parent, it calls `setup`

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        panel = slicer.util.loadUI(self.resourcePath("UI/LiverACM.ui"))
        self.layout.addWidget(panel)
        self.ui = ui = slicer.util.childWidgetVariables(panel)
        self.runner = Runner(ui, self.logic)
        self.review = ReviewPanel(ui, self.logic, self.runner)
        self.inside, self.planner = InsidePanel(self), PlanPanel(self)
        for part in self.planner, self.inside:
            ui.resultBox.layout().insertWidget(ui.resultBox.layout().indexOf(ui.handoverLine), part.widget)
        for button in ui.reviewedButton, ui.exportButton:
            button.connect("clicked()", self.inside.picker.stop)
        self.worklist = WorklistPanel(self, self._on_segmented)
        panel.layout().insertWidget(panel.layout().indexOf(ui.settingsBox), self.worklist.widget)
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
        ui.layersButton.connect("clicked()", lambda: self.find_layers())
        ui.planButton.connect("clicked()", self.planner.new_plan)
        ui.openButton.connect("clicked()", self.open_labels)
        ui.trainingButton.connect("clicked()", self.add_to_training_set)
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.NodeAddedEvent, self._on_node_added)
        for event in scene.EndCloseEvent, scene.EndImportEvent:
            self.addObserver(scene, event, self._on_scene_changed)
        self._load_settings()

    def enter(self) -> None:
        self._entered = True
        self._load_settings()

    def exit(self) -> None:
        self.review.corrections.picker.stop()
        self.inside.picker.stop()
        self._entered = False

    def cleanup(self) -> None:
        self._entered = False
        self.runner.set_job(None)
        for part in self.review, self.inside, self.planner:
            part.close()
        self.removeObservers()
        with self._syncing_panel():  # or a panel that was unloaded would go on storing its settings in the scene
            for selector in self.ui.volumeSelector, self.ui.resultSelector:
                selector.setMRMLScene(None)
        stop_worker()

    @property
    def job(self) -> Job | None:
        return self.runner.job

    def segment(self, organs: OrganChoice = "liver") -> None:
        """With other organs, a liver that was corrected or divided is kept. Alone, it is the model's again."""
        if self.job:
            return
        with self.runner.reporting_faults():
            volume, shown = self.ui.volumeSelector.currentNode(), self.review.node
            if not packages.are_installed():
                placed_voxels(volume)  # no download for a volume that would be refused anyway
            wanted = organs_named(organs) or all_organs()
            is_kept = (
                shown and LIVER in wanted and len(wanted) > 1 and (layer_nodes(shown) or LIVER in measure(shown).edited)
            )
            keep = shown if is_kept else None
            settings = self.ui.modelPath.currentPath, self.ui.threadsBox.value or None, organs, keep
            self.runner.run(lambda: self.logic.start_segment(volume, *settings), self._on_segmented)

    def find_layers(self, then: Callable[[], None] = lambda: None) -> None:
        """In the liver that is shown, with its edits. If there is none yet, it is segmented first."""
        volume, shown = self.ui.volumeSelector.currentNode(), self.review.node
        settings = self.ui.modelPath.currentPath, self.ui.threadsBox.value or None

        def show(node: Any) -> None:
            self._on_segmented(node)
            then()

        if shown and LIVER.name in summary_of(shown)["volumes_ml"]:
            self.runner.run(lambda: planning.start_layers(shown, "all", *settings), show)
        else:
            self.runner.run(lambda: self.logic.start_segment(volume, *settings, layers="all"), show)

    def open_labels(self) -> None:
        if labels := loaded.unopened():
            volume = self.ui.volumeSelector.currentNode()
            fitting = [one for one in labels if volume and loaded.fits(one, volume)]
            self.runner.run(lambda: self.logic.start_open_labels((fitting or labels)[-1], volume), self._on_segmented)

    def add_to_training_set(self) -> None:
        folder = self.ui.trainingPath.currentPath or Path.home() / "LiverACM training set"
        with self.runner.reporting_faults():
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
            self.runner.say(_("Saved without patient identifiers in {folder}").format(folder=case))

    def _on_segmented(self, node: Any) -> None:
        self._select(node.GetNodeReference(CT), node)
        self.review.bring_into_view()
        self._offer_labels()

    def _offer_labels(self) -> None:
        """Labels of ours that fit only one CT are opened at once. Where phases share a grid, the user chooses."""
        labels = loaded.unopened()
        self.ui.openButton.visible = bool(labels)
        for node in labels if self._entered and packages.are_installed() else ():
            fitting = [volume for volume in loaded.scans() if loaded.fits(node, volume)]
            if len(fitting) == 1 and node.GetID() not in self._tried and not self.job:
                self._tried.add(node.GetID())
                self.runner.run(functools.partial(self.logic.start_open_labels, node, fitting[0]), self._on_segmented)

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
            for part in self.review, self.inside, self.planner:
                part.show(result)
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
        shown = shown if shown in loaded.scans() else None
        volume = shown or parameters.GetNodeReference("CT") or self.ui.volumeSelector.currentNode()
        results, stored = results_for(volume), parameters.GetNodeReference("Result")
        self._select(volume, stored if stored in results else next(reversed(results), None))
        self._offer_labels()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_added(self, caller: Any, event: Any, node: Any) -> None:
        """A CT that is loaded while the panel is open is the one that the user means. So are labels of ours."""

        def choose() -> None:
            if node in loaded.scans() and not self.job:
                self.ui.volumeSelector.setCurrentNode(node)
            self._offer_labels()

        is_image = node.IsA("vtkMRMLScalarVolumeNode") or node.IsA("vtkMRMLSegmentationNode")
        if is_image and self._entered and not slicer.mrmlScene.IsBatchProcessing():
            qt.QTimer.singleShot(0, choose)

    def _on_scene_closing(self, caller: Any, event: Any) -> None:
        self.runner.cancel()
        self._tried.clear()
        for part in self.review, self.inside, self.planner:
            part.show(None)

    def _on_scene_changed(self, caller: Any, event: Any) -> None:
        qt.QTimer.singleShot(0, lambda: self._load_settings(follow_views=False))  # once the selectors have caught up

    @contextmanager
    def _syncing_panel(self) -> Iterator[None]:
        self._syncing = True
        try:
            yield
        finally:
            self._syncing = False
