import numpy as np
import pytest

from LiverACMLib.findings import Finding
from LiverACMLib.review.places import uncertain_places
from LiverACMLib.scan.layout import Layout
from LiverACMLib.structures import LIVER
from Testing.phantoms import image_of, volume


def test_each_doubtful_lump_is_one_place_and_the_worst_comes_first():
    doubt = np.zeros((60, 60, 60), np.uint8)
    doubt[4:10, 4:10, 50:56], doubt[48:54, 28:34, 4:10] = 100, 200
    layout = Layout(image_of(doubt, (3, 3, 3)))
    places = uncertain_places(Finding(LIVER, volume(np.full_like(doubt, 255), 3.0), doubt=volume(doubt, 3.0)), layout)
    assert [place.where for place in places] == ["superior right", "inferior anterior left"]
    assert places[0].lps_mm == pytest.approx((19.5, 91.5, 151.5))
