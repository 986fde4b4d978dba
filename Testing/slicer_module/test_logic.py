import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from LiverACMLib.cli import main
from LiverACMLib.scan.overlap import dice
from LiverACMLib.structures import LIVER
from LiverACMLib.training.cases import all_cases, load_case
from Testing.phantoms import geometry, voxels_of


def mask_of(slicer, node, volume):
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume) > 0


def measure(node):
    return sys.modules["LiverACMSlicer.measuring"].measure(node)


def expected_mask(result):
    return voxels_of(sitk.DICOMOrient(result.labels, "RAS")) > 0


def test_the_module_registers(application, extension):
    parent = SimpleNamespace()
    extension.LiverACM(parent)
    application.when_started.pop()()
    assert sys.modules["LiverACMSlicer.watching"].watcher.cache_info().currsize
    assert (parent.title, parent.categories) == ("LiverACM", ["Segmentation"])


def test_segment_gives_the_cores_result_with_no_window(slicer, logic, ct_node, small_ct, small_result):
    node = logic.segment(ct_node)
    assert slicer.util.mainWindow() is None
    assert np.array_equal(mask_of(slicer, node, ct_node), expected_mask(small_result))
    liver = measure(node)
    assert liver.volume_ml == pytest.approx(small_result.volumes_ml["liver"], abs=0.06)
    assert liver.mean_hu(ct_node) == pytest.approx(voxels_of(small_ct)[voxels_of(small_result.labels) > 0].mean())
    place = json.loads(node.GetAttribute("LiverACM.Summary"))["uncertain_places"][0]
    assert place["ras"] == pytest.approx(np.multiply(small_result.uncertain_places[0].lps_mm, [-1, -1, 1]), abs=0.11)

    overlay, to_index = node.GetNodeReference("LiverACM.Uncertainty"), sys.modules["vtk"].vtkMatrix4x4()
    overlay.GetRASToIJKMatrix(to_index)
    i, j, k, _ = np.rint(to_index.MultiplyPoint([*place["ras"], 1])).astype(int)
    doubt = slicer.util.arrayFromVolume(overlay)
    assert doubt[k, j, i] >= 20  # where the tint begins


def test_a_partial_liver_says_so_in_a_saved_segmentation(slicer, application, logic, scans, tmp_path):
    node = logic.segment(application.load_volume(scans / "example-ct.nii.gz"))
    node.AddDefaultStorageNode(str(tmp_path / "liver.seg.nrrd"))
    node.GetStorageNode().SetFileName(str(tmp_path / "liver.seg.nrrd"))
    assert node.GetStorageNode().WriteData(node)
    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "liver.seg.nrrd"))
    segment = loaded.GetSegmentation().GetSegment("liver")
    assert segment.GetName() == "Liver (automatic, not reviewed; status review; partial)"
    assert "SCT^10200004^Liver" in segment.GetTerminology()
    assert np.multiply(segment.GetColor(), 255) == pytest.approx([221, 130, 101], abs=0.01)
    assert b"LiverACM.Partial:true" in (tmp_path / "liver.seg.nrrd").read_bytes()


def test_under_a_linear_transform_the_mask_follows_and_the_volume_is_the_worlds(slicer, logic, ct_node, small_result):
    # The header is upside down and the transform mends it, besides moving and enlarging the scan.
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix = np.diag([1.05, 1.05, -1.05, 1])
    matrix[:3, 3] = 30, -12, 50
    slicer.util.updateTransformMatrixFromArray(node, matrix)
    ct_node.SetIJKToRASDirections([[1, 0, 0], [0, 1, 0], [0, 0, -1]])
    ct_node.SetAndObserveTransformNodeID(node.GetID())
    result = logic.segment(ct_node)
    assert dice(mask_of(slicer, result, ct_node), expected_mask(small_result)) > 0.98
    assert measure(result).volume_ml == pytest.approx(small_result.volumes_ml["liver"] * 1.05**3, rel=0.02)
    assert not measure(result).edited
    assert "upside down" not in result.GetAttribute("LiverACM.Summary")


def test_under_an_acquisition_transform_the_volume_is_the_true_one(slicer, logic, ct_node, small_result, tmp_path):
    # As Slicer's DICOM import does for tilt and uneven slices: a grid, here one that shears and stretches by a tenth.
    vtk = sys.modules["vtk"]
    field = vtk.vtkImageData()
    field.SetDimensions(2, 2, 2)
    field.SetOrigin(-1000, -1000, -1000)
    field.SetSpacing(2000, 2000, 2000)
    field.AllocateScalars(vtk.VTK_DOUBLE, 3)
    for corner in range(8):
        field.GetPointData().GetScalars().SetTuple3(corner, 0, *np.multiply([200, 100], 1 if corner > 3 else -1))
    grid, node = slicer.vtkOrientedGridTransform(), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    grid.SetDisplacementGridData(field)
    node.SetAndObserveTransformToParent(grid)
    ct_node.SetAndObserveTransformNodeID(node.GetID())
    before = slicer.util.arrayFromVolume(ct_node).copy()

    result = logic.segment(ct_node)
    assert np.array_equal(slicer.util.arrayFromVolume(ct_node), before)
    assert dice(mask_of(slicer, result, ct_node), expected_mask(small_result)) > 0.96
    assert measure(result).volume_ml == pytest.approx(1.1 * small_result.volumes_ml["liver"], rel=0.02)
    assert measure(result).mean_hu(ct_node) == pytest.approx(before[expected_mask(small_result)].mean(), abs=2)
    saved = sitk.ReadImage(logic.add_to_training_set(result, tmp_path / "set") / "labels.nii.gz")
    assert voxels_of(saved).sum() * np.prod(saved.GetSpacing()) / 1000 == pytest.approx(measure(result).volume_ml)
    volume_ml, place = measure(result).volume_ml, logic.summary(result)["uncertain_places"][0]
    change_ml = logic.settle(result, place, keep=False)["liver"]
    assert (change_ml < 0, measure(result).volume_ml) == (
        place["inside"],
        pytest.approx(volume_ml + change_ml, abs=0.1),
    )


def test_any_organs_may_be_asked_for(slicer, logic, ct_node, small_organs):
    node = logic.segment(ct_node, organs=iter(["kidneys"]))
    assert list(node.GetSegmentation().GetSegmentIDs()) == ["right_kidney", "left_kidney"]
    assert measure(node).volume_ml == pytest.approx(small_organs.volumes_ml["right kidney"], rel=0.05)
    with pytest.raises(InputError, match="no organ called 'brain'"):
        logic.segment(ct_node, organs="liver,brain")


def test_the_worker_stays_warm_and_ends_when_slicer_does(logic, process, ct_node):
    logic.segment(ct_node)
    worker = process.Job.worker
    logic.segment(ct_node)
    assert process.Job.worker is worker
    worker.process.stdin.close()  # all that a crash of Slicer leaves behind
    assert worker.process.wait(timeout=60) == 0


def test_a_batch_goes_past_a_bad_scan_and_adds_only_a_table(slicer, logic, small_ct, small_result, tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.nii").write_text("not a scan")
    sitk.WriteImage(small_ct, tmp_path / "scans/b.nrrd")
    before = set(slicer.mrmlScene.GetNodes())
    table = logic.batch(tmp_path / "scans", tmp_path / "out")
    assert [node for node in set(slicer.mrmlScene.GetNodes()) - before if not node.GetHideFromEditors()] == [table]
    assert [table.GetCellText(row, 3) for row in range(2)] == ["failed", small_result.status]
    assert table.GetTable().GetColumnByName("liver_ml").GetValue(1) == small_result.volumes_ml["liver"]
    assert (tmp_path / "out/results.csv").exists()


def test_a_training_case_holds_the_edits_and_no_name(slicer, logic, ct_node, small_ct, tmp_path):
    node = logic.segment(ct_node)
    edited = mask_of(slicer, node, ct_node).astype(np.uint8)
    edited[:30] = 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(edited, node, "liver", ct_node)
    case = logic.add_to_training_set(node, tmp_path / "set")

    (found,) = all_cases(tmp_path / "set")
    assert (found.path, load_case(found, [LIVER]).model_labelled) == (case, set())
    ct, labels = sitk.ReadImage(found.ct), sitk.ReadImage(found.labels)
    assert np.array_equal(voxels_of(labels), edited)
    assert np.array_equal(voxels_of(ct), slicer.util.arrayFromVolume(ct_node))
    assert geometry(ct) == pytest.approx(geometry(sitk.DICOMOrient(small_ct, "RAS")), abs=1e-4)
    headers = [image.GetMetaData(key) for image in (ct, labels) for key in image.GetMetaDataKeys()]
    assert "Planted" not in repr([headers, list(tmp_path.rglob("*")), (case / "case.json").read_text()])
    with pytest.raises(FileExistsError):
        logic.add_to_training_set(node, tmp_path / "set")


@pytest.mark.parametrize("change", ["none", "one voxel less", "one voxel moved", "all moved"])
def test_edited_means_that_voxels_changed(slicer, logic, ct_node, change):
    node = logic.segment(ct_node)
    mask = mask_of(slicer, node, ct_node).astype(np.uint8)
    if change.startswith("one voxel"):
        mask.flat[np.flatnonzero(mask)[1000]] = 0
        mask.flat[np.flatnonzero(mask)[0] - 1] = change == "one voxel moved"
    mask = np.roll(mask, change == "all moved", axis=2)
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask, node, "liver", ct_node)
    assert bool(measure(node).edited) == (change != "none")


@pytest.mark.parametrize("cropped", [False, True])
def test_a_transform_or_a_saved_scene_is_no_edit(slicer, logic, ct_node, tmp_path, cropped):
    node, transform = logic.segment(ct_node), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, np.diag([1.1, -1.1, 1.1, 1]))
    for moved in node, ct_node:
        moved.SetAndObserveTransformNodeID(transform.GetID())
        moved.HardenTransform()
    assert not measure(node).edited
    node.AddDefaultStorageNode()
    node.GetStorageNode().SetCropToMinimumExtent(cropped)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    assert not measure(slicer.util.getNode("Liver")).edited


def test_training_runs_in_the_worker_and_refuses_too_few_cases(logic, tmp_path):
    with pytest.raises(InputError, match="at least 3 patients"):
        logic.train(tmp_path, tmp_path / "model.npz")


def test_the_self_test_passes_on_a_liver_and_fails_on_none(slicer, extension, ct_node, monkeypatch):
    monkeypatch.setitem(sys.modules, "SampleData", SimpleNamespace(downloadSample={"CTLiver": ct_node}.__getitem__))
    extension.LiverACMTest().runTest()
    slicer.util.arrayFromVolume(ct_node)[...] = -1000
    with pytest.raises(AssertionError, match="not an adult's liver"):
        extension.LiverACMTest().runTest()


def test_slicer_opens_the_command_lines_seg_nrrd(slicer, ct_node, small_ct, small_result, tmp_path):
    sitk.WriteImage(small_ct, tmp_path / "ct.mha")
    assert main(["segment", str(tmp_path / "ct.mha"), "-o", str(tmp_path / "liver.seg.nrrd")]) == 0
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "liver.seg.nrrd"))
    assert np.array_equal(mask_of(slicer, node, ct_node), expected_mask(small_result))
    segment = node.GetSegmentation().GetSegment("liver")
    assert segment.GetName() == f"Liver (automatic, not reviewed; status {small_result.status})"
    assert "SCT^10200004^Liver" in segment.GetTerminology()
    assert np.multiply(segment.GetColor(), 255) == pytest.approx([221, 130, 101], abs=0.01)


def test_a_batch_goes_on_when_its_worker_dies(application, logic, process, small_ct, tmp_path, monkeypatch):
    (tmp_path / "scans").mkdir()
    for name in "abc":
        sitk.WriteImage(small_ct, tmp_path / f"scans/{name}.nrrd")

    def kill_at_the_second_case():
        if process.Job.running and process.Job.running.progress.get("case") == 2:
            process.Job.worker.process.kill()

    monkeypatch.setattr(application, "processEvents", kill_at_the_second_case)
    table = logic.batch(tmp_path / "scans", tmp_path / "out")
    assert [table.GetCellText(row, 3) == "failed" for row in range(3)] == [False, True, False]
