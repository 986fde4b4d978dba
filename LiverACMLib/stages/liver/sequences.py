"""Region-wise auto-context in one atlas's space.

The scan is never resampled into the atlas: the affine map moves the probes' offsets instead.
"""

from collections.abc import Sequence

import numpy as np

from ...learning.band import with_context
from ...learning.probes import Sites
from ...scan.resample import resample
from ...scan.volume import Volume, as_bytes
from ..signs import are_certain
from .align import Alignment
from .field import Field
from .fusion import choquet, densities
from .liver_model import Switches
from .meanshift import Regions, over_segment

# Each is a byte, and is low on purpose: a voxel that is left out here can be won back only by the surface stage.
_NEAR = 4  # of the blurred located liver, which reaches this about 2 cm beyond its edge
_JOINED = 70  # of how well a voxel is joined to the liver's middle through tissue like it
_IN_ATLAS = 40  # of the atlases' mean liver: about one patient in six
_AIR = 20  # of the CT, about -95 HU; anything darker is air or pure fat


def find_regions(field: Field, switches: Switches) -> Regions:
    """Over-segment the tissue that lies within about 2 cm of the located liver, or that the atlases suggest."""
    ct = field.maps.get("ct")
    prior = resample(field.maps.get("prior"), ct.grid)
    near = resample(field.maps.get("located", 6.0, 6), ct.grid)
    suspect = (near.voxels > _NEAR) | (field.maps.get("joined", 3.0, 1).voxels > _JOINED)
    inside = (suspect | (prior.voxels > _IN_ATLAS)) & (ct.voxels > _AIR)
    inside.flat[near.voxels.argmax()] = True  # later stages need at least one region
    if switches.mean_shift == "off":
        voxels = np.flatnonzero(inside)
        return Regions(voxels, np.arange(len(voxels)), voxels, np.arange(len(voxels)))
    return over_segment(
        ct, prior if switches.mean_shift == "with prior" else prior.with_voxels(0 * prior.voxels), inside
    )


class RegionLabelling:
    """A `Labelling` that classifies a sample of each region and gives all its voxels the sample's mean.

    Where the `first` atlas's finished sequence and the network are both certain, it takes their word.
    """

    def __init__(
        self, field: Field, regions: Regions, alignment: Alignment, first: "RegionLabelling | None" = None
    ) -> None:
        self._field = field
        self._regions = regions
        self._alignment = alignment
        self._first = first
        self._asked: slice | np.ndarray = slice(None)
        self.values: np.ndarray | None = None  # a byte for each region, once a step has run
        if first and first.values is not None and field.sketch:
            seconds = field.sketch.voxels.ravel()[regions.samples]
            self._asked = ~are_certain(first.values[regions.region_of_sample], seconds)

    @property
    def probability(self) -> Volume:
        if self.values is None:
            return self._field.as_located.get("context")
        return self._regions.paint(self.values, self._field.maps.get("ct"))

    def ask(self, spacing_mm: float) -> Sites:
        maps = self._field.as_located if self.values is None else with_context(self._field.maps, self.probability)
        points = maps.get("ct").grid.points(self._regions.samples[self._asked])
        outline = maps.get("context", 2 * spacing_mm, 2)
        return Sites(points, maps, self._alignment.frame, outline, self._field.readouts(self._alignment))

    def answer(self, probabilities: np.ndarray) -> None:
        if self._first and self._first.values is not None:
            asked, probabilities = probabilities, self._first.values[self._regions.region_of_sample]
            probabilities[self._asked] = asked
        self.values = as_bytes(self._regions.means(probabilities))


def fuse(
    field: Field,
    regions: Regions,
    sequences: Sequence[RegionLabelling],
    accuracies: Sequence[float],
    switches: Switches,
) -> tuple[np.ndarray, Volume]:
    """Each sequence's byte for each region, and the map of their Choquet integral."""
    opinions = np.array([sequence.values for sequence in sequences])
    density = densities(np.array(accuracies), np.array([alignment.fit for alignment in field.alignments]))
    fused = choquet(opinions, density) if switches.fusion == "choquet" else opinions.mean(axis=0)
    return opinions, regions.paint(as_bytes(fused), field.maps.get("ct"))
