"""Every call that needs the desktop application, beyond building the panel. Tests can only run these on a stand-in."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from .segmentations import CT


def keep_responsive() -> None:
    slicer.app.processEvents()


def confirm(question: str) -> bool:
    return bool(slicer.util.confirmOkCancelDisplay(question))


def file_to_save(proposal: Path, kinds: str) -> str:
    """Empty if the user cancels. The dialog asks before it gives the name of a file that exists."""
    return str(qt.QFileDialog.getSaveFileName(slicer.util.mainWindow(), _("Export"), str(proposal), kinds))


def when_started(callback: Callable[[], Any]) -> None:
    slicer.app.connect("startupCompleted()", callback)


def centre_3d_views() -> None:
    if slicer.app.layoutManager():
        slicer.util.resetThreeDViews()


def open_segment_editor(node: Any, segment_id: str) -> None:
    slicer.util.selectModule("SegmentEditor")  # first: on entry, an idle editor picks nodes of its own
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(node)
    ct = node.GetNodeReferenceID(CT) or node.GetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole())
    editor.setSourceVolumeNodeID(ct or "")
    editor.setCurrentSegmentID(segment_id)


def dicom_files(volume: Any) -> Iterator[str]:
    """Those that the DICOM module loaded this volume from. Any other volume has none."""
    database = getattr(slicer, "dicomDatabase", None)  # Slicer can be started without its DICOM module
    instances = (volume.GetAttribute("DICOM.instanceUIDs") or "").split() if database else []
    return (str(slicer.dicomDatabase.fileForInstance(instance)) for instance in instances)


def sample_ct() -> Any:
    import SampleData

    return SampleData.downloadSample("CTLiver")
