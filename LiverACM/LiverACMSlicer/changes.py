"""Put a correction into its segmentation, and take it out again. Only the voxels that it changed are touched."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import qt
import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError
from LiverACMLib.scan.volume import Volume, room_for, tight
from LiverACMLib.structures import Structure, in_layer

from .layer_nodes import describe_layers, layer_node
from .masks import LABELMAP, redraw
from .packing import unpack
from .segmentations import Description, new_segment, redescribe
from .sending import Sent
from .volumes import PlacedVoxels, is_linear, world_matrix

_SURFACE = "Closed surface"


@dataclass(frozen=True, eq=False)
class Change:
    organ: Structure
    mask: Volume  # a patch of the CT
    added: bool


@dataclass(frozen=True, eq=False)
class Step:
    changes: list[Change]
    before: Description


history: defaultdict[Any, list[Step]] = defaultdict(list)  # by node, for as long as it is in the scene


def require_unwarped(node: Any) -> None:
    if not is_linear(node):
        raise InputError(_("This segmentation lies under a non-linear transform. Harden or remove that first."))


def apply(node: Any, sent: Sent, found: dict[str, Any]) -> dict[str, float]:
    """Returns the change in mL of each structure that changed. What was drawn since the labels were `sent` stays."""
    own = list(_differences(sent.now.drawing.labels, unpack(found["labels"]), list(sent.now.volumes_ml)))
    history[node].append(step := Step([*own, *_of_layers(sent, found)], Description.of(node)))
    changes_ml = _make(node, sent.ct, step.changes)
    _describe(node, sent, found)
    return changes_ml


def follow(node: Any, sent: Sent, found: dict[str, Any], **own: Any) -> None:
    """For a reply that leaves the organs as they are, though the layers may have followed them."""
    _make(node, sent.ct, list(_of_layers(sent, found)))
    _describe(node, sent, found, **own)


def _describe(node: Any, sent: Sent, found: dict[str, Any], **own: Any) -> None:
    redescribe(node, sent.ct, sent.now.automatic_digests, found, **own)
    describe_layers(node, sent.ct, found["layers"])


def _of_layers(sent: Sent, found: dict[str, Any]) -> Iterator[Change]:
    for name, old in sent.layers.items():
        yield from _differences(old, unpack(found["layers"][name]["labels"]), in_layer(name))


def undo(node: Any, ct: PlacedVoxels) -> dict[str, float]:
    if not history[node]:
        raise InputError(_("There is no click to undo."))
    require_unwarped(node)
    step = history[node].pop()
    changes_ml = _make(node, ct, [Change(one.organ, one.mask, not one.added) for one in step.changes])
    step.before.restore(node)
    return changes_ml


def _differences(old: Volume, new: Volume, structures: list[Structure]) -> Iterator[Change]:
    room = room_for([old, new])
    old, new = old.within(room), new.within(room)
    differing = tight(new.with_voxels(old.voxels != new.voxels))
    for side, added in (old, False), (new, True):
        values = side.within(differing.grid).voxels * differing.voxels
        for organ in structures:
            if (mask := values == organ.value).any():
                yield Change(organ, differing.with_voxels(mask), added)


def _make(result: Any, ct: PlacedVoxels, changes: list[Change]) -> dict[str, float]:
    """Where an organ changes, what follows from it in the layers is not reported."""
    layers = dict.fromkeys(change.organ.layer for change in changes)
    made = {
        name: _make_in(node, ct, [change for change in changes if change.organ.layer == name])
        for name in layers
        if (node := layer_node(result, name))
    }
    return next(iter(made.values()), {})


def _make_in(node: Any, ct: PlacedVoxels, changes: list[Change]) -> dict[str, float]:
    segmentation, to_local = node.GetSegmentation(), np.linalg.solve(world_matrix(node), ct.to_world)
    changes_ml: dict[str, float] = defaultdict(float)
    Sent.last = None
    with _keeping_surfaces(node, {change.organ.key for change in changes}), slicer.util.NodeModify(node):
        for change in sorted(changes, key=lambda change: change.added):  # one organ makes room for another
            if not segmentation.GetSegment(change.organ.key):
                segmentation.AddSegment(new_segment(change.organ, slicer.vtkOrientedImageData()), change.organ.key)
            gain_ml = redraw(node, change.organ.key, change.mask, to_local, change.added)
            changes_ml[change.organ.name] += gain_ml * abs(float(np.linalg.det(world_matrix(node))))
    return {name: round(change_ml, 1) for name, change_ml in changes_ml.items()}


@contextmanager
def _keeping_surfaces(node: Any, changing: set[str]) -> Iterator[None]:
    """Slicer drops all 3-D surfaces at a change. They come back once the slices have been drawn, as they are slow."""
    segmentation = node.GetSegmentation()
    segments = {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
    surfaces = {key: surface for key, one in segments.items() if (surface := one.GetRepresentation(_SURFACE))}

    def ages() -> list[int]:
        return [segment.GetRepresentation(LABELMAP).GetMTime() for segment in segments.values()]

    def bring_back() -> None:
        if slicer.mrmlScene.IsNodePresent(node):
            for key in surfaces.keys() - changing if ages() == after else ():
                segments[key].AddRepresentation(_SURFACE, surfaces[key])
            segmentation.CreateRepresentation(_SURFACE)

    yield
    if surfaces and changing:
        after = ages()
        qt.QTimer.singleShot(100, bring_back)
