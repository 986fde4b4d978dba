"""What desktop Slicer adds to the real libraries of `slicer-core`: the application and the module base classes."""

import sys
from pathlib import Path
from types import SimpleNamespace

import slicer
from PySide6 import QtWidgets

from . import pythonqt
from .widgets import CUSTOM_WIDGETS


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """Slicer adds its developer's tools here."""

    def resourcePath(self, name):
        return str(Path(sys.modules["LiverACM"].__file__).parent / "Resources" / name)


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")


class Application:
    """Making one installs it as `slicer.app`, with a real scene and real module logics. It has no main window."""

    applicationName = "Slicer"

    def __init__(self):
        self._qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication(["Slicer", "-platform", "offscreen"])
        sys.modules["qt"] = pythonqt.QtModule(CUSTOM_WIDGETS)
        sys.modules["slicer.i18n"] = SimpleNamespace(tr=str, translate=lambda context, text: text)
        sys.modules["slicer.ScriptedLoadableModule"] = sys.modules[__name__]
        slicer.app, slicer.mrmlScene, slicer.modules = self, slicer.vtkMRMLScene(), SimpleNamespace()
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._add_module("Colors", slicer.vtkMRMLColorLogic())
        self._add_module("Volumes", slicer.vtkSlicerVolumesLogic())
        self._add_module("Segmentations", slicer.vtkSlicerSegmentationsModuleLogic())

    def _add_module(self, name, logic):
        self._logic.SetModuleLogic(name, logic)
        logic.SetMRMLApplicationLogic(self._logic)
        logic.SetMRMLScene(slicer.mrmlScene)
        setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda: logic))

    def setOverrideCursor(self, cursor):
        self._qt.setOverrideCursor(pythonqt.bare(cursor))

    def restoreOverrideCursor(self):
        self._qt.restoreOverrideCursor()

    def testingEnabled(self):
        return False

    def topLevelWidgets(self):
        return ()


def open_panel(widget_class):
    parent = QtWidgets.QWidget()
    parent.setLayout(QtWidgets.QVBoxLayout())
    widget = widget_class(pythonqt.dressed(parent))
    widget.setup()
    return widget
