"""From the network's maps to two trees, each followed from its root; or to none, where veins cannot be seen."""

import numpy as np
from scipy import ndimage

from ...scan.filters import blur, cut_at
from ...scan.interpolate import interpolate
from ...scan.oriented import BYTES_PER_HU, OrientedScan
from ...scan.paths import paths_from
from ...scan.pieces import Pieces
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Grid, Volume, room_for
from .interior import CAVA, HEPATIC, LESION, LEVEL, PORTAL, Interior, windowed

_LIKELY = 90  # the byte of a map from which a voxel is probably vein
# The network draws bright veins too wide and faint ones too thin. So the byte at which its map is cut moves, within
# limits, as if to give the veins their usual share of a liver.
_USUAL_SHARE, _USUAL_CUT, _CUTS, _PULL = 0.036, 109, (55, 190), 0.8
_FINE_MM, _PER_BYTE = 1.0, 6.3  # what a voxel's byte gains for each by which it is brighter at this spacing
_LEAST_ML, _LEAST_CONTRAST_HU = 3.0, 12.0  # of a tree that contrast has reached
_BEYOND, _DEEP = 14, 165  # of the blurred liver: about 1 cm outside it, and a few mm within
_GAP, _ALONG = 1.0, 0.002  # what each mm costs a path, through no vein and through vein
_FAINT = 20  # a voxel under this byte is too far from any vein to join its edge
_SURE = 90  # a voxel whose own tree leads by this byte stays with it
_FIRM = 190  # a voxel with this byte stays joined to its neighbours on a finer grid
_JOINS = (0, 0.1, 2), (2, 6, 20)  # a piece of so many mL may be joined by a path of this cost
_CAVA_COST = 0.3  # for each mm; one through tissue that shows no vein costs 1


def visible_trees(maps: dict[int, Volume], interior: Interior, scan: Grid) -> dict[int, Volume]:
    """Until contrast has reached the hepatic veins, what looks like the portal tree may be the artery beside it."""
    grid = _as_thick_as(scan, maps[PORTAL].grid)
    own = {number: resample(maps[number], grid) for number in maps.keys() - {LESION}}
    both = np.minimum(own[PORTAL].voxels, FULL - own[HEPATIC].voxels) + own[HEPATIC].voxels
    inside = resample(interior.inside, grid).voxels >= HALF
    likely, ct = inside & (both > _LIKELY), resample(interior.ct, grid).voxels
    share = np.count_nonzero(likely) / max(int(np.count_nonzero(inside)), 1)
    cut = np.clip(_USUAL_CUT * (share / _USUAL_SHARE) ** _PULL, *_CUTS)
    veins = cut_at(Volume(both, grid), cut)

    def can_be_seen(tree: Volume) -> bool:
        levels = ct[likely & (tree.voxels >= HALF)]
        is_large = len(levels) * grid.voxel_ml >= _LEAST_ML
        return is_large and bool(np.median(levels) - LEVEL >= _LEAST_CONTRAST_HU * BYTES_PER_HU)

    trees = {value: tree for value, tree in _trees_in(veins, own, interior).items() if can_be_seen(tree)}
    return trees if HEPATIC in trees else {}


def sharpened(trees: dict[int, Volume], interior: Interior, scan: OrientedScan) -> dict[int, Volume]:
    """From maps on the scan's own voxels, masks. Each edge takes in the bright voxels that 1.5 mm had blurred away."""
    fine = windowed(scan, _as_thick_as(scan.grid, room_for(trees.values()).with_spacing(_FINE_MM)), interior.level_hu)

    def mask_of(tree: Volume) -> Volume:
        mask = tree.voxels >= HALF
        points = tree.grid.points(edge := np.flatnonzero((tree.voxels > _FAINT) & ~mask))
        brighter = interpolate(fine, points)[0] - interpolate(interior.ct, points)[0]
        mask.ravel()[edge] = tree.voxels.ravel()[edge] + _PER_BYTE * brighter >= HALF
        return tree.with_voxels(mask)

    return {value: mask_of(tree) for value, tree in trees.items()}


def _as_thick_as(scan: Grid, grid: Grid) -> Grid:
    """The grid, but with the scan's own voxels along any axis where those are thicker."""
    own, is_thick = scan.crop(scan.box_between(*grid.bounds)), scan.spacing > grid.spacing
    shape, spacing, origin = (np.where(is_thick, getattr(own, part), getattr(grid, part)) for part in vars(grid))
    return Grid(tuple(shape.tolist()), spacing, origin)


def _trees_in(veins: Volume, maps: dict[int, Volume], interior: Interior) -> dict[int, Volume]:
    """Each tree's map, in one piece."""
    both, portal, hepatic = veins.voxels, maps[PORTAL], maps[HEPATIC]
    if CAVA in maps:
        cava = _beside_liver(maps[CAVA], interior)
        both, hepatic = np.maximum(both, cava), hepatic.with_voxels(np.maximum(hepatic.voxels, cava))
    veins = veins.with_voxels(both * (resample(blur(interior.inside), veins.grid).voxels > _BEYOND))
    is_portal = _nearer_to_portal_root(veins, portal, hepatic)
    first = _tree(veins, is_portal, np.zeros(veins.grid.shape, bool))
    second = _tree(veins, ~is_portal & (first.voxels < HALF), _meeting_place(hepatic, interior), first.voxels >= HALF)
    return {PORTAL: first, HEPATIC: second}


def _beside_liver(cava: Volume, interior: Interior) -> np.ndarray:
    """The vena cava's map. Few scans show where it is not, so the network may take a lesion's rim for it."""
    inside, likely = resample(interior.inside, cava.grid).voxels, cava.voxels > HALF
    pieces = Pieces(cava.with_voxels(likely & (inside < _DEEP)))
    beyond = pieces.counts_in(likely & (inside < HALF))
    return np.asarray(cava.voxels * pieces.mask(np.arange(len(beyond)) == beyond.argmax()))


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


def _meeting_place(hepatic: Volume, interior: Interior) -> np.ndarray:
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
        if apart[entry] - apart[path[-1]] <= np.interp(sizes[piece_of[entry]] * veins.grid.voxel_ml, *_JOINS):
            is_kept[path] = is_kept[members[piece_of[entry]]] = True
    kept = np.zeros(own.shape, np.uint8)
    kept.ravel()[nodes[is_kept]] = FULL
    rim = np.minimum(own, HALF - 1) * (blur(veins.with_voxels(kept)).voxels > 3)
    return veins.with_voxels(np.where(kept, np.maximum(own, _FIRM), rim))
