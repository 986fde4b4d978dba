import numpy as np
from scipy import ndimage

from LiverACMLib.scan.resample import resample
from LiverACMLib.structures import LIVER
from LiverACMLib.training.augmentation.liver_changes import copies_for_liver
from LiverACMLib.training.augmentation.warps import random_pose, random_warp
from Testing.phantoms import noise, volume


def test_an_affine_warp_matches_scipy():
    random, source = np.random.default_rng(0), volume(noise((20, 24, 28)), spacing=2.0)
    pivot, pose = np.array([20.0, 20, 30]), random_pose(random)
    grid = source.grid.with_spacing(3.0)
    indices = (pose @ (grid.all_points() - np.c_[pivot]) + np.c_[pivot]) / 2
    expected = ndimage.map_coordinates(source.voxels / 1, indices, order=1, mode="nearest")
    found = random_warp(random, source.grid, pivot, pose, bend_mm=0).apply(source, grid)
    assert np.abs(found.voxels.ravel() - expected).max() < 0.52


def test_an_unaltered_copy_is_the_case(phantom_cases):
    case = phantom_cases[0]
    (copy,) = copies_for_liver([case], 1, np.random.default_rng(0))
    assert np.array_equal(copy.sample(copy.grid).voxels, case.ct.voxels)
    assert copy.truth(LIVER, copy.grid).voxels.sum() == case.organs[LIVER].voxels.sum()


def test_altered_copies_differ_and_their_labels_stay_on_the_organ(phantom_cases):
    sizes = set()
    for copy in copies_for_liver(phantom_cases[:1], 26, np.random.default_rng(0))[1:]:
        grid = copy.grid.with_spacing(3.0)
        truth = copy.truth(LIVER, grid)
        under_label = resample(copy.sample(grid), truth.grid).voxels[truth.voxels == 255]
        if under_label.size > 500:
            sizes.add(under_label.size)
            assert np.mean(under_label > 45) > 0.93  # the phantom's liver lies in fat, at about 25
    assert len(sizes) > 18
