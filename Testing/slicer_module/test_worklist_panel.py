import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, Worklist, batch
from Testing.conftest import STORED
from Testing.phantoms import torso, voxels_of

MODEL = STORED / "model-1.npz"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scans").mkdir()
    for name, seed, order in ("Doe", 99, "LPS"), ("Roe", 98, "RPS"):  # the second is stored as its mirror image
        sitk.WriteImage(sitk.DICOMOrient(torso(seed)[0], order), tmp_path / f"scans/{name}.nii")
    return tmp_path / "scans"


def erase_top(slicer, node):
    volume = node.GetNodeReference("LiverACM.CT")
    mask = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume)
    mask[mask.any(axis=(1, 2)).nonzero()[0][-3:]] = 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(mask, node, "liver", volume)
    return mask


def names(slicer):
    kinds = "vtkMRMLScalarVolumeNode", "vtkMRMLSegmentationNode"
    return [node.GetName() for kind in kinds for node in slicer.util.getNodesByClass(kind)]


def test_the_panel_runs_a_batch_and_leads_through_it_without_losing_an_edit(application, slicer, panel, folder):
    def wait(message=""):
        application.wait_until(lambda: panel.job is None)
        assert panel.ui.messageLabel.text == message

    ui, out = panel.worklist.ui, folder.with_name("out")
    assert (ui.worklistBox.collapsed, ui.acceptButton.visible) == (True, False)
    ui.scansPath.currentPath, ui.resultsPath.currentPath = str(folder), str(out)
    panel.ui.modelPath.currentPath = str(MODEL)
    ui.runButton.click()
    wait()
    first, second = Worklist(out).cases()
    assert ui.caseList.item(0).text().startswith(f"Case {first.case}: Dice ")
    application.click_in_list(ui.caseList, 0)
    wait()
    node = panel.review.node
    assert (panel.ui.volumeLabel.text, ui.acceptButton.visible) == (f"{first.liver_ml:.0f} mL", True)
    assert not any(name in "".join(names(slicer)) for name in ("Doe", "Roe"))
    mask = erase_top(slicer, node)

    application.answer = False
    application.click_in_list(ui.caseList, 1)
    wait("Cancelled.")
    assert (panel.review.node, ui.caseList.currentRow, len(application.questions)) == (node, 0, 1)
    panel.ui.reviewerEdit.text = "Ann"
    ui.acceptButton.click()
    wait()
    assert np.array_equal(voxels_of(sitk.ReadImage(out / first.labels)), mask)
    assert (f"Case {second.case}" in names(slicer), len(names(slicer)), ui.caseList.currentRow) == (True, 3, 1)
    assert ui.caseList.item(0).text().endswith("edited, ✓ reviewed")
    ui.acceptButton.click()
    wait()
    assert (names(slicer), ui.acceptButton.visible, ui.countLabel.text[:15]) == ([], False, "2 of 2 reviewed")
    assert [(row.edited, row.reviewed_by) for row in Worklist(out).cases()] == [("liver", "Ann"), ("", "Ann")]


def test_the_console_is_refused_what_would_lose_work(slicer, logic, folder):
    batch(folder, out := folder.with_name("out"), model=MODEL)
    first, second = logic.cases(out)
    node = logic.open_case(out, second.case)
    erase_top(slicer, node)
    with pytest.raises(InputError, match="not saved"):
        logic.open_case(out, first.case)
    with pytest.raises(InputError, match="not saved"):
        logic.batch(folder, out)
    node = logic.open_case(out, second.case, discard=True)
    volume = node.GetNodeReference("LiverACM.CT")
    tumour = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume) - erase_top(slicer, node)
    node.GetSegmentation().AddEmptySegment("own", "Tumour")
    slicer.util.updateSegmentBinaryLabelmapFromArray(tumour, node, "own", volume)
    with pytest.raises(InputError, match="own segments"):
        logic.accept_and_next(node)
    following = logic.accept_and_next(node, discard=True)
    assert following.GetNodeReference("LiverACM.CT").GetName() == f"Case {first.case}"
    assert (logic.cases(out)[1].liver_ml, bool(logic.cases(out)[1].reviewed)) == (second.liver_ml, True)

    logic.mark_reviewed(following)
    with pytest.raises(InputError, match="not saved"):
        logic.open_case(out, second.case)
    Worklist(out).accept(first.case, by="Someone else")
    with pytest.raises(InputError, match="has changed since it was opened"):
        logic.accept_and_next(following)
    assert slicer.mrmlScene.IsNodePresent(following)
