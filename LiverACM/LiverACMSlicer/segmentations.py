"""Put a result into the scene, and read it back. All that is set here is saved with the scene."""

import json
import re
from typing import Any
from urllib.parse import quote

import slicer
import vtk
from slicer.i18n import tr as _

from LiverACMLib.captions import Summary, organs_in, segment_name, segment_tags
from LiverACMLib.structures import Structure

from .digests import digest
from .masks import LABELMAP, bare_image, oriented_image
from .packing import patch, unpack
from .volumes import PlacedVoxels, transform_between

SUMMARY, RECORD = "LiverACM.Summary", "LiverACM.Record"  # attributes of the node: JSON
CT, UNCERTAINTY = "LiverACM.CT", "LiverACM.Uncertainty"  # its references
REVIEWED_AT, REVIEWED_BY = "LiverACM.ReviewedAt", "LiverACM.ReviewedBy"  # tags of a segment


def add_segmentation(volume: Any, ct: PlacedVoxels, found: dict[str, Any]) -> Any:
    """Always a new node, so that no edit is ever overwritten. `found` is what `replies.described` gives."""
    scene, summary, labels = slicer.mrmlScene, found["summary"], unpack(found["labels"])
    node, organs = slicer.vtkMRMLSegmentationNode(), organs_in(summary)
    # Not after the volume, whose name may be the patient's.
    node.SetName(scene.GenerateUniqueName(_(organs[0].title) if len(organs) == 1 else _("Organs")))
    node.SetAndObserveTransformNodeID(ct.parent_id)
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), volume.GetID())
    node.SetNodeReferenceID(CT, volume.GetID())

    segmentation = node.GetSegmentation()
    geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(bare_image(patch(ct.voxels).grid, ct.to_local))
    segmentation.SetConversionParameter("Reference image geometry", geometry)
    segmentation.SetConversionParameter("Conversion method", "1")  # surface nets, which are the faster
    segmentation.SetConversionParameter("Smoothing factor", "0.6")
    labelmap = oriented_image(labels, ct.to_local)
    for organ in organs:  # they share one layer, so that painting one takes voxels from its neighbour
        segment = new_segment(organ)
        segment.AddRepresentation(LABELMAP, labelmap)
        segmentation.AddSegment(segment, organ.key)
    digests = {organ.name: digest(labels.with_voxels(labels.voxels == organ.value)) for organ in organs}
    node.SetAttribute(SUMMARY, json.dumps(summary))  # before it is added, so that the panel's list takes it in
    scene.AddNode(node)
    describe(node, ct, found, digests=automatic_digests(digests, summary["edited"]))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.2)  # lets the edge that is being judged show through
    return node


def automatic_digests(digests: dict[str, str], edited: list[str]) -> dict[str, str]:
    """The automatic mask of an organ that came edited is not known, so it gets a digest that no mask has."""
    return {name: "unknown" if name in edited else own for name, own in digests.items()}


def describe(node: Any, ct: PlacedVoxels, found: dict[str, Any], **own: Any) -> None:
    """Store what the worker says of the node's labels. `own` are the keys of the summary that only Slicer has."""
    summary, to_node = {"format": 1, **found["summary"], **own}, transform_between(None, node)
    summary["uncertain_places"] = [
        {name: value for name, value in place.items() if name != "index"}
        | {"ras": to_node.TransformPoint((ct.to_world @ [*place["index"], 1])[:3])}
        for place in summary["uncertain_places"]
    ]
    node.SetAttribute(RECORD, json.dumps(found["record"]))
    node.SetAttribute(SUMMARY, json.dumps(summary))
    _set_uncertainty(node, ct, found)
    caption(node, summary)


def caption(node: Any, summary: Summary) -> None:
    """Names and tags survive in a .seg.nrrd, where the node's attributes do not. A name of the user's own stays."""
    reviewed = summary.get("reviewed") or {}
    for organ in organs_in(summary):
        if not (segment := node.GetSegmentation().GetSegment(organ.key)):
            continue
        name, tags = (
            segment_name(summary, organ),
            segment_tags(summary, organ, summary.get("stamps", {}).get(organ.name, "")),
        )
        tags |= {REVIEWED_AT: reviewed.get("at", ""), REVIEWED_BY: quote(reviewed.get("by", ""), safe=" ")}
        # Only what differs is set, as any change to a segment empties Segment Editor's list for Redo.
        if segment.GetName() != name and re.fullmatch(r"[\w ]+ \((automatic|edited), .*\)|", segment.GetName() or ""):
            segment.SetName(name)
        for tag, value in ({"LiverACM.VolumeMl": ""} | tags).items():
            if value != tag_of(segment, tag):
                segment.SetTag(tag, value) if value else segment.RemoveTag(tag)


def tag_of(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return str(value)


def summary_of(node: Any) -> dict[str, Any]:
    return json.loads(node.GetAttribute(SUMMARY))


def results_for(volume: Any) -> list[Any]:
    """The oldest first."""
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if volume and node.GetNodeReference(CT) is volume]


def new_segment(organ: Structure) -> Any:
    segment = slicer.vtkSegment()
    segment.SetLabelValue(organ.value)
    segment.SetName("")
    segment.SetNameAutoGenerated(False)
    segment.SetColor([part / 255 for part in organ.colour])
    segment.SetTerminology(organ.terminology)
    return segment


def _set_uncertainty(result: Any, ct: PlacedVoxels, found: dict[str, Any]) -> None:
    node = result.GetNodeReference(UNCERTAINTY) or _add_overlay()
    result.SetNodeReferenceID(UNCERTAINTY, node.GetID())
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(ct.to_local @ found["uncertainty_to_index"]))
    node.SetAndObserveTransformNodeID(ct.parent_id)
    slicer.util.updateVolumeFromArray(node, unpack(found["uncertainty"]).voxels)


def _add_overlay() -> Any:
    node = slicer.vtkMRMLScalarVolumeNode()
    node.SetName(slicer.mrmlScene.GenerateUniqueName(_("LiverACM uncertainty")))
    node.SetAttribute(UNCERTAINTY, "per cent")
    node.SetHideFromEditors(True)  # or it would be offered as a CT
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeYellow")
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(-40, 60)
    display.SetThreshold(20, 100)
    display.SetApplyThreshold(True)
    return node
