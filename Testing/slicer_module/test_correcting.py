import json
import sys

import numpy as np
import pytest


@pytest.fixture
def node(ct_node, click):
    return click()


@pytest.fixture
def liver(slicer, ct_node):
    return lambda node: slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", ct_node) > 0


@pytest.fixture
def leak(application, panel, node, ct_node):
    """Painted into the liver; gives its mask and its middle."""
    from Testing.standins.leaks import leak_beside

    mask, ras = leak_beside(node, ct_node)
    panel.ui.editButton.click()
    application.editor.stroke(mask)
    return mask, ras


def press(application, panel, button):
    button.click()
    application.wait_until(lambda: panel.job is None)
    assert not panel.ui.messageLabel.text


def summary_of(node):
    return json.loads(node.GetAttribute("LiverACM.Summary"))


def index_of(volume, ras):
    to_world = sys.modules["LiverACMSlicer.volumes"].placed_voxels(volume).to_world
    return tuple(np.rint(np.linalg.solve(to_world, [*ras, 1]))[2::-1].astype(int))


def test_a_click_removes_a_leak_and_undo_keeps_what_was_drawn_since(
    application, slicer, ct_node, panel, node, leak, liver
):
    ui, (mask, ras), leaking = panel.ui, leak, liver(node)
    assert not ui.undoButton.visible
    ui.outsideButton.click()
    application.click_in_slice(ras)
    application.wait_until(lambda: ui.undoButton.visible or ui.messageLabel.text, seconds=120)
    assert liver(node)[mask].mean() < 0.5
    lost_ml = (leaking.sum() - liver(node).sum()) * np.prod(ct_node.GetSpacing()) / 1000
    assert ui.changeLabel.text == f"Liver \N{MINUS SIGN}{lost_ml:.0f} mL"
    assert ui.volumeLabel.text == f"{summary_of(node)['volumes_ml']['liver']:.0f} mL"
    application.wait_until(lambda: node.GetSegmentation().ContainsRepresentation("Closed surface"), seconds=60)

    application.click_in_slice(ras, right=True)
    assert not ui.outsideButton.checked
    assert not slicer.app.applicationLogic().GetInteractionNode().GetPlaceModePersistence()
    lowest = np.flatnonzero(leaking.any(axis=(1, 2)))[0]
    application.editor.erase_slices(lowest, lowest)
    ui.undoButton.click()
    leaking[lowest] = False
    assert np.array_equal(liver(node), leaking)
    assert (ui.undoButton.visible, f"+{lost_ml:.0f} mL" in ui.changeLabel.text) == (False, True)


def test_clicks_spare_what_was_drawn_by_hand_and_earlier_clicks(application, ct_node, panel, node, liver):
    automatic, logic = liver(node), panel.logic
    place = next(place for place in summary_of(node)["uncertain_places"] if not place["inside"])
    k, j, i = index_of(ct_node, place["ras"])
    logic.correct(node, inside=[place["ras"]])
    gained = liver(node) & ~automatic
    logic.undo(node)

    # A line is erased through the gap's edge, and a point in the gap is said not to be liver.
    gained[k - 1 : k + 2, j - 3 : j + 4, i - 3 : i + 4] = False
    earlier = np.argwhere(gained)[0]
    to_world = sys.modules["LiverACMSlicer.volumes"].placed_voxels(ct_node).to_world
    assert logic.correct(node, outside=[(to_world @ [*earlier[::-1], 1])[:3]]) == {}
    erased = np.zeros_like(automatic)
    erased[k - 3 : k + 4, j - 8 : j + 9, i - 8 : i + 9] = automatic[k - 3 : k + 4, j - 8 : j + 9, i - 8 : i + 9]
    panel.ui.editButton.click()
    application.editor.stroke(erased, erase=True)
    assert logic.correct(node, inside=[place["ras"]])["liver"] > 0
    now = liver(node)
    assert (now[k, j, i], now[tuple(earlier)], erased.any(), now[erased].any()) == (True, False, True, False)
    assert summary_of(node)["volumes_ml"]["liver"] == pytest.approx(
        now.sum() * np.prod(ct_node.GetSpacing()) / 1000, abs=0.1
    )


@pytest.mark.usefixtures("scans")
def test_a_place_is_kept_or_corrected_even_in_a_saved_scene(application, slicer, panel, node, tmp_path):
    ui, (first, second, *_) = panel.ui, summary_of(node)["uncertain_places"]
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    application.wait_until(lambda: ui.resultBox.visible, seconds=30)
    before, volume = summary_of(node := panel.review.node), ui.volumeLabel.text
    ui.nextPlaceButton.click()
    assert f"{first['volume_ml']:.0f} mL in the {first['where']}" in ui.placeLabel.text
    press(application, panel, ui.keepButton)
    after = summary_of(node)
    assert (ui.volumeLabel.text, after["uncertain_places"][0]["where"]) == (volume, second["where"])
    for key in "confidence", "status", "reasons", "model", "edited", "stamps":
        assert after[key] == before[key]

    is_inside = after["uncertain_places"][0]["inside"]
    assert ui.changeButton.text == ("Remove" if is_inside else "Add")
    press(application, panel, ui.changeButton)
    assert (summary_of(node)["volumes_ml"]["liver"] < after["volumes_ml"]["liver"]) == is_inside
    assert node.GetSegmentation().GetSegment("liver").GetName().startswith("Liver (edited, not reviewed")


@pytest.mark.parametrize("going", ["CT", "scene"])
def test_the_worker_keeps_the_scan_until_it_changes_or_goes(slicer, process, ct_node, logic, monkeypatch, going):
    node, sent, send = logic.segment(ct_node), [], process.Worker.send
    monkeypatch.setattr(process.Worker, "send", lambda *all: sent.append((all[1]["call"], *all[2])) or send(*all))
    before = logic.summary(node)["mean_hu"]["liver"]
    slicer.util.arrayFromVolume(ct_node)[...] += 10
    slicer.util.arrayFromVolumeModified(ct_node)
    assert logic.summary(node)["mean_hu"]["liver"] == pytest.approx(before + 10, abs=0.11)
    slicer.mrmlScene.RemoveNode(ct_node) if going == "CT" else slicer.mrmlScene.Clear()
    assert sent == [("jobs.describe",), ("jobs.describe", "ct"), ("jobs.forget",)]


def test_a_click_draws_a_segment_that_was_removed_anew(ct_node, logic, liver):
    node = logic.segment(ct_node)
    centre = sys.modules["LiverACMSlicer.measuring"].measure(node).centre_ras
    node.GetSegmentation().RemoveSegment("liver")
    assert logic.correct(node, inside=[centre])["liver"] > 0
    assert liver(node)[index_of(ct_node, centre)]
    assert node.GetSegmentation().GetSegment("liver").GetName().startswith("Liver (edited")


def test_a_point_that_cannot_be_used_changes_nothing(ct_node, logic):
    node = logic.segment(ct_node)
    for fault, arguments in {
        "outside the scan": {"inside": [[0, 0, 9000]]},
        "three numbers": {"inside": [0, 0, 0]},
        "one organ of the result": {"organ": "spleen"},
    }.items():
        with pytest.raises(ValueError, match=fault):
            logic.correct(node, **arguments)
    with pytest.raises(ValueError, match="no click to undo"):
        logic.undo(node)


def test_a_tumour_that_is_cut_out_still_counts_and_all_organs_keeps_the_corrected_liver(
    application, slicer, ct_node, panel, node, liver, small_organs
):
    from scipy import ndimage

    ui, automatic, volume = panel.ui, liver(node), panel.ui.volumeLabel.text
    depth = ndimage.distance_transform_cdt(automatic)
    ui.editButton.click()
    application.editor.setCurrentSegmentID(node.GetSegmentation().AddEmptySegment("own", "Segment_2"))
    application.editor.stroke(depth > 0.5 * depth.max())
    assert liver(node).sum() < automatic.sum()
    application.wait_until(lambda: "counted as liver" in ui.reasonsLabel.text, seconds=30)
    assert ui.volumeLabel.text == volume
    to_world = sys.modules["LiverACMSlicer.volumes"].placed_voxels(ct_node).to_world
    with pytest.raises(ValueError, match="segment of your own"):
        panel.logic.correct(node, outside=[(to_world @ [*np.argwhere(depth == depth.max())[0][::-1], 1])[:3]])

    application.editor.setCurrentSegmentID("liver")
    application.editor.erase_slices(0, lowest := np.flatnonzero(automatic.any(axis=(1, 2)))[3])
    automatic[: lowest + 1] = False
    press(application, panel, ui.allOrgansButton)
    organs = panel.review.node
    assert organs is not node
    assert np.array_equal(liver(organs), automatic)
    assert organs.GetSegmentation().GetSegment("own")
    summary = summary_of(organs)
    assert (summary["edited"], summary["volumes_ml"]["spleen"]) == (["liver"], small_organs.volumes_ml["spleen"])

    ui.organBox.currentIndex = 1
    assert (ui.outsideButton.text, ui.insideButton.text) == ("Not spleen", "Spleen")
    spleen = np.argwhere(slicer.util.arrayFromSegmentBinaryLabelmap(organs, "spleen", ct_node))
    ui.outsideButton.click()
    application.click_in_slice((to_world @ [*spleen[len(spleen) // 2][::-1], 1])[:3])
    application.wait_until(lambda: ui.undoButton.visible or ui.messageLabel.text, seconds=120)
    assert (ui.changeLabel.text[:8], summary_of(organs)["edited"]) == ("Spleen \N{MINUS SIGN}", ["liver", "spleen"])
    assert np.array_equal(liver(organs), automatic)
