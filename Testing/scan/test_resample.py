import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from LiverACMLib.scan.resample import at_spacing, resample
from Testing.phantoms import noise, volume

shapes = st.tuples(*[st.integers(1, 9)] * 3)


@given(shapes, st.integers(2, 4))
def test_shrinking_takes_block_means(shape, factor):
    voxels = noise(np.multiply(shape, factor))
    means = voxels.reshape(shape[0], factor, shape[1], factor, shape[2], factor).mean(axis=(1, 3, 5))
    assert np.abs(at_spacing(volume(voxels), factor).voxels - means).max() < 0.8


@given(shapes, st.floats(0.3, 1))
def test_enlarging_interpolates_linearly(shape, spacing):
    source = volume(noise(shape))
    found = at_spacing(source, spacing)
    expected = ndimage.map_coordinates(source.voxels.astype(float), found.grid.all_points(), order=1, mode="nearest")
    assert np.abs(found.voxels.ravel() - expected).max() < 0.9


@given(st.permutations(range(3)), st.sets(st.integers(0, 2)), st.floats(0.6, 4))
def test_the_order_in_memory_changes_no_byte(order, flipped, spacing):
    voxels = np.random.default_rng(0).integers(-300, 400, (9, 14, 11), np.int16)
    stored = np.flip(voxels, tuple(flipped)).transpose(order).copy()
    view = np.flip(stored.transpose(np.argsort(order)), tuple(flipped))
    grid = volume(voxels).grid.with_spacing(spacing)
    assert np.array_equal(*(resample(volume(array), grid, (-125, 240)).voxels for array in (voxels, view)))


@pytest.mark.parametrize(("values", "byte"), [((-1000, 3000), 51), ((np.nan, np.inf), 51), ((20, 20), 153)])
def test_voxels_are_clipped_before_they_are_averaged(values, byte):
    source = volume(np.tile(np.float32(values).repeat([4, 1]), (5, 5, 1)))
    assert resample(source, source.grid.with_spacing(5), (-100, 100)).voxels.item() == byte
