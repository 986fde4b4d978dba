"""Each kind of feature is worked out again here in the plainest way, or on a phantom with a known answer."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import ConvexHull

from LiverACMLib.stages.organs.cooccurrence import cooccurrence
from LiverACMLib.stages.organs.descriptors import describe, members_of, neighbourhood
from LiverACMLib.stages.organs.gradients import FACES, oriented_gradients, shape_context
from LiverACMLib.stages.organs.supervoxels import find_supervoxels, touching
from Testing.phantoms import noise, volume


def entropy(shares):
    return -np.sum(shares[shares > 0] * np.log(shares[shares > 0]))


def haralick(p):
    i, j = np.indices(p.shape)
    margin, sums, differences = (
        p.sum(axis=0),
        np.bincount((i + j).ravel(), p.ravel()),
        np.bincount(abs(i - j).ravel(), p.ravel()),
    )
    mean, k, d = (i * p).sum(), np.arange(len(sums)), np.arange(len(differences))
    variance, independent = ((i - mean) ** 2 * p).sum(), np.outer(margin, margin)
    cross = -np.sum(p[p > 0] * np.log(independent[p > 0]))
    return [
        (p**2).sum(),
        ((i - j) ** 2 * p).sum(),
        ((i - mean) * (j - mean) * p).sum() / variance,
        variance,
        (p / (1 + (i - j) ** 2)).sum(),
        k @ sums,
        (k - k @ sums) ** 2 @ sums,
        entropy(sums),
        entropy(p),
        (d - d @ differences) ** 2 @ differences,
        entropy(differences),
        (entropy(p) - cross) / entropy(margin),
        np.sqrt(1 - np.exp(-2 * (entropy(independent) - entropy(p)))),
    ]


def in_regions(numbers):
    padded = np.pad(numbers.astype(np.int32), 1, constant_values=-1)
    return padded, *members_of(padded, np.bincount(numbers.ravel()))


@given(st.integers(0, 1000))
def test_cooccurrence_is_haralicks(seed):
    image, numbers = noise((6, 7, 8), seed) // 2 + np.uint8(60), (noise((6, 7, 8), seed + 1) > 100).astype(int)
    found = cooccurrence(np.pad(image, 1), *in_regions(numbers))
    for number in 0, 1:
        greys, by_direction = (
            np.pad(np.where(numbers == number, image.astype(int) // 16, -1), 1, constant_values=-1),
            [],
        )
        for step in (step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)):
            others, pairs = np.roll(greys, step, (0, 1, 2)), np.zeros((16, 16))
            both = (greys >= 0) & (others >= 0)
            np.add.at(pairs, (greys[both], others[both]), 1)
            by_direction.append(haralick((pairs + pairs.T) / (2 * pairs.sum())))
        expected = np.concatenate([np.mean(by_direction, axis=0), np.std(by_direction, axis=0)])
        assert found[number] == pytest.approx(expected, abs=1e-4, rel=1e-4)


def test_a_flat_supervoxel_and_one_of_a_single_voxel_have_finite_features():
    numbers = np.zeros((4, 4, 4), int)
    numbers[0, 0, 0] = 1
    flat, single = cooccurrence(np.full((6, 6, 6), 80, np.uint8), *in_regions(numbers))
    assert flat == pytest.approx([1, 0, 1, 0, 1, 10] + [0] * 20, abs=1e-6)
    assert not single.any()


@pytest.mark.parametrize(("centre", "side"), [(9.5, 10), (8.0, 5), (9.25, 7.5)])
def test_shape_context_is_the_mean_gradient_in_each_bin(centre, side):
    padded = noise((22, 22, 22))
    magnitudes = np.linalg.norm(np.gradient(padded.astype(float)), axis=0)[1:-1, 1:-1, 1:-1]
    halves = np.kron(magnitudes, np.ones((2, 2, 2)))  # so that bins can cut through voxels
    first, width = round(2 * centre + 1 - side), round(2 * side / 5)
    cube = halves[(slice(first, first + 5 * width),) * 3].reshape(5, width, 5, width, 5, width)
    found = shape_context(padded, np.full((3, 1), centre), np.array([side**3]))
    assert found[0] == pytest.approx(cube.mean(axis=(1, 3, 5)).ravel(), rel=1e-4)


def test_the_faces_are_an_icosahedrons():
    assert np.linalg.norm(FACES, axis=1) == pytest.approx(1)
    assert ConvexHull(FACES).volume == pytest.approx(2.7852, abs=1e-4)  # of the dodecahedron that they span


def test_a_ramp_votes_for_the_one_face_that_it_points_at():
    ramp = (np.tensordot([4, -4, 4], np.indices((8, 8, 8)), 1) + 60).astype(np.uint8)
    found = oriented_gradients(ramp, *in_regions(np.zeros((6, 6, 6), int))[1:])
    assert found[0] == pytest.approx(np.isclose(FACES @ [1, -1, 1], np.sqrt(3)).astype(float), abs=1e-4)


def test_oriented_gradients_are_klasers():
    padded, numbers = noise((8, 9, 10)), (noise((6, 7, 8), 1) > 128).astype(int)
    gradients = np.moveaxis(np.gradient(padded.astype(float)), 0, -1)[1:-1, 1:-1, 1:-1][numbers == 1]
    lengths = np.linalg.norm(gradients, axis=1, keepdims=True)
    votes = np.maximum(gradients / lengths @ FACES.T - np.sort(FACES @ FACES[0])[-2], 0)
    expected = (lengths * votes / np.linalg.norm(votes, axis=1, keepdims=True)).sum(axis=0)
    found = oriented_gradients(padded, *in_regions(numbers)[1:])
    assert found[1] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)


def test_neighbourhood_is_the_mean_and_greatest_distance_of_each_kind():
    descriptors, edges = noise((5, 177)), np.array([[0, 0, 1], [1, 2, 3]], np.int32)
    apart = np.abs(descriptors[[1, 2]].astype(int) - descriptors[0])
    by_kind = [part.mean(axis=1) for part in np.split(apart[:, :171], [26, 151], axis=1)]
    found = neighbourhood(descriptors, edges)
    assert found[0] == pytest.approx([figure for part in by_kind for figure in (part.mean(), part.max())])
    assert not found[4].any()


def test_there_are_177_and_each_tells_supervoxels_apart():
    smooth = ndimage.gaussian_filter(noise((30, 30, 30)).astype(float), 1.5)
    image = volume(np.clip(8 * (smooth - 112), 0, 255).astype(np.uint8), 3.0)
    supervoxels = find_supervoxels(image, image, 15.0)
    descriptors = describe(image, supervoxels, touching(supervoxels))
    assert descriptors.shape == (len(supervoxels.sizes), 177)
    assert np.ptp(descriptors, axis=0).min() > 0
