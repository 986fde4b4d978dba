"""The Slicer and CTK widgets that the panel uses, with only members that the real ones have."""

from PySide6 import QtCore, QtWidgets


def stored_property(kind, name, default):
    """A Qt property that only remembers its value."""
    return QtCore.Property(
        kind, lambda self: getattr(self, f"_{name}", default), lambda self, value: setattr(self, f"_{name}", value)
    )


def fill(widget, *children):
    layout = QtWidgets.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeIDChanged = QtCore.Signal(str)
    currentNodeID = QtCore.Property(str, lambda self: self._box.currentData() or "")
    nodeTypes = stored_property("QStringList", "nodeTypes", [])
    showChildNodeTypes = stored_property(bool, "showChildNodeTypes", True)
    noneEnabled = stored_property(bool, "noneEnabled", False)
    addEnabled = stored_property(bool, "addEnabled", True)
    removeEnabled = stored_property(bool, "removeEnabled", True)
    selectNodeUponCreation = stored_property(bool, "selectNodeUponCreation", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box, self._scene, self._attribute = QtWidgets.QComboBox(), None, None
        self._observers = []
        fill(self, self._box)

    def addAttribute(self, node_type, name):
        self._attribute = name

    def setMRMLScene(self, scene):
        for observer in self._observers:
            self._scene.RemoveObserver(observer)
        events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent) if scene else ()
        self._scene = scene
        self._observers = [scene.AddObserver(event, lambda *_: self._show(self.currentNodeID)) for event in events]
        self._show("")

    def currentNode(self):
        return self._scene and self._scene.GetNodeByID(self.currentNodeID)

    def setCurrentNode(self, node):
        self._show(node.GetID() if node else "")

    def _show(self, wanted):
        before = self.currentNodeID
        self._box.clear()
        if self.noneEnabled:
            self._box.addItem("None", "")
        for node in filter(self._is_listed, self._scene.GetNodes() if self._scene else []):
            self._box.addItem(node.GetName(), node.GetID())
        self._box.setCurrentIndex(max(self._box.findData(wanted), 0))
        if self.currentNodeID != before:
            self.currentNodeIDChanged.emit(self.currentNodeID)

    def _is_listed(self, node):
        kinds = self.nodeTypes
        of_kind = any(map(node.IsA, kinds)) if self.showChildNodeTypes else node.GetClassName() in kinds
        return of_kind and not node.GetHideFromEditors() and (not self._attribute or node.GetAttribute(self._attribute))


class ctkPathLineEdit(QtWidgets.QWidget):
    currentPathChanged = QtCore.Signal(str)
    currentPath = QtCore.Property(str, lambda self: self._line.text(), lambda self, path: self._line.setText(path))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._line = QtWidgets.QLineEdit()
        self._line.textChanged.connect(self.currentPathChanged)
        fill(self, self._line, QtWidgets.QToolButton(text="..."))


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    text = QtCore.Property(str, lambda self: self.title(), lambda self, text: self.setTitle(f"▸ {text}"))
    collapsed = QtCore.Property(
        bool, lambda self: self.maximumHeight() < 99, lambda self, folded: self.setMaximumHeight(22 if folded else 999)
    )


CUSTOM_WIDGETS = [qMRMLNodeComboBox, ctkPathLineEdit, ctkCollapsibleButton]
