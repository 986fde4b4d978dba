import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from LiverACMLib.scan.filters import blur, flood, recode, roughness, spread
from Testing.phantoms import noise, volume

shapes = st.tuples(*[st.integers(1, 12)] * 3)


@given(shapes)
def test_blur_is_a_binomial_filter(shape):
    expected = noise(shape).astype(float)
    for axis in range(3):
        expected = ndimage.convolve1d(expected, [0.25, 0.5, 0.25], axis, mode="nearest")
    assert np.array_equal(blur(volume(noise(shape))).voxels, np.floor(expected + 0.5))


@given(shapes)
def test_recode_looks_each_byte_up(shape):
    table = noise(256, seed=1)
    assert np.array_equal(recode(volume(noise(shape)), table).voxels, table[noise(shape)])


def test_roughness_of_one_bright_voxel():
    voxels = np.zeros((5, 5, 5), np.uint8)
    voxels[2, 2, 2] = 16
    assert roughness(volume(voxels)).voxels[2, 2].tolist() == [0, 8, 8 * 14, 8, 0]


@given(shapes)
def test_spread_matches_a_plain_recursive_filter(shape):
    guide, carry = noise(shape, seed=1), np.linspace(0.9, 0, 256)
    expected = noise(shape).astype(float)
    for axis in 2, 1, 0:
        values, levels = np.moveaxis(expected, axis, 0), np.moveaxis(guide.astype(int), axis, 0)
        forwards = [(n, n - 1) for n in range(1, len(values))]
        for here, before in forwards + [pair[::-1] for pair in reversed(forwards)]:
            values[here] += carry[abs(levels[here] - levels[before])] * (values[before] - values[here])
    assert np.abs(spread(volume(noise(shape)), volume(guide), carry).voxels - expected).max() < 0.51


def test_flood_follows_a_bent_channel_and_stops_at_a_wall():
    openness, seeds = np.zeros((2, 3, 3, 4), np.uint8)
    path = [(0, 0, 1), (0, 1, 1), (1, 1, 1), (1, 1, 2), (2, 1, 2)]
    for voxel in [*path, (0, 2, 3)]:
        openness[voxel] = 128
    seeds[0, 0, 0] = 255
    found = flood(volume(seeds), volume(openness), rounds=2).voxels
    assert [found[voxel] for voxel in path] == [127, 63, 31, 15, 7]
    assert np.count_nonzero(found) == 6
