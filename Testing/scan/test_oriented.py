import itertools

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from LiverACMLib.scan.layout import Layout, require_same_grid
from LiverACMLib.scan.oriented import OrientedScan
from Testing.phantoms import geometry, image_of, noise, voxels_of

ORIENTATIONS = [
    "".join(letters) for axes in itertools.permutations(["LR", "PA", "SI"]) for letters in itertools.product(*axes)
]
LPS = image_of(noise((5, 6, 7)), (1, 2, 3))


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_any_axis_order_is_seen_in_patient_order_and_restored(orientation):
    image = sitk.DICOMOrient(LPS, orientation)
    scan = OrientedScan(image)
    assert np.array_equal(scan.volume.voxels, voxels_of(LPS))
    assert scan.grid.spacing.tolist() == [3, 2, 1]
    assert scan.layout.to_physical(np.array([3.0, 8, 2])).tolist() == [2, 8, 3]
    require_same_grid(scan.layout, Layout(LPS), "They")

    box = slice(1, 3), slice(0, 4), slice(5, 7)
    restored = scan.layout.to_image(scan.volume.crop(box))
    expected = np.zeros((5, 6, 7))
    expected[box] = voxels_of(LPS)[box]
    assert geometry(restored) == geometry(image)
    assert np.array_equal(voxels_of(sitk.DICOMOrient(restored, "LPS")), expected)


@pytest.mark.parametrize(
    ("setter", "value"),
    [("SetOrigin", (0, 0, 3)), ("SetSpacing", (1, 2, 3.5)), ("SetDirection", (-1, 0, 0, 0, 1, 0, 0, 0, 1))],
)
def test_grids_that_differ_are_refused(setter, value):
    other = sitk.Image(LPS)
    getattr(other, setter)(value)
    with pytest.raises(InputError, match="resample"):
        require_same_grid(Layout(LPS), Layout(other), "They")
