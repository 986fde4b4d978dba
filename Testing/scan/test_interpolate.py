import numpy as np
from scipy import ndimage

from LiverACMLib.scan.interpolate import interpolate
from Testing.phantoms import noise, volume


def test_values_match_scipy_inside_and_outside():
    source = volume(noise((5, 6, 7)), spacing=[2, 3, 1], origin=[-4, 0, 9])
    indices = np.random.default_rng(0).uniform(-2, 9, (3, 500))
    values, _ = interpolate(source, indices * np.c_[[2, 3, 1]] + np.c_[[-4, 0, 9]])
    assert np.allclose(values, ndimage.map_coordinates(source.voxels / 1, indices, order=1, mode="nearest"), atol=0.01)


def test_gradients_are_the_slopes_per_mm():
    source = volume(noise((5, 6, 7)), spacing=[2, 3, 1])
    points = (np.random.default_rng(0).integers(0, 4, (3, 50)) + 0.3) * np.c_[[2, 3, 1]]
    values, gradients = interpolate(source, points)
    for axis, step in enumerate(0.25 * np.eye(3)):
        assert np.allclose(gradients[axis], (interpolate(source, points + np.c_[step])[0] - values) / 0.25, atol=0.01)
