"""One layer of a result, and how it changes: by a click, by hand, or with the liver."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..findings import Click
from ..scan.pieces import Pieces
from ..scan.volume import Volume, room_for, tight
from ..stages.layers import lesions
from ..stages.layers.boundaries import BOUNDARIES, SIDES, divided, fitted
from ..stages.layers.landmarks import BY_HAND, Partition, pinned, pins_for
from ..structures import MOST_LESIONS
from .host import Host


@dataclass(frozen=True, eq=False)
class Layer:
    """`labels` is a crop of the scan's grid."""

    name: str
    labels: Volume
    edited: bool = False
    partition: Partition | None = None  # of segments
    beyond: Volume | None = None  # of lesions: a mask of what was drawn outside the liver, and does not count


def found(name: str, host: Host) -> Layer:
    if host.is_empty:
        return Layer(name, host.liver.grid.nothing())
    if name == "segments":
        return Layer(name, host.segments, partition=host.partition)
    return Layer(name, host.veins if name == "veins" else numbered(host.lesions))


def given(name: str, labels: Volume, edited: bool, host: Host, partition: Partition | None = None) -> Layer:
    """From labels as a file or a scene has them. Segments are made exactly the liver, and lesions lie in it."""
    if name == "segments" and not host.clipped(labels).voxels.any():
        return found(name, host)
    if name == "veins":
        return Layer(name, labels, edited)
    if name == "lesions":
        inside = host.clipped(labels)
        beyond = tight(labels.with_voxels(labels.voxels != inside.voxels))
        return Layer(name, numbered(inside), edited, beyond=beyond if edited and beyond.voxels.any() else None)
    labels = host.clipped(labels.within(host.liver.grid))
    partition = partition or _partition_of(labels, edited, host)
    if (missing := host.liver.voxels & (labels.voxels == 0)).any():
        labels = labels.with_voxels(labels.voxels + divided(labels.with_voxels(missing), partition.quadrics).voxels)
    return Layer(name, labels, edited, partition)


def followed(layer: Layer, before: Volume, host: Host) -> Layer:
    """In a liver that was the mask `before`. A person's work stays, and the model adds only to new parts."""
    if not layer.edited:
        return found(layer.name, host)
    labels = layer.labels
    if layer.name == "lesions" and not host.is_empty:
        added = host.lesions.with_voxels(host.lesions.voxels > before.within(host.lesions.grid).voxels)
        labels = united([labels, added, *filter(None, [layer.beyond])])
    return given(layer.name, labels, True, host, layer.partition)


def with_lesion_click(layer: Layer, click: Click, host: Host) -> Layer:
    under = layer.labels.value_at(click.voxel)
    if bool(under) == click.inside:
        return layer
    if not click.inside:
        return replace(
            layer,
            labels=numbered(layer.labels.with_voxels(layer.labels.voxels * (layer.labels.voxels != under))),
            edited=True,
        )
    _require_in_liver(click, host)
    return replace(layer, labels=numbered(united([layer.labels, lesion_at(click, host)])), edited=True)


def lesion_at(click: Click, host: Host, is_clipped: bool = True) -> Volume:
    """A mask in one piece, which unless it `is_clipped` may reach beyond the liver."""
    assert host.model.network
    point = np.multiply(click.voxel, host.liver.grid.spacing)
    dot = Volume(np.ones((1, 1, 1), bool), replace(host.liver.grid, shape=(1, 1, 1), origin=point))
    own = host.mask_of(lesions.clicked(host.model.network, host.interior, point))
    own = united([host.clipped(own) if is_clipped else own, dot])
    pieces = own.with_voxels(Pieces(own).numbers)
    return own.with_voxels(pieces.voxels == pieces.value_at(click.voxel))


def with_segment_click(layer: Layer, click: Click, segment: int | None, host: Host) -> Layer:
    """Only the voxels that a boundary passes over change, so that what was drawn elsewhere stays."""
    _require_in_liver(click, host)
    assert layer.partition
    point, old = np.multiply(click.voxel, host.liver.grid.spacing), layer.partition
    new = pinned(old, pins_for(old, point, segment, click.inside), host.shape, host.usual.spreads)
    if segment and (layer.labels.value_at(click.voxel) == segment) == click.inside:
        return replace(layer, partition=replace(old, pins=new.pins))
    before, after = (divided(host.liver, one.quadrics).voxels for one in (old, new))
    labels = Pieces(host.liver.with_voxels(np.where(before == after, layer.labels.voxels, after))).strays_merged()
    if segment and (labels.value_at(click.voxel) == segment) != click.inside:
        raise InputError("No boundary can be moved that far in one piece; click nearer to it, or paint the segment.")
    return Layer(layer.name, labels, True, new)


def united(masks: list[Volume]) -> Volume:
    room = room_for(masks)
    return Volume(np.any([mask.within(room).voxels for mask in masks], axis=0), room)


def numbered(mask: Volume) -> Volume:
    """Each piece gets its rank by size. Past the last number, the smallest share it."""
    pieces = Pieces(mask.with_voxels((mask.voxels > 0).view(np.uint8)))
    ranks = np.argsort(np.argsort(-pieces.sizes, kind="stable")) + 1
    return pieces.painted(np.minimum(ranks, MOST_LESIONS) * pieces.values)


def _partition_of(labels: Volume, edited: bool, host: Host) -> Partition:
    if not edited:
        return host.partition
    points = host.sides.points
    quadrics = fitted(host.shape, points, SIDES[:, labels.at(points)])
    return Partition(quadrics, (BY_HAND,) * len(BOUNDARIES))


def _require_in_liver(click: Click, host: Host) -> None:
    if not host.liver.value_at(click.voxel):
        raise InputError("That point is not in the liver; correct the liver there first.")
