import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.registration import register
from LiverACMLib.stages.liver.align import Alignment


def test_a_known_affine_map_between_real_scans_is_recovered(scans):
    scan = OrientedScan(read_image(scans / "example-ct.nii.gz"))
    moving = scan.sample(scan.grid.with_spacing(6.0))
    grid = moving.grid.crop((slice(0, 24), slice(5, 45), slice(5, 55)))
    linear = Rotation.from_rotvec([5, -3, 2], degrees=True).as_matrix() * [1.05, 0.95, 1.04]
    known = Alignment(np.column_stack([linear, [150, 15, -15]]), fit=1)
    matrix, correlation = register(known.prior(moving, grid), moving, np.eye(3))
    found = Alignment(matrix[:3], fit=1)
    assert np.linalg.norm(found.to_atlas(grid.all_points()) - known.to_atlas(grid.all_points()), axis=0).mean() < 3
    assert correlation == pytest.approx(1, abs=0.03)
