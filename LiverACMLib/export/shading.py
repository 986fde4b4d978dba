"""Organs as lit surfaces."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..scan.filters import blur
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Grid, Volume, as_bytes
from ..structures import Structure
from .palette import colour_of

_WIDTH, _HEIGHT = 400, 300  # of each view, in pixels


def shaded_views(
    maps: Mapping[Structure, Volume], within: Mapping[Structure, Volume] | None = None, large: bool = False
) -> Image.Image:
    """Probability maps in patient order, from the front, from the back and from below. Those `within` show through."""
    corners = np.array([organ.grid.bounds for organ in (*maps.values(), *(within or {}).values())])
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    spacing = np.full(3, max(1.5, (high - low).max() / 200))
    grid = Grid(tuple(np.ceil((high - low) / spacing).astype(int).tolist()), spacing, low + spacing / 2)
    width, height = (_WIDTH * 3 // 2, _HEIGHT * 7 // 4) if large else (_WIDTH, _HEIGHT)
    zoom = min((height - 24) / max(grid.shape[:2]), 0.95 * width / grid.shape[2])
    picture, font = Image.new("RGB", (3 * width, height), "white"), ImageFont.load_default(width // 24)
    outer, inner = _from_each_side(maps, grid, zoom, 2), within and _from_each_side(within, grid, zoom, 0)
    for column, (name, view) in enumerate(outer.items()):
        place = column * width + (width - view.width) // 2, (height + 20 - view.height) // 2
        picture.paste(
            Image.blend(Image.new("RGB", view.size, "white"), view.convert("RGB"), 0.7) if inner else view, place, view
        )
        if inner:
            picture.paste(inner[name], place, inner[name].getchannel("A").point(lambda alpha: alpha * 0.8))
        ImageDraw.Draw(picture).text((column * width + width // 2, width // 34), name, "black", font, "mm")
    return picture


def _from_each_side(maps: Mapping[Structure, Volume], grid: Grid, zoom: float, blurs: int) -> dict[str, Image.Image]:
    """The parts of one organ add up, so that no seam shows between them."""
    total, (most, labels) = np.zeros(grid.shape, np.uint16), np.zeros((2, *grid.shape), np.uint8)
    for label, organ in enumerate(maps.values(), 1):
        box = grid.box_between(*organ.grid.bounds)
        own = resample(organ, grid.crop(box)).voxels
        labels[box][own > most[box]] = label
        np.maximum(most[box], own, out=most[box])
        total[box] += own
    both = np.stack([blur(Volume(total.clip(max=FULL).astype(np.uint8), grid), blurs).voxels, labels])
    views = {"Front": both[:, ::-1].swapaxes(1, 2), "Back": both[:, ::-1, ::-1, ::-1].swapaxes(1, 2), "Below": both}
    colours = np.array([(220, 220, 220), *map(colour_of, maps)])
    return {name: _lit(turned[0], turned[1], colours, zoom) for name, turned in views.items()}


def _lit(voxels: np.ndarray, labels: np.ndarray, palette: np.ndarray, zoom: float) -> Image.Image:
    """Look along the first axis, and light the first surface met by its slope."""
    hit = (voxels >= HALF).argmax(axis=0)[None]
    inside, before = (np.take_along_axis(voxels, (hit - back).clip(0), 0)[0].astype(float) for back in (0, 1))
    down, across = np.gradient(hit[0] - (inside - HALF) / np.maximum(inside - before, 1))
    light = ((0.85 - 0.35 * down - 0.35 * across) / np.sqrt(1 + down**2 + across**2)).clip(0, 1)
    size = round(zoom * light.shape[1]), round(zoom * light.shape[0])
    strongest = np.where(voxels.max(axis=0) >= HALF, hit, voxels.argmax(axis=0))  # gives the rim its colour
    colours = palette[np.take_along_axis(labels, strongest, 0)[0]]
    surface = Image.fromarray(as_bytes((0.3 + 0.72 * light[..., None]) * colours))
    outline = Image.fromarray(voxels.max(axis=0)).resize(size, Image.Resampling.BICUBIC).point(lambda v: 8 * (v - 120))
    return Image.merge("RGBA", [*surface.resize(size, Image.Resampling.BICUBIC).split(), outline])
