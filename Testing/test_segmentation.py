from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from LiverACMLib import InputError, segment
from LiverACMLib.structures import LIVER
from Testing.phantoms import dice, geometry, image_of, torso, voxels_of, with_voxels


def test_a_real_liver_is_one_piece_on_the_inputs_grid(portal, portal_result):
    labels = voxels_of(portal_result.labels)
    assert geometry(portal_result.labels) == geometry(portal)
    assert (labels.dtype, labels.max()) == (np.uint8, LIVER.value)
    sizes = np.bincount(ndimage.label(labels, np.ones((3, 3, 3)))[0].ravel())[1:]
    assert sizes.max() / sizes.sum() > 0.9999
    assert portal_result.volumes_ml == {
        "liver": pytest.approx(labels.sum() * np.prod(portal.GetSpacing()) / 1000, abs=0.1)
    }


def test_it_agrees_with_another_model_on_an_unenhanced_scan(scans):
    result = segment(scans / "example-ct.nii.gz")
    assert dice(result.labels, sitk.ReadImage(scans / "example-ct-labels.nii.gz")) > 0.93
    assert "spacing" not in {reason.kind for reason in result.causes}


def test_every_stage_runs_in_order(small_ct, small_result):
    stages = []
    segment(small_ct, progress=stages.append)
    assert stages == [
        "orientation",
        "locate",
        "align",
        "mean-shift",
        "classify",
        "fuse",
        "surface",
        "labels",
        "confidence",
    ]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_any_number_of_threads_gives_the_same_result(portal, portal_result, threads):
    result = segment(portal, threads=threads)
    assert sitk.Hash(result.labels) == sitk.Hash(portal_result.labels)
    assert result.summary() == portal_result.summary()


def test_several_threads_may_segment_at_once(small_ct, small_result):
    with ThreadPoolExecutor(3) as pool:
        assert {sitk.Hash(result.labels) for result in pool.map(segment, [small_ct] * 3)} == {
            sitk.Hash(small_result.labels)
        }


@pytest.mark.parametrize("orientation", ["RAS", "LPI", "RSA", "PIL"])
def test_any_axis_order_gives_the_same_labels(small_ct, small_result, orientation):
    ct = sitk.DICOMOrient(small_ct, orientation)
    result = segment(ct)
    assert geometry(result.labels) == geometry(ct)
    assert sitk.Hash(sitk.DICOMOrient(result.labels, "LPS")) == sitk.Hash(small_result.labels)
    assert result.uncertain_places[0].lps_mm == pytest.approx(small_result.uncertain_places[0].lps_mm, abs=0.11)


@pytest.mark.parametrize("kind", [np.int32, np.float32, np.float64])
def test_any_voxel_type_gives_the_same_labels(small_ct, small_result, kind):
    voxels = voxels_of(small_ct).astype(kind)
    voxels[voxels < -900] = -3024 if kind is np.int32 else np.nan
    assert sitk.Hash(segment(with_voxels(small_ct, voxels)).labels) == sitk.Hash(small_result.labels)


@pytest.mark.usefixtures("scans")  # cut like this, the example is not known for a trunk, and its liver is dropped
def test_an_oblique_grid_gives_the_same_liver(small_ct, small_result):
    direction = np.reshape(sitk.VersorTransform((0.6, 0.3, 0.74), np.radians(30)).GetMatrix(), (3, 3))
    centre = small_ct.TransformContinuousIndexToPhysicalPoint([length / 2 for length in small_ct.GetSize()])
    origin = centre - direction @ np.full(3, 180.0)
    oblique = sitk.Resample(
        small_ct, [180] * 3, sitk.Transform(), sitk.sitkLinear, origin, [2] * 3, direction.ravel(), -1000
    )
    found = sitk.Resample(segment(oblique).labels, small_ct, sitk.Transform(), sitk.sitkNearestNeighbor)
    assert dice(found, small_result.labels) > 0.95


def test_the_probability_is_made_on_demand_and_agrees_with_the_labels(small_ct):
    result = segment(small_ct)
    assert "probability" not in vars(result)
    probability = voxels_of(result.probability)
    assert geometry(result.probability) == geometry(small_ct)
    assert (probability.dtype, probability.min(), probability.max()) == (np.float32, 0, 1)
    assert np.array_equal(probability >= 0.5, voxels_of(result.labels))
    assert len(np.unique(probability)) > 200


def test_a_scan_of_air_has_no_liver():
    result = segment(image_of(np.full((40, 60, 60), -1000, np.int16), (3, 3, 3)))
    assert (result.status, result.volumes_ml) == ("absent", {"liver": 0})
    assert not voxels_of(result.labels).any()
    assert not voxels_of(result.probability).any()


@pytest.mark.parametrize(
    "arguments",
    [
        {"image": np.zeros((9, 9, 9))},
        {"threads": 0},
        {"organs": "heart"},
        {"organs": []},
        {"organs": 2},
        {"model": "missing.npz"},
    ],
)
def test_a_bad_argument_is_refused(arguments):
    with pytest.raises(InputError):
        segment(**{"image": torso(0)[0], **arguments})
