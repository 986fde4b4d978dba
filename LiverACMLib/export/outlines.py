"""The outlines of a 2-D mask, with each hole joined to its surroundings by a keyhole (DICOM PS3.3 C.8.8.6.3)."""

import numpy as np
from skimage.measure import find_contours

Ring = list[tuple[float, float]]


def keyhole_outlines(mask: np.ndarray) -> list[np.ndarray]:
    """Closed polygons of (row, column), halfway between the pixels inside and those outside. None overlaps another."""
    padded = np.pad(mask, 1)
    rings: list[Ring] = [list(map(tuple, ring[:-1].tolist())) for ring in find_contours(padded, 0.5)]
    outlines: list[Ring] = []
    outline_at: dict[tuple[float, float], Ring] = {}
    for ring in sorted(rings, key=min):  # from the top down, so that whatever lies above a hole is in place
        top = min(ring)
        above = padded[int(top[0]) :: -1, int(top[1])]
        if above[0]:  # a hole: a channel of no width runs straight up from it to the next edge
            edge = top[0] - int(above.argmin()), top[1]
            outline, start = outline_at[edge], ring.index(top)
            place = outline.index(edge)
            outline[place:place] = [edge, *ring[start:], *ring[:start], top]
        else:
            outlines.append(outline := ring)
        outline_at |= dict.fromkeys(ring, outline)
    return [_corners(np.array(outline)) - 1 for outline in outlines]


def _corners(points: np.ndarray) -> np.ndarray:
    steps = np.roll(points, -1, axis=0) - points
    return points[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
