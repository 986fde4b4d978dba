import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import grid_points_in_poly

from LiverACMLib.export.outlines import keyhole_outlines
from Testing.phantoms import noise


def assert_outlined(mask):
    """Filled one by one, as by a reader that knows nothing of holes, the outlines cover the mask exactly once."""
    outlines = keyhole_outlines(mask)
    assert len(outlines) == ndimage.label(mask)[1]
    assert np.array_equal(sum(grid_points_in_poly(mask.shape, outline).astype(int) for outline in outlines), mask)


def test_an_island_with_a_hole_inside_a_hole():
    assert_outlined(np.abs(np.mgrid[-7:8, -7:8]).max(axis=0) // 2 % 2 == 1)


@given(st.integers(0, 1000), st.integers(20, 140))
def test_random_masks(seed, least):
    assert_outlined(noise((18, 21), seed) > least)
