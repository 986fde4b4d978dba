"""Tell when veins cannot be seen, or when arteries or embolisation material would pass for them."""

import numpy as np

from ..model import bundled
from ..scan.resample import resample
from ..scan.volume import FULL
from ..stages.anatomy import Anatomy
from ..stages.layers.interior import Interior
from ..stages.overview import body_box, centre_of_body, overview

# By the portal phase the aorta is within about 100 HU of the liver.
_ARTERIAL_LEAD_HU = 120
_LEAST_ENHANCED_HU = 75
_DENSE_HU, _LEAST_DENSE_ML = 450, 0.5
_REACH_MM = np.array([72, 130, 130])


def hides_veins(anatomy: Anatomy, interior: Interior) -> bool:
    """Whether the scan is without contrast, or in the arterial phase."""
    hu = aorta_hu(anatomy, interior)
    return hu is not None and not _LEAST_ENHANCED_HU <= hu <= interior.level_hu + _ARTERIAL_LEAD_HU


def holds_dense_material(anatomy: Anatomy, interior: Interior) -> bool:
    """Whether the liver has specks that are denser than any vein, as after an embolisation."""
    dense = resample(anatomy.scan.volume, interior.inside.grid, (_DENSE_HU, _DENSE_HU + 1))
    return bool(dense.voxels[interior.inside.voxels > 0.9 * FULL].sum() / FULL * dense.grid.voxel_ml > _LEAST_DENSE_ML)


def aorta_hu(anatomy: Anatomy, interior: Interior) -> float | None:
    """Beside the liver, where the organs' network finds it; None if it does not."""
    model, body, centre = bundled("organs").organs, body_box(anatomy.whole), centre_of_body(anatomy.whole)
    assert model
    assert model.network
    middle = np.array([np.mean(interior.ct.grid.bounds, axis=0)[0], *centre[1:]])
    ct = body.crop(body.grid.box_between(middle - _REACH_MM, middle + _REACH_MM))
    aorta = overview(model.network, model.classes, ct, centre, anatomy.scan.axes)["aorta"]
    core = aorta.voxels >= max(0.9 * aorta.voxels.max(), FULL / 4)
    halves = resample(anatomy.scan.volume, aorta.grid, (0, 2 * FULL)).voxels[core]
    return 2 * float(np.median(halves)) if halves.size else None
