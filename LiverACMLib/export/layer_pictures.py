"""Pictures of the liver's layers, or of a plan with its veins and lesions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ..scan.oriented import OrientedScan
from ..scan.volume import Volume, tight
from ..structures import LIVER, in_layer
from .palette import Colour
from .picture import in_three_planes
from .shading import shaded_views
from .sheets import sheet_of_layer, sheet_of_plan, sheets_of, smooth_map
from .slices import Frame, Outlines

if TYPE_CHECKING:
    from ..layers.lesion_list import Lesion
    from ..planning.plan import Plan
    from ..result import Result

_MARGIN_MM, _CLOSE_PIXELS = 18, 300


class LayerPictures:
    def __init__(self, result: Result, plan: Plan | None = None) -> None:
        self._result, self._plan = result, plan
        self._scan = OrientedScan(result.source.image, result.layout.reversed_axes)
        self._sheets = {name: sheet_of_layer(result, name, merged=True) for name in result.layer_status}
        # The liver is shown in the parts that the picture is about.
        self._whole = sheet_of_plan(plan) if plan else self._sheets.get("segments") or sheets_of(result)[0]
        self._parts, self._outer = tight(self._whole.labels), self._whole.structures
        if self._whole.name == "labels":
            self._parts, self._outer = result.labelled(LIVER), [LIVER]

    def planes(self) -> Image.Image:
        """Through the largest lesion; without one, through the middle of the liver."""
        result, (low, high) = self._result, self._parts.grid.bounds
        through = result.layout.from_physical(np.array(result.lesions[0].lps_mm)) if result.lesions else None
        if through is None or self._plan:
            through = self._on_cut(through)
        labels = [(self._parts, {one.value: one.colour for one in self._outer}), *self._inner(("veins", "lesions"))]
        return in_three_planes(
            Outlines(self._scan, labels, 0.2, 2), (low + high) / 2, high - low + 2 * _MARGIN_MM, through
        )

    def lesion(self, lesion: Lesion) -> Image.Image:
        through, side_mm = self._result.layout.from_physical(np.array(lesion.lps_mm)), 1.2 * lesion.diameter_mm + 60
        frame = Frame(through, np.full(3, side_mm), through, side_mm / _CLOSE_PIXELS)
        return Outlines(self._scan, self._inner(("lesions",)), 0, 2).cut(frame, 0)

    def solid(self) -> Image.Image:
        result, sheets = self._result, [sheet for name, sheet in self._sheets.items() if name != "segments"]
        inner = {one: smooth_map(result, sheet, one) for sheet in sheets for one in in_layer(sheet.name)}
        outer = {one: smooth_map(result, self._whole, one) for one in self._outer}
        whole, within = ({one: own for one, own in maps.items() if own} for maps in (outer, inner))
        return shaded_views(whole, within, large=True)

    def _inner(self, names: tuple[str, ...]) -> list[tuple[Volume, dict[int, Colour]]]:
        sheets = (self._sheets[name] for name in names if name in self._sheets)
        return [(sheet.labels, {one.value: one.colour for one in sheet.structures}) for sheet in sheets]

    def _on_cut(self, lesion: np.ndarray | None) -> np.ndarray:
        """The point of the cut that is nearest to a lesion, or to the cut's own middle."""
        assert self._result.inside
        points = self._plan.ground.surface(self._plan.cut).points if self._plan else np.zeros((3, 0))
        points = points if points.size else self._result.inside.host.sides.points
        wanted = points.mean(axis=1) if lesion is None else (lesion + points.mean(axis=1)) / 2
        nearest = points[:, np.linalg.norm(points - wanted[:, None], axis=0).argmin()]
        return np.array([wanted[0] if lesion is None else lesion[0], *nearest[1:]], float)
