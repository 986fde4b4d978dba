import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib.scan.seams import is_stacked
from Testing.phantoms import voxels_of


@pytest.fixture(scope="module")
def phases(scans, portal):
    return [voxels_of(image)[:, ::16, ::16] for image in (portal, sitk.ReadImage(scans / "hcc007-arterial.nii.gz"))]


def test_one_scan_has_no_seam(phases):
    assert not any(is_stacked(phase[::step], 2.5 * step) for phase in phases for step in (1, 2, 4))


def test_two_phases_are_found_end_to_end_and_slice_by_slice(phases):
    assert is_stacked(np.vstack(phases), 2.5)
    assert is_stacked(np.stack(phases, axis=1).reshape(-1, *phases[0].shape[1:]), 2.5)
