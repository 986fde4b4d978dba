"""Every call that needs the desktop application, beyond building the panel. Tests can only run these on a stand-in."""

from collections.abc import Iterator
from typing import Any

import slicer

from .segmentations import CT


def keep_responsive() -> None:
    slicer.app.processEvents()


def confirm(question: str) -> bool:
    return bool(slicer.util.confirmOkCancelDisplay(question))


def centre_3d_views() -> None:
    if slicer.app.layoutManager():
        slicer.util.resetThreeDViews()


def open_segment_editor(node: Any, segment_id: str) -> None:
    slicer.util.selectModule("SegmentEditor")  # first: on entry, an idle editor picks nodes of its own
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    editor.setSegmentationNode(node)
    editor.setSourceVolumeNodeID(node.GetNodeReferenceID(CT) or "")
    editor.setCurrentSegmentID(segment_id)


def dicom_files(volume: Any) -> Iterator[str]:
    """Those that the DICOM module loaded this volume from. Any other volume has none."""
    database = getattr(slicer, "dicomDatabase", None)  # Slicer can be started without its DICOM module
    instances = (volume.GetAttribute("DICOM.instanceUIDs") or "").split() if database else []
    return (str(slicer.dicomDatabase.fileForInstance(instance)) for instance in instances)


def sample_ct() -> Any:
    import SampleData

    return SampleData.downloadSample("CTLiver")
