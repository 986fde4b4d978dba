"""What the panel and Slicer's Python console both call."""

import importlib.util
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

import LiverACMLib

from .scene import add_segmentation, image_of

SUMMARY_ATTRIBUTE = "LiverACM.Summary"
_NOT_IN_SLICER = "numba", "isal", "threadpoolctl"


class LiverACMLogic(ScriptedLoadableModuleLogic):
    def segment(self, volume: Any) -> Any:
        """Segment the liver in a volume node, and return a new segmentation node."""
        if missing := [name for name in _NOT_IN_SLICER if importlib.util.find_spec(name) is None]:
            raise RuntimeError(f"Run slicer.util.pip_install({missing}) in the Python console first.")
        result = LiverACMLib.segment(image_of(volume))
        node = add_segmentation(volume, result.labels, "Liver (partial)" if result.partial else "Liver")
        node.SetAttribute(SUMMARY_ATTRIBUTE, " ".join([f"{result.headline()}.", *result.reasons]))
        return node
