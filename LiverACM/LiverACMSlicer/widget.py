"""The module's panel."""

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from .logic import SUMMARY_ATTRIBUTE, LiverACMLogic


class LiverACMWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        panel = slicer.util.loadUI(self.resourcePath("UI/LiverACM.ui"))
        self.layout.addWidget(panel)
        self.ui = slicer.util.childWidgetVariables(panel)
        self.ui.volumeSelector.setMRMLScene(slicer.mrmlScene)
        self.logic = LiverACMLogic()
        self.ui.segmentButton.connect("clicked()", self.segment)

    def segment(self) -> None:
        self.ui.resultLabel.text = ""
        with slicer.util.tryWithErrorDisplay(_("The liver could not be segmented."), waitCursor=True):
            node = self.logic.segment(self.ui.volumeSelector.currentNode())
            self.ui.resultLabel.text = node.GetAttribute(SUMMARY_ATTRIBUTE)
