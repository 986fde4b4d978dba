import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.review.extent import extent_of
from LiverACMLib.scan.coverage import CoveredScan
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.resample import resample
from Testing.phantoms import torso, voxels_of, with_voxels

CT, LABELS = torso(0)
PADDINGS = st.sampled_from([-3024, -2048, -1024, -1000, 0, np.nan])


def padded(where, value):
    hu = voxels_of(CT).astype(np.float32)
    hu[where] = value
    return CoveredScan(with_voxels(CT, hu))


def liver_in(scan, hidden=np.s_[:0]):
    mask = voxels_of(LABELS) == 1
    mask[hidden] = False
    whole = OrientedScan(with_voxels(LABELS, mask.astype(np.uint8)))
    return resample(whole.volume, scan.grid.with_spacing(3.0), window=(0, 1))


def test_an_ordinary_scan_is_covered_whole():
    scan = CoveredScan(CT)
    assert (scan.blanks, scan.grid.shape) == ([], (48, 64, 80))
    assert not extent_of(liver_in(scan), scan).partial


@given(value=PADDINGS, count=st.integers(18, 26), from_the_top=st.booleans())
def test_blank_slices_at_an_end_are_the_scans_edge(value, count, from_the_top):
    scan = padded(np.s_[-count:] if from_the_top else np.s_[:count], value)
    assert scan.grid.shape == (48 - count, 64, 80)
    assert extent_of(liver_in(scan), scan).cut_sides == ["top" if from_the_top else "bottom"]


def test_so_are_blank_columns():
    scan = padded(np.s_[:, :, :20], -1024)
    assert extent_of(liver_in(scan), scan).cut_sides == ["right side"]


def test_so_are_copies_of_the_last_slice():
    scan = padded(np.s_[30:], voxels_of(CT)[29])
    assert scan.grid.shape[0] == 30


@given(value=PADDINGS, first=st.integers(18, 28), count=st.integers(1, 6))
def test_a_gap_is_bridged_and_left_unlabelled(value, first, count):
    scan = padded(np.s_[first : first + count], value)
    liver = liver_in(scan)
    assert scan.volume.voxels[first, 30, 26] == pytest.approx(110, abs=60)  # the middle of the liver
    assert extent_of(liver, scan).gaps_mm == [4.0 * count]
    labelled = (resample(scan.cleared(liver), scan.grid).voxels >= 128).any(axis=(1, 2))
    assert not labelled[first : first + count].any()
    assert labelled[:first].any()
    assert labelled[first + count :].any()


@given(value=PADDINGS)
def test_a_reconstruction_circle_cuts_the_organ_that_it_crosses(value):
    outside = np.s_[:, 3.5 * np.hypot(*np.ogrid[-31.5:32, -39.5:40]) > 80]
    scan = padded(outside, value)
    assert extent_of(liver_in(scan, outside), scan).cut_sides == ["right side"]


def test_a_view_outlives_the_name_of_its_image():
    views = [OrientedScan(sitk.Image(300, 300, 30, sitk.sitkInt16) + n).volume.voxels for n in range(4)]
    assert [np.unique(view).tolist() for view in views] == [[0], [1], [2], [3]]
