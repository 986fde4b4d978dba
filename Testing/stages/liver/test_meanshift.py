import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.stages.liver import meanshift
from LiverACMLib.stages.liver.meanshift import find_modes, over_segment
from Testing.phantoms import noise, volume

BANDWIDTHS = np.array([meanshift.RADIUS] * 3 + [meanshift.INTENSITY_BANDWIDTH, meanshift.PRIOR_BANDWIDTH])


def slow_mode(points, centre):
    mode = None
    for _ in range(meanshift.MAX_SHIFTS):
        held = (np.abs(points - centre) <= BANDWIDTHS).all(axis=1)
        if not held.any():
            break
        mode = points[held].mean(axis=0)
        before, centre = centre, np.floor(mode + 0.5)
        if (before[:3] == centre[:3]).all() and abs(before[3] - centre[3]) <= 1:
            break
    return mode


@given(st.integers(0, 1000))
def test_modes_and_regions_match_a_slow_version(seed):
    ct, prior, inside = noise((5, 6, 7), seed) // 4, noise((5, 6, 7), seed + 1) // 2, np.ones((5, 6, 7), bool)
    points = np.stack([*np.indices(ct.shape), ct, prior], axis=-1)
    flat, seeds = points.reshape(-1, 5), points[::2, ::2, ::2].reshape(-1, 5)
    modes = np.array([slow_mode(flat, start) for start in seeds])
    assert np.allclose(find_modes(ct, prior, inside).reshape(-1, 5), modes, atol=1e-4)

    distances = np.square((flat[:, None] - modes) / BANDWIDTHS).sum(axis=2)
    distances[np.abs(flat[:, None, :3] // 2 - seeds[:, :3] // 2).max(axis=2) > 1] = np.inf
    nearest = np.unique(distances.round(6).argmin(axis=1), return_inverse=True)[1]
    found = over_segment(volume(ct), volume(prior), inside).region_of_voxel
    assert np.mean((found[:, None] == found) == (nearest[:, None] == nearest)) > 0.999


def test_the_prior_parts_two_organs_of_one_brightness():
    ct, inside = volume(120 + noise((12, 12, 12)) // 32), np.ones((12, 12, 12), bool)
    liver = np.indices((12, 12, 12)).sum(axis=0) < 17

    def mixed_regions(prior):
        regions = over_segment(ct, volume(prior.astype(np.uint8)), inside).region_of_voxel
        return len(set(regions[liver.ravel()]) & set(regions[~liver.ravel()]))

    assert mixed_regions(liver * 200) == 0
    assert mixed_regions(liver * 0) > 10


def test_each_region_is_sampled_sparingly_and_takes_its_samples_mean():
    ct, inside = volume(noise((16, 16, 16)) // 16), noise((16, 16, 16), 1) > 40
    regions = over_segment(ct, ct, inside)
    assert np.array_equal(np.bincount(regions.region_of_sample), np.ceil(np.bincount(regions.region_of_voxel) / 20))
    values = regions.means(1 + regions.region_of_sample % 200).astype(np.uint8)
    painted = regions.paint(values, ct).voxels
    assert np.array_equal(painted > 0, inside)
    assert np.array_equal(painted.ravel()[regions.samples], 1 + regions.region_of_sample % 200)
