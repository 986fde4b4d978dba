import numpy as np
import pytest

from LiverACMLib.review.extent import cut_sides
from Testing.phantoms import ball


@pytest.mark.parametrize(("axis", "end", "side"), [(0, 0, "bottom"), (0, 1, "top"), (2, 0, "right side")])
@pytest.mark.parametrize("cap_mm", [-6, 0, 3, 9, 30, 60])
def test_a_ball_is_cut_once_more_than_a_hundredth_is_missing(axis, end, side, cap_mm):
    whole, box = ball(60, side=100), [slice(0, 100)] * 3
    removed = 10 + round(cap_mm / 1.5)
    box[axis] = slice(0, 100 - removed) if end else slice(removed, 100)
    seen = whole.crop(tuple(box))
    missing = 1 - np.count_nonzero(seen.voxels) / np.count_nonzero(whole.voxels)
    assert cut_sides(seen, seen.grid) == ([side] if missing > 0.01 else [])
