"""From one click to the region that it disputes.

A click says that the label under it is wrong. A short auto-context sequence, trained on simulated clicks, says how far
that mistake reaches. It reads only the CT and the outline, so it serves any organ, whoever drew it.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ..learning.autocontext import Step, run, steps_from_trees, steps_to_trees
from ..learning.band import BandLabelling
from ..learning.maps import Maps
from ..learning.modelfile import Tree
from ..scan.filters import blur, flood, recode, roughness
from ..scan.interpolate import interpolate
from ..scan.pieces import Pieces
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Volume, as_bytes
from .box import contrast

REACH_MM = 105.0  # nothing further than this from a click, along any axis, can change
READOUTS = 7
_BYTES = np.arange(FULL + 1)
_BYTES_PER_DEPTH = 25  # in the map of how many times its own depth a click is from each voxel
_FAINT = 8  # a voxel that a step gives less than this is not asked about again


@dataclass(frozen=True, eq=False)
class ClickModel:
    """A region is all that is joined to the click through voxels of which `least_share` is thought to be wrong.

    It fades out between `fading` times the click's depth and twice that, as a shallow click on a doubtful liver
    would otherwise now and then take a lobe.
    """

    steps: tuple[Step, ...]
    least_share: float = 0.3
    fading: float = 2.0


def clicks_to_tree(model: ClickModel) -> Tree:
    return {"steps": steps_to_trees(model.steps), "least_share": model.least_share, "fading": model.fading}


def clicks_from_tree(tree: Tree) -> ClickModel:
    return ClickModel(steps_from_trees(tree["steps"]), tree["least_share"], tree["fading"])


@dataclass(frozen=True, eq=False)
class Dispute:
    """One click. The volumes share a 3 mm box around it; `organ` is the organ's share of each voxel."""

    ct: Volume
    organ: Volume
    doubt: Volume | None  # the model's, unless a person drew the outline
    point: np.ndarray
    adding: bool
    level: float | None  # the organ's median byte; None if it has no voxel yet

    @functools.cached_property
    def disputed(self) -> Volume:
        """The share of each voxel that has the label which the click denies."""
        return self.organ.with_voxels(FULL - self.organ.voxels) if self.adding else self.organ

    @property
    def index(self) -> tuple[int, ...]:
        grid = self.ct.grid
        return tuple(np.rint((self.point - grid.origin) / grid.spacing).clip(0, np.subtract(grid.shape, 1)).astype(int))


def box_at(body: Volume, point: np.ndarray) -> Volume:
    """The CT within reach of a click. Even sides let a 6 mm step's voxels fall on whole ones of this."""
    box = list(body.grid.box_between(point - REACH_MM, point + REACH_MM))
    nearer_the_start = point < np.mean(body.grid.crop(tuple(box)).bounds, axis=0)
    for axis, part in enumerate(box):
        if (part.stop - part.start) % 2 and part.stop - part.start > 1:
            box[axis] = slice(part.start, part.stop - 1) if nearer_the_start[axis] else slice(part.start + 1, part.stop)
    return body.crop(tuple(box))


def wrong_share(dispute: Dispute, model: ClickModel, axes: np.ndarray) -> Volume:
    """The share of each voxel that should change sides, which is nothing outside the click's own region."""
    band = start_dispute(dispute, axes)
    run(model.steps, band)
    fade = recode(band.maps.get("depths"), as_bytes(FULL * (2 - _BYTES / _BYTES_PER_DEPTH / model.fading))).voxels
    wrong = resample(band.probability, dispute.ct.grid).voxels * fade.astype(np.uint16) // FULL
    wrong = np.minimum(wrong, dispute.disputed.voxels).astype(np.uint8)
    core = wrong >= model.least_share * FULL
    core[tuple(slice(max(at - 1, 0), at + 2) for at in dispute.index)] = True
    pieces = Pieces(dispute.ct.with_voxels(core)).numbers
    region = blur(dispute.ct.with_voxels((pieces == pieces[dispute.index]) * np.uint8(FULL)))
    return dispute.ct.with_voxels(wrong * (region.voxels > _FAINT))


def start_dispute(dispute: Dispute, axes: np.ndarray) -> BandLabelling:
    """Its maps say how far each voxel is from the click, and how well joined to it in several ways."""
    disputed, smooth, grid = dispute.disputed, blur(dispute.ct), dispute.ct.grid
    clicked = float(interpolate(smooth, dispute.point[:, None])[0][0])
    level = clicked if dispute.level is None else dispute.level
    rough, roomy, doubt = (
        blur(roughness(smooth)),
        blur(disputed, 3),
        dispute.doubt or disputed.with_voxels(0 * smooth.voxels),
    )
    offsets = [np.arange(n) * 3.0 + first for n, first in zip(grid.shape, grid.origin - dispute.point, strict=True)]
    apart_mm = np.sqrt(sum(np.square(one, dtype=np.float32) for one in np.ix_(*offsets)))
    # A mistake is seldom much thicker than the click is deep.
    depth_mm = float(apart_mm.min(where=disputed.voxels < HALF, initial=REACH_MM))
    seed = disputed.with_voxels(np.zeros_like(disputed.voxels))
    seed.voxels[dispute.index] = FULL
    gate = recode(disputed, as_bytes(254 * np.minimum(_BYTES / 90, 1))).voxels

    def joined(guide: Volume, openness: np.ndarray) -> Volume:
        return flood(seed, guide.with_voxels(np.minimum(recode(guide, as_bytes(254 * openness)).voxels, gate)), 2)

    maps = Maps(
        ct=dispute.ct,
        disputed=disputed,
        doubt=doubt,
        bulk=blur(at_spacing(dispute.organ, 12.0), 2),
        texture=rough,
        contrast=contrast(dispute.ct, level),
        clicked=contrast(dispute.ct, clicked),
        nearness=disputed.with_voxels(as_bytes(FULL - 22 * np.sqrt(apart_mm))),
        depths=disputed.with_voxels(as_bytes(_BYTES_PER_DEPTH * apart_mm / (depth_mm + 2.5))),
        alike=joined(smooth, np.exp(-(((_BYTES - clicked) / 45) ** 2))),
        unbroken=joined(rough, np.exp(-((_BYTES / 110) ** 2))),
        roomy=joined(roomy, np.minimum(_BYTES / 240, 1) ** 0.3),
        unsure=joined(doubt, np.minimum(0.75 + _BYTES / 120, 1)),
    )
    facts = [
        FULL * dispute.adding,
        FULL * (dispute.doubt is None),
        HALF + 50 * np.arcsinh((clicked - level) / 20),
        55 * np.log1p(depth_mm),
        *(interpolate(one, dispute.point[:, None])[0][0] for one in (roomy, maps.get("bulk"), doubt)),
    ]
    hope = np.maximum.reduce([maps.get(name).voxels for name in ("alike", "unbroken", "unsure")]) // 2
    readouts = np.outer(facts, [0, 0, 0, 1])
    return BandLabelling(disputed.with_voxels(hope), maps, _in_reach, np.linalg.inv(axes), readouts)


def _in_reach(maps: Maps, spacing_mm: float) -> np.ndarray:
    context = maps.get("context", spacing_mm, 1).voxels
    return (context > (0 if spacing_mm > 3 else _FAINT)) & (context < FULL - _FAINT // 2)


def level_of(ct: Volume, organ: Volume) -> float | None:
    """The median byte of `ct` under a map on the same grid."""
    inside = ct.voxels[organ.voxels >= HALF]
    return float(np.median(inside[:: len(inside) // 4000 + 1])) if inside.size else None
