import itertools
import json
from dataclasses import astuple

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from LiverACMLib import InputError
from LiverACMLib.cli import main
from LiverACMLib.review.label_files import open_labels
from LiverACMLib.review.measures import measure_labels
from LiverACMLib.structures import named
from Testing.phantoms import image_of, noise


def test_two_slabs_worked_by_hand():
    found, reference = np.zeros((2, 6, 4, 4), np.uint8)
    found[1:3], reference[1:2] = 1, 1
    # All 48 voxels are border. The 16 of the extra slice lie 3 mm from the reference, and the rest on it.
    scores = 0, 0, 75, 100 - 25 * 3**0.5 / 1.8, 100 - 25 * 3 / 19
    measures = measure_labels(image_of(found, (1, 1, 3)), image_of(reference, (1, 1, 3)))[1]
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
    measures = measure_labels(*(image_of(mask.astype(np.uint8), (1, 2, 3)) for mask in masks))[1]
    assert astuple(measures)[3:6] == pytest.approx((pooled.mean(), np.mean(pooled**2) ** 0.5, pooled.max()))


def test_the_same_labels_in_another_axis_order_and_type_score_100():
    labels = image_of(noise((5, 6, 7)) // 100, (1, 2, 3))
    measures = measure_labels(sitk.Cast(sitk.DICOMOrient(labels, "SAR"), sitk.sitkFloat32), labels)
    assert {label: values.score for label, values in measures.items()} == {1: 100, 2: 100}


def test_only_what_the_reference_holds_is_scored():
    measures = measure_labels(*(image_of(np.full((3, 3, 3), label, np.uint8)) for label in (1, 2)))
    assert {label: astuple(values) for label, values in measures.items()} == {2: (0, 100, -100, None, None, None, 0)}


@pytest.fixture
def organs(tmp_path):
    """A liver, a spleen and a left kidney, on an oblique grid."""
    voxels = np.zeros((12, 14, 16), np.uint8)
    voxels[2:7, 3:9, 2:8], voxels[4:8, 5:9, 10:13], voxels[9, 4:8, 9:12] = 1, 2, 4
    image = image_of(voxels, (1, 2, 3))
    image.SetOrigin((10, -20, 30))
    image.SetDirection((0.96, -0.28, 0, 0.28, 0.96, 0, 0, 0, 1))
    sitk.WriteImage(image, tmp_path / "found.nii.gz")
    return image


def dice_with(tmp_path, reference, *segments):
    """Each segment is the fields that Slicer writes for it."""
    for number, fields in enumerate(segments):
        for name, value in ({"ID": f"Segment_{number + 1}", "Layer": 0, "LabelValue": 1} | fields).items():
            reference.SetMetaData(f"Segment{number}_{name}", str(value))
    sitk.WriteImage(reference, tmp_path / "theirs.seg.nrrd")
    measures = measure_labels(open_labels(tmp_path / "found.nii.gz"), open_labels(tmp_path / "theirs.seg.nrrd"))
    return {label: values.dice for label, values in measures.items()}


def test_a_mask_of_0_and_255_is_the_liver(organs, tmp_path):
    assert dice_with(tmp_path, (organs == 1) * 255) == {1: 1}


def test_segments_are_known_by_name_terminology_or_id_and_may_be_cropped(organs, tmp_path):
    theirs = sitk.DICOMOrient(sitk.ChangeLabel(organs, {1: 2, 2: 3, 4: 1})[2:13, 3:9, 2:10], "RAS")
    kidney = {"Name": "Niere", "Tags": f"Status:done|TerminologyEntry:{named('left kidney').terminology}|"}
    liver, spleen = {"Name": "Liver (edited)", "LabelValue": 2}, {"Name": "Milz", "ID": "spleen", "LabelValue": 3}
    assert dice_with(tmp_path, theirs, kidney, liver, spleen) == {1: 1, 2: 1, 4: 1}


def test_what_was_found_outside_a_crop_still_counts(organs, tmp_path):
    assert dice_with(tmp_path, (organs == 1)[2:8, 3:9, 2:3], {"Name": "Segment_1"}) == {1: pytest.approx(1 / 3)}


def test_overlapping_segments_lie_in_layers(organs, tmp_path):
    layers = sitk.Compose(organs > 0, organs == 2, organs == 1)[1:, 2:, 1:]
    segments = {"Name": "body"}, {"Name": "spleen", "Layer": 1}, {"Name": "liver", "Layer": 2}
    assert dice_with(tmp_path, layers, *segments) == {1: 1, 2: 1}


def test_the_command_takes_layers_and_scores_only_what_they_hold(organs, tmp_path, capsys):
    dice_with(tmp_path, sitk.Compose(organs > 0, organs == 2)[1:], {"Name": "body"}, {"Name": "spleen", "Layer": 1})
    assert main(["evaluate", str(tmp_path / "found.nii.gz"), str(tmp_path / "theirs.seg.nrrd"), "--json"]) == 0
    assert {name: row["dice"] for name, row in json.loads(capsys.readouterr().out).items()} == {"spleen": 1}


def test_an_empty_segmentation_has_nothing_to_score(organs, tmp_path):
    assert dice_with(tmp_path, sitk.Image([1, 1, 1], sitk.sitkUInt8), {"Name": "liver"}) == {}


def test_segments_off_the_grid_or_without_an_organ_are_refused(organs, tmp_path):
    with pytest.raises(InputError, match="named for an organ"):
        dice_with(tmp_path, organs[1:], {"Name": "a"}, {"Name": "b", "LabelValue": 2})
    organs.SetOrigin((10, -20, 31.4))
    with pytest.raises(InputError, match="differ in size, spacing, origin"):
        dice_with(tmp_path, organs, {"Name": "liver"})


def test_a_probability_map_is_refused():
    with pytest.raises(InputError, match="whole numbers"):
        measure_labels(*[image_of(noise((3, 3, 3)) / 255)] * 2)
