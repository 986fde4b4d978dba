import numpy as np
from scipy import ndimage

from LiverACMLib.learning.augmentation import AugmentedScan
from LiverACMLib.learning.warps import random_pose, random_warp
from LiverACMLib.scan.resample import resample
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
    copy = AugmentedScan(case, np.random.default_rng(0), altered=False)
    assert np.array_equal(copy.sample(copy.grid).voxels, case.ct.voxels)
    assert copy.truth(copy.grid).voxels.sum() == case.organ.voxels.sum()


def test_altered_copies_differ_and_their_labels_stay_on_the_organ(phantom_cases):
    sizes = set()
    for seed in range(25):
        copy = AugmentedScan(phantom_cases[0], np.random.default_rng(seed))
        grid = copy.grid.with_spacing(3.0)
        truth = copy.truth(grid)
        under_label = resample(copy.sample(grid), truth.grid).voxels[truth.voxels == 255]
        if under_label.size > 500:
            sizes.add(under_label.size)
            assert np.mean(under_label > 45) > 0.93  # the phantom's liver lies in fat, at about 25
    assert len(sizes) > 18
