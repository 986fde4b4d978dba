import itertools
from dataclasses import astuple

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from LiverACMLib import InputError
from LiverACMLib.results.measures import evaluate
from Testing.phantoms import image_of, noise


def test_two_slabs_worked_by_hand():
    found, reference = np.zeros((2, 6, 4, 4), np.uint8)
    found[1:3], reference[1:2] = 1, 1
    # All 48 voxels are border. The 16 of the extra slice lie 3 mm from the reference, and the rest on it.
    scores = 0, 0, 75, 100 - 25 * 3**0.5 / 1.8, 100 - 25 * 3 / 19
    measures = evaluate(image_of(found, (1, 1, 3)), image_of(reference, (1, 1, 3)))[1]
    assert astuple(measures) == pytest.approx((2 / 3, 50, 100, 1, 3**0.5, 3, np.mean(scores)))


@given(st.integers(0, 1000))
def test_distances_match_brute_force(seed):
    def border(mask):
        padded = np.pad(mask, 1)
        voxels = itertools.product(*map(range, mask.shape))
        return [(3 * z, 2 * y, x) for z, y, x in voxels if mask[z, y, x] and not padded[z:, y:, x:][:3, :3, :3].all()]

    masks = [noise((6, 7, 8), seed + n) > 12 for n in range(2)]
    table = cdist(*map(border, masks))
    pooled = np.concatenate([table.min(axis=0), table.min(axis=1)])
    measures = evaluate(*(image_of(mask.astype(np.uint8), (1, 2, 3)) for mask in masks))[1]
    assert astuple(measures)[3:6] == pytest.approx((pooled.mean(), np.mean(pooled**2) ** 0.5, pooled.max()))


def test_the_same_labels_in_another_axis_order_and_type_score_100():
    labels = image_of(noise((5, 6, 7)) // 100, (1, 2, 3))
    measures = evaluate(sitk.Cast(sitk.DICOMOrient(labels, "SAR"), sitk.sitkFloat32), labels)
    assert {label: values.score for label, values in measures.items()} == {1: 100, 2: 100}


def test_a_label_that_one_side_lacks_scores_nothing():
    measures = evaluate(*(image_of(np.full((3, 3, 3), label, np.uint8)) for label in (1, 2)))
    assert astuple(measures[1]) == (0, 100, None, None, None, None, 0)
    assert astuple(measures[2]) == (0, 100, -100, None, None, None, 0)


def test_a_probability_map_is_refused():
    with pytest.raises(InputError, match="whole numbers"):
        evaluate(*[image_of(noise((3, 3, 3)) / 255)] * 2)
