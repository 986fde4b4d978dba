"""Pictures of a result: outlines on the CT in three planes, and the surface in 3-D."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ..labels import LIVER_COLOUR
from ..scan.filters import blur
from ..scan.oriented import OrientedScan
from ..scan.resample import resample
from ..scan.volume import HALF, Volume, as_bytes

Colour = tuple[int, int, int]
ORANGE, GREEN = (255, 140, 70), (60, 230, 90)

_SIDE = 400  # pixels, of 1 mm each
_EDGES = ("A", "R"), ("S", "R"), ("S", "A")  # the side of the patient at the top and at the left of each view


def three_planes(
    ct: sitk.Image, masks: Sequence[tuple[sitk.Image, Colour]], caption: str = "", through: np.ndarray | None = None
) -> Image.Image:
    """Axial, coronal and sagittal views as radiologists read them, through a point or the first mask's centre."""
    scan = OrientedScan(ct)
    outlined = [(OrientedScan(mask), colour) for mask, colour in masks]
    through = _centre(outlined[0][0].volume) if through is None else through
    whole = scan.grid.with_spacing(1.0)
    middle = np.array([through[0], *np.mean(whole.bounds, axis=0)[1:]])
    picture = Image.new("RGB", (3 * _SIDE, _SIDE + 30))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for axis, (top, left) in enumerate(_EDGES):
        low, high = middle - _SIDE / 2 + 1, middle + _SIDE / 2 - 1
        low[axis], high[axis] = through[axis] - 0.5, through[axis] + 0.5
        plane = whole.crop(whole.box_between(low, high))
        pixels = np.repeat(scan.sample(plane).voxels.take(0, axis)[..., None], 3, axis=2)
        for mask, colour in outlined:
            inside = resample(mask.volume, plane, window=(0, 1)).voxels.take(0, axis) >= HALF
            pixels[inside & ~ndimage.binary_erosion(inside)] = colour
        view = Image.fromarray(pixels[::-1] if axis else pixels)
        picture.paste(view, (axis * _SIDE + (_SIDE - view.width) // 2, 30 + (_SIDE - view.height) // 2))
        pen.text((axis * _SIDE + _SIDE // 2, 32), top, "yellow", font)
        pen.text((axis * _SIDE + 4, 30 + _SIDE // 2), left, "yellow", font)
    pen.text((8, 6), caption, "white", font)
    return picture


def shaded_views(organ: Volume) -> Image.Image:
    """A probability map in patient order, as a lit surface from the front, from the back and from below."""
    smooth = blur(organ, 2).voxels
    views = {"Front": smooth[::-1].swapaxes(0, 1), "Back": smooth[::-1, ::-1, ::-1].swapaxes(0, 1), "Below": smooth}
    picture = Image.new("RGB", (3 * _SIDE, _SIDE * 3 // 4), "white")
    zoom = min(picture.height - 24, _SIDE * 0.9 * max(smooth.shape[:2]) / smooth.shape[2]) / max(smooth.shape[:2])
    for column, (name, voxels) in enumerate(views.items()):
        view = _lit(voxels, zoom)
        picture.paste(view, (column * _SIDE + (_SIDE - view.width) // 2, (picture.height + 20 - view.height) // 2))
        ImageDraw.Draw(picture).text((column * _SIDE + _SIDE // 2, 12), name, "black", ImageFont.load_default(17), "mm")
    return picture


def _lit(voxels: np.ndarray, zoom: float) -> Image.Image:
    """Look along the first axis, and light the first surface met by its slope."""
    hit = (voxels >= HALF).argmax(axis=0)[None]
    inside, before = (np.take_along_axis(voxels, (hit - back).clip(0), 0)[0].astype(float) for back in (0, 1))
    down, across = np.gradient(hit[0] - (inside - HALF) / np.maximum(inside - before, 1))
    light = ((0.85 - 0.35 * down - 0.35 * across) / np.sqrt(1 + down**2 + across**2)).clip(0, 1)
    size = round(zoom * light.shape[1]), round(zoom * light.shape[0])
    surface = Image.fromarray(as_bytes((0.35 + 0.8 * light[..., None]) * LIVER_COLOUR))
    outline = Image.fromarray(voxels.max(axis=0)).resize(size, Image.Resampling.BICUBIC).point(lambda v: 8 * (v - 120))
    return Image.composite(surface.resize(size, Image.Resampling.BICUBIC), Image.new("RGB", size, "white"), outline)


def _centre(mask: Volume) -> np.ndarray:
    coarse = resample(mask, mask.grid.with_spacing(6.0), window=(0, 1))
    return coarse.grid.centre_of(coarse.voxels + 1e-9)
