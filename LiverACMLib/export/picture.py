"""Pictures of a result: three planes, a strip of slices, and close views of uncertain places."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont

from ..scan.oriented import OrientedScan
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume
from ..structures import LIVER, Structure
from .palette import GREEN, ORANGE, Colour, colour_of
from .slices import Frame, Outlines

if TYPE_CHECKING:
    from ..result import Result
    from ..review.places import Place

__all__ = ["GREEN", "ORANGE", "Pictures", "in_three_planes", "result_in_planes", "three_planes"]

_WIDTH, _TALLEST, _CAPTION, _GAP, _CLOSE_SIDE = 1200, 440, 30, 4, 300  # in pixels
_MARGIN_MM = 22  # enough of the neighbours to judge an edge by
_STRIP_ROWS, _STRIP_COLUMNS = 2, 6


def three_planes(
    ct: sitk.Image, masks: Sequence[tuple[sitk.Image, Colour]], caption: str = "", through: np.ndarray | None = None
) -> Image.Image:
    """Axial, coronal and sagittal views of 400 mm at 1 mm a pixel, through a point or the first mask's centre."""
    outlines = Outlines(OrientedScan(ct), [(OrientedScan(mask).volume, {1: colour}) for mask, colour in masks])
    through = _centre(outlines.labels[0][0]) if through is None else through
    middle = np.array([through[0], *np.mean(outlines.scan.grid.bounds, axis=0)[1:]])
    frame = Frame(middle, np.full(3, _WIDTH / 3), through, 1)
    return _captioned(_tiled([outlines.cut(frame, axis) for axis in range(3)], 3), caption)


def result_in_planes(result: Result, caption: str) -> Image.Image:
    return _captioned(Pictures(result).planes(), caption)


def in_three_planes(
    outlines: Outlines, middle: np.ndarray, size_mm: np.ndarray, through: np.ndarray, ring_mm: float = 0
) -> Image.Image:
    pixel_mm = max((2 * size_mm[2] + size_mm[1]) / (_WIDTH - 3 * _GAP), max(size_mm[:2]) / _TALLEST)
    return _tiled([outlines.cut(Frame(middle, size_mm, through, pixel_mm), axis, ring_mm) for axis in range(3)], 3)


class Pictures:
    """Each is cropped to the organs that it is about. An empty result shows the whole scan."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._bounds = {
            organ: bounds
            for organ, one in result.findings.items()
            if one.volume_ml and one.probability
            if (bounds := one.probability.bounds_above(HALF, _MARGIN_MM) or one.probability.grid.bounds)
        }
        scan = OrientedScan(result.source.image, result.layout.reversed_axes)
        colours = {organ.value: colour_of(organ) for organ in self._bounds}
        self._outlines = Outlines(scan, [(result.labelled(), colours)], 0.22 if len(colours) > 1 else 0, 2)

    def planes(self, place: Place | None = None) -> Image.Image:
        """Through the middle of the organs, or through a place, which gets a ring."""
        through, ring_mm = self._ring(place) if place else (self._middle(), 0)
        corners = [*self._bounds.values(), *([(through - ring_mm - 5, through + ring_mm + 5)] if place else [])]
        middle, size_mm = self._box(corners)
        return in_three_planes(self._outlines, middle, size_mm, through, ring_mm)

    def strip(self, organ: Structure) -> Image.Image:
        """Axial slices at even steps, from the top of an organ that was found to its bottom."""
        (low, high), count = self._bounds[organ], _STRIP_ROWS * _STRIP_COLUMNS
        middle, size_mm = self._box([(low, high)])
        heights = np.linspace(high[0] - _MARGIN_MM, low[0] + _MARGIN_MM, 2 * count + 1)[1::2]
        frame = Frame(middle, size_mm, middle, max(size_mm[1:]) / (_WIDTH // _STRIP_COLUMNS - _GAP))
        views = [
            self._outlines.cut(replace(frame, through=np.array([height, *middle[1:]])), 0, lettered=number == 0)
            for number, height in enumerate(heights)
        ]
        return _tiled(views, _STRIP_COLUMNS)

    def close_view(self, place: Place) -> Image.Image:
        through, ring_mm = self._ring(place)
        side_mm = 2 * ring_mm + 4 * _MARGIN_MM
        return self._outlines.cut(Frame(through, np.full(3, side_mm), through, side_mm / _CLOSE_SIDE), 0, ring_mm)

    def _ring(self, place: Place) -> tuple[np.ndarray, float]:
        """Its centre and radius: a little more than that of a ball of the place's volume."""
        ball_mm = (750 * place.volume_ml / np.pi) ** (1 / 3)
        return self._result.layout.from_physical(np.array(place.lps_mm)), ball_mm + 8

    def _box(self, corners: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """The middle and the size of the part of the scan that holds these boxes."""
        whole = self._outlines.scan.grid.bounds
        boxes = np.array(corners or [whole])
        low, high = np.maximum(boxes[:, 0].min(axis=0), whole[0]), np.minimum(boxes[:, 1].max(axis=0), whole[1])
        return (low + high) / 2, high - low

    def _middle(self) -> np.ndarray:
        """Of the first organ. Among several, the cuts move to its neighbours, where they meet the most organs."""
        if not self._bounds:
            return self._box([])[0]
        first, *others = self._bounds
        through = self._inside(first)
        beside = [self._inside(organ) for organ in others if organ.is_abdominal]
        if first == LIVER and beside:
            through[:2] = np.median([through, *beside], axis=0)[:2]
        return through

    def _inside(self, organ: Structure) -> np.ndarray:
        probability = self._result.findings[organ].probability
        assert probability
        return _centre(probability, FULL)


def _tiled(views: Sequence[Image.Image], columns: int) -> Image.Image:
    height, rows = max(view.height for view in views), len(views) // columns
    picture = Image.new("RGB", (_WIDTH, rows * (height + _GAP) - _GAP))
    for row in range(rows):
        own = views[row * columns : (row + 1) * columns]
        gap = (_WIDTH - sum(view.width for view in own)) // columns
        left = gap // 2
        for view in own:
            picture.paste(view, (left, row * (height + _GAP) + (height - view.height) // 2))
            left += view.width + gap
    return picture


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    taller = picture.crop((0, -_CAPTION, picture.width, picture.height))
    ImageDraw.Draw(taller).text((8, 6), caption, "white", ImageFont.load_default(15))
    return taller


def _centre(mask: Volume, full: int = 1) -> np.ndarray:
    coarse = resample(mask, mask.grid.with_spacing(6.0), window=(0, full))
    return coarse.grid.centre_of(coarse.voxels + 1e-9)
