"""Compare two label maps: Dice, the five SLIVER07 measures and their score (Heimann et al., 2009)."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy.spatial import KDTree

from ..errors import InputError
from ..scan.oriented import Layout, require_same_grid
from ..scan.volume import Grid, Volume, overlap, storage_order

# The errors that score 75 of 100: voe and rvd in per cent, then assd, rmsd and msd in mm.
_REFERENCE_ERRORS = np.array([6.4, 4.7, 1.0, 1.8, 19.0])


@dataclass(frozen=True)
class Measures:
    """`voe` and the signed `rvd` are in per cent, distances in mm. None where an empty mask leaves one undefined."""

    dice: float
    voe: float
    rvd: float | None
    assd: float | None
    rmsd: float | None
    msd: float | None
    score: float


def evaluate(found: sitk.Image, reference: sitk.Image) -> dict[int, Measures]:
    """The measures of every label that either image holds."""
    layouts = Layout(found), Layout(reference)
    require_same_grid(*layouts, "The two label maps")
    volumes = [layout.view(image) for layout, image in zip(layouts, (found, reference), strict=True)]
    volumes = _where_labelled(volumes)
    labels = sorted(_labels_in(volumes[0]) | _labels_in(volumes[1]))
    return {label: compare(*(volume.with_voxels(volume.voxels == label) for volume in volumes)) for label in labels}


def compare(found: Volume, reference: Volume) -> Measures:
    """The measures of two boolean volumes on one grid."""
    bounds = found.with_voxels(found.voxels | reference.voxels).bounds_above(1) or found.grid.bounds
    box = found.grid.box_between(*bounds)
    ours, theirs = found.voxels[box], reference.voxels[box]
    dice = overlap(ours, theirs)
    voe = 100 * (1 - dice / (2 - dice))
    rvd = float(100 * (ours.sum() / theirs.sum() - 1)) if theirs.any() else None
    if rvd is None or not ours.any():
        return Measures(dice, voe, rvd, None, None, None, 0.0)
    borders = _border(ours), _border(theirs)
    distances = np.concatenate([_distances(*pair, found.grid.spacing) for pair in (borders, borders[::-1])])
    assd, rmsd, msd = float(distances.mean()), float(np.sqrt(np.mean(distances**2))), float(distances.max())
    scores = np.maximum(0, 100 - 25 * np.abs([voe, rvd, assd, rmsd, msd]) / _REFERENCE_ERRORS)
    return Measures(dice, voe, rvd, assd, rmsd, msd, float(scores.mean()))


def _where_labelled(volumes: list[Volume]) -> list[Volume]:
    """The box that holds all labels, with its axes in the order in which the first is stored, as that is faster."""
    order, flipped = storage_order(volumes[0].voxels)
    stored = [np.flip(volume.voxels, flipped).transpose(order) for volume in volumes]
    grid = Grid(stored[0].shape, volumes[0].grid.spacing[order], np.zeros(3))
    used = Volume(np.logical_or(stored[0], stored[1]), grid)
    box = grid.box_between(*used.bounds_above(1) or grid.bounds)
    return [Volume(voxels, grid).crop(box) for voxels in stored]


def _labels_in(volume: Volume) -> set[int]:
    values = np.unique(volume.voxels[volume.voxels != 0])
    if not np.isin(values, np.arange(256)).all():
        raise InputError("A label map holds values other than whole numbers from 0 to 255; give labels, not a scan.")
    return set(values.astype(int).tolist())


def _border(mask: np.ndarray) -> np.ndarray:
    """The voxels of the object that have one outside it among their 26 neighbours."""
    core = np.pad(mask, 1)
    core = core[:-2] & core[1:-1] & core[2:]
    core = core[:, :-2] & core[:, 1:-1] & core[:, 2:]
    return np.asarray(mask & ~(core[..., :-2] & core[..., 1:-1] & core[..., 2:]))


def _distances(border: np.ndarray, other: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    tree = KDTree(np.argwhere(other) * spacing, leafsize=64, balanced_tree=False)
    apart = tree.query(np.argwhere(border & ~other) * spacing, workers=-1)[0]
    return np.concatenate([apart, np.zeros(np.count_nonzero(border & other))])
