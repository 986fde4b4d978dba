"""Mistakes are put into a real outline, and the bundled model must take them out."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from LiverACMLib import InputError, from_labels
from LiverACMLib.cli import main
from Testing.phantoms import dice, torso, voxels_of, with_voxels


def at(image, index):
    return image.TransformIndexToPhysicalPoint([int(value) for value in index[::-1]])


def deepest(image, mask):
    depth = ndimage.distance_transform_edt(mask, image.GetSpacing()[::-1])
    return at(image, np.unravel_index(depth.argmax(), depth.shape))


def label_at(result, point):
    return result.labels[result.labels.TransformPhysicalPointToIndex(point)]


@pytest.fixture(scope="module")
def liver(small_result):
    return voxels_of(small_result.labels) == 1


def test_one_click_removes_a_whole_neighbour(small_ct, small_organs, small_result, liver):
    kidney = ndimage.binary_dilation(voxels_of(small_organs.labels) == 3) & ~liver
    leaky = from_labels(small_ct, with_voxels(small_ct, np.uint8(liver | kidney)))
    mended = voxels_of(leaky.corrected(outside=[deepest(small_ct, kidney)]).labels) == 1
    assert mended[kidney].mean() < 0.2
    assert mended[liver].mean() > 0.985
    assert ndimage.label(mended)[1] <= ndimage.label(liver | kidney)[1]


@pytest.mark.usefixtures("scans")
def test_one_click_restores_a_whole_lobe_and_leaves_a_far_drawing_alone(small_ct, liver):
    lobe = liver & (np.arange(liver.shape[2]) > np.quantile(np.nonzero(liver)[2], 0.92))
    drawn = liver & ~lobe
    drawn[30:34, 120:130, 12:20] = True  # beside the right lobe
    before = from_labels(small_ct, with_voxels(small_ct, np.uint8(drawn)))
    after = before.corrected(inside=[deepest(small_ct, lobe)])
    mended = voxels_of(after.labels) == 1
    assert mended[lobe].mean() > 0.75
    assert np.sum(mended & ~drawn & ~lobe) < 0.3 * lobe.sum()
    assert np.array_equal(mended[..., :50], drawn[..., :50])
    assert after.volumes_ml["liver"] == pytest.approx(mended.sum() * np.prod(small_ct.GetSpacing()) / 1000, abs=0.06)
    assert np.array_equal(voxels_of(after.probability) >= 0.5, mended)
    assert np.array_equal(voxels_of(before.labels), drawn)


def test_a_click_draws_an_organ_that_was_not_there():
    ct, labels = torso(3)
    result = from_labels(ct, labels == 1).corrected(inside=[deepest(ct, voxels_of(labels) == 2)], structure="spleen")
    assert dice(result.labels, labels, 2) > 0.85
    assert dice(result.labels, labels, 1) == 1


@settings(max_examples=8)
@given(st.lists(st.tuples(st.tuples(*[st.integers(0, 7)] * 3), st.booleans()), min_size=2, max_size=4))
def test_every_click_holds_through_later_ones(small_organs, clicks):
    result, wanted = small_organs, {}
    for offset, inside in clicks:
        point = at(result.labels, np.add((22, 92, 48), np.multiply(offset, 2)))  # where liver and kidney meet
        result = result.corrected(**{"inside" if inside else "outside": [point]})
        wanted[point] = inside
    assert {point: label_at(result, point) == 1 for point in wanted} == wanted
    counts = np.bincount(voxels_of(result.labels).ravel(), minlength=9)[1:] * np.prod(result.labels.GetSpacing()) / 1000
    assert list(result.volumes_ml.values()) == pytest.approx(counts, abs=0.06)


def test_a_place_is_settled_by_keeping_it_and_only_a_change_takes_back_the_sign_off(small_result):
    place, signed = small_result.uncertain_places[0], small_result.mark_reviewed(" A.\nReader ")
    assert (label_at(signed, place.lps_mm) == 1, signed.reviewed["by"]) == (place.inside, "A. Reader")
    kept = signed.corrected(**{"inside" if place.inside else "outside": [place.lps_mm]})
    assert (kept.edited, kept.reviewed, place in kept.uncertain_places) == ([], signed.reviewed, False)
    changed = signed.corrected(**{"outside" if place.inside else "inside": [place.lps_mm]})
    assert (changed.edited, changed.reviewed, place in changed.uncertain_places) == (["liver"], None, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"inside": [(9999, 0, 0)]}, "outside the scan"),
        ({"inside": [(1, 2)]}, "three finite numbers"),
        ({"outside": [(np.nan, 0, 0)]}, "three finite numbers"),
        ({"inside": [(9, 9, 9)], "outside": [(9, 9, 9)]}, "both inside and outside"),
        ({"structure": "kidneys"}, "names several"),
    ],
)
def test_a_bad_click_is_refused(arguments, cause):
    ct, labels = torso(3)
    with pytest.raises(InputError, match=cause):
        from_labels(ct, labels).corrected(**arguments)


@pytest.mark.parametrize(("is_edited", "kind"), [(False, "AUTOMATIC"), (True, "SEMIAUTOMATIC")])
def test_export_says_in_every_format_who_drew_and_reviewed(
    series_folder, series_result, tmp_path, monkeypatch, is_edited, kind
):
    monkeypatch.chdir(tmp_path)
    place = series_result.uncertain_places[0]
    flip = {"outside" if place.inside else "inside": [place.lps_mm] * is_edited}
    (result := series_result.corrected(**flip)).save("in.nii.gz")
    outputs = ["-o", "o.dcm", "-o", "o.stl", "-o", "o.seg.nrrd", "-o", "o.nii", "--report", "o.html"]
    assert main(["export", str(series_folder), "in.nii.gz", *outputs, "--reviewed", "--reviewer", "<Ann>"]) == 0
    assert main(["export", str(series_folder), "in.nii.gz", "-o", "rs.dcm", "--rtstruct", "--reviewed"]) == 0
    words = f"{'edited' if is_edited else 'automatic'}, reviewed".encode()
    assert [path.name for path in tmp_path.glob("[or]*") if words not in path.read_bytes().lower()] == []
    assert pydicom.dcmread("o.dcm").SegmentSequence[0].SegmentAlgorithmType == kind
    assert pydicom.dcmread("rs.dcm").StructureSetROISequence[0].ROIGenerationAlgorithm == kind
    assert sitk.Hash(sitk.ReadImage("o.nii")) == sitk.Hash(result.labels)
    assert "&lt;Ann&gt;" in (tmp_path / "o.html").read_text("utf-8")
