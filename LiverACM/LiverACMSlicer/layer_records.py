"""A result's layers as plain data for the scene, and back again. This runs in the worker."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from LiverACMLib import Result
from LiverACMLib.export.sheets import sheet_of_layer
from LiverACMLib.review.stamps import digest_of
from LiverACMLib.scan.layout import array_view
from LiverACMLib.scan.volume import Volume, room_for, tight

from .packing import pack, patch, unpack


def layer_record(result: Result, model: str | None) -> dict[str, Any] | None:
    """All that the labels of the layers do not say. `model` is the path of theirs."""
    if not result.inside:
        return None
    own = {}
    for name, layer in result.inside.layers.items():
        partition = layer.partition and vars(layer.partition) | {"quadrics": layer.partition.quadrics.tolist()}
        own[name] = {"edited": layer.edited, "digest": digest_of(_shown(result, name)), "partition": partition}
    return {"model": model, "liver": pack(result.inside.host.liver), "own": own}


def layers_for_scene(result: Result) -> dict[str, Any]:
    """By name: the labels as a patch of the CT, and the summary that their captions are made from."""
    return {
        name: {
            "labels": as_patch(result, _shown(result, name)),
            "brief": sheet_of_layer(result, name, merged=True).brief,
        }
        for name in result.layer_status
    }


def as_patch(result: Result, labels: Volume) -> dict[str, Any]:
    return pack(tight(patch(array_view(result.layout.to_image(labels)))))


def with_layers(
    result: Result, labels: Mapping[str, Volume], record: dict[str, Any] | None, signed: list[str]
) -> Result:
    """`labels` are as the scene has them now. They follow the result's liver if that has changed since the record."""
    from LiverACMLib.layers import layer
    from LiverACMLib.stages.layers.landmarks import Partition

    result = result.hosting(record["model"] if record else None)
    assert result.inside
    host, layers = result.inside.host, []
    before = unpack(record["liver"]) if record and record["liver"] else host.liver
    is_same_liver = digest_of(before) == digest_of(host.liver)
    for name, own in labels.items():
        then = record["own"].get(name) if record else None
        then = then if then and then["digest"] == digest_of(own) else None  # it holds only for the labels it was of
        partition = None
        if then and (stored := then["partition"]):
            pins = tuple((number, side, tuple(place)) for number, side, place in stored["pins"])
            partition = Partition(np.array(stored["quadrics"]), tuple(stored["placed_by"]), pins)
        edited = not then or then["edited"]
        if is_same_liver:
            layers.append(layer.given(name, own, edited, host, partition))
        else:
            layers.append(layer.followed(layer.Layer(name, own, edited, partition), before, host))
    unsigned = tuple(name for name in labels if name not in signed)
    return replace(result, inside=result.inside.replacing(layers), unsigned=unsigned if result.sign_off else ())


def _shown(result: Result, name: str) -> Volume:
    """The scene has all lesions as one segment, and keeps what was drawn of them outside the liver."""
    assert result.inside
    labels, beyond = sheet_of_layer(result, name, merged=True).labels, result.inside.layers[name].beyond
    if not beyond:
        return labels
    room = room_for([labels, beyond])
    return Volume(labels.within(room).voxels | beyond.within(room).voxels, room)
