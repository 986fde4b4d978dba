"""Know label files that LiverACM wrote, once Slicer has loaded them again."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError
from LiverACMLib.captions import LAYER, REVIEWED_AT, REVIEWED_BY
from LiverACMLib.scan.names import IMAGE_FILES, itk_name
from LiverACMLib.scan.volume import Volume, tight
from LiverACMLib.structures import LAYERS, Structure, all_organs

from .drawing import drawing_of
from .layer_nodes import as_labels, labels_in
from .masks import LABELMAP, in_world, matrix_of, own_mask, patch_of
from .packing import pack
from .segmentations import CT, SUMMARY, add_segmentation, automatic_digests, describe, tag_of
from .volumes import PlacedVoxels, index_matrix, is_linear, placed_voxels, world_matrix

_OPENED = "LiverACM.Opened"  # an attribute of a label map that has become a segmentation
_TAGS = "Review", "Status", "Experimental", "Model", "Digest"


def unopened() -> list[Any]:
    """The nodes with LiverACM's labels that are not results yet."""
    kinds = "vtkMRMLSegmentationNode", "vtkMRMLScalarVolumeNode"  # a label map is a scalar volume too
    nodes = [node for kind in kinds for node in slicer.util.getNodesByClass(kind)]
    return [node for node in nodes if not (node.GetAttribute(SUMMARY) or node.GetAttribute(_OPENED)) and is_ours(node)]


def scans() -> list[Any]:
    """The volumes that may be a CT."""
    volumes = [one for one in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode") if not one.GetHideFromEditors()]
    return [one for one in volumes if one.GetClassName() == "vtkMRMLScalarVolumeNode" and not is_ours(one)]


def is_ours(node: Any) -> bool:
    return bool(_tagged(node) or _file_header(node))


def fits(node: Any, volume: Any) -> bool:
    """Whether the labels lie on this CT's own voxels, in whatever order."""
    if not (is_linear(node) and is_linear(volume) and volume.GetImageData()):
        return False
    for mask, to_local in _layers(node):
        between = np.linalg.solve(world_matrix(volume) @ index_matrix(volume), world_matrix(node) @ to_local)
        ends = between @ np.vstack([np.transpose(mask.grid.bounds)[::-1], [1, 1]])
        is_on_voxels = np.abs(between - np.rint(between)).max() < 0.05 and np.abs(np.rint(between[:3, :3])).sum() == 3
        if (
            not is_on_voxels
            or ends[:3].min() < -0.9
            or (np.subtract(volume.GetImageData().GetDimensions(), 0.1) < ends[:3].T).any()
        ):
            return False
    return True


def labels_and_header(node: Any, volume: Any) -> tuple[Volume, dict[str, str]]:
    """A patch of the CT, and the fields that `from_labels` would have found in the file."""
    if not is_ours(node):
        raise InputError(_("These labels were not written by LiverACM."))
    if not fits(node, volume):
        raise InputError(_("These labels do not lie on the voxels of this CT. Choose the CT that they were made from."))
    to_world = placed_voxels(volume).to_world
    if organs := _tagged(node):
        header: dict[str, str] = {}
        for number, organ in enumerate(organs):
            segment = node.GetSegmentation().GetSegment(organ.key)
            tags = "".join(f"LiverACM.{tag}:{tag_of(segment, f'LiverACM.{tag}')}|" for tag in _TAGS)
            fields = {"ID": organ.key, "Layer": "0", "LabelValue": str(organ.value), "Tags": tags}
            header |= {f"Segment{number}_{name}": value for name, value in fields.items()}
        return drawing_of(node, organs, to_world).labels, header
    masks = {value: in_world(node, mask, to_local, to_world) for value, (mask, to_local) in _numbered(node).items()}
    return as_labels(masks), _file_header(node)


def layers_in(node: Any, to_world: np.ndarray) -> dict[str, Any]:
    """Those of a .seg.nrrd, each as its segments' fields, a value for each, and the labels in those values."""
    layers = {}
    for name in LAYERS if _tagged(node) else ():
        if keys := _keys_of(node, name):
            tags = (
                "".join(
                    f"LiverACM.{tag}:{tag_of(node.GetSegmentation().GetSegment(key), f'LiverACM.{tag}')}|"
                    for tag in (*_TAGS, "Parts")
                )
                for key in keys
            )
            layers[name] = {
                "segments": [{"ID": key, "Tags": own} for key, own in zip(keys, tags, strict=True)],
                "values": list(range(1, len(keys) + 1)),
                "labels": pack(labels_in(node, dict(enumerate(keys, 1)), to_world)),
            }
    return layers


def file_of(node: Any) -> str | None:
    """Of a label map, beside which its layers lie."""
    return None if _tagged(node) else node.GetStorageNode().GetFullNameFromFileName()


def _keys_of(node: Any, layer: str) -> list[str]:
    segmentation = node.GetSegmentation()
    return [key for key in segmentation.GetSegmentIDs() if tag_of(segmentation.GetSegment(key), LAYER) == layer]


def as_result(node: Any, volume: Any, ct: PlacedVoxels, digests: dict[str, str], found: dict[str, Any]) -> Any:
    """A .seg.nrrd becomes a result where it is. A label map is hidden, and a new segmentation takes its place."""
    if not (organs := _tagged(node)):
        node.SetAttribute(_OPENED, "true")
        _hide(node)
        return add_segmentation(volume, ct, found)
    summary, segments = found["summary"], {organ: node.GetSegmentation().GetSegment(organ.key) for organ in organs}
    own: dict[str, Any] = {
        "digests": automatic_digests({one.name: digests[one.key] for one in organs}, summary["edited"])
    }
    first = segments[organs[0]]
    is_as_saved = all(
        tag_of(one, "LiverACM.Digest") == summary["stamps"][organ.name] for organ, one in segments.items()
    )
    if is_as_saved and tag_of(first, REVIEWED_AT):
        reviewed = {"at": tag_of(first, REVIEWED_AT), "by": unquote(tag_of(first, REVIEWED_BY))}
        own |= {"sign_off": {"reviewed": reviewed, "digests": digests}}
    node.SetNodeReferenceID(CT, volume.GetID())
    for key in (key for name in LAYERS for key in _keys_of(node, name)):  # each layer gets a node of its own
        node.GetSegmentation().RemoveSegment(key)
    describe(node, ct, found, **own)
    return node


def digests_of(node: Any) -> dict[str, str]:
    """Of a .seg.nrrd's segments; a label map has none."""
    return drawing_of(node, organs).digests if (organs := _tagged(node)) else {}


def _tagged(node: Any) -> list[Structure]:
    if not node.IsA("vtkMRMLSegmentationNode"):
        return []
    segments = {organ: node.GetSegmentation().GetSegment(organ.key) for organ in all_organs()}
    return [organ for organ, segment in segments.items() if segment and tag_of(segment, "LiverACM.Review")]


def _file_header(node: Any) -> dict[str, str]:
    """Slicer keeps no header fields of a label map, so they are read from its file."""
    storage = node.GetStorageNode()
    path = (storage and storage.GetFullNameFromFileName()) or ""
    image = node.GetImageData() if node.IsA("vtkMRMLScalarVolumeNode") else None
    may_be_labels = node.GetClassName() != "vtkMRMLScalarVolumeNode" or (image and image.GetScalarSize() == 1)
    if not (may_be_labels and path.lower().endswith(IMAGE_FILES)):
        return {}
    import SimpleITK as sitk  # here, so that Slicer's start-up does not wait for it

    reader = sitk.ImageFileReader()
    try:
        reader.SetFileName(itk_name(Path(path)))
        reader.ReadImageInformation()
    except RuntimeError:
        return {}
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    return {key: text for key, text in fields.items() if key.startswith("LiverACM") or text.startswith("LiverACM:")}


def _layers(node: Any) -> list[tuple[Volume, np.ndarray]]:
    if not node.IsA("vtkMRMLSegmentationNode"):
        return [(whole, index_matrix(node))] if node.GetImageData() and (whole := patch_of(node.GetImageData())) else []
    segmentation = node.GetSegmentation()
    images = [segmentation.GetSegment(key).GetRepresentation(LABELMAP) for key in segmentation.GetSegmentIDs()]
    return [(whole, matrix_of(image)) for image in images if image and (whole := patch_of(image))]


def _numbered(node: Any) -> dict[int, tuple[Volume, np.ndarray]]:
    """The masks of a label map, by their values. Loaded as a segmentation, it has them in its segments' names."""
    if node.IsA("vtkMRMLSegmentationNode"):
        numbers = {key: re.fullmatch(r"Segment_(\d+)", key) for key in node.GetSegmentation().GetSegmentIDs()}
        masks = {int(number[1]): own_mask(node, key) for key, number in numbers.items() if number}
        return {value: (mask, to_local) for value, (mask, to_local) in masks.items() if to_local is not None}
    ((whole, to_local),) = _layers(node)
    part = tight(whole)
    values = np.unique(part.voxels[part.voxels > 0]).tolist()
    return {int(value): (tight(part.with_voxels(part.voxels == value)), to_local) for value in values}


def _hide(node: Any) -> None:
    if node.IsA("vtkMRMLSegmentationNode"):
        node.SetDisplayVisibility(False)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if view.GetLabelVolumeID() == node.GetID():
            view.SetLabelVolumeID(None)
