"""Drive the real panel as a clinician would, on Slicer's real libraries and a stand-in for its application.

Writes panel.png, views.png, uncertainty.png, scene.mrb, liver.seg.nrrd, organs-panel.png and organs-views.png to OUT,
and prints what each step took.
"""

import argparse
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def walk(application, ct, out):
    import slicer
    from LiverACMSlicer.segmentations import summary_of

    import LiverACM
    from Testing.standins.screens import four_up

    def click_and_wait(button):
        started = time.perf_counter()
        button.click()
        application.wait_until(lambda: panel.job is None)
        assert ui.resultBox.visible, ui.messageLabel.text
        return time.perf_counter() - started

    def save_panel(name, height):
        panel.parent.resize(440, height)
        application.processEvents()
        panel.parent.grab().save(str(out / name))

    def liver_ml():
        return int(ui.volumeLabel.text.split()[0])

    volume = application.load_volume(ct)
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevel(400, 50)
    panel = application.open_panel(LiverACM.LiverACMWidget)
    ui = panel.ui
    print(f"First click: {click_and_wait(ui.segmentButton):.2f} s")
    print(f"Second click: {click_and_wait(ui.segmentButton):.2f} s, {ui.volumeLabel.text}, {ui.statusLabel.text}")
    node, automatic_ml = panel.review.node, liver_ml()
    started = time.perf_counter()
    node.RemoveClosedSurfaceRepresentation()
    node.CreateClosedSurfaceRepresentation()
    print(f"Of which the 3-D surface: {time.perf_counter() - started:.2f} s")
    four_up(application).save(out / "views.png")

    ui.uncertaintyBox.checked = True
    for _ in range(len(summary_of(node)["uncertain_places"]) + 1):  # round to the first again
        ui.nextPlaceButton.click()
        print(ui.placeLabel.text)
    four_up(application).save(out / "uncertainty.png")
    ui.uncertaintyBox.checked = False
    save_panel("panel.png", 680)

    ui.editButton.click()
    slices = slicer.util.arrayFromSegmentBinaryLabelmap(node, "liver", volume).any(axis=(1, 2)).nonzero()[0]
    application.editor.erase_slices(0, int(slices.mean()))
    application.wait_until(lambda: liver_ml() < automatic_ml, seconds=30)
    print(f"After erasing half: {ui.volumeLabel.text}")
    application.editor.logic.Undo()
    application.wait_until(lambda: liver_ml() == automatic_ml, seconds=30)
    print(f"After undo: {ui.volumeLabel.text}")

    node.AddDefaultStorageNode()
    node.GetStorageNode().SetFileName(str(out / "liver.seg.nrrd"))
    saved = node.GetStorageNode().WriteData(node) and slicer.mrmlScene.WriteToMRB(str(out / "scene.mrb"))
    slicer.mrmlScene.Clear()
    application.wait_until(lambda: not ui.resultBox.visible, seconds=30)
    reloaded = slicer.mrmlScene.ReadFromMRB(str(out / "scene.mrb"), True)
    assert saved
    assert reloaded
    application.wait_until(lambda: ui.resultBox.visible and liver_ml() == automatic_ml, seconds=30)
    print(f"After saving and reloading: {ui.volumeLabel.text}")

    print(f"All organs: {click_and_wait(ui.allOrgansButton):.2f} s")
    four_up(application).save(out / "organs-views.png")
    save_panel("organs-panel.png", 900)
    application.close_panel(panel)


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
