"""Print the median seconds from a warm click on Segment Liver to its node, and to the finished views."""

import statistics
import sys
import time
from pathlib import Path


def main(scan):
    sys.path.insert(0, str(Path(__file__).parents[2] / "LiverACM"))
    from Testing.standins.application import Application

    application = Application()
    import slicer

    import LiverACM

    application.load_volume(scan)
    panel, added, rounds = application.open_panel(LiverACM.LiverACMWidget), [], []
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, lambda *event: added.append(time.perf_counter()))
    for _ in range(4):
        started = time.perf_counter()
        panel.ui.segmentButton.click()
        application.wait_until(lambda: panel.job is None)
        assert panel.review.node, panel.ui.messageLabel.text
        rounds.append((added[-1] - started, time.perf_counter() - started))
    print(*map(statistics.median, zip(*rounds[1:], strict=True)))
    application.close_panel(panel)


if __name__ == "__main__":
    main(sys.argv[1])
