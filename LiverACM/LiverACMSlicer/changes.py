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
from LiverACMLib.scan.volume import Volume
from LiverACMLib.structures import Structure

from .masks import LABELMAP, redraw
from .measuring import Measurement
from .packing import room_for, tight, unpack
from .segmentations import Description, new_segment, redescribe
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


def apply(node: Any, ct: PlacedVoxels, sent: Measurement, found: dict[str, Any]) -> dict[str, float]:
    """Returns the change in mL of each organ that changed. What was drawn since the labels were `sent` stays."""
    step = Step(list(_differences(sent, unpack(found["labels"]))), Description.of(node))
    history[node].append(step)
    changes_ml = _make(node, ct, step.changes)
    redescribe(node, ct, sent.automatic_digests, found)
    return changes_ml


def undo(node: Any, ct: PlacedVoxels) -> dict[str, float]:
    if not history[node]:
        raise InputError(_("There is no click to undo."))
    require_unwarped(node)
    step = history[node].pop()
    changes_ml = _make(node, ct, [Change(one.organ, one.mask, not one.added) for one in step.changes])
    step.before.restore(node)
    return changes_ml


def _differences(sent: Measurement, labels: Volume) -> Iterator[Change]:
    room = room_for([sent.drawing.labels, labels])
    old, new = sent.drawing.labels.within(room), labels.within(room)
    differing = tight(new.with_voxels(old.voxels != new.voxels))
    for side, added in (old, False), (new, True):
        values = side.within(differing.grid).voxels * differing.voxels
        for organ in sent.volumes_ml:
            if (mask := values == organ.value).any():
                yield Change(organ, differing.with_voxels(mask), added)


def _make(node: Any, ct: PlacedVoxels, changes: list[Change]) -> dict[str, float]:
    segmentation, to_local = node.GetSegmentation(), np.linalg.solve(world_matrix(node), ct.to_world)
    changes_ml: dict[str, float] = defaultdict(float)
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
