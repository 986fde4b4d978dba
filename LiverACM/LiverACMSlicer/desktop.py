"""Every call that needs the desktop application, beyond building the panel. Tests can only run these on a stand-in."""

from typing import Any

import slicer

from LiverACMLib.structures import LIVER

from .segmentations import CT


def keep_responsive() -> None:
    slicer.app.processEvents()


def confirm(question: str) -> bool:
    return bool(slicer.util.confirmOkCancelDisplay(question))


def centre_3d_views() -> None:
    if slicer.app.layoutManager():
        slicer.util.resetThreeDViews()


def open_segment_editor(node: Any) -> None:
    slicer.util.selectModule("SegmentEditor")  # first: on entry, an idle editor picks nodes of its own
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(node)
    editor.setSourceVolumeNodeID(node.GetNodeReferenceID(CT) or "")
    editor.setCurrentSegmentID(LIVER.key)


def dicom_file(volume: Any) -> str:
    """One file of the series that the DICOM module loaded this volume from. Empty for any other volume."""
    instances = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    database = getattr(slicer, "dicomDatabase", None)  # Slicer can be started without its DICOM module
    return str(database.fileForInstance(instances[0])) if instances and database else ""


def sample_ct() -> Any:
    import SampleData

    return SampleData.downloadSample("CTLiver")
