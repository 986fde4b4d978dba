"""Layers and plans, through the logic and through the panel."""

import json

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError


def ras_of(lps):
    return [-lps[0], -lps[1], lps[2]]


def mask_of(slicer, node, key, volume):
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, key, volume) > 0


def stored(plan):
    return json.loads(plan.GetAttribute("LiverACM.Plan"))


@pytest.fixture
def settle(application, panel):
    """Wait until layers and plans have caught up with the scene."""
    from LiverACMSlicer.plan_nodes import plans_of
    from LiverACMSlicer.sending import Sent

    def is_settled():
        if panel.job or not panel.planner.plan or (sent := Sent.of(panel.review.node)).has_stale_layers:
            return bool(panel.ui.messageLabel.text)
        return all(stored(one)["is_drawn"] and stored(one)["stamp"] == sent.stamp for one in plans_of(sent.node))

    def wait():
        application.wait_until(is_settled, 60)
        assert not panel.ui.messageLabel.text

    return wait


@pytest.fixture
def planned(panel, ct_node, settle):
    panel.ui.volumeSelector.setCurrentNode(ct_node)
    panel.ui.planButton.click()
    settle()
    return panel.planner


def test_the_logic_gives_what_python_gives(slicer, logic, ct_node, small_layers, tmp_path):
    node = logic.segment(ct_node, layers="all")
    layers, summary = logic.add_layers(node), logic.summary(node)
    assert list(summary["segments_ml"].values()) == list(small_layers.segments_ml.values())
    assert (summary["edited_layers"], summary["edited"]) == ([], [])
    voxel_ml = np.prod(ct_node.GetSpacing()) / 1000
    assert mask_of(slicer, layers["segments"], "segment_4", ct_node).sum() * voxel_ml == pytest.approx(
        summary["segments_ml"]["4"], abs=0.1
    )
    plan = logic.plan(node, "right", height_cm=170, weight_kg=70)
    expected = small_layers.plan("right", height_cm=170, weight_kg=70).summary()
    assert logic.plan_summary(plan) == json.loads(json.dumps(expected))
    logic.export(plan, tmp_path / "plan.json")
    assert json.loads((tmp_path / "plan.json").read_bytes())["plan"]["remnant_ml"] == expected["remnant_ml"]
    with pytest.raises(InputError, match="impossible"):
        logic.plan(node, "right", weight_kg=7000)


@pytest.mark.usefixtures("scans")
def test_a_click_on_a_lesion_is_undone_and_takes_back_a_sign_off(slicer, logic, ct_node, small_layers):
    node = logic.segment(ct_node, layers="lesions")
    logic.mark_reviewed(node)
    assert logic.summary(node)["confirmed"] == ["liver", "lesions"]
    first = small_layers.lesions[0]
    assert logic.correct(node, outside=[ras_of(first.lps_mm)], organ="lesions") == {
        "lesions": pytest.approx(-first.volume_ml, abs=0.1)
    }
    assert (logic.summary(node)["edited_layers"], logic.summary(node)["reviewed"]) == (["lesions"], None)
    logic.undo(node)
    assert (logic.summary(node)["edited_layers"], logic.summary(node)["lesions"][0]["volume_ml"]) == (
        [],
        first.volume_ml,
    )


@pytest.mark.usefixtures("scans")
def test_a_click_on_a_lesion_outside_the_outline_adds_to_the_liver_and_is_undone(slicer, logic, ct_node, small_layers):
    node, point = logic.segment(ct_node, layers="lesions"), small_layers.lesions[0].lps_mm
    liver = mask_of(slicer, node, "liver", ct_node)
    index = sitk.DICOMOrient(small_layers.labels, "RAS").TransformPhysicalPointToIndex(point)
    liver[*(slice(at - 3, at + 3) for at in index[::-1])] = False
    slicer.util.updateSegmentBinaryLabelmapFromArray(liver.view(np.uint8), node, "liver", ct_node)
    assert 2.3 < logic.correct(node, inside=[ras_of(point)], organ="lesions")["liver"] < 5  # the hole is of 2.4 mL
    assert logic.summary(node)["lesions_ml"] == pytest.approx(small_layers.summary()["lesions_ml"], rel=0.15)
    logic.undo(node)
    assert np.array_equal(mask_of(slicer, node, "liver", ct_node), liver)


def test_a_plane_on_a_dicom_series_exports_where_it_lies(application, logic, series_folder, tmp_path):
    node = logic.segment(application.load_dicom(series_folder))
    plan = logic.plan(node, plane=logic.add_plane(node))
    logic.export(plan, tmp_path / "plan.dcm", rtstruct=True)
    remnant = pydicom.dcmread(tmp_path / "plan.dcm").StructureSetROISequence[0]
    assert (remnant.ROIName, remnant.ROIVolume) == (
        "Remnant",
        pytest.approx(logic.plan_summary(plan)["remnant"]["total_ml"], abs=1),
    )
    assert remnant.ROIVolume == pytest.approx(
        logic.plan_summary(logic.plan(node, "right"))["remnant"]["total_ml"], rel=0.15
    )


@pytest.mark.usefixtures("scans")
def test_a_file_with_layers_opens_with_them(slicer, logic, ct_node, small_layers, tmp_path):
    changed = small_layers.corrected(outside=[small_layers.lesions[0].lps_mm], structure="lesions")
    changed.save(tmp_path / "o.seg.nrrd")
    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "o.seg.nrrd"))
    summary = logic.summary(logic.open_labels(loaded, ct_node))
    assert (summary["volumes_ml"], summary["edited"], summary["edited_layers"]) == (changed.volumes_ml, [], ["lesions"])
    assert (len(summary["lesions"]), summary["halves_ml"]) == (len(changed.lesions), changed.halves_ml)


def test_one_click_plans_and_the_figures_follow_the_choices(planned, settle, small_layers):
    ui = planned.ui
    assert ui.remnantLabel.text.lower() == small_layers.plan("right").remnant_in_words()
    ui.segment4Box.click()
    settle()
    assert ui.operationBox.currentText == "Extended right hepatectomy"
    assert ui.remnantLabel.text.lower() == small_layers.plan("extended-right").remnant_in_words()
    ui.weightBox.value, ui.heightBox.value = 70, 17
    settle()
    assert (ui.remnantLabel.text, "impossible" in ui.warningsLabel.text) == ("–", True)


def test_no_figure_stands_beside_a_choice_whose_job_was_cancelled(planned, panel, application):
    planned.ui.segment4Box.click()
    panel.runner.cancel()
    application.wait_until(lambda: "out of date" in planned.ui.warningsLabel.text, 30)
    assert planned.ui.remnantLabel.text == "–"


def test_the_figures_follow_a_plane(planned, settle, application, panel):
    planned.ui.operationBox.currentIndex = planned.ui.operationBox.count - 1
    application.wait_until(lambda: stored(planned.plan)["settings"]["plane"])
    settle()
    plane, before = planned.plan.GetNodeReference("LiverACM.Plane"), stored(planned.plan)["summary"]["remnant_ml"]
    plane.SetOriginWorld(np.add(plane.GetOriginWorld(), np.multiply(plane.GetNormalWorld(), 10)))
    application.wait_until(lambda: stored(planned.plan)["summary"]["remnant_ml"] > before + 40, 30)
    plane.SetOriginWorld([-900, 0, 0])
    application.wait_until(lambda: "none of the liver" in planned.ui.warningsLabel.text, 30)


@pytest.mark.usefixtures("scans")
def test_plans_follow_edits_by_hand_and_come_back_with_the_scene(
    slicer, application, panel, planned, settle, ct_node, tmp_path
):
    planned.ui.newPlanButton.click()
    settle()
    planned.ui.operationBox.currentIndex = 1
    settle()
    node, before = panel.review.node, stored(planned.plan)["summary"]
    panel.inside.ui.editLesionsButton.click()
    painted = mask_of(slicer, node.GetNodeReference("LiverACM.segments"), "segment_3", ct_node)
    application.editor.stroke(painted)
    application.wait_until(lambda: stored(planned.plan)["summary"]["resected_ml"] < before["resected_ml"] - 50, 60)
    settle()
    assert stored(planned.plan)["summary"]["resection"]["total_ml"] == before["resection"]["total_ml"]

    panel.ui.editButton.click()
    application.editor.stroke(painted, erase=True)
    application.wait_until(
        lambda: stored(planned.plan)["summary"]["resection"]["total_ml"] < before["resection"]["total_ml"] - 50, 60
    )
    settle()
    assert mask_of(slicer, node.GetNodeReference("LiverACM.lesions"), "lesions", ct_node)[painted].all()
    assert "drawn outside the liver" in panel.inside.ui.lesionsNotes.text

    shown = planned.ui.remnantLabel.text
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    application.wait_until(lambda: planned.plan is None)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    application.wait_until(lambda: planned.plan is not None)
    settle()
    assert (planned.ui.planList.count, planned.ui.remnantLabel.text) == (2, shown)
    assert panel.logic.summary(panel.review.node)["edited_layers"] == ["lesions"]


@pytest.mark.usefixtures("scans")
def test_the_panel_steps_through_lesions_and_moves_a_boundary(application, panel, planned, settle, small_layers):
    ui, before = panel.inside.ui, stored(planned.plan)["summary"]["remnant_ml"]
    ui.nextLesionButton.click()
    assert ui.insideLabel.text.startswith(
        f"Lesion 1 of {len(small_layers.lesions)}: {small_layers.lesions[0].volume_ml:.1f} mL"
    )
    halves = small_layers.ground.between_halves()
    ui.segmentBox.currentIndex = 3
    ui.boundaryButton.click()
    application.click_in_slice(ras_of(np.add(halves.point, np.multiply(halves.normal, 10))))
    application.wait_until(lambda: "Segment IV +" in ui.insideLabel.text or panel.ui.messageLabel.text, 60)
    settle()
    assert stored(planned.plan)["summary"]["remnant_ml"] > before
    assert "by a click" in ui.segmentsNotes.text
