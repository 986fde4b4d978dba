"""Segment Editor's widget, as a thin shell around Slicer's real editing logic."""

import slicer
from vtk.util.numpy_support import vtk_to_numpy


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
        self.stroke(slice(first, last + 1), erase=True)

    def stroke(self, where, erase=False):
        """What a stroke of the brush or the eraser does, undo step included. `where` indexes the CT's array."""
        logic = self.logic
        logic.UpdateReferenceGeometryImage()
        logic.ResetModifierLabelmapToDefault()
        stroke = logic.GetModifierLabelmap()
        vtk_to_numpy(stroke.GetPointData().GetScalars()).reshape(stroke.GetDimensions()[::-1])[where] = 1
        stroke.Modified()
        logic.SaveStateForUndo()
        node, segment = logic.GetSegmentationNode(), logic.GetCurrentSegmentID()
        mode = logic.ModificationModeRemove if erase else logic.ModificationModeAdd
        logic.ModifySegmentByLabelmap(node, segment, stroke, mode, False, False)
