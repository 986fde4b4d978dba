"""Correct a segmentation's present labels by clicks, in the worker, and spare what a person drew."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from LiverACMLib import InputError, Result
from LiverACMLib.review.clicks import clicks_at, settled
from LiverACMLib.scan.volume import Volume, room_for, tight
from LiverACMLib.structures import LIVER, Structure, named, part_named

from .held import Present, Scan
from .records import record_of

Points = Sequence[Sequence[float]]  # in LPS mm


def corrected(
    scan: Scan, request: dict[str, Any], organ: str, inside: Points, outside: Points, keep: Points, threads: int | None
) -> tuple[Result, Volume]:
    """The new result, and its labels without what was drawn by hand. A point to `keep` agrees with its label."""
    present = scan.present(request)
    if part_named(organ):
        after = present.result.corrected(inside, outside, organ, threads)
        if after.labels is present.result.labels:
            return after, present.undrawn
        room = room_for([after.labelled(), present.undrawn])  # the liver has taken in a lesion
        old, new, undrawn = (one.within(room) for one in (present.result.labelled(), after.labelled(), present.undrawn))
        return after, undrawn.with_voxels(np.where(old.voxels == new.voxels, undrawn.voxels, new.voxels))
    structure = named(organ)
    before, old = present.result, present.result.labelled()
    for point in keep:
        is_inside = old.value_at(clicks_at([point], [], before.layout)[0].voxel) == structure.value
        inside, outside = ([*inside, point], outside) if is_inside else (inside, [*outside, point])
    clicks = clicks_at(inside, outside, before.layout)
    taking = [click.voxel for click in clicks if click.inside != (structure == LIVER)]
    if any(segment.value_at(voxel) for segment in present.cut_out for voxel in taking):
        raise InputError("That point is in a segment of your own that counts as liver. Change it in Segment Editor.")

    # The model's doubt says nothing about a mistake that was made by hand.
    denied = [click.voxel for click in clicks if (old.value_at(click.voxel) == structure.value) != click.inside]
    doubt = before.findings[structure].doubt
    is_on_drawn = any(old.value_at(voxel) != present.undrawn.value_at(voxel) for voxel in denied)
    after = _with_doubt(before, structure, None if is_on_drawn else doubt).corrected(inside, outside, organ, threads)
    room = room_for([old, after.labelled(), present.undrawn])
    old, new, undrawn = (labels.within(room) for labels in (old, after.labelled(), present.undrawn))
    changed = tight(new.with_voxels(old.voxels != new.voxels))
    box = room.box_between(*changed.grid.bounds)
    spared = changed.voxels & _drawn(present, old, undrawn, changed, denied)
    np.copyto(undrawn.voxels[box], new.voxels[box], where=changed.voxels & ~spared)
    if is_on_drawn and doubt:
        after = _with_doubt(after, structure, settled(doubt, changed))
    if is_on_drawn or spared.any():
        np.copyto(new.voxels[box], old.voxels[box], where=spared)
        layers = (request["record"] or {}).get("layers")
        request = request | {"edited": after.edited, "reviewed": None, "record": record_of(after, undrawn)}
        request["record"]["layers"] = layers
        scan.remember(after)
        after = scan.present(request, after.layout.to_image(new)).result
    return after, undrawn


def _with_doubt(result: Result, organ: Structure, doubt: Volume | None) -> Result:
    return replace(result, findings=result.findings | {organ: replace(result.findings[organ], doubt=doubt)})


def _drawn(present: Present, labels: Volume, undrawn: Volume, near: Volume, clicked: list[Any]) -> np.ndarray:
    """On the grid of `near`: what was drawn or erased by hand, but for any piece of it that is clicked now."""
    box = labels.grid.box_between(*near.grid.bounds)
    drawn = labels.voxels[box] != undrawn.voxels[box]
    if drawn.any():
        pieces = near.with_voxels(ndimage.label(drawn)[0])
        drawn &= ~np.isin(pieces.voxels, [pieces.value_at(voxel) for voxel in clicked])
    for segment in present.cut_out:
        drawn |= segment.within(near.grid).voxels > 0
    return np.asarray(drawn)
