"""Registers LiverACM with 3D Slicer. This runs at Slicer's start-up, so nothing here may import numba."""

import sys
from pathlib import Path
from typing import Any

# Installed, the core lies beside this file; in a clone, it lies one folder up.
if (Path(__file__).resolve().parents[1] / "LiverACMLib").is_dir():
    sys.path.append(str(Path(__file__).resolve().parents[1]))

from LiverACMSlicer import desktop
from LiverACMSlicer.logic import LiverACMLogic
from LiverACMSlicer.selftest import LiverACMTest
from LiverACMSlicer.watching import watcher
from LiverACMSlicer.widget import LiverACMWidget
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

__all__ = ["LiverACM", "LiverACMLogic", "LiverACMTest", "LiverACMWidget"]


class LiverACM(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = _("LiverACM")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Segmentations", "SegmentEditor"]
        parent.contributors = ["The LiverACM developers"]
        parent.helpText = _(
            "Choose a CT and click <b>Segment Liver</b>. The result includes the liver's tumours and vessels. "
            "<b>Segment All Organs</b> adds the spleen, kidneys, pancreas, lungs, bladder, gallbladder, stomach, "
            "aorta and vena cava. "
            "Correct it with <b>Not liver</b> or <b>Liver</b> and a click in a slice view, "
            "then <b>Mark reviewed</b> and <b>Export…</b>. "
            "Nothing leaves this computer. This is research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The bundled models learned from the LiTS, 3D-IRCADb, BTCV, Medical Segmentation Decathlon and TCIA "
            "collections, and are for non-commercial research only."
        )
        # A saved result may be edited without this panel ever being opened, and must then stop saying "reviewed".
        desktop.when_started(lambda: watcher())
