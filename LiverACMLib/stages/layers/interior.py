"""One network maps both trees of veins and the lesions at 1.5 mm, so that each is told from the others."""

from dataclasses import dataclass

import numpy as np

from ...learning.network import Network, fine_maps, fold_bytes
from ...scan.filters import blur
from ...scan.oriented import WINDOW_HU, OrientedScan, byte_to_hu, hu_to_byte
from ...scan.resample import at_spacing, resample
from ...scan.volume import FULL, HALF, Box, Grid, Volume
from ..overview import folded_grid
from .shape import Shape

SPACING_MM = 1.5
CLASSES = PORTAL, HEPATIC, LESION, CAVA = 1, 2, 3, 4  # a network that was shown no vena cava lacks the last
# The window slides with the liver, so that it always has the byte of this value and no bright vein is clipped.
_USUAL_HU = 25.0
LEVEL = hu_to_byte(_USUAL_HU)
_MARGIN_MM = 12.0
_BYTES = np.arange(FULL + 1) - LEVEL
_WAYS = np.column_stack([_BYTES / 50, np.tanh((_BYTES - 12) / 16), np.tanh((_BYTES + 14) / 16)]).astype(np.float32)
_CLICK_MM = 4.0, 16.0  # how far each of its two inputs reaches


@dataclass(frozen=True, eq=False)
class Interior:
    """The liver's box."""

    ct: Volume
    level_hu: float
    shape: Shape
    inside: Volume  # smooth, or the veins that a label cuts out would give themselves away

    @staticmethod
    def within(scan: OrientedScan, shape: Shape, margin_mm: float = _MARGIN_MM) -> "Interior":
        grid, coarse = scan.grid.with_spacing(SPACING_MM), at_spacing(shape.liver, 6.0)
        grid = grid.crop(grid.box_between(*shape.liver.bounds_above(HALF, margin_mm) or shape.liver.grid.bounds))
        core = scan.sample(coarse.grid).voxels[coarse.voxels >= 0.9 * coarse.voxels.max()]
        level_hu = round(byte_to_hu(float(np.percentile(core, 60))))  # above the median, as most tumours are dark
        return Interior(windowed(scan, grid, level_hu), level_hu, shape, blur(coarse))

    def inputs(self, ct: Volume, click: np.ndarray | None = None) -> np.ndarray:
        """For each 3 mm voxel of a crop: its eight of `ct`, the liver, its position, and its nearness to a click."""
        grid, own = folded_grid(ct.grid), 8 * _WAYS.shape[1]
        inputs = np.zeros((*grid.shape, own + 4 + len(_CLICK_MM)), np.float32)
        fold_bytes(ct.voxels, _WAYS, inputs)
        inputs[..., own] = resample(self.inside, grid).voxels * np.float32(2 / FULL) - 1
        z, y, x = grid.along_axes()
        for channel, (a, b, c, d) in enumerate((2 * self.shape.to_position[:3]).tolist(), own + 1):
            inputs[..., channel] = a * z + b * y + (c * x + d)
        if click is not None:
            inputs[..., own + 4 :] = 3 * np.exp(-grid.distances_from(click)[..., None] / _CLICK_MM)
        return inputs

    def maps(self, network: Network, box: Box | None = None, click: np.ndarray | None = None) -> dict[int, Volume]:
        """The probability of each of the classes. A `click` is a person's word that a lesion is there."""
        ct = self.ct.crop(box) if box else self.ct
        maps = fine_maps(network.apply(self.inputs(ct, click)), ct.grid.shape)
        return dict(zip(CLASSES, map(ct.with_voxels, maps), strict=False))


def windowed(scan: OrientedScan, grid: Grid, level_hu: float) -> Volume:
    low, high = np.add(WINDOW_HU, level_hu - _USUAL_HU)
    return resample(scan.volume, grid, (low, high))
