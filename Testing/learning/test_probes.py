import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.learning.maps import Maps
from LiverACMLib.learning.probes import FeatureReader, Probes, Sites, profiles, shells
from LiverACMLib.scan.filters import blur
from Testing.phantoms import ball, noise, volume


@given(st.integers(0, 1000))
def test_plain_probes_read_the_nearest_voxel_through_the_frame(seed):
    random = np.random.default_rng(seed)
    source = volume(noise((9, 11, 13)), spacing=3.0, origin=[5, -7, 0])
    points = source.grid.points(random.integers(0, source.voxels.size, 40))
    frame, offsets = random.integers(-2, 3, (3, 3)) / 1, random.integers(-9, 10, (20, 3)).astype(np.float32)
    features = FeatureReader([Probes("ct", 3.0, 0, offsets)], Sites(points, Maps(ct=source), frame)).read(slice(None))
    for row, offset in zip(features, offsets, strict=True):
        index = np.rint((points.T + frame @ offset - source.grid.origin) / 3).astype(int).clip(0, [8, 10, 12])
        assert np.array_equal(row, source.voxels[tuple(index.T)])


def test_steered_probes_see_a_ball_alike_from_every_side():
    organ = ball(30)
    surface = np.ascontiguousarray(shells(np.random.default_rng(0), [30], 200).T)
    probes = [Probes("ct", 1.5, 0, np.vstack([profiles([5, -5]), profiles([0], aside_mm=20)]), steered=True)]
    features = FeatureReader(probes, Sites(surface, Maps(ct=organ), np.eye(3), blur(organ, 8))).read(slice(None))
    assert (features.T == [255, 0, 0, 0, 0, 0]).all()


def test_readouts_are_linear_in_position_and_saturate():
    sites = Sites(np.float32([[1, 100], [2, 0], [3, 0]]), Maps(), np.eye(3), readouts=np.array([[3, 2, 1, 10]]))
    assert FeatureReader([], sites, readouts=1).read(slice(None)).tolist() == [[20, 255]]


def test_a_haar_feature_is_the_difference_of_two_box_means():
    source = volume(noise((7, 7, 7)), spacing=3.0)
    haar = Probes("ct", 3.0, 0, np.float32([[6, 0, 0]]), box=(3, 7, 7), less=np.float32([[-6, 0, 0]]))
    feature = FeatureReader([haar], Sites(np.full((3, 1), 9, np.float32), Maps(ct=source), np.eye(3))).read(slice(None))
    assert feature.item() == 128 + round(source.voxels[4:].mean()) - round(source.voxels[:3].mean())
