"""Organs as lit surfaces."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..scan.filters import blur
from ..scan.resample import resample
from ..scan.volume import HALF, Grid, Volume, as_bytes
from ..structures import Structure
from .palette import colour_of

_WIDTH, _HEIGHT = 400, 300  # of each view, in pixels


def shaded_views(maps: Mapping[Structure, Volume]) -> Image.Image:
    """Probability maps in patient order, from the front, from the back and from below."""
    corners = np.array([organ.grid.bounds for organ in maps.values()])
    low, high = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    spacing = np.full(3, max(1.5, (high - low).max() / 200))
    grid = Grid(tuple(np.ceil((high - low) / spacing).astype(int).tolist()), spacing, low + spacing / 2)
    solid, labels = np.zeros((2, *grid.shape), np.uint8)
    for label, organ in enumerate(maps.values(), 1):
        box = grid.box_between(*organ.grid.bounds)
        own = resample(organ, grid.crop(box)).voxels
        labels[box][own > solid[box]] = label
        np.maximum(solid[box], own, out=solid[box])
    both = np.stack([blur(Volume(solid, grid), 2).voxels, labels])
    views = {"Front": both[:, ::-1].swapaxes(1, 2), "Back": both[:, ::-1, ::-1, ::-1].swapaxes(1, 2), "Below": both}
    picture = Image.new("RGB", (3 * _WIDTH, _HEIGHT), "white")
    zoom = min((_HEIGHT - 24) / max(grid.shape[:2]), 0.9 * _WIDTH / grid.shape[2])
    colours = np.array([(220, 220, 220), *map(colour_of, maps)])
    for column, (name, turned) in enumerate(views.items()):
        view = _lit(turned[0], turned[1], colours, zoom)
        picture.paste(view, (column * _WIDTH + (_WIDTH - view.width) // 2, (_HEIGHT + 20 - view.height) // 2))
        ImageDraw.Draw(picture).text(
            (column * _WIDTH + _WIDTH // 2, 12), name, "black", ImageFont.load_default(17), "mm"
        )
    return picture


def _lit(voxels: np.ndarray, labels: np.ndarray, palette: np.ndarray, zoom: float) -> Image.Image:
    """Look along the first axis, and light the first surface met by its slope."""
    hit = (voxels >= HALF).argmax(axis=0)[None]
    inside, before = (np.take_along_axis(voxels, (hit - back).clip(0), 0)[0].astype(float) for back in (0, 1))
    down, across = np.gradient(hit[0] - (inside - HALF) / np.maximum(inside - before, 1))
    light = ((0.85 - 0.35 * down - 0.35 * across) / np.sqrt(1 + down**2 + across**2)).clip(0, 1)
    size = round(zoom * light.shape[1]), round(zoom * light.shape[0])
    colours = palette[np.take_along_axis(labels, hit, 0)[0]]
    surface = Image.fromarray(as_bytes((0.3 + 0.72 * light[..., None]) * colours))
    outline = Image.fromarray(voxels.max(axis=0)).resize(size, Image.Resampling.BICUBIC).point(lambda v: 8 * (v - 120))
    return Image.composite(surface.resize(size, Image.Resampling.BICUBIC), Image.new("RGB", size, "white"), outline)
