"""Each layer is a segmentation of its own, so that painting in one takes no voxels from another, or from the liver."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverACMLib.scan.volume import Volume, merged
from LiverACMLib.structures import LAYERS, in_layer

from .digests import digest
from .masks import in_world, own_mask
from .packing import patch, unpack
from .segmentations import CT, caption, new_segmentation
from .volumes import PlacedVoxels

RESULT = "LiverACM.Result"  # the reference from a layer or a plan to its result
_FILL = {"segments": 0.15, "veins": 0.45, "lesions": 0.15, "plan": 0.22}  # the opacity in a slice
_TRANSLUCENT = 0.35


def layer_node(result: Any, name: str) -> Any:
    return result if name == "labels" else result.GetNodeReference(f"LiverACM.{name}")


def layer_nodes(result: Any) -> dict[str, Any]:
    return {name: node for name in LAYERS if (node := layer_node(result, name))}


def add_part(result: Any, ct: PlacedVoxels, name: str, labels: Volume) -> Any:
    """The node of a layer, or of a plan."""
    node = new_segmentation(_(name.capitalize()), result.GetNodeReference(CT), ct, labels, in_layer(name))
    node.SetNodeReferenceID(RESULT, result.GetID())
    node.SetHideFromEditors(name == "plan")  # it is drawn anew at each change, so what was painted there would be lost
    if name == "veins":  # more would break the thin ones
        node.GetSegmentation().SetConversionParameter("Smoothing factor", "0.3")
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(_FILL[name])
    node.GetDisplayNode().SetOpacity3D(_TRANSLUCENT if name in ("segments", "plan") else 1)
    return node


def describe_layers(result: Any, ct: PlacedVoxels, found: Mapping[str, Any]) -> None:
    """Add the node of each layer that is new, and caption them all."""
    for name, own in found.items():
        if not layer_node(result, name):
            result.SetNodeReferenceID(f"LiverACM.{name}", add_part(result, ct, name, unpack(own["labels"])).GetID())
        caption(layer_node(result, name), own["brief"], in_layer(name))


def labels_in(node: Any, keys: Mapping[int, str], to_world: np.ndarray) -> Volume:
    """Some segments as they are now, each by its value, on the lattice that `to_world` places."""
    drawn = {value: own_mask(node, key) for value, key in keys.items()}
    masks = {
        value: in_world(node, mask, to_local, to_world)
        for value, (mask, to_local) in drawn.items()
        if to_local is not None
    }
    return as_labels(masks)


def as_labels(masks: Mapping[int, Volume]) -> Volume:
    return merged(masks.items()) if masks else patch(np.zeros((1, 1, 1), np.uint8))


def layer_digests(result: Any) -> dict[str, list[str]]:
    return {
        name: [digest(own_mask(node, one.key)[0]) for one in in_layer(name)]
        for name, node in layer_nodes(result).items()
    }
