"""Drive the real panel as a clinician would, on Slicer's real libraries and a stand-in for its application.

Writes to OUT pictures of the panel and the views, scene.mrb, liver.seg.nrrd (the automatic liver alone), and the
corrected liver in each format under exported/. Prints what each step took, and counts the actions from a loaded CT
with a large leak to its corrected DICOM SEG. The leak is painted in, as most scans have none. Then
it plans a right hepatectomy.
"""

import argparse
import csv
import json
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_ACTIONS = 8


class Clinician:
    """Counts each press of a button, click in a view, choice from a list and name that is typed."""

    def __init__(self, application, out):
        import LiverACM

        self.application, self.out, self.actions = application, out, []
        self.panel = application.open_panel(LiverACM.LiverACMWidget)
        self.ui = self.panel.ui

    @property
    def node(self):
        return self.panel.review.node

    @property
    def liver_ml(self):
        return int(self.ui.volumeLabel.text.split()[0])

    def wait_until(self, condition):
        self.application.wait_until(condition, seconds=300)

    def press(self, button):
        """Returns the seconds until its work is done."""
        assert button.visible, button.text
        self.actions.append(button.text)
        started = time.perf_counter()
        button.click()
        self.wait_until(lambda: self.panel.job is None)
        assert self.ui.resultBox.visible, self.ui.messageLabel.text
        assert self.ui.messageLabel.text.startswith("Exported") or not self.ui.messageLabel.text, (
            self.ui.messageLabel.text
        )
        return time.perf_counter() - started

    def click_at(self, ras):
        self.actions.append("click in a slice")
        before = self.ui.changeLabel.text
        self.application.click_in_slice(ras)
        self.wait_until(lambda: self.ui.changeLabel.text != before or self.ui.messageLabel.text)
        assert not self.ui.messageLabel.text, self.ui.messageLabel.text

    def export(self, kind, name):
        box, path = self.ui.formatBox, self.out / "exported" / name
        if not box.currentText.startswith(kind):
            self.actions.append("choose the format")
            box.currentIndex = next(index for index in range(box.count) if box.itemText(index).startswith(kind))
        path.unlink(missing_ok=True)
        self.application.file_to_save = path
        self.press(self.ui.exportButton)
        self.actions += ["type a name", "Save"]
        return path

    def picture(self, name=None, views=None):
        from Testing.standins.screens import four_up

        shown = self.panel.planner.plan or self.node
        self.wait_until(lambda: shown.GetSegmentation().ContainsRepresentation("Closed surface"))
        if views:
            four_up(self.application).save(self.out / views)
        if name:
            self.application.processEvents()
            self.panel.parent.resize(440, self.panel.parent.layout().totalHeightForWidth(440))
            self.application.processEvents()
            self.panel.parent.grab().save(str(self.out / name))


def windowed(volume):
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevel(400, 50)
    return volume


def segment_and_look(user, volume):
    import slicer

    ui, application = user.ui, user.application
    print(f"First click: {user.press(ui.segmentButton):.2f} s")
    print(f"Second click: {user.press(ui.segmentButton):.2f} s, {ui.volumeLabel.text}, {ui.statusLabel.text}")
    node, automatic_ml = user.node, user.liver_ml
    started = time.perf_counter()
    node.RemoveClosedSurfaceRepresentation()
    node.CreateClosedSurfaceRepresentation()
    print(f"Of which the 3-D surface: {time.perf_counter() - started:.2f} s")
    user.picture("panel.png", "views.png")
    node.AddDefaultStorageNode()
    node.GetStorageNode().SetFileName(str(user.out / "liver.seg.nrrd"))
    assert node.GetStorageNode().WriteData(node)

    if ui.nextPlaceButton.enabled:
        ui.uncertaintyBox.checked = True
        user.press(ui.nextPlaceButton)
        user.picture("places-panel.png", "uncertainty.png")
        ui.uncertaintyBox.checked = False
        for button in ui.keepButton, ui.changeButton:
            if button.visible:
                place = f"{ui.placeLabel.text}. {button.text}"
                user.press(button)
                print(f"{place}: {ui.changeLabel.text}")
        while ui.undoButton.visible:
            user.press(ui.undoButton)

    user.press(ui.editButton)
    slices = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume).any(axis=(1, 2)).nonzero()[0]
    application.editor.erase_slices(0, int(slices.mean()))
    user.wait_until(lambda: user.liver_ml < automatic_ml)
    print(f"After erasing half: {ui.volumeLabel.text}")
    application.editor.logic.Undo()
    user.wait_until(lambda: user.liver_ml == automatic_ml)
    print(f"After undo: {ui.volumeLabel.text}")

    assert slicer.mrmlScene.WriteToMRB(str(user.out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    user.wait_until(lambda: not ui.resultBox.visible)
    assert slicer.mrmlScene.ReadFromMRB(str(user.out / "scene.mrb"), True)
    user.wait_until(lambda: ui.resultBox.visible and user.liver_ml == automatic_ml)
    print(f"After saving and reloading: {ui.volumeLabel.text}")


def correct_and_export(user, volume):
    import pydicom
    from LiverACMSlicer import desktop, views

    from Testing.standins.leaks import leak_beside

    ui, user.actions = user.ui, []
    user.press(ui.segmentButton)
    automatic_ml, (leak, ras) = user.liver_ml, leak_beside(user.node, volume)
    desktop.open_segment_editor(user.node, "liver")
    user.application.editor.stroke(leak)
    user.wait_until(lambda: user.liver_ml > automatic_ml)
    views.centre_on(ras)
    user.picture(views="leak-views.png")
    print(f"With a leak of {user.liver_ml - automatic_ml} mL: {ui.volumeLabel.text}")

    user.press(ui.outsideButton)
    user.click_at(ras)
    print(f"After one click: {ui.volumeLabel.text} ({ui.changeLabel.text})")
    user.picture("corrected-panel.png", "corrected-views.png")
    user.press(ui.reviewedButton)
    seg = pydicom.dcmread(user.export("DICOM SEG", "liver.dcm"))
    print(f"{len(user.actions)} actions to a corrected SEG: {', '.join(user.actions)}")
    assert len(user.actions) <= MOST_ACTIONS
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    print(f"Its segment: {seg.SegmentSequence[0].SegmentLabel}")

    user.export("DICOM RTSTRUCT", "rtstruct.dcm")
    for kind, name in ("NIfTI", "liver.nii.gz"), ("Slicer", "liver.seg.nrrd"), ("Surface", "liver.stl"):
        user.export(kind, name)
    summary = json.loads(user.export("Summary", "summary.json").read_bytes())
    assert abs(summary["volumes_ml"]["liver"] - user.liver_ml) < 1
    ui.titleEdit.text = "Liver volumetry"
    user.export("Report", "report.html")
    user.panel.runner.say("")  # the picture should not show this computer's folders
    user.picture("reviewed-panel.png")


def cut_out_and_add_organs(user, volume):
    import numpy as np
    import slicer

    ui, editor, corrected_ml = user.ui, user.application.editor, user.liver_ml
    liver = slicer.util.arrayFromSegmentBinaryLabelmap(user.node, "liver", volume) > 0
    middle, tumour = np.argwhere(liver)[liver.sum() // 2], np.zeros_like(liver)
    tumour[tuple(slice(max(at - 4, 0), at + 4) for at in middle)] = True
    editor.setCurrentSegmentID(user.node.GetSegmentation().AddEmptySegment("tumour", "Tumour"))
    editor.stroke(tumour & liver)
    user.wait_until(lambda: "counted as liver" in ui.reasonsLabel.text)
    print(f"With a tumour cut out: {ui.volumeLabel.text}. {ui.reasonsLabel.text}")
    assert (user.liver_ml, ui.reviewedButton.visible) == (corrected_ml, True)

    print(f"All organs: {user.press(ui.allOrgansButton):.2f} s, the liver still {ui.volumeLabel.text}")
    assert user.liver_ml == corrected_ml

    loaded = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(user.out / "exported/liver.seg.nrrd"))
    user.wait_until(lambda: user.node is loaded or ui.messageLabel.text)
    assert (user.node, user.liver_ml) == (loaded, corrected_ml), ui.messageLabel.text
    print(f"The exported file, loaded again: {ui.volumeLabel.text}. {ui.reviewedLabel.text}")


def plan_a_resection(user):
    import numpy as np
    from LiverACMSlicer import views
    from LiverACMSlicer.plan_nodes import PLANE, stored

    ui, planner, user.actions = user.panel.planner.ui, user.panel.planner, []

    def settle():
        user.wait_until(lambda: planner.plan and stored(planner.plan)["is_drawn"] and user.panel.job is None)

    seconds = user.press(user.ui.planButton)
    print(f"{len(user.actions)} action and {seconds:.2f} s to a right hepatectomy: {ui.remnantLabel.text}")
    ui.heightBox.value, ui.weightBox.value = 170, 70
    user.wait_until(lambda: "Vauthey" in ui.figureNames.text)
    settle()
    user.picture("plan-panel.png", "plan-views.png")
    user.press(user.panel.inside.ui.nextLesionButton)
    user.ui.titleEdit.text = ""
    user.export("Report", "plan.html")
    summary = json.loads(user.export("Summary", "plan.json").read_bytes())["plan"]
    assert f"{summary['remnant_percent']:.0f} %" in ui.remnantLabel.text

    user.press(ui.newPlanButton)
    ui.operationBox.currentIndex = ui.operationBox.count - 1
    user.wait_until(lambda: stored(planner.plan)["settings"]["plane"])
    settle()
    plane, delays = planner.plan.GetNodeReference(PLANE), []
    for _ in range(8):
        before, started = ui.figureValues.text, time.perf_counter()
        plane.SetOriginWorld(np.subtract(plane.GetOriginWorld(), plane.GetNormalWorld()))
        user.wait_until(lambda before=before: ui.figureValues.text != before)
        delays.append(time.perf_counter() - started)
    print(f"The figures follow a plane in {np.median(delays):.3f} s: {ui.remnantLabel.text}")
    settle()
    user.picture("plane-panel.png", "plane-views.png")
    views.show_parts(user.node, None)
    user.picture(views="segments-views.png")


def review_a_batch(user, ct, folder):
    """Of two coarse copies of the CT, which is quick."""
    import SimpleITK as sitk
    import slicer

    ui, image = user.panel.worklist.ui, sitk.ReadImage(ct)
    (folder / "scans").mkdir()
    coarse = sitk.BinShrink(image, [max(1, int(2.5 / spacing)) for spacing in image.GetSpacing()])
    for name in "first", "second":
        sitk.WriteImage(coarse, folder / f"scans/{name}.nii")
    slicer.mrmlScene.Clear()
    ui.worklistBox.collapsed = False
    ui.scansPath.currentPath, ui.resultsPath.currentPath = str(folder / "scans"), str(folder / "results")
    ui.runButton.click()
    user.wait_until(lambda: user.panel.job is None)
    user.application.click_in_list(ui.caseList, 0)
    user.wait_until(lambda: user.panel.job is None)
    user.press(user.ui.editButton)
    volume, automatic_ml = user.ui.volumeSelector.currentNode(), user.liver_ml
    slices = slicer.util.arrayFromSegmentBinaryLabelmap(user.node, "liver", volume).any(axis=(1, 2)).nonzero()[0]
    user.application.editor.erase_slices(0, int(slices.mean()))
    user.wait_until(lambda: user.liver_ml < automatic_ml)
    edited_ml = user.liver_ml
    print(f"Accept and next: {user.press(ui.acceptButton):.2f} s. {ui.countLabel.text}")
    with (folder / "results/results.csv").open(encoding="utf-8-sig", newline="") as file:
        row = next(csv.DictReader(file))
    assert abs(float(row["liver_ml"]) - edited_ml) < 1
    assert row["reviewed"]
    assert not slicer.mrmlScene.IsNodePresent(volume)
    user.picture("worklist-panel.png")


def walk(application, ct, out):
    import slicer

    from Testing.standins.series import write_series

    (out / "exported").mkdir(exist_ok=True)
    volume = windowed(application.load_volume(ct))
    user = Clinician(application, out)
    segment_and_look(user, volume)
    user.press(user.ui.allOrgansButton)
    user.picture("organs-panel.png", "organs-views.png")
    with tempfile.TemporaryDirectory() as folder:
        write_series(user.ui.volumeSelector.currentNode(), Path(folder))
        slicer.mrmlScene.Clear()
        volume = windowed(application.load_dicom(folder))
        user.wait_until(lambda: user.ui.volumeSelector.currentNode() is volume)
        correct_and_export(user, volume)
        cut_out_and_add_organs(user, volume)
    slicer.mrmlScene.Clear()
    volume = windowed(application.load_volume(ct))
    user.wait_until(lambda: user.ui.volumeSelector.currentNode() is volume)
    plan_a_resection(user)
    with tempfile.TemporaryDirectory() as folder:
        review_a_batch(user, ct, Path(folder))
    application.close_panel(user.panel)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ct", metavar="CT", type=Path)
    parser.add_argument("out", metavar="OUT", type=Path)
    parser.add_argument("--module", type=Path, default=ROOT / "LiverACM", help="the folder that holds LiverACM.py")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    sys.path[:1] = [str(options.module), str(ROOT)]
    from Testing.standins.application import Application

    walk(Application(), options.ct.resolve(), options.out.resolve())


if __name__ == "__main__":
    main()
