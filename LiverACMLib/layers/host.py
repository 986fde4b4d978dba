"""The liver that layers lie in, and what the model makes of it. Each part is worked out when it is first asked for."""

import functools
from dataclasses import dataclass

from ..errors import InputError
from ..learning.autocontext import run
from ..painting import on_scan_grid
from ..scan.coverage import CoveredScan
from ..scan.parallel import together
from ..scan.pieces import Pieces
from ..scan.volume import HALF, Volume, merged
from ..stages.anatomy import Anatomy
from ..stages.layers import lesions, veins
from ..stages.layers.boundaries import divided
from ..stages.layers.interior import LESION, Interior
from ..stages.layers.landmarks import Partition, on_veins
from ..stages.layers.layer_model import LayerModel, Usual
from ..stages.layers.segments import SideLabelling
from ..stages.layers.shape import Shape
from .phase import hides_veins, holds_dense_material

_MOST_LITRES = 48  # in the liver's box; that of a liver of 6 L holds about 25


@dataclass(frozen=True, eq=False)
class Host:
    """`liver` is a mask in a crop of the scan's grid, and so is each volume of labels."""

    anatomy: Anatomy
    liver: Volume
    model: LayerModel

    @property
    def scan(self) -> CoveredScan:
        return self.anatomy.scan

    @functools.cached_property
    def is_empty(self) -> bool:
        return not self.liver.voxels.any()

    @functools.cached_property
    def shape(self) -> Shape:
        if self.liver.voxels.size * self.liver.grid.voxel_ml > 1000 * _MOST_LITRES:
            raise InputError("This liver spans far more than a liver can; check its labels and the voxel spacing.")
        return Shape.of_mask(self.liver, self.scan.axes)

    @functools.cached_property
    def interior(self) -> Interior:
        return Interior.within(self.scan, self.shape)

    @functools.cached_property
    def maps(self) -> dict[int, Volume]:
        assert self.model.network
        return self.interior.maps(self.model.network)

    @functools.cached_property
    def trees(self) -> dict[int, Volume]:
        """The maps of those that can be seen."""
        return {} if self._are_veins_hidden else self._trees

    @functools.cached_property
    def _trees(self) -> dict[int, Volume]:
        return veins.visible_trees(self.maps, self.interior, self.scan.grid) if "veins" in self.model.scores else {}

    @functools.cached_property
    def _are_veins_hidden(self) -> bool:
        return "veins" not in self.model.scores or hides_veins(self.anatomy, self.interior)

    @functools.cached_property
    def has_dense_material(self) -> bool:
        return holds_dense_material(self.anatomy, self.interior)

    @functools.cached_property
    def sides(self) -> SideLabelling:
        run(self.model.sides, labelling := SideLabelling(self.shape))
        return labelling

    @property
    def usual(self) -> Usual:
        assert self.model.usual
        return self.model.usual

    @functools.cached_property
    def partition(self) -> Partition:
        return on_veins(self.sides.quadrics, self.shape, self.trees, self.usual.spreads)

    @property
    def is_odd(self) -> bool:
        return self.usual.oddness(self.sides.build) > self.usual.oddest

    @functools.cached_property
    def segments(self) -> Volume:
        return Pieces(divided(self.liver, self.partition.quadrics)).strays_merged()

    @functools.cached_property
    def veins(self) -> Volume:
        """They reach a little beyond the liver, to the portal trunk and into the vena cava."""
        if not self.trees:
            return self.liver.grid.nothing()
        maps = {value: self._on_scan_grid(tree) for value, tree in reversed(self.trees.items())}
        return Pieces(merged(veins.sharpened(maps, self.interior, self.scan).items())).largest_only()

    @functools.cached_property
    def lesions(self) -> Volume:
        """As a mask."""
        whole = lesions.with_whole_masses(lesions.candidates(self.maps[LESION]), self.interior)
        found = Pieces(self.clipped(self.mask_of(whole)))
        return found.painted(found.sizes * self.liver.grid.voxel_ml >= lesions.LEAST_ML)

    def prepare(self) -> None:
        """Work out side by side the parts that each use only one core."""
        if self.is_empty or not (self.model.network and self.model.sides):
            return
        _ = self.maps  # first, and with all cores
        together(lambda: self._trees, lambda: self._are_veins_hidden, lambda: self.sides.quadrics, lambda: self.lesions)

    def mask_of(self, probability: Volume) -> Volume:
        part = self._on_scan_grid(probability)
        return part.with_voxels(part.voxels >= HALF)

    def _on_scan_grid(self, probability: Volume) -> Volume:
        return on_scan_grid(self.scan.cleared(probability), self.scan.layout, HALF)

    def clipped(self, labels: Volume) -> Volume:
        """Without what lies outside the liver."""
        return labels.with_voxels(labels.voxels * self.liver.within(labels.grid).voxels)
