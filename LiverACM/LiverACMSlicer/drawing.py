"""A segmentation's segments as they are now, as one label map with LiverACM's values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from LiverACMLib.captions import LAYER
from LiverACMLib.scan.volume import Volume, room_for
from LiverACMLib.structures import LIVER, Structure, all_organs

from .digests import digest
from .masks import in_world, own_mask
from .packing import patch
from .volumes import is_linear, world_matrix


@dataclass(frozen=True, eq=False)
class Drawing:
    """`labels` and `cut_out` are patches of the lattice that `to_world` places."""

    labels: Volume
    to_world: np.ndarray
    volumes_ml: dict[Structure, float]
    digests: dict[str, str]  # by segment ID, of the organs and of what was cut out of the liver
    cut_out: list[Volume]  # the user's own segments that count as liver, such as tumours
    beside_liver: bool  # whether one of the user's own touches the liver, and does not count


def drawing_of(node: Any, organs: Sequence[Structure], to_world: np.ndarray | None = None) -> Drawing:
    """On the lattice `to_world`, or else on the segments' own. Overlaps go by the organs' precedence."""
    segmentation, ours = node.GetSegmentation(), {organ.key for organ in all_organs()}
    others = [key for key in segmentation.GetSegmentIDs() if key not in ours and LIVER in organs]
    others = [key for key in others if not segmentation.GetSegment(key).HasTag(LAYER)]
    own = {key: own_mask(node, key) for key in [*(organ.key for organ in organs), *others]}
    drawn = {key: (mask, to_local) for key, (mask, to_local) in own.items() if to_local is not None}
    if to_world is None:
        to_local = next((to_local for _, to_local in drawn.values()), np.eye(4))
        to_world = world_matrix(node) @ to_local if is_linear(node) else to_local
    masks = {key: in_world(node, mask, to_local, to_world) for key, (mask, to_local) in drawn.items()}
    grid = room_for(masks.values() or [patch(np.zeros((1, 1, 1)))])
    labels, counts = Volume(np.zeros(grid.shape, np.uint8), grid), dict.fromkeys(organs, 0)

    def free_part(mask: Volume) -> Volume:
        return mask.with_voxels(mask.voxels & (labels.voxels[grid.box_between(*mask.grid.bounds)] == 0))

    def paint(organ: Structure, free: Volume) -> None:
        labels.voxels[grid.box_between(*free.grid.bounds)] += free.voxels.view(np.uint8) * np.uint8(organ.value)
        counts[organ] += int(np.count_nonzero(free.voxels))

    for organ in sorted(organs, key=lambda organ: organ.precedence):
        if organ.key in masks:
            paint(organ, free_part(masks[organ.key]))
    relations, cut_out = {}, []
    for key in others:
        if key in masks and LIVER.key in masks and (free := free_part(masks[key])).voxels.any():
            relations[key] = _relation(labels, masks[LIVER.key], free, segmentation.GetSegment(key).GetName())
            if relations[key] == "within":
                paint(LIVER, free)
                cut_out.append(free)
    counted = [key for key in own if key in ours or relations.get(key) == "within"]
    voxel_ml = abs(float(np.linalg.det(to_world))) / 1000
    return Drawing(
        labels,
        to_world,
        {organ: count * voxel_ml for organ, count in counts.items()},
        {key: digest(own[key][0]) for key in counted},
        cut_out,
        "beside" in relations.values(),
    )


def _relation(labels: Volume, liver: Volume, segment: Volume, name: str) -> str:
    from LiverACMLib.review.cutouts import relation_to  # here, so that Slicer's start-up does not wait for scipy

    around = labels.grid.crop(labels.grid.box_around([segment], 1))
    return relation_to(liver.within(around).voxels, segment.within(around).voxels, name)
