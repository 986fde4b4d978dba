"""The Slicer widgets that the panel uses, with only the members that Slicer's own have."""

from PySide6 import QtCore, QtWidgets


def stored_property(kind, name, default):
    """A Qt property that only remembers its value."""
    return QtCore.Property(
        kind, lambda self: getattr(self, f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeIDChanged = QtCore.Signal(str)
    nodeTypes = stored_property("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored_property(bool, "showChildNodeTypes", True)
    addEnabled = stored_property(bool, "addEnabled", True)
    removeEnabled = stored_property(bool, "removeEnabled", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box = QtWidgets.QComboBox()
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self._scene = None

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in scene.NodeAddedEvent, scene.NodeRemovedEvent:
            scene.AddObserver(event, lambda *_: self._show(self._box.currentData()))
        self._show(None)

    def currentNode(self):
        return self._scene.GetNodeByID(self._box.currentData() or "")

    def setCurrentNode(self, node):
        self._show(node and node.GetID())

    def _show(self, wanted):
        before = self._box.currentData()
        self._box.clear()
        for node in self._scene.GetNodes():
            kinds = self.nodeTypes
            listed = any(map(node.IsA, kinds)) if self.showChildNodeTypes else node.GetClassName() in kinds
            if listed and not node.GetHideFromEditors():
                self._box.addItem(node.GetName(), node.GetID())
        self._box.setCurrentIndex(max(self._box.findData(wanted), 0))
        if self._box.currentData() != before:
            self.currentNodeIDChanged.emit(self._box.currentData() or "")


CUSTOM_WIDGETS = [qMRMLNodeComboBox]
