import numpy as np
import SimpleITK as sitk

from LiverACMLib.export.picture import ORANGE, three_planes
from Testing.phantoms import torso


def test_the_liver_is_drawn_on_the_left_of_the_picture_however_the_scan_is_stored():
    ct, labels = torso(0)
    pictures = [
        np.asarray(three_planes(sitk.DICOMOrient(ct, order), [(sitk.DICOMOrient(labels == 1, order), ORANGE)], "CT"))
        for order in ("LPS", "IAR")
    ]
    assert np.array_equal(*pictures)
    axial, coronal, sagittal = (np.nonzero(view)[1] for view in np.hsplit((pictures[0] == ORANGE).all(axis=2), 3))
    assert 140 < axial.mean() < 165
    assert 140 < coronal.mean() < 165
    assert len(sagittal) > 200
