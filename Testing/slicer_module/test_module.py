from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from Testing.phantoms import voxels_of


def assert_holds_the_liver(slicer, node, ct_node, result):
    expected = voxels_of(sitk.DICOMOrient(result.labels, "RAS"))
    assert np.array_equal(slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", ct_node), expected)
    assert "SCT^10200004^Liver" in node.GetSegmentation().GetSegment("liver").GetTerminology()


def test_the_module_registers(extension):
    parent = SimpleNamespace()
    extension.LiverACM(parent)
    assert (parent.title, parent.categories) == ("LiverACM", ["Segmentation"])


def test_the_logic_gives_the_cores_labels_under_a_transform(slicer, extension, ct_node, small_result):
    shift, matrix = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode"), np.eye(4)
    matrix[:3, 3] = 30, -12, 50
    slicer.util.updateTransformMatrixFromArray(shift, matrix)
    ct_node.SetAndObserveTransformNodeID(shift.GetID())
    assert_holds_the_liver(slicer, extension.LiverACMLogic().segment(ct_node), ct_node, small_result)


def test_no_volume_is_refused_and_adds_no_node(slicer, extension):
    with pytest.raises(InputError, match="No CT"):
        extension.LiverACMLogic().segment(None)
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_a_click_makes_a_segmentation(slicer, extension, ct_node, small_result):
    from Testing.standins import application, pythonqt

    panel = application.open_panel(extension.LiverACMWidget)
    panel.ui.segmentButton.click()
    assert not pythonqt.slot_errors
    (node,) = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    assert_holds_the_liver(slicer, node, ct_node, small_result)
    assert small_result.headline() in panel.ui.resultLabel.text
