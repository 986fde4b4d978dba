"""Synthetic images with known answers, and small helpers that many tests share."""

import numpy as np
import SimpleITK as sitk

from LiverACMLib.findings import Finding
from LiverACMLib.model import bundled
from LiverACMLib.painting import map_of
from LiverACMLib.result import Result
from LiverACMLib.scan import overlap
from LiverACMLib.scan.coverage import CoveredScan
from LiverACMLib.scan.layout import Layout
from LiverACMLib.scan.volume import Grid, Volume, as_bytes
from LiverACMLib.stages.anatomy import Anatomy
from LiverACMLib.structures import all_organs
from LiverACMLib.training.liver_recipe import Recipe
from LiverACMLib.training.network_trainer import NetworkPlan
from LiverACMLib.training.organ_recipe import OrganRecipe

_TINY_NETWORK = NetworkPlan(60, channels=(16, 16), rate=0.025, is_fine=True)
TINY = Recipe(copies=24, surface_copies=12, samples=40_000, updates=300, network=_TINY_NETWORK)
TINY_ORGANS = OrganRecipe(30, 30, NetworkPlan(400, channels=(16, 16), rate=0.025), samples=40_000, updates=400)
NAMES = {organ.value: organ.name for organ in all_organs()}


def volume(voxels, spacing=1.0, origin=0.0):
    return Volume(voxels, Grid(voxels.shape, np.ones(3) * spacing, np.ones(3) * origin))


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def ellipsoid(points, centre, radii):
    return np.square((points - np.c_[np.array(centre)]) / np.c_[np.array(radii)]).sum(axis=0) < 1


def ball(radius_mm, spacing=1.5, side=80):
    """Bytes, with the ball's centre at the origin."""
    grid = Grid((side,) * 3, np.full(3, spacing), np.full(3, -(side - 1) * spacing / 2))
    return Volume(as_bytes(255 * ellipsoid(grid.all_points(), [0] * 3, [radius_mm] * 3)).reshape(grid.shape), grid)


def image_of(voxels, spacing_xyz=(1, 1, 1)):
    image = sitk.GetImageFromArray(voxels, isVector=False)
    image.SetSpacing([float(length) for length in spacing_xyz])
    return image


def with_voxels(image, voxels):
    copy = sitk.GetImageFromArray(voxels)
    copy.CopyInformation(image)
    return copy


def voxels_of(image):
    return sitk.GetArrayFromImage(image)


def geometry(image):
    return [*image.GetSize(), *image.GetSpacing(), *image.GetOrigin(), *image.GetDirection()]


def dice(first, second, label=1):
    return overlap.dice(voxels_of(first) == label, voxels_of(second) == label)


def result_with(source, labels):
    """A result of any labels on any image, with none of the checks that they are a patient's."""
    layout, findings = Layout(labels), {}
    for organ in all_organs():
        mask = layout.view(labels == organ.value)
        findings[organ] = Finding(organ, map_of(mask, 1, layout), volume_ml=layout.millilitres(mask.voxels))
    return Result(
        labels,
        findings,
        (),
        "a model 0123456789ab",
        source,
        Anatomy(CoveredScan(source.image), bundled("anatomy").anatomy),
    )


def torso(seed):
    """A CT and its labels: a liver on the right, and on the left a spleen that is just as bright."""
    random = np.random.default_rng(seed)
    grid = Grid((48, 64, 80), np.array([4.0, 3.5, 3.5]), np.array([-94.0, -110.0, -138.0]))
    points = grid.all_points()
    liver = ellipsoid(points, random.normal([10, -5, -48], 4), random.normal([52, 50, 52], 4))
    spleen = ellipsoid(points, random.normal([15, 30, 70], 4), [30, 26, 22])
    hu = np.where(ellipsoid(points, [0, 0, 0], [1e4, 100, 130]), 35.0, -1000.0)
    hu[ellipsoid(points, [0, 0, 0], [1e4, 86, 116])] = -90
    hu[ellipsoid(points, [0, 62, 0], [1e4, 16, 16])] = 500
    hu[liver | spleen] = random.uniform(90, 130)
    hu += random.normal(0, 10, hu.shape)
    arrays = hu.astype(np.int16), (liver + 2 * spleen).astype(np.uint8)
    return tuple(image_of(array.reshape(grid.shape), grid.spacing[::-1]) for array in arrays)


def trunk(seed):
    """The torso with two bright kidneys as well."""
    random, images = np.random.default_rng([seed, 1]), torso(seed)
    hu, labels = map(voxels_of, images)
    points = Grid(hu.shape, np.array([4.0, 3.5, 3.5]), np.array([-94.0, -110.0, -138.0])).all_points()
    for label, side in (3, -1), (4, 1):
        kidney = ellipsoid(points, random.normal([-56, 40, 55 * side], 2), [28, 21, 21]).reshape(hu.shape)
        hu[kidney], labels[kidney] = random.normal(190, 10, kidney.sum()), label
    return with_voxels(images[0], hu), with_voxels(images[1], labels)


def write_cases(folder, names, phantom=torso):
    for seed, name in enumerate(names):
        (folder / name).mkdir(parents=True)
        for image, file in zip(phantom(seed), ("ct.nii.gz", "labels.nii.gz"), strict=True):
            sitk.WriteImage(image, folder / name / file)
    return folder
