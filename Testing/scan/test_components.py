import numpy as np

from LiverACMLib.scan.components import solid
from Testing.phantoms import ball, volume


def test_specks_go_and_holes_fill():
    organ = ball(30)
    spoiled = organ.voxels.copy()
    spoiled[38:42, 38:42, 38:42], spoiled[2:5, 2:5, 2:5] = 0, 255
    assert np.array_equal(solid(organ.with_voxels(spoiled), organ.grid).voxels, organ.voxels)


def test_a_second_lobe_stays_only_where_the_scan_cuts_both():
    lobes = np.zeros((10, 20, 20), np.uint8)
    lobes[6:, 2:10, 2:10] = lobes[8:, 14:18, 14:18] = 255
    assert np.array_equal(solid(volume(lobes), volume(lobes).grid).voxels, lobes)
    longer_scan = volume(np.zeros((30, 20, 20))).grid
    assert np.count_nonzero(solid(volume(lobes), longer_scan).voxels) == 4 * 8 * 8
