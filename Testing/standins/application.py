"""What desktop Slicer adds to the real libraries of `slicer-core`. The real `slicer.util` runs on top of it."""

import sys
import tempfile
import time
from types import SimpleNamespace

import pydicom
import SimpleITK as sitk
import slicer
from PySide6 import QtCore, QtWidgets

from . import modules, pythonqt, screens
from .editor import SegmentEditor
from .widgets import CUSTOM_WIDGETS

ORIENTATIONS = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}


def _show_unless_known(kind, context, message):
    """Qt remarks on having no screen, and on CTK's `filters` property, which PySide6 cannot declare."""
    if "This plugin does not support" not in message and "property filters" not in message:
        print(message, file=sys.stderr)


class Application:
    """Making one installs it as `slicer.app`. It has a main window only while a panel is open."""

    applicationName = "Slicer"

    def __init__(self):
        self._qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication(["Slicer", "-platform", "offscreen"])
        QtCore.qInstallMessageHandler(_show_unless_known)
        sys.modules["qt"] = pythonqt.QtModule(CUSTOM_WIDGETS)
        sys.modules["slicer.i18n"] = SimpleNamespace(tr=str, translate=lambda context, text: text)
        sys.modules["slicer.ScriptedLoadableModule"] = modules
        slicer.app, slicer.mrmlScene, slicer.modules = self, slicer.vtkMRMLScene(), SimpleNamespace()
        slicer.qSlicerScriptedLoadableModuleWidget = type("qSlicerScriptedLoadableModuleWidget", (), {})
        slicer.util.confirmOkCancelDisplay = self._ask
        self.questions, self.answer, self.editor, self._windows = [], True, None, []
        self.file_to_save, self.when_started = "", []  # what the user types in the next dialog; the signal's slots
        sys.modules["qt"].QFileDialog = SimpleNamespace(getSaveFileName=lambda *arguments: str(self.file_to_save))

        self._cache = tempfile.TemporaryDirectory()  # where a .mrb is unpacked
        cache, files = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(self._cache.name)
        files.SetCacheManager(cache)
        slicer.mrmlScene.SetDataIOManager(files)
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._add_module("Colors", slicer.vtkMRMLColorLogic())
        self._add_module("Volumes", slicer.vtkSlicerVolumesLogic())
        self._add_module("Segmentations", slicer.vtkSlicerSegmentationsModuleLogic())
        self._add_module("Markups", slicer.vtkSlicerMarkupsLogic())
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
        self.slices = {name: self._add_slice_view(name) for name in ORIENTATIONS}

    # What Slicer offers a module.

    def applicationLogic(self):
        return self._logic

    def connect(self, signature, slot):
        {"startupCompleted()": self.when_started}[signature].append(slot)

    def processEvents(self):
        self._qt.processEvents()

    def topLevelWidgets(self):
        return self._windows

    def layoutManager(self):
        return SimpleNamespace(resetThreeDViews=lambda: None) if self._windows else None

    def moduleManager(self):
        widgets = {"SegmentEditor": SimpleNamespace(editor=self.editor)}
        return SimpleNamespace(module=lambda name: SimpleNamespace(widgetRepresentation=lambda: widgets[name]))

    # What a user does.

    def open_panel(self, widget_class):
        selector = SimpleNamespace(selectModule=self._select_module)
        self._windows = [SimpleNamespace(objectName="qSlicerMainWindow", moduleSelector=lambda: selector)]
        parent = QtWidgets.QWidget()
        parent.setLayout(QtWidgets.QVBoxLayout())
        panel = widget_class(pythonqt.dressed(parent))
        panel.setup()
        parent.show()
        panel.enter()
        return panel

    def close_panel(self, panel):
        panel.cleanup()
        panel.parent.close()
        self._windows, self.editor = [], None

    def load_volume(self, path, name="CT"):
        volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), name)
        slicer.util.setSliceViewerLayers(background=volume)
        return volume

    def load_dicom(self, folder):
        """As the DICOM module does for a regular series: the volume, its instances, and a database of their files."""
        files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        with tempfile.TemporaryDirectory() as scratch:
            sitk.WriteImage(sitk.ReadImage(files), f"{scratch}/ct.nrrd")
            volume = self.load_volume(f"{scratch}/ct.nrrd")
        instances = {pydicom.dcmread(file, stop_before_pixels=True).SOPInstanceUID: file for file in files}
        volume.SetAttribute("DICOM.instanceUIDs", " ".join(instances))
        slicer.dicomDatabase = SimpleNamespace(fileForInstance=lambda uid: instances.get(uid, ""))
        return volume

    def click_in_slice(self, ras, right=False):
        """Scroll to a point and click it. Slicer's own displayable manager takes the mouse events."""
        screens.click(self.slices["Red"], ras, right)

    def click_in_list(self, widget, row):
        widget.currentRow = row
        pythonqt.bare(widget).clicked.emit(pythonqt.bare(widget).currentIndex())

    def wait_until(self, condition, seconds=300):
        """Run Qt's events, and raise what a slot raised."""
        deadline = time.monotonic() + seconds
        while True:
            self.processEvents()
            if pythonqt.slot_errors:
                raise pythonqt.slot_errors.pop()
            if condition():
                return
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.002)

    def _ask(self, question):
        self.questions.append(question)
        return self.answer

    def _select_module(self, name):
        self.editor = {"SegmentEditor": SegmentEditor}[name](self._logic)

    def _add_module(self, name, logic):
        self._logic.SetModuleLogic(name, logic)
        logic.SetMRMLApplicationLogic(self._logic)
        logic.SetMRMLScene(slicer.mrmlScene)
        setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda: logic))

    def _add_slice_view(self, name):
        logic = slicer.vtkMRMLSliceLogic()
        logic.SetMRMLApplicationLogic(self._logic)
        logic.SetMRMLScene(slicer.mrmlScene)
        logic.AddSliceNode(name).SetOrientation(ORIENTATIONS[name])
        return logic
