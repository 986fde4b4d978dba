import json
import sys

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from Testing.dicoms import altered, saved
from Testing.phantoms import voxels_of


def name_of(node):
    return node.GetSegmentation().GetSegment("liver").GetName()


def export(application, panel, kind, path):
    box = panel.ui.formatBox
    box.currentIndex = next(index for index in range(box.count) if box.itemText(index).startswith(kind))
    application.file_to_save = path
    panel.ui.exportButton.click()
    application.wait_until(lambda: panel.job is None)
    assert panel.ui.messageLabel.text.startswith("Exported")


def test_a_sign_off_is_saved_and_exported_and_an_edit_takes_it_back(
    application, slicer, ct_node, panel, click, tmp_path
):
    ui, node = panel.ui, click()
    ui.reviewerEdit.text = "Dr <b>Ö|:"
    ui.reviewedButton.click()
    application.wait_until(lambda: panel.job is None)
    assert ui.reviewedLabel.text.startswith("Reviewed by Dr <b>Ö|:, 20")
    assert (ui.reviewedButton.visible, name_of(node)) == (False, "Liver (automatic, reviewed; status ok)")
    assert not any("DICOM" in ui.formatBox.itemText(index) for index in range(ui.formatBox.count))
    ui.titleEdit.text = "Case <7>"
    export(application, panel, "Report", tmp_path / "report")
    assert "Case &lt;7&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")
    export(application, panel, "Slicer", tmp_path / "liver.seg.nrrd")

    shown = ui.reviewedLabel.text
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    application.wait_until(lambda: ui.resultBox.visible, seconds=30)
    assert ui.reviewedLabel.text == shown
    node = panel.review.node
    ui.editButton.click()

    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "liver.seg.nrrd"))
    application.wait_until(lambda: panel.review.node is loaded or ui.messageLabel.text[:1] not in "E", seconds=60)
    assert (ui.reviewedLabel.text, name_of(loaded)) == (shown, name_of(node))

    application.editor.erase_slices(0, 30)  # in the result that the panel no longer shows
    application.wait_until(lambda: name_of(node) == "Liver (edited, not reviewed; status ok)", seconds=30)
    assert not node.GetSegmentation().GetSegment("liver").HasTag("LiverACM.ReviewedAt")
    panel.logic.export(node, tmp_path / "summary.json")
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    ui.resultSelector.setCurrentNode(node)
    assert (summary["reviewed"], summary["edited"], ui.reviewedButton.visible) == (None, ["liver"], True)
    assert f"{summary['volumes_ml']['liver']:.0f} mL" == ui.volumeLabel.text


def test_an_export_has_the_present_labels_and_replaces_nothing_unasked(application, slicer, logic, small_ct, tmp_path):
    sitk.WriteImage(small_ct, tmp_path / "ct.nrrd")
    node = logic.segment(volume := application.load_volume(tmp_path / "ct.nrrd"))
    edited = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume)
    edited[:30] = 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(edited, node, "liver", volume)
    logic.export(node, tmp_path / "liver.nii.gz")
    assert np.array_equal(voxels_of(sitk.ReadImage(tmp_path / "liver.nii.gz")), edited)
    for fault, name, overwrite in (
        ("already exists", "liver.nii.gz", False),
        ("also an input", "ct.nrrd", True),
        ("DICOM module", "liver.dcm", False),
    ):
        with pytest.raises(InputError, match=fault):
            logic.export(node, tmp_path / name, overwrite=overwrite)


def test_a_ct_from_dicom_gives_results_that_refer_to_its_series(
    application, slicer, panel, click, series_folder, slices, tmp_path
):
    volume = application.load_dicom(series_folder)
    application.wait_until(lambda: True)
    node = click()
    panel.ui.editButton.click()
    application.editor.erase_slices(0, len(slices) // 2)
    # A transform in the scene moves the CT and its labels together, and is nothing to the series.
    transform, shift = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode"), np.eye(4)
    shift[2, 3] = 2
    slicer.util.updateTransformMatrixFromArray(transform, shift)
    for moved in volume, node:
        moved.SetAndObserveTransformNodeID(transform.GetID())
    export(application, panel, "DICOM SEG", tmp_path / "seg.dcm")
    seg, mask = pydicom.dcmread(tmp_path / "seg.dcm"), slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == slices[0].SeriesInstanceUID
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    assert np.array_equal(seg.pixel_array.sum(axis=0), mask.sum(axis=0))
    export(application, panel, "DICOM RTSTRUCT", tmp_path / "rt.dcm")
    frames = pydicom.dcmread(tmp_path / "rt.dcm").ReferencedFrameOfReferenceSequence
    assert frames[0].FrameOfReferenceUID == slices[0].FrameOfReferenceUID

    for moved in volume, node:
        moved.HardenTransform()
    with pytest.raises(InputError, match="moved or changed"):
        panel.logic.export(node, tmp_path / "moved.dcm")


def test_a_tilted_series_gets_its_labels_on_its_own_slices(application, slicer, logic, slices, tmp_path):
    # As Slicer's importer leaves it: the slices are stacked straight, and a grid transform shears them into place.
    vtk, first, shear = sys.modules["vtk"], min(one.ImagePositionPatient[2] for one in slices), 0.2
    volume = application.load_dicom(saved(slices, tmp_path / "straight"))
    tilted = altered(slices)
    for one in tilted:
        one.ImagePositionPatient[1] = round(
            one.ImagePositionPatient[1] + shear * (one.ImagePositionPatient[2] - first), 4
        )
    files = {str(number): str(file) for number, file in enumerate(saved(tilted, tmp_path / "tilted").iterdir())}
    volume.SetAttribute("DICOM.instanceUIDs", " ".join(files))
    slicer.dicomDatabase.fileForInstance = files.get
    field = vtk.vtkImageData()
    field.SetDimensions(2, 2, 2)
    field.SetOrigin(-2000, -2000, first - 1000)
    field.SetSpacing(4000, 4000, 2000)
    field.AllocateScalars(vtk.VTK_DOUBLE, 3)
    for corner in range(8):
        field.GetPointData().GetScalars().SetTuple3(corner, 0, shear * (-1000 if corner > 3 else 1000), 0)
    grid, transform = slicer.vtkOrientedGridTransform(), slicer.mrmlScene.AddNewNodeByClass("vtkMRMLGridTransformNode")
    grid.SetDisplacementGridData(field)
    transform.SetAndObserveTransformToParent(grid)
    volume.SetAndObserveTransformNodeID(transform.GetID())

    node = logic.segment(volume)
    logic.export(node, tmp_path / "seg.dcm")
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    volume_ml = seg.pixel_array.sum() * np.prod([*measures.PixelSpacing, measures.SpacingBetweenSlices]) / 1000
    assert volume_ml == pytest.approx(logic.summary(node)["volumes_ml"]["liver"], rel=0.01)


@pytest.mark.parametrize("kind", ["label map", "segmentation"])
def test_a_batch_mask_is_known_again(application, slicer, ct_node, panel, small_organs, tmp_path, kind):
    small_organs.save(path := tmp_path / "ct.labels.nii.gz")
    if kind == "label map":
        slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "labels", 1)
    else:  # with two CTs that it fits, the user says which
        other = slicer.modules.volumes.logic().CloneVolume(slicer.mrmlScene, ct_node, "Other phase")
        slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path))
        application.wait_until(lambda: panel.ui.openButton.visible, seconds=30)
        assert (panel.job, panel.ui.volumeSelector.currentNode()) == (None, other)
        panel.ui.volumeSelector.setCurrentNode(ct_node)
        panel.ui.openButton.click()
    application.wait_until(lambda: panel.review.node or panel.ui.messageLabel.text, seconds=60)
    now = sys.modules["LiverACMSlicer.measuring"].measure(panel.review.node)
    found = {name: volume_ml for name, volume_ml in small_organs.volumes_ml.items() if volume_ml}
    assert {organ.name: round(volume_ml, 1) for organ, volume_ml in now.volumes_ml.items()} == found
    assert (now.edited, panel.ui.openButton.visible, panel.ui.volumeSelector.currentNode()) == ([], False, ct_node)
