import numpy as np
import pytest

from LiverACMLib.scan.filters import blur
from LiverACMLib.scan.resample import at_spacing
from LiverACMLib.scan.volume import as_bytes
from LiverACMLib.stages.layers.interior import LEVEL, Interior
from LiverACMLib.stages.layers.lesions import with_whole_masses
from LiverACMLib.stages.layers.shape import Shape
from Testing.phantoms import ball


@pytest.mark.parametrize(("darker", "radius_mm"), [(25, 50), (0, 36)])
def test_a_dark_mass_that_was_found_in_part_is_completed(darker, radius_mm):
    liver, mass, found = (ball(own_mm, side=110) for own_mm in (75, 50, 36))
    shape, ct = Shape.of_mask(liver, np.eye(3)), mass.with_voxels(as_bytes(LEVEL - darker * (mass.voxels > 0)))
    whole = with_whole_masses(found, Interior(ct, 100, shape, blur(at_spacing(shape.liver, 6.0))))
    assert np.cbrt(750 / np.pi * whole.millilitres) == pytest.approx(radius_mm, abs=2)
