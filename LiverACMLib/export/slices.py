"""One slice of a CT with outlines on it, turned as radiologists read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ..scan.oriented import OrientedScan
from ..scan.resample import resample
from ..scan.volume import HALF, Grid, Volume
from .palette import YELLOW, Colour

_EDGES = ("A", "R"), ("S", "R"), ("S", "A")  # the side of the patient at the top and at the left of each view


@dataclass(frozen=True, eq=False)
class Frame:
    """What a picture shows: a box by its middle and its size in mm, cut through a point."""

    middle: np.ndarray
    size_mm: np.ndarray
    through: np.ndarray
    pixel_mm: float

    def plane(self, axis: int) -> Grid:
        shape, spacing = np.maximum(np.rint(self.size_mm / self.pixel_mm), 1).astype(int), np.full(3, self.pixel_mm)
        origin = self.middle - (shape - 1) * spacing / 2
        shape[axis], origin[axis] = 1, self.through[axis]
        return Grid(tuple(shape.tolist()), spacing, origin)


@dataclass(frozen=True, eq=False)
class Outlines:
    """Label maps in crops of the scan's grid, each with a colour for its values. `tint` fills them, from 0 to 1."""

    scan: OrientedScan
    labels: Sequence[tuple[Volume, Mapping[int, Colour]]]
    tint: float = 0
    line_pixels: int = 1

    def cut(self, frame: Frame, axis: int, ring_mm: float = 0, lettered: bool = True) -> Image.Image:
        """Axial, coronal or sagittal for axis 0, 1 or 2. A ring of that radius marks the frame's point."""
        plane, grid = frame.plane(axis), self.scan.grid
        shown = plane.crop(plane.box_between(*grid.bounds))  # beyond the scan's edge it stays black
        pixels = np.repeat(self.scan.sample(shown).within(plane).voxels.take(0, axis)[..., None], 3, axis=2)
        near = grid.crop(grid.box_between(shown.bounds[0] - grid.spacing, shown.bounds[1] + grid.spacing))
        for labels, colours in self.labels:
            slab = labels.within(near)
            for value, colour in colours.items():
                if (mask := slab.voxels == value).any():
                    smooth = resample(slab.with_voxels(mask.view(np.uint8)), shown, window=(0, 1))
                    inside = smooth.within(plane).voxels.take(0, axis) >= HALF
                    pixels[inside] = (1 - self.tint) * pixels[inside] + np.multiply(self.tint, colour)
                    core = ndimage.binary_erosion(inside, iterations=self.line_pixels, border_value=1)
                    pixels[inside & ~core] = colour
        view = Image.fromarray(pixels[::-1] if axis else pixels)
        pen, font = ImageDraw.Draw(view), ImageFont.load_default(15)
        if ring_mm:
            down, across = np.delete((frame.through - plane.origin) / plane.spacing, axis)
            centre, radius = np.array([across, view.height - 1 - down if axis else down]), ring_mm / frame.pixel_mm
            for degrees in range(0, 360, 20):  # dashed, so that nobody takes it for an outline
                pen.arc([*(centre - radius), *(centre + radius)], degrees, degrees + 11, YELLOW, 3)
        if lettered:
            for letter, place in zip(_EDGES[axis], ((view.width // 2, 11), (9, view.height // 2)), strict=True):
                pen.text(place, letter, "white", font, "mm", stroke_width=1, stroke_fill="black")
        return view
