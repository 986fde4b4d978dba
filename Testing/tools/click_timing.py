"""Print the median seconds from a warm click on Segment Liver to its node, and to the finished views.

With --correct: of a correcting click in memory, from the same click in a slice view to the new outline and figures,
and to the new 3-D surface.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path


def segmenting(application, panel):
    import slicer

    added = []
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, lambda *event: added.append(time.perf_counter()))
    for _ in range(4):
        started = time.perf_counter()
        panel.ui.segmentButton.click()
        application.wait_until(lambda: panel.job is None)
        assert panel.review.node, panel.ui.messageLabel.text
        yield added[-1] - started, time.perf_counter() - started


def correcting(application, panel, scan, organs):
    """One click after another, each at the liver's largest uncertain place."""
    import LiverACMLib

    ui, result = panel.ui, LiverACMLib.segment(scan, organs=organs)
    panel.segment(organs)
    application.wait_until(lambda: panel.job is None)
    segmentation = panel.review.node.GetSegmentation()

    for _ in range(10):
        place = result.uncertain_places[0]
        started = time.perf_counter()
        result = result.corrected(**{"outside" if place.inside else "inside": [place.lps_mm]})
        in_memory = time.perf_counter() - started

        (button := ui.outsideButton if place.inside else ui.insideButton).click()
        application.click_in_slice([-place.lps_mm[0], -place.lps_mm[1], place.lps_mm[2]])
        started = time.perf_counter()
        application.wait_until(lambda: not ui.changeLabel.text.startswith("Click") or ui.messageLabel.text)
        assert not ui.messageLabel.text, ui.messageLabel.text
        to_figures = time.perf_counter() - started
        application.wait_until(lambda: segmentation.ContainsRepresentation("Closed surface"))
        yield in_memory, to_figures, time.perf_counter() - started
        button.click()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--correct", action="store_true")
    parser.add_argument("--organs", default="liver", help="of the result that is corrected")
    options = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).parents[2] / "LiverACM"))
    from Testing.standins.application import Application

    application = Application()
    import LiverACM

    application.load_volume(options.scan)
    panel = application.open_panel(LiverACM.LiverACMWidget)
    if options.correct:
        _, *rounds = correcting(application, panel, options.scan, options.organs)
    else:
        _, *rounds = segmenting(application, panel)
    print(*map(statistics.median, zip(*rounds, strict=True)))
    application.close_panel(panel)


if __name__ == "__main__":
    main()
