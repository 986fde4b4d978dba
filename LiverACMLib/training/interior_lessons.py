"""The inside of a liver as the network learns from it. With so few scans, each patch is varied afresh."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ..learning.network import cubes_of
from ..scan.filters import blur
from ..scan.pieces import Pieces
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ..stages.layers.interior import CAVA, HEPATIC, LESION, LEVEL, PORTAL, SPACING_MM, Interior
from ..stages.overview import folded_grid
from .augmentation.appearance import thickened
from .augmentation.interior_changes import add_lesions, any_pose, rescanned, unenhanced
from .augmentation.warps import random_warp
from .layer_cases import LayerCase
from .lessons import Patch

_PLACES = 400
_UNENHANCED, _THICKENED, _WITH_SYNTHETIC = 0.1, 0.15, 0.25  # shares of all patches
_SYNTHETIC, _CLICKED = 0.55, 0.35  # of those on a lesion
_LEFT_OUT = 0.25  # of those that are clicked
_TURNED = 0.3, 0.2, 0.2, 0.7, 0  # by number: which way a vein runs tells its tree, but a lesion has no way round


@dataclass(frozen=True, eq=False)
class InteriorLesson:
    case: LayerCase
    classes: tuple[int, ...]

    @property
    def patient(self) -> str:
        return self.case.patient

    @property
    def kind(self) -> tuple[int, ...]:
        return tuple(self.case.shares)

    @functools.cached_property
    def places(self) -> dict[int, np.ndarray]:
        """Points (3, n). Half of the background's are where the liver is dark, as false lesions are."""
        ct, random = self.case.interior.ct, np.random.default_rng(0)
        liver = resample(self.case.interior.shape.liver, ct.grid).voxels >= HALF
        drawn = {number: share.voxels >= HALF for number, share in self.case.shares.items()}
        is_dark = liver & (blur(ct, 3).voxels < LEVEL - 12) & ~drawn.get(LESION, np.False_)

        def among(mask: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            voxels = np.flatnonzero(mask)
            return ct.grid.points(random.choice(voxels, _PLACES, p=weights) if voxels.size else voxels)

        places = {
            tree: among(drawn[tree] & liver) for tree in (PORTAL, HEPATIC) if (drawn.get(tree, False) & liver).any()
        }
        if drawn.get(CAVA, np.False_).any():
            places[CAVA] = among(drawn[CAVA])
        if LESION in drawn:
            pieces = Pieces(ct.with_voxels(drawn[LESION])).numbers[drawn[LESION]]
            weights = np.bincount(pieces)[pieces] ** -0.6  # or a small lesion would hardly ever be shown
            places[LESION] = among(drawn[LESION], weights / weights.sum())
        return {0: np.hstack([among(liver | ~liver.any()), among(is_dark)]), **places}

    def patch(self, number: int, size: np.ndarray, is_fine: bool, random: np.random.Generator) -> Patch:
        is_synthetic = number == LESION and (random.random() < _SYNTHETIC or not self.places[LESION].size)
        place = random.choice(self.places[0][:, :_PLACES] if is_synthetic else self.places[number], axis=1)
        interior, shares = self._posed(place, any_pose(random, random.random() < _TURNED[number]), size, random)
        ct, grid = interior.ct, interior.ct.grid
        known = np.array([False, *(one in self.case.shares for one in self.classes)])
        liver = resample(interior.shape.liver, grid)
        if random.random() < _UNENHANCED:
            ct, known[[PORTAL, HEPATIC]], shares[[PORTAL, HEPATIC]] = unenhanced(random, ct, liver), True, 0
        is_clicked = number == LESION and random.random() < _CLICKED
        if is_synthetic or (known[LESION] and random.random() < _WITH_SYNTHETIC):
            added = add_lesions(random, ct, liver, self.case, place if is_synthetic else None, is_clicked)
            shares *= 1 - added
            shares[LESION] += added
        ct = thickened(ct, random.uniform(3, 6)) if random.random() < _THICKENED else ct
        click = _click_near(place, ct.with_voxels(shares[LESION] > 0.5), random) if is_clicked else None
        if is_clicked and random.random() < _LEFT_OUT:
            interior = _without(interior, ct.with_voxels(as_bytes(FULL * shares[LESION])))
        shares /= np.maximum(shares.sum(axis=0), 1)
        shares[0] = np.maximum(1 - shares.sum(axis=0), 0)
        folded = shares.reshape(len(shares), -1).take(cubes_of(grid.shape).ravel(), axis=1)
        return Patch(interior.inputs(rescanned(random, ct), click), folded, known)

    def _posed(
        self, place: np.ndarray, pose: np.ndarray, size: np.ndarray, random: np.random.Generator
    ) -> tuple[Interior, np.ndarray]:
        """A patch in a pose about a place, which stays where it is; and its shares (classes, z, y, x)."""
        own = self.case.interior
        grid = Grid(
            tuple(size.tolist()), np.full(3, SPACING_MM), place - SPACING_MM * size * random.uniform(0.25, 0.75, 3)
        )
        warp = random_warp(random, grid, place, pose, bend_mm=random.uniform(0, 2))
        shares = np.zeros((1 + len(self.classes), *grid.shape), np.float32)
        for number, share in self.case.shares.items():
            shares[number] = warp.apply(share, grid).voxels * np.float32(1 / FULL)
        moved = np.vstack([np.column_stack([pose, place - pose @ place]), [0, 0, 0, 1]])
        liver, inside = (warp.apply(one, folded_grid(grid)) for one in (own.shape.liver, own.inside))
        shape = replace(own.shape, liver=liver, to_position=own.shape.to_position @ moved)
        return Interior(warp.apply(self.case.fine_ct, grid), own.level_hu, shape, inside), shares


def _without(interior: Interior, lesions: Volume) -> Interior:
    """As where the liver's outline has taken a lesion for something beside it."""
    inside = interior.inside
    dent = resample(blur(at_spacing(lesions, 6.0)), inside.grid).voxels
    return replace(interior, inside=inside.with_voxels(inside.voxels - np.minimum(inside.voxels, dent)))


def _click_near(place: np.ndarray, lesions: Volume, random: np.random.Generator) -> np.ndarray | None:
    """Near the middle of the lesion that is nearest to a place."""
    if not lesions.voxels.any():
        return None
    pieces = Pieces(lesions).numbers
    own = pieces == pieces[lesions.voxels][lesions.grid.distances_from(place)[lesions.voxels].argmin()]
    depth = blur(lesions.with_voxels(own * np.uint8(FULL)), 3).voxels * own
    return lesions.grid.points(random.choice(np.flatnonzero(own & (depth >= 0.8 * depth.max())), 1))[:, 0]
