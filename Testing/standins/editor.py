"""Segment Editor's widget, as a thin shell around Slicer's real editing logic."""

import slicer


class SegmentEditor:
    def __init__(self, application_logic):
        self.logic = slicer.vtkSlicerSegmentEditorLogic()
        self.logic.SetMRMLApplicationLogic(application_logic)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetSegmentEditorNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode"))

    def setSegmentationNode(self, node):
        self.logic.SetSegmentationNode(node)

    def setSourceVolumeNodeID(self, node_id):
        self.logic.SetSourceVolumeNode(slicer.mrmlScene.GetNodeByID(node_id))

    def setCurrentSegmentID(self, segment_id):
        self.logic.SetCurrentSegmentID(segment_id)

    def erase_slices(self, first, last):
        """What a stroke of the eraser does, undo step included."""
        logic = self.logic
        logic.UpdateReferenceGeometryImage()
        logic.ResetModifierLabelmapToDefault()
        stroke = logic.GetModifierLabelmap()
        slicer.vtkOrientedImageDataResample.FillImage(stroke, 1, [*stroke.GetExtent()[:4], first, last])
        logic.SaveStateForUndo()
        node, segment = logic.GetSegmentationNode(), logic.GetCurrentSegmentID()
        logic.ModifySegmentByLabelmap(node, segment, stroke, logic.ModificationModeRemove, False, False)
