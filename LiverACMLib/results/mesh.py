"""The liver's surface as triangles, and as an STL file."""

from pathlib import Path

import numpy as np
from skimage.measure import marching_cubes

from ..scan.volume import HALF
from .result import Result

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def triangles(result: Result) -> np.ndarray:
    """(n, 3, 3) corners in LPS mm, wound to face outwards. They follow the probability, so they have no stair steps."""
    liver = result.liver_map
    if liver.voxels.max() < HALF:
        return np.zeros((0, 3, 3))
    vertices, faces, *_ = marching_cubes(np.pad(liver.voxels, 1), HALF - 0.5)  # padded, to close it where it is cut
    origin = result.layout.to_physical(liver.grid.origin - liver.grid.spacing)
    steps = [
        result.layout.to_physical(step) - result.layout.to_physical(0 * step) for step in np.diag(liver.grid.spacing)
    ]
    corners = (vertices @ steps)[faces]
    return origin + (corners if np.linalg.det(corners).sum() > 0 else corners[:, ::-1])


def write_stl(result: Result, path: Path) -> None:
    corners = triangles(result)
    facets = np.zeros(len(corners), _FACET)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets["corners"], facets["normal"] = corners, normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
    header = f"Liver: {result.caveat()}. SPACE=LPS".encode("ascii").ljust(80)  # Slicer reads the space from here
    path.write_bytes(header + len(facets).to_bytes(4, "little") + facets.tobytes())
