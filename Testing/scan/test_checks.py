import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, segment
from Testing.phantoms import dice, torso, voxels_of, with_voxels

NOT_HOUNSFIELD = {
    "1024 too high": lambda hu: hu.clip(-1024) + 1024,
    "too high": lambda hu: np.where(hu < -990, -2000, hu + 1024),
    "1024 too low": lambda hu: hu - 1024,
    "from 0 to 1": lambda hu: (hu.clip(-160, 240) + 160) / 400,
    "from 0 to 255": lambda hu: ((hu.clip(-160, 240) + 160) * (255 / 400)).astype(np.uint8),
    "no air or fat": lambda hu: (hu - hu.mean()) / hu.std(),
    "PET": lambda hu: np.exp(hu.clip(-1000, 400) / 40.0),
    "no finite values": lambda hu: hu * np.nan,
}


@pytest.mark.parametrize("cause", NOT_HOUNSFIELD)
def test_values_that_are_not_hounsfield_units_are_refused(small_ct, cause):
    with pytest.raises(InputError, match=cause):
        segment(with_voxels(small_ct, NOT_HOUNSFIELD[cause](voxels_of(small_ct))))


def test_an_mr_is_refused(scans):
    with pytest.raises(InputError, match="MR"):
        segment(scans / "example-mr.nii.gz")


@pytest.mark.parametrize("window", [(-160, 240), (-100, 400), (-45, 160)])
def test_a_scan_clipped_to_soft_tissue_is_accepted(small_ct, small_result, window):
    assert dice(segment(sitk.Clamp(small_ct, sitk.sitkInt16, *window)).labels, small_result.labels) > 0.97


@pytest.mark.parametrize("unit", [0.001, 1000])
def test_a_spacing_in_another_unit_is_refused(unit):
    ct, _ = torso(0)
    ct.SetSpacing([unit * length for length in ct.GetSpacing()])
    with pytest.raises(InputError, match="voxel spacing"):
        segment(ct)
