import numpy as np
import pytest

from LiverACMLib.scan.volume import FULL, HALF, as_bytes
from LiverACMLib.stages.liver.locate import lump_beside
from LiverACMLib.structures import LIVER
from LiverACMLib.training.augmentation.augmented_scan import AugmentedScan
from LiverACMLib.training.augmentation.masses import add_mass
from Testing.phantoms import ellipsoid, volume


@pytest.mark.parametrize("seed", range(6))
def test_a_mass_is_wholly_in_the_label_or_wholly_out_and_the_liver_keeps_its_tissue(phantom_cases, seed):
    scan = AugmentedScan(phantom_cases[0])
    before_ml = scan.truth(LIVER, scan.grid).millilitres
    add_mass(scan, np.random.default_rng(seed))
    ((mass, _),), liver = scan.painted_over, scan.truth(LIVER, scan.grid)
    share = np.mean(liver.within(mass.grid).voxels[mass.voxels == FULL] >= HALF)
    assert share == (1 if scan.grown else 0)
    assert liver.millilitres - share * mass.millilitres == pytest.approx(before_ml, rel=0.35)


@pytest.mark.parametrize(("place", "is_lump"), [((-95, 0, 0), True), ((0, 0, 95), False), ((-170, 0, 0), False)])
def test_a_lump_counts_if_it_touches_the_liver_and_is_not_where_the_spleen_is(place, is_lump):
    blank = volume(np.zeros((80, 40, 60), np.uint8), 6.0, [-240, -120, -180])
    liver, lump = (ellipsoid(blank.grid.all_points(), *ball) for ball in (([0] * 3, [60] * 3), (place, [36] * 3)))
    found = lump_beside(
        blank.with_voxels(as_bytes(FULL * liver + 60 * lump)), blank.with_voxels(as_bytes(FULL * liver)), np.eye(3)
    )
    assert (found is not None) == is_lump
