from dataclasses import replace

import numpy as np
import pytest

from LiverACMLib.findings import Click, Finding
from LiverACMLib.review.places import uncertain_places
from LiverACMLib.review.verdict import about_concerns
from LiverACMLib.scan.layout import Layout
from LiverACMLib.structures import LIVER
from Testing.phantoms import image_of, volume


@pytest.fixture
def finding():
    """A large, faint lump inside the outline, and a small, strong one outside."""
    doubt, organ = np.zeros((2, 60, 60, 60), np.uint8)
    organ[:40] = 255
    doubt[4:24, 4:24, 36:56], doubt[48:54, 28:34, 4:10], doubt[39:41] = 40, 200, 100
    return Finding(LIVER, volume(organ, 3.0), doubt=volume(doubt, 3.0))


LAYOUT = Layout(image_of(np.zeros((60, 60, 60), np.uint8), (3, 3, 3)))


def test_each_doubtful_lump_is_a_region_and_the_largest_comes_first(finding):
    large, small = uncertain_places(finding, LAYOUT)
    assert (large.where, large.inside, large.volume_ml) == ("anterior left", True, pytest.approx(216, rel=0.02))
    assert (small.where, small.inside, small.volume_ml) == ("superior right", False, pytest.approx(5.8, rel=0.05))
    assert small.lps_mm == pytest.approx((19.5, 91.5, 151.5), abs=3)
    (reason,) = about_concerns(finding.concerned("uncertain"), [large, small])
    assert "about 216 mL in its anterior left part may not be liver" in reason.sentence


def test_a_place_that_was_clicked_is_settled(finding):
    (place,) = uncertain_places(replace(finding, clicks=(Click((10, 10, 50), True),)), LAYOUT)
    assert not place.inside
