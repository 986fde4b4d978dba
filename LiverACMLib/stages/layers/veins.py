"""From the network's maps to two trees, each followed from its root; or to none, where veins cannot be seen."""

import numpy as np
from scipy import ndimage

from ...scan.filters import blur, recode
from ...scan.oriented import BYTES_PER_HU
from ...scan.paths import paths_from
from ...scan.pieces import Pieces
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Grid, Volume, as_bytes
from .interior import CAVA, HEPATIC, LEVEL, PORTAL, SPACING_MM, Interior

_GAIN = 1.45  # a voxel is vein from a chance of about a third, as the network is shy of thin ones
_CAVA_GAIN = as_bytes(np.arange(FULL + 1) / _GAIN)
_LEAST_ML, _LEAST_CONTRAST_HU = 3.0, 12.0  # of a tree that contrast has reached
_BEYOND = 14  # of the blurred liver, about 1 cm outside it
_GAP, _ALONG = 0.3, 0.002  # what each mm costs a path, through no vein and through vein
_SURE = 90  # a voxel whose own tree leads by this byte stays with it
_FIRM = 190  # a voxel with this byte stays joined to its neighbours on a finer grid
_CAVA_COST = 0.3  # for each mm; one through tissue that shows no vein costs 1


def visible_trees(maps: dict[int, Volume], interior: Interior, scan: Grid) -> dict[int, Volume]:
    """Until contrast has reached the hepatic veins, what looks like the portal tree may be the artery beside it."""
    trees = {value: tree for value, tree in trees_from(maps, interior, scan).items() if can_be_seen(tree, interior)}
    return trees if HEPATIC in trees else {}


def can_be_seen(tree: Volume, interior: Interior) -> bool:
    inside = (tree.voxels >= HALF) & (resample(interior.inside, tree.grid).voxels >= HALF)
    if np.count_nonzero(inside) * tree.grid.voxel_ml < _LEAST_ML:
        return False
    return bool(np.median(resample(interior.ct, tree.grid).voxels[inside]) - LEVEL >= _LEAST_CONTRAST_HU * BYTES_PER_HU)


def trees_from(maps: dict[int, Volume], interior: Interior, scan: Grid) -> dict[int, Volume]:
    """Each tree's map, in one piece. Slices that are thicker than the maps' are kept as the scan has them."""
    grid, own = maps[PORTAL].grid, scan.crop(scan.box_between(*maps[PORTAL].grid.bounds))
    is_thick = scan.spacing > SPACING_MM
    shape, spacing, origin = (np.where(is_thick, getattr(own, part), getattr(grid, part)) for part in vars(grid))
    grid = Grid(tuple(shape.tolist()), spacing, origin)
    portal, hepatic = resample(maps[PORTAL], grid), resample(_with_cava(maps), grid)
    near = resample(blur(interior.inside), grid).voxels > _BEYOND
    both = portal.with_voxels(
        as_bytes(_GAIN * np.arange(2 * FULL + 1))[portal.voxels + hepatic.voxels.astype(np.uint16)] * near
    )
    is_portal = _nearer_to_portal_root(both, portal, hepatic)
    first = _tree(both, is_portal, np.zeros(grid.shape, bool))
    second = _tree(both, ~is_portal & (first.voxels < HALF), _cava(hepatic, interior), first.voxels >= HALF)
    return {PORTAL: first, HEPATIC: second}


def _with_cava(maps: dict[int, Volume]) -> Volume:
    hepatic = maps[HEPATIC]
    if CAVA not in maps:
        return hepatic
    return hepatic.with_voxels(
        np.minimum(hepatic.voxels, FULL - (cava := recode(maps[CAVA], _CAVA_GAIN).voxels)) + cava
    )


def _nearer_to_portal_root(veins: Volume, portal: Volume, hepatic: Volume) -> np.ndarray:
    """No twig shows by its look which tree it is of. It goes to the one whose stem it is best joined to."""
    own, other = (blur(one, 2).voxels for one in (portal, hepatic))
    is_portal, nodes = own > other, np.flatnonzero(blur(veins).voxels > 12)
    if not nodes.size:
        return is_portal
    own, other = (one.ravel()[nodes].astype(np.float32) for one in (own, other))
    gaps = _GAP * np.maximum(1 - veins.voxels.ravel()[nodes] / np.float32(HALF), 0) + _ALONG
    apart = [
        paths_from(int(sure.argmax()), nodes, gaps + np.maximum(-sure, 0) / FULL, veins.grid)[0]
        for sure in (own - other, other - own)
    ]
    is_open = (np.abs(own - other) < _SURE) & np.isfinite(np.minimum(*apart))
    is_portal.ravel()[nodes[is_open]] = (apart[0] < apart[1])[is_open]
    return is_portal


def _cava(hepatic: Volume, interior: Interior) -> np.ndarray:
    """Where the hepatic veins may meet: at the back of the liver's edge or beyond it, and no darker than liver."""
    grid = hepatic.grid
    near = resample(blur(at_spacing(hepatic, 6.0), 8), grid).voxels > 1
    is_enhanced = blur(resample(interior.ct, grid)).voxels > LEVEL - 14
    return np.asarray(near & is_enhanced & (resample(interior.inside, grid).voxels < 0.9 * FULL))


def _tree(veins: Volume, is_own: np.ndarray, passage: np.ndarray, barred: np.ndarray | None = None) -> Volume:
    """The largest piece, and each that a short enough path through likely vein joins to it."""
    own = veins.voxels * is_own
    pieces = Pieces(veins.with_voxels(own >= HALF)).numbers
    if not pieces.any():
        return veins.with_voxels(np.zeros_like(own))
    open_ = (blur(veins.with_voxels(own)).voxels > 1) | passage
    open_ &= ~barred if barred is not None else True
    nodes = np.flatnonzero(open_ | (pieces > 0))
    piece_of, chances = pieces.ravel()[nodes], veins.voxels.ravel()[nodes]
    costs = np.minimum(np.log(FULL / (chances + 1.0)) / 4, np.where(passage.ravel()[nodes], _CAVA_COST, 1))
    costs = np.where(piece_of, 1e-3, costs.clip(0.15))
    sizes = np.bincount(piece_of)
    root = np.flatnonzero(piece_of == 1 + sizes[1:].argmax())[0]
    apart, before = paths_from(root, nodes, costs, veins.grid)

    is_kept, order = piece_of == piece_of[root], np.argsort(apart, kind="stable")
    members = ndimage.value_indices(piece_of)
    for entry in order[np.sort(np.unique(piece_of[order], return_index=True)[1])]:
        if not piece_of[entry] or is_kept[entry] or np.isinf(apart[entry]):
            continue
        path = [entry]
        while not is_kept[path[-1]]:
            path.append(before[path[-1]])
        if apart[entry] - apart[path[-1]] <= min(2 + 12 * np.sqrt(sizes[piece_of[entry]] * veins.grid.voxel_ml), 20):
            is_kept[path] = is_kept[members[piece_of[entry]]] = True
    kept = np.zeros(own.shape, np.uint8)
    kept.ravel()[nodes[is_kept]] = FULL
    rim = np.minimum(own, HALF - 1) * (blur(veins.with_voxels(kept)).voxels > 3)
    return veins.with_voxels(np.where(kept, np.maximum(own, _FIRM), rim))
