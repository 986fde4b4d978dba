"""Compare two label maps: Dice, the five SLIVER07 measures and their score (Heimann et al., 2009)."""

import functools
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy.spatial import KDTree

from ..scan.layout import Layout, require_same_grid
from ..scan.overlap import dice, jaccard_from
from ..scan.reading import check_shape
from ..scan.volume import Grid, Volume, storage_order
from .label_files import is_segmentation, layers_of, values_in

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


def measure_labels(found: sitk.Image, reference: sitk.Image) -> dict[int, Measures]:
    """The measures of every label that the reference holds.

    Each is a label map, a 0/255 mask of the liver, or a segmentation from Slicer, which may be cropped.
    """
    ours, theirs = layers_of(found), layers_of(reference)
    images = ours + theirs
    if is_segmentation(found) or is_segmentation(reference):
        images = _uncropped(images)
    layouts = [Layout(image) for image in images]
    require_same_grid(layouts[0], layouts[-1], "The two label maps")
    volumes = _where_labelled([layout.view(image) for layout, image in zip(layouts, images, strict=True)])
    sides = [[(one, values_in(one.voxels)) for one in side] for side in (volumes[: len(ours)], volumes[len(ours) :])]

    def mask(side: list[tuple[Volume, dict[int, int]]], label: int) -> Volume:
        parts = (volume.voxels == values[label] for volume, values in side if label in values)
        return volumes[0].with_voxels(functools.reduce(np.logical_or, parts, np.zeros(volumes[0].grid.shape, bool)))

    labels = sorted({label for _, values in sides[1] for label in values})
    return {label: compare(*(mask(side, label) for side in sides)) for label in labels}


def compare(found: Volume, reference: Volume) -> Measures:
    """The measures of two boolean volumes on one grid."""
    bounds = found.with_voxels(found.voxels | reference.voxels).bounds_above(1) or found.grid.bounds
    box = found.grid.box_between(*bounds)
    ours, theirs = found.voxels[box], reference.voxels[box]
    overlap = dice(ours, theirs)
    voe = 100 - jaccard_from(overlap)
    rvd = float(100 * (ours.sum() / theirs.sum() - 1)) if theirs.any() else None
    if rvd is None or not ours.any():
        return Measures(overlap, voe, rvd, None, None, None, 0.0)
    borders = _border(ours), _border(theirs)
    distances = np.concatenate([_distances(*pair, found.grid.spacing) for pair in (borders, borders[::-1])])
    assd, rmsd, msd = float(distances.mean()), float(np.sqrt(np.mean(distances**2))), float(distances.max())
    scores = np.maximum(0, 100 - 25 * np.abs([voe, rvd, assd, rmsd, msd]) / _REFERENCE_ERRORS)
    return Measures(overlap, voe, rvd, assd, rmsd, msd, float(scores.mean()))


def _uncropped(images: list[sitk.Image]) -> list[sitk.Image]:
    """Each padded by whole voxels to the box that holds them all. Nothing is resampled, so other grids still differ."""
    # Slicer saves an empty segmentation as one voxel, whose place means nothing.
    placed = [image for image in images if image.GetNumberOfPixels() > 1] or images[:1]
    corners = [
        image.TransformIndexToPhysicalPoint(index)
        for image in placed
        for index in ((0, 0, 0), [length - 1 for length in image.GetSize()])
    ]
    padded = []
    for image in images:
        image = image if image.GetNumberOfPixels() > 1 else placed[0] * 0
        indices = np.array([image.TransformPhysicalPointToIndex(corner) for corner in corners])
        check_shape(tuple(max(2, int(span) + 1) for span in np.ptp(indices, axis=0)), 1, "The box round both maps")
        before, after = -indices.min(axis=0), indices.max(axis=0) + 1 - image.GetSize()
        padded.append(sitk.ConstantPad(image, before.tolist(), after.tolist()))
    return padded


def _where_labelled(volumes: list[Volume]) -> list[Volume]:
    """The box that holds all labels, with its axes in the order in which the first is stored, as that is faster."""
    order, flipped = storage_order(volumes[0].voxels)
    stored = [np.flip(volume.voxels, flipped).transpose(order) for volume in volumes]
    grid = Grid(stored[0].shape, volumes[0].grid.spacing[order], np.zeros(3))
    used = Volume(functools.reduce(np.logical_or, stored), grid)
    box = grid.box_between(*used.bounds_above(1) or grid.bounds)
    return [Volume(voxels, grid).crop(box) for voxels in stored]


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
