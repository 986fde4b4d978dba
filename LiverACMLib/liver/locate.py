"""Find the liver anywhere in a scan, without registration: auto-context at 12 mm, then at 6 mm."""

from collections.abc import Sequence

import numpy as np

from ..learning.autocontext import Step
from ..learning.band import BandLabelling
from ..learning.maps import TISSUE, Maps
from ..scan.components import main_pieces
from ..scan.oriented import Scan
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes

LEAST_LIVER_ML = 15.0


def start_locating(whole: Maps, scan: Scan) -> BandLabelling:
    """Begin with every voxel that is not air or fat as a candidate."""
    tissue = whole.get("body", 12.0)
    candidates = tissue.with_voxels(as_bytes((tissue.voxels > TISSUE) * 32))
    return BandLabelling(candidates, whole, _possible, np.linalg.inv(scan.axes))


def _possible(maps: Maps, spacing_mm: float) -> np.ndarray:
    return maps.get("context", spacing_mm, 0 if spacing_mm > 6 else 2).voxels > 5


def located_liver(steps: Sequence[Step], probability: Volume, scan: Grid) -> Volume | None:
    """The map that `steps` made, without the blobs that are not the liver; None if no liver is left."""
    if not steps:
        return probability if probability.voxels.any() else None  # any scan but one of air is taken to be an abdomen
    likely = probability.voxels >= HALF // 2
    kept = main_pieces(probability.with_voxels(likely), scan)
    if np.count_nonzero(kept & (probability.voxels >= HALF)) * probability.grid.voxel_ml < LEAST_LIVER_ML:
        return None
    return probability.with_voxels(probability.voxels * kept)


def misled(random: np.random.Generator, probability: Volume) -> Volume:
    """For training: often the map with a lobe missing or a neighbour taken in.

    Locating seldom makes such a mistake, and later stages that have met too few of them just repeat it.
    """
    liver = np.flatnonzero(probability.voxels >= HALF)
    if random.random() < 0.3 or len(liver) < 1000:
        return probability
    direction = random.normal([-0.3, 0, 0.7], 0.7)  # mostly towards the left and the feet
    direction /= np.linalg.norm(direction)
    points = probability.grid.points(liver)
    tip, radius_mm = points[:, np.argmax(direction @ points)], random.uniform(35, 90)
    adding = random.random() < 0.4
    if adding:
        tip, radius_mm = tip + 0.3 * radius_mm * direction, 0.55 * radius_mm
    distances = np.linalg.norm(probability.grid.all_points() - tip[:, None], axis=0)
    share = np.clip((radius_mm - distances) / 12 + 0.5, 0, 1) * random.uniform(0.85, 1.1)
    return probability.with_voxels(as_bytes((1 - share) * probability.voxels.ravel() + share * FULL * adding))
