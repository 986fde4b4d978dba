"""The test behind Slicer's Reload and Test button."""

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from . import desktop
from .logic import LiverACMLogic
from .measuring import measure


class LiverACMTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        """Segment Slicer's CTLiver sample. The scene is not cleared first: it may hold someone's edits."""
        ct = desktop.sample_ct()
        node = LiverACMLogic().segment(ct)
        liver = measure(node)
        assert 900 < liver.volume_ml < 3000, f"{liver.volume_ml:.0f} mL is not an adult's liver"
        assert 40 < (liver.mean_hu(ct) or 0) < 180, f"{liver.mean_hu(ct)} HU is not liver"
        assert slicer.mrmlScene.IsNodePresent(node)
        self.delayDisplay(f"Passed: a liver of {liver.volume_ml:.0f} mL")
