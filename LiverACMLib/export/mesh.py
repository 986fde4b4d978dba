"""An organ's surface as triangles, and as an STL file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from skimage.measure import marching_cubes

from ..captions import caveat, origin
from ..scan.volume import HALF, Volume
from ..structures import LAYERS, Structure, named
from .sheets import Sheet, sheet_of_layer, smooth_map

if TYPE_CHECKING:
    from ..result import Result

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


def triangles(result: Result, organ: Volume | None) -> np.ndarray:
    """(n, 3, 3) corners in LPS mm, wound to face outwards. They follow a smooth map, so they have no stair steps."""
    if organ is None or organ.voxels.max() < HALF:
        return np.zeros((0, 3, 3))
    vertices, faces, *_ = marching_cubes(np.pad(organ.voxels, 1), HALF - 0.5)  # padded, to close it where it is cut
    first = result.layout.to_physical(organ.grid.origin - organ.grid.spacing)
    steps = [
        result.layout.to_physical(step) - result.layout.to_physical(0 * step) for step in np.diag(organ.grid.spacing)
    ]
    corners = (vertices @ steps)[faces]
    return first + (corners if np.linalg.det(corners).sum() > 0 else corners[:, ::-1])


def write_stl(result: Result, sheets: Sequence[Sheet], path: Path, singly: Mapping[str, Path]) -> None:
    """The first sheet in one file and, as STL has no names for its parts, any structure in a file of its own."""
    first, brief = sheets[0], sheets[0].brief
    facets = {one.key: _facets(result, first, one) for one in first.structures}
    title = f"{first.structures[0].title}: {caveat(brief, first.structures[0] if result.planned else None)}"
    if len(facets) > 1:
        title = f"{'Plan' if result.planned else 'Organs'}: {origin(brief)}; status {brief['status']}"
    _write(np.concatenate(list(facets.values())), title, path)
    for key, own_path in singly.items():
        one = named(key.replace("_", " "))
        sheet = sheet_of_layer(result, one.layer, merged=True) if one.layer in LAYERS else first
        own = facets[key] if key in facets else _facets(result, sheet, one)
        _write(own, f"{one.title}: {caveat(sheet.brief, one)}", own_path)


def _facets(result: Result, sheet: Sheet, organ: Structure) -> np.ndarray:
    corners = triangles(result, smooth_map(result, sheet, organ))
    facets = np.zeros(len(corners), _FACET)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets["corners"], facets["normal"] = corners, normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
    red, green, blue = (part >> 3 for part in organ.colour)
    facets["colour"] = 1 << 15 | red << 10 | green << 5 | blue  # as VisCAM and SolidView read it
    return facets


def _write(facets: np.ndarray, title: str, path: Path) -> None:
    header = f"{title[:69]}. SPACE=LPS".encode("ascii", "replace").ljust(80)  # Slicer reads the space from here
    path.write_bytes(header + len(facets).to_bytes(4, "little") + facets.tobytes())
