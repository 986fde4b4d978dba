"""Pictures of a result: outlines on the CT in three planes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ..scan.oriented import OrientedScan
from ..scan.resample import resample
from ..scan.volume import HALF, Grid, Volume
from ..structures import LIVER

if TYPE_CHECKING:
    from ..result import Result

Colour = tuple[int, int, int]
ORANGE, GREEN = (255, 140, 70), (60, 230, 90)

_SIDE = 400  # pixels, of 1 mm each unless the organs need more room
_EDGES = ("A", "R"), ("S", "R"), ("S", "A")  # the side of the patient at the top and at the left of each view


def three_planes(
    ct: sitk.Image, masks: Sequence[tuple[sitk.Image, Colour]], caption: str = "", through: np.ndarray | None = None
) -> Image.Image:
    """Axial, coronal and sagittal views as radiologists read them, through a point or the first mask's centre."""
    outlined = [(OrientedScan(mask).volume, {1: colour}) for mask, colour in masks]
    through = _centre(outlined[0][0]) if through is None else through
    return _planes(OrientedScan(ct), outlined, caption, through, through[0], _SIDE)


def result_in_planes(result: Result, caption: str = "") -> Image.Image:
    """One organ in orange, or each of several in its own colour."""
    scan, labels = OrientedScan(result.source.image), OrientedScan(result.labels).volume
    if len(result.findings) == 1:
        through = _centre(labels)
        return _planes(scan, [(labels, {result.main.structure.value: ORANGE})], caption, through, through[0], _SIDE)
    glimpse = Volume(labels.voxels[::2, ::6, ::6], Grid((), labels.grid.spacing * (2, 6, 6), labels.grid.origin))
    low, high = glimpse.bounds_above(1, 20) or scan.grid.bounds
    # The cuts pass behind the liver's middle and above the kidneys', where they meet the most organs.
    beside_liver = [organ.value for organ in result.findings if organ.is_abdominal and organ != LIVER]
    behind = np.argwhere(np.isin(glimpse.voxels, beside_liver)) * glimpse.grid.spacing
    through = np.median(behind, axis=0) if len(behind) else (low + high) / 2
    through[2] = low[2] + 0.3 * (high[2] - low[2])
    colours = {organ.value: organ.colour for organ in result.findings}
    side_mm = max(_SIDE, high[0] - low[0])
    return _planes(scan, [(labels, colours)], caption, through, (low[0] + high[0]) / 2, side_mm, 0.45)


def _planes(
    scan: OrientedScan, outlined: Sequence[tuple[Volume, Mapping[int, Colour]]], caption: str, through: np.ndarray,
    height_mm: float, side_mm: float, tint: float = 0,
) -> Image.Image:  # fmt: skip
    pixel_mm = side_mm / _SIDE
    whole = scan.grid.with_spacing(pixel_mm)
    middle = np.array([height_mm, *np.mean(whole.bounds, axis=0)[1:]])
    picture = Image.new("RGB", (3 * _SIDE, _SIDE + 30))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for axis, (top, left) in enumerate(_EDGES):
        low, high = middle - side_mm / 2 + pixel_mm, middle + side_mm / 2 - pixel_mm
        low[axis], high[axis] = through[axis] - pixel_mm / 2, through[axis] + pixel_mm / 2
        plane = whole.crop(whole.box_between(low, high))
        pixels = np.repeat(scan.sample(plane).voxels.take(0, axis)[..., None], 3, axis=2)
        for labels, colours in outlined:
            slab = labels.crop(labels.grid.box_between(low - labels.grid.spacing, high + labels.grid.spacing))
            for label, colour in colours.items():
                mask = slab.with_voxels((slab.voxels == label).view(np.uint8))
                inside = resample(mask, plane, window=(0, 1)).voxels.take(0, axis) >= HALF
                pixels[inside] = (1 - tint) * pixels[inside] + np.multiply(tint, colour)
                pixels[inside & ~ndimage.binary_erosion(inside)] = colour
        view = Image.fromarray(pixels[::-1] if axis else pixels)
        picture.paste(view, (axis * _SIDE + (_SIDE - view.width) // 2, 30 + (_SIDE - view.height) // 2))
        pen.text((axis * _SIDE + _SIDE // 2, 32), top, "yellow", font)
        pen.text((axis * _SIDE + 4, 30 + _SIDE // 2), left, "yellow", font)
    pen.text((8, 6), caption, "white", font)
    return picture


def _centre(mask: Volume) -> np.ndarray:
    coarse = resample(mask, mask.grid.with_spacing(6.0), window=(0, 1))
    return coarse.grid.centre_of(coarse.voxels + 1e-9)
