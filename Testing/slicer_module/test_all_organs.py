import json
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib.cli import main
from LiverACMLib.structures import all_organs
from Testing.phantoms import voxels_of


def labels_of(slicer, node, volume):
    segmentation = node.GetSegmentation()
    assert list(segmentation.GetSegmentIDs()) == [organ.key for organ in all_organs()]
    masks = {organ.value: slicer.util.arrayFromSegmentBinaryLabelmap(node, organ.key, volume) for organ in all_organs()}
    return sum(label * (mask > 0) for label, mask in masks.items())


@pytest.fixture
def expected(small_organs):
    return voxels_of(sitk.DICOMOrient(small_organs.labels, "RAS"))


def test_the_button_gives_twelve_segments_whose_volumes_follow_edits(
    application, slicer, ct_node, panel, small_organs, expected, tmp_path
):
    panel.ui.allOrgansButton.click()
    assert not panel.ui.segmentButton.enabled
    application.wait_until(lambda: panel.job is None)
    node = panel.review.node
    assert np.array_equal(labels_of(slicer, node, ct_node), expected)

    def shown():
        return dict(
            zip(panel.ui.organNamesLabel.text.split("\n"), panel.ui.organVolumesLabel.text.split("\n"), strict=True)
        )

    assert shown()["Left lung:"] == f"{small_organs.volumes_ml['left lung']:.0f} mL (experimental, partial)"
    assert shown()["Bladder:"] == "not found (experimental)"
    assert "Edited" not in panel.ui.reasonsLabel.text
    before = shown()
    panel.ui.editButton.click()
    application.editor.setCurrentSegmentID("spleen")
    application.editor.erase_slices(0, int(np.argwhere(expected == 2)[:, 0].mean()))
    application.wait_until(lambda: "Edited" in panel.ui.reasonsLabel.text)
    assert [name for name in before if shown()[name] != before[name]] == ["Spleen:"]

    application.editor.setCurrentSegmentID("left_kidney")
    application.editor.erase_slices(0, len(expected) - 1)
    application.wait_until(lambda: shown()["Left kidney:"].startswith("erased"), seconds=60)

    case = panel.logic.add_to_training_set(node, tmp_path / "set")
    assert np.array_equal(voxels_of(sitk.ReadImage(case / "labels.nii.gz")), labels_of(slicer, node, ct_node))
    description = json.loads((case / "case.json").read_text())
    assert set(description["annotated"]) - set(description["model_labelled"]) == {2, 4}
    assert 8 not in description["annotated"]

    edited = labels_of(slicer, node, ct_node)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    application.wait_until(lambda: panel.review.node is not None)
    assert np.array_equal(labels_of(slicer, panel.review.node, panel.ui.volumeSelector.currentNode()), edited)
    assert [organ.value for organ in sys.modules["LiverACMSlicer.measuring"].measure(panel.review.node).edited] == [
        2,
        4,
    ]


def test_slicer_knows_every_organ_in_the_command_lines_seg_nrrd(slicer, ct_node, small_ct, expected, tmp_path):
    sitk.WriteImage(small_ct, tmp_path / "ct.mha")
    assert main(["segment", str(tmp_path / "ct.mha"), "-o", str(tmp_path / "o.seg.nrrd"), "--organs", "all"]) == 0
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "o.seg.nrrd"))
    assert np.array_equal(labels_of(slicer, node, ct_node), expected)
    kidney = node.GetSegmentation().GetSegment("right_kidney")
    assert "~SCT^64033007^Kidney~SCT^24028007^Right~" in kidney.GetTerminology()
    assert np.multiply(kidney.GetColor(), 255) == pytest.approx([185, 102, 83], abs=0.01)


def test_a_batch_has_a_column_for_each_organ(logic, small_ct, small_organs, tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.nii").write_text("not a scan")
    sitk.WriteImage(small_ct, tmp_path / "scans/b.nrrd")
    spleens = logic.batch(tmp_path / "scans", tmp_path / "out", organs="all").GetTable().GetColumnByName("spleen_ml")
    assert np.array_equal([spleens.GetValue(0), spleens.GetValue(1)], [np.nan, small_organs.volumes_ml["spleen"]], True)
