"""Put a result into the scene, and read it back. All that is set here is saved with the scene."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from LiverACMLib.captions import REVIEWED_AT, REVIEWED_BY, Summary, organs_in, segment_name, segment_tags
from LiverACMLib.scan.volume import Volume
from LiverACMLib.structures import Structure, all_organs

from .digests import digest
from .masks import LABELMAP, bare_image, oriented_image
from .packing import patch, unpack
from .volumes import PlacedVoxels, placed_voxels, transform_between

SUMMARY, RECORD = "LiverACM.Summary", "LiverACM.Record"  # attributes of the node: JSON
CT, UNCERTAINTY = "LiverACM.CT", "LiverACM.Uncertainty"  # its references
_PASSING_TAGS = "LiverACM.VolumeMl", REVIEWED_AT, REVIEWED_BY  # which a segment has only at times


def add_segmentation(volume: Any, ct: PlacedVoxels, found: dict[str, Any]) -> Any:
    """Always a new node, so that no edit is ever overwritten. `found` is what `replies.described` gives."""
    summary, labels = found["summary"], unpack(found["labels"])
    organs = organs_in(summary)
    # Not after the volume, whose name may be the patient's.
    node = new_segmentation(_(organs[0].title) if len(organs) == 1 else _("Organs"), volume, ct, labels, organs)
    node.SetNodeReferenceID(CT, volume.GetID())
    digests = {organ.name: digest(labels.with_voxels(labels.voxels == organ.value)) for organ in organs}
    node.SetAttribute(SUMMARY, json.dumps(summary))  # before it is added, so that the panel's list takes it in
    slicer.mrmlScene.AddNode(node)
    describe(node, ct, found, digests=automatic_digests(digests, summary["edited"]))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.2)  # lets the edge that is being judged show through
    return node


def new_segmentation(name: str, volume: Any, ct: PlacedVoxels, labels: Volume, structures: Sequence[Structure]) -> Any:
    """A node that is not in the scene yet."""
    node = slicer.vtkMRMLSegmentationNode()
    node.SetName(slicer.mrmlScene.GenerateUniqueName(name))
    node.SetAndObserveTransformNodeID(ct.parent_id)
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), volume.GetID())
    segmentation = node.GetSegmentation()
    geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(bare_image(patch(ct.voxels).grid, ct.to_local))
    segmentation.SetConversionParameter("Reference image geometry", geometry)
    segmentation.SetConversionParameter("Conversion method", "1")  # surface nets, which are the faster
    segmentation.SetConversionParameter("Smoothing factor", "0.6")
    labelmap = oriented_image(labels, ct.to_local)
    for one in structures:  # they share one layer, so that painting one takes voxels from its neighbour
        segmentation.AddSegment(new_segment(one, labelmap), one.key)
    return node


def copy_own_segments(source: Any, target: Any) -> None:
    """Those that the user added, such as a tumour."""
    for key in source.GetSegmentation().GetSegmentIDs():
        if key not in {organ.key for organ in all_organs()}:
            target.GetSegmentation().CopySegmentFromSegmentation(source.GetSegmentation(), key)


def automatic_digests(digests: dict[str, str], edited: list[str]) -> dict[str, str]:
    """The automatic mask of an organ that came edited is not known, so it gets a digest that no mask has."""
    return {name: "unknown" if name in edited else own for name, own in digests.items()}


def describe(node: Any, ct: PlacedVoxels, found: dict[str, Any], **own: Any) -> None:
    """Store what the worker says of the node's labels. `own` are the keys of the summary that only Slicer has."""
    summary, to_node = {"format": 1, **found["summary"], **own}, transform_between(None, node)
    for place in summary["uncertain_places"]:
        place["ras"] = to_node.TransformPoint((ct.to_world @ [*place["index"], 1])[:3])
    node.SetAttribute(RECORD, json.dumps(found["record"]))
    node.SetAttribute(SUMMARY, json.dumps(summary))
    _set_uncertainty(node, ct, found)
    caption(node, summary)


def redescribe(node: Any, ct: PlacedVoxels, digests: dict[str, str], found: dict[str, Any], **own: Any) -> None:
    """As `describe`, for a node that is a result already. `digests` are of its automatic masks."""
    describe(node, ct, found, **{"digests": digests, "sign_off": summary_of(node).get("sign_off"), **own})


@dataclass(frozen=True, eq=False)
class Description:
    """All that `describe` replaces, so that it can be put back."""

    attributes: dict[str, str | None]
    overlay: Any

    @staticmethod
    def of(node: Any) -> "Description":
        overlay = None
        if own := node.GetNodeReference(UNCERTAINTY):
            overlay = slicer.vtkMRMLScalarVolumeNode()
            overlay.CopyContent(own)
        return Description({name: node.GetAttribute(name) for name in (SUMMARY, RECORD)}, overlay)

    def restore(self, node: Any) -> None:
        for name, text in self.attributes.items():
            node.SetAttribute(name, text)
        if self.overlay and (own := node.GetNodeReference(UNCERTAINTY)):
            own.CopyOrientation(self.overlay)
            own.SetAndObserveImageData(self.overlay.GetImageData())


def caption(node: Any, summary: Summary, structures: Sequence[Structure] = ()) -> None:
    """Names and tags survive in a .seg.nrrd, where the node's attributes do not. A name of the user's own stays."""
    for organ in structures or organs_in(summary):
        if not (segment := node.GetSegmentation().GetSegment(organ.key)):
            continue
        stamp = summary.get("stamps", {}).get(organ.name) or tag_of(segment, "LiverACM.Digest")
        name, tags = segment_name(summary, organ), segment_tags(summary, organ, stamp)
        if (
            tag_of(segment, "LiverACM.AutomaticVolumeMl") and not structures
        ):  # the summary's may be that of an edit that was undone
            tags.pop("LiverACM.AutomaticVolumeMl", None)
        # Only what differs is set, as any change to a segment empties Segment Editor's list for Redo.
        if segment.GetName() != name and re.fullmatch(r"[\w ]+ \((automatic|edited), .*\)|", segment.GetName() or ""):
            segment.SetName(name)
        for tag, text in (dict.fromkeys(_PASSING_TAGS, "") | tags).items():
            if text and text != tag_of(segment, tag):
                segment.SetTag(tag, text)
            elif not text and segment.HasTag(tag):
                segment.RemoveTag(tag)


def place_in_world(node: Any, place: dict[str, Any]) -> list[float]:
    """In RAS. Its index in the CT still holds after a transform was hardened, but older scenes have none."""
    if "index" in place and (volume := node.GetNodeReference(CT)):
        return list(np.dot(placed_voxels(volume).to_world, [*place["index"], 1])[:3].tolist())
    return list(transform_between(node, None).TransformPoint(place["ras"]))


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


def new_segment(organ: Structure, labelmap: Any) -> Any:
    segment = slicer.vtkSegment()
    segment.SetLabelValue(organ.value)
    segment.SetName("")
    segment.SetNameAutoGenerated(False)
    segment.SetColor([part / 255 for part in organ.colour])
    segment.SetTerminology(organ.terminology)
    segment.AddRepresentation(LABELMAP, labelmap)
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
