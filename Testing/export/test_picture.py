import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from LiverACMLib import from_labels
from LiverACMLib.export.palette import YELLOW
from LiverACMLib.export.picture import ORANGE, Pictures, three_planes
from LiverACMLib.review.places import Place
from LiverACMLib.structures import LIVER
from Testing.phantoms import torso, voxels_of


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


def test_every_slice_of_the_strip_meets_the_liver_and_fills_its_tile():
    ct, labels = torso(0)
    strip = (np.asarray(Pictures(from_labels(ct, labels == 1)).strip(LIVER)) == ORANGE).all(axis=2)
    widths = [tile.any(axis=0).sum() for row in np.array_split(strip, 2) for tile in np.hsplit(row, 6)]
    assert min(widths) > 20
    assert max(widths) > 120


def test_the_ring_is_around_its_place_in_each_plane():
    ct, labels = torso(0)
    z, y, x = (int(index) for index in np.percentile(np.argwhere(voxels_of(labels) == 1), 30, axis=0))
    ct[x - 1 : x + 2, y - 1 : y + 2, z - 1 : z + 2] = 3000
    place = Place(ct.TransformIndexToPhysicalPoint((x, y, z)), "", 0.5, 2.0, True)
    picture = np.asarray(Pictures(from_labels(sitk.DICOMOrient(ct, "IAR"), labels == 1)).planes(place))
    rings, count = ndimage.label(ndimage.binary_dilation((picture == YELLOW).all(axis=2), iterations=8))
    centres = np.rint(ndimage.center_of_mass(rings > 0, rings, range(1, count + 1))).astype(int)
    assert picture[tuple(centres.T)].tolist() == [[255] * 3] * 3
