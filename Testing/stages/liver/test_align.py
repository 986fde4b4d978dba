import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from LiverACMLib.model import bundled
from LiverACMLib.scan.volume import Grid
from LiverACMLib.stages.liver.align import Alignment, align
from LiverACMLib.training.atlases import shape_atlases

SCAN = Grid((60, 60, 70), np.full(3, 6.0), np.zeros(3))


def moved_atlas(seed, size=1):
    random = np.random.default_rng(seed)
    linear = (
        Rotation.from_rotvec(random.normal(0, 6, 3), degrees=True).as_matrix() * random.uniform(0.88, 1.12, 3) / size
    )
    known = Alignment(np.column_stack([linear, -linear @ random.normal([200, 170, 170], 10)]), fit=1)
    atlas = bundled("liver").liver.spaces[0].atlas.liver
    return atlas, known, known.prior(atlas, SCAN)


def error_mm(found, known, liver):
    inside = liver.grid.all_points()[:, liver.voxels.ravel() > 127]
    return np.linalg.norm(found.to_atlas(inside) - known.to_atlas(inside), axis=0).mean()


@pytest.mark.parametrize("seed", range(5))
def test_a_known_affine_map_is_recovered(seed):
    atlas, known, liver = moved_atlas(seed)
    found = align(liver, atlas, np.eye(3))
    assert error_mm(found, known, liver) < 3  # half a voxel
    assert found.fit > 0.95


@pytest.mark.parametrize("size", [0.55, 0.65, 0.8])
def test_a_childs_liver_is_aligned_too(size):
    atlas, known, liver = moved_atlas(0, size)
    assert error_mm(align(liver, atlas, np.eye(3)), known, liver) < 10


@pytest.mark.parametrize("slices", [slice(0, 33), slice(34, 60)])
def test_half_a_liver_is_not_squeezed_to_fit(slices):
    atlas, known, liver = moved_atlas(0)
    half = liver.crop((slices, slice(0, 60), slice(0, 70)))
    assert error_mm(align(half, atlas, np.eye(3)), known, half) < 7


@pytest.mark.parametrize(("patients", "atlases"), [(2, 1), (3, 1), (5, 2), (6, 3)])
def test_no_atlas_is_of_one_patient(phantom_cases, patients, atlases):
    assert len(shape_atlases(phantom_cases[:patients] * 2, most=3)) == atlases
