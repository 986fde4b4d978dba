import json
import logging
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from Testing.conftest import STORED
from Testing.dicoms import altered


def results(slicer):
    return slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def assert_idle(panel):
    assert (panel.ui.segmentButton.enabled, panel.ui.progressRow.visible, panel.job) == (True, False, None)


def test_one_click_shows_the_liver_and_its_figures(application, ct_node, panel, click, small_result):
    assert panel.ui.volumeSelector.currentNode() is ct_node
    node = click()
    assert_idle(panel)
    assert panel.ui.volumeLabel.text == f"{small_result.volumes_ml['liver']:.0f} mL"
    assert panel.ui.confidenceLabel.text.startswith(f"{100 * small_result.confidence:.0f}%")
    assert node.GetSegmentation().ContainsRepresentation("Closed surface")
    bounds = np.zeros(6)
    node.GetRASBounds(bounds)
    assert application.slices["Red"].GetSliceOffset() == pytest.approx(bounds[4:].mean(), abs=3)


def test_the_views_visit_each_uncertain_place_and_the_overlay_comes_and_goes(
    application, ct_node, panel, click, small_result
):
    node, axial = click(), application.slices["Red"]
    for place in [*small_result.uncertain_places, small_result.uncertain_places[0]]:
        panel.ui.nextPlaceButton.click()
        assert axial.GetSliceOffset() == pytest.approx(place.lps_mm[2], abs=0.2)
    panel.ui.uncertaintyBox.checked = True
    assert axial.GetSliceCompositeNode().GetForegroundVolumeID() == node.GetNodeReferenceID("LiverACM.Uncertainty")
    panel.ui.uncertaintyBox.checked = False
    assert axial.GetSliceCompositeNode().GetForegroundVolumeID() is None


def test_running_again_keeps_an_edited_result(application, slicer, ct_node, panel, click):
    first, automatic = click(), panel.ui.volumeLabel.text
    panel.ui.editButton.click()
    application.editor.erase_slices(0, 40)
    application.wait_until(lambda: "Edited" in panel.ui.reasonsLabel.text)
    application.editor.logic.Undo()
    application.wait_until(lambda: "Edited" not in panel.ui.reasonsLabel.text, seconds=60)
    application.editor.logic.Redo()
    application.wait_until(lambda: "Edited" in panel.ui.reasonsLabel.text, seconds=60)
    edited = panel.ui.volumeLabel.text
    assert click() is not first
    assert panel.ui.volumeLabel.text == automatic != edited
    panel.ui.resultSelector.setCurrentNode(first)
    assert panel.ui.volumeLabel.text == edited
    assert [node.GetDisplayVisibility() for node in results(slicer)] == [1, 0]


def test_another_ct_never_shows_this_ones_figures(application, ct_node, panel, click, scans):
    node = click()
    second = application.load_volume(scans / "example-ct.nii.gz")
    application.wait_until(lambda: panel.ui.volumeSelector.currentNode() is second, seconds=20)
    assert not panel.ui.resultBox.visible
    click()
    assert panel.ui.volumeLabel.text.endswith("mL (partial)")
    assert "cuts off the top" in panel.ui.reasonsLabel.text
    panel.ui.volumeSelector.setCurrentNode(ct_node)
    assert panel.review.node is node


def test_a_saved_scene_brings_back_the_result_and_the_settings(application, slicer, ct_node, panel, click, tmp_path):
    panel.ui.threadsBox.value = 1
    click()
    shown = panel.ui.volumeLabel.text, panel.ui.attenuationLabel.text
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    panel.ui.threadsBox.value = 2
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    application.wait_until(lambda: panel.ui.resultBox.visible, seconds=20)
    assert (panel.ui.volumeLabel.text, panel.ui.attenuationLabel.text, panel.ui.threadsBox.value) == (*shown, 1)
    assert slicer.util.arrayFromVolume(panel.review.node.GetNodeReference("LiverACM.Uncertainty")).max() > 10


def test_a_case_in_the_training_set_is_replaced_only_on_a_yes(application, ct_node, panel, click, tmp_path):
    click()
    panel.ui.trainingPath.currentPath = str(tmp_path / "set")
    panel.ui.trainingButton.click()
    (labels,) = tmp_path.glob("set/*/labels.nii.gz")
    for application.answer in False, True:
        labels.write_text("earlier")
        panel.ui.trainingButton.click()
        assert (labels.read_bytes() != b"earlier") == application.answer


@pytest.mark.parametrize("fault", ["No CT", "MR", "several values", "does not exist"])
def test_a_bad_input_gets_a_plain_message(application, slicer, panel, click, scans, fault):
    if fault != "No CT":
        volume = application.load_volume(scans / "example-mr.nii.gz")
    if fault == "several values":
        volume.GetImageData().AllocateScalars(sys.modules["vtk"].VTK_UNSIGNED_CHAR, 3)
    if fault == "does not exist":
        panel.ui.modelPath.currentPath = "<b>missing</b>.npz"
    click()
    assert fault in panel.ui.messageLabel.text
    assert (panel.ui.messageLabel.visible, results(slicer)) == (True, [])
    assert_idle(panel)


def test_an_erased_liver_is_saved_as_absent_only_on_a_yes(application, ct_node, panel, click, tmp_path):
    click().GetSegmentation().RemoveSegment("liver")
    panel.ui.trainingPath.currentPath = str(tmp_path / "set")
    for application.answer in False, True:
        panel.ui.trainingButton.click()
        saved = [json.loads(path.read_bytes()) for path in tmp_path.glob("set/*/case.json")]
        assert [(case["annotated"], case["model_labelled"]) for case in saved] == [([1], [])] * application.answer
    assert "Erased: Liver" in application.questions[0]


def test_a_results_notes_are_shown(ct_node, panel, click):
    node = click()
    summary = json.loads(node.GetAttribute("LiverACM.Summary"))
    node.SetAttribute("LiverACM.Summary", json.dumps(summary | {"notes": ["A note."]}))
    panel.review.refresh()
    assert (panel.ui.reasonsLabel.visible, "A note." in panel.ui.reasonsLabel.text) == (True, True)


@pytest.mark.parametrize(
    ("image_type", "label", "text"),
    [
        ("AXIAL", "attenuationLabel", " HU"),
        (None, "attenuationLabel", " HU"),
        ("VNC", "attenuationLabel", " HU (virtual unenhanced image)"),
        ("IODINE", "messageLabel", "a map of iodine or another material; choose the CT itself."),
    ],
)
def test_a_spectral_image_is_named_and_a_map_is_refused(
    slicer, ct_node, panel, click, slices, tmp_path, monkeypatch, image_type, label, text
):
    if image_type:  # else the file has gone since it was loaded
        altered(slices[:1], ImageType=["DERIVED", "PRIMARY", image_type])[0].save_as(tmp_path / "slice")
    database = SimpleNamespace(fileForInstance={"1.2": str(tmp_path / "slice")}.get)
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    ct_node.SetAttribute("DICOM.instanceUIDs", "1.2 1.3")
    click()
    assert getattr(panel.ui, label).text.endswith(text)


def test_no_liver_is_said_plainly(slicer, ct_node, panel, click):
    slicer.util.arrayFromVolume(ct_node)[...] = -1000
    click()
    assert (panel.ui.statusLabel.text, panel.ui.volumeLabel.text) == ("No liver in this scan", "0 mL")
    assert not panel.ui.nextPlaceButton.enabled


def test_a_double_click_runs_once(slicer, ct_node, panel, click):
    panel.ui.segmentButton.click()
    panel.segment()
    click()
    assert len(results(slicer)) == 1


def test_deleting_the_result_or_its_segment_leaves_the_panel_usable(application, slicer, ct_node, panel, click):
    click().GetSegmentation().RemoveSegment("liver")
    application.wait_until(lambda: panel.ui.volumeLabel.text == "0 mL", seconds=20)
    slicer.mrmlScene.RemoveNode(panel.review.node)
    assert not panel.ui.resultBox.visible
    assert click() is not None
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 2  # the CT, and one overlay


@pytest.mark.parametrize("moment", ["at once", "while working"])
@pytest.mark.parametrize("fault", ["cancel", "delete the volume", "close the scene", "kill the worker"])
def test_an_interrupted_run_ends_the_worker_and_leaves_nothing(
    application, slicer, process, ct_node, panel, click, scans, tmp_path, monkeypatch, caplog, capfd, fault, moment
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process.stop_worker()
    panel.ui.threadsBox.value = 1
    panel.ui.segmentButton.click()
    worker = process.Job.worker
    if moment == "while working":
        application.wait_until(lambda: "stage" in panel.job.progress)
        assert panel.ui.progressBar.format != "Starting"
    {
        "cancel": panel.ui.cancelButton.click,
        "delete the volume": lambda: slicer.mrmlScene.RemoveNode(ct_node),
        "close the scene": slicer.mrmlScene.Clear,
        "kill the worker": worker.process.kill,
    }[fault]()
    application.wait_until(lambda: panel.job is None and worker.process.poll() is not None, seconds=60)
    assert ("ended unexpectedly" if fault == "kill the worker" else "Cancelled") in panel.ui.messageLabel.text
    assert (results(slicer), list(tmp_path.iterdir())) == ([], [])
    assert "Planted" not in caplog.text + repr(capfd.readouterr())
    assert_idle(panel)

    if moment == "at once":
        panel.ui.volumeSelector.setCurrentNode(application.load_volume(scans / "example-ct.nii.gz"))
        assert click() is not None


def test_unloading_the_panel_ends_the_worker(application, extension, process, logic, ct_node):
    logic.segment(ct_node)
    worker = process.Job.worker
    application.close_panel(application.open_panel(extension.LiverACMWidget))
    application.wait_until(lambda: worker.process.poll() is not None, seconds=60)
    assert process.Job.worker is None


def test_cancel_ends_the_interpreter_behind_a_launcher(application, launcher, process, ct_node, panel):
    panel.ui.segmentButton.click()
    worker = process.Job.worker
    application.wait_until(lambda: worker.pid)
    assert worker.pid != worker.process.pid
    panel.ui.cancelButton.click()
    application.wait_until(lambda: not psutil.pid_exists(worker.pid), seconds=60)


def test_without_the_liver_the_first_organ_takes_its_place(application, ct_node, panel):
    panel.segment(["spleen", "right kidney"])
    application.wait_until(lambda: panel.job is None)
    ui = panel.ui
    assert (ui.volumeNote.text, ui.statusLabel.text, ui.outsideButton.text) == (
        "Spleen",
        "No problem found",
        "Not spleen",
    )
    assert (ui.organNamesLabel.text, ui.organStatusLabel.text) == ("Right kidney:", "look closely")
    assert (ui.reasonsLabel.text, "cuts off the bottom of the right kidney" in ui.organReasonsLabel.text) == ("", True)


def test_a_scene_of_format_1_opens_with_its_edits(application, slicer, panel):
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / "scene-1.mrb"), True)
    application.wait_until(lambda: panel.ui.resultBox.visible, seconds=30)
    assert (panel.ui.volumeLabel.text, panel.ui.organsRow.visible) == ("342 mL", False)
    assert "Edited" in panel.ui.reasonsLabel.text
    panel.ui.nextPlaceButton.click()
    assert panel.ui.placeLabel.text.startswith("Place 1 of")
    assert not panel.ui.keepButton.visible
    panel.logic.mark_reviewed(panel.review.node)
    assert panel.review.node.GetSegmentation().GetSegment("liver").GetName().startswith("Liver (edited, reviewed")
    assert panel.ui.volumeLabel.text == "342 mL"


def test_a_scene_of_format_1_with_all_organs_opens_with_its_edits(application, slicer, panel):
    assert slicer.mrmlScene.ReadFromMRB(str(STORED / "scene-1-organs.mrb"), True)
    application.wait_until(lambda: panel.ui.resultBox.visible, seconds=30)
    assert panel.review.node.GetSegmentation().GetNumberOfSegments() == 8
    assert panel.ui.volumeLabel.text == "601 mL"
    assert panel.ui.organVolumesLabel.text.split("\n")[:2] == ["26 mL", "not found"]
    assert [organ.name for organ in sys.modules["LiverACMSlicer.measuring"].measure(panel.review.node).edited] == [
        "spleen"
    ]
