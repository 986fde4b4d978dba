import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from LiverACMLib.scan.faces import Faces
from LiverACMLib.scan.filters import grown
from LiverACMLib.scan.pieces import Pieces
from Testing.phantoms import noise, volume

labels = st.builds(lambda shape, seed: noise(shape, seed) % 3, st.tuples(*[st.integers(1, 7)] * 3), st.integers(0, 999))


@given(labels)
def test_pieces_are_those_that_scipy_finds(voxels):
    pieces = Pieces(volume(voxels))
    for value in 1, 2:
        assert sorted(pieces.sizes[pieces.values == value]) == sorted(
            np.bincount(ndimage.label(voxels == value)[0].ravel())[1:]
        )
    assert np.array_equal(pieces.painted(pieces.values).voxels, voxels)


@given(labels)
def test_a_masks_pieces_are_numbered_as_scipy_numbers_them(voxels):
    pieces, expected = Pieces(volume(voxels == 1)), ndimage.label(voxels == 1)[0]
    assert np.array_equal(pieces.numbers, expected)
    for axis, end in itertools.product(range(3), (0, 1)):
        assert set(pieces.on_face(axis, end)) == set(expected.take(-end, axis).ravel()) - {0}


@given(labels)
def test_growing_is_scipys_maximum_filter(voxels):
    assert np.array_equal(grown(voxels), ndimage.maximum_filter(voxels, 3))


@given(labels)
def test_strays_join_a_neighbour_and_no_voxel_is_lost(voxels):
    merged = Pieces(volume(voxels + 1)).strays_merged().voxels
    assert merged.all()
    assert [ndimage.label(merged == value)[1] for value in np.unique(merged)] == [1] * len(np.unique(voxels))


def test_faces_lie_between_two_labels_and_have_their_true_area():
    voxels = np.zeros((4, 5, 6), np.uint8)
    voxels[:3, :, :2], voxels[:3, :, 2:4], voxels[:3, :, 4:] = 1, 2, 3
    faces = Faces.of(volume(voxels, [3, 2, 1])).around((1,))
    assert (faces.areas.sum(), set(faces.points[2])) == (9 * 10, {1.5})
