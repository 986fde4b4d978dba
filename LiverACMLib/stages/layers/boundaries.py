"""Six smooth surfaces divide a liver into Couinaud's eight segments.

Each is a quadric: a symmetric 4 x 4 matrix Q, for which p·Qp at p = (z, y, x, 1) is about the signed distance in mm.
So a boundary is never ragged, goes on beyond the liver for any part that is added, and can be moved as a whole.
"""

from dataclasses import dataclass

import numpy as np

from ...learning.perceptron import logistic
from ...scan.parallel import in_slabs, kernel
from ...scan.volume import Volume
from .shape import Shape


@dataclass(frozen=True)
class Boundary:
    name: str
    ahead: tuple[int, ...]  # the segments on its positive side
    behind: tuple[int, ...]
    stiffness: float = 0.03  # against bending


BOUNDARIES = (
    Boundary("caudate lobe", (1,), (2, 3, 4, 5, 6, 7, 8), stiffness=1e-5),
    Boundary("halves", (5, 6, 7, 8), (2, 3, 4)),
    Boundary("right sections", (5, 8), (6, 7)),
    Boundary("left sections", (4,), (2, 3)),
    Boundary("right levels", (7, 8), (5, 6)),
    Boundary("left levels", (2,), (3,)),
)
# By boundary and segment: 1 ahead of it, 0 behind it, and NaN for a segment that it does not bound.
SIDES = np.array([[1 if n in one.ahead else 0 if n in one.behind else np.nan for n in range(9)] for one in BOUNDARIES])
_PAIRS = np.triu_indices(4)


def fitted(shape: Shape, points: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The quadrics (6, 4, 4) that best divide points (3, n), given each one's chance of lying ahead of each, or NaN."""
    positions = shape.positions(points)
    terms, is_bent = positions[_PAIRS[0]] * positions[_PAIRS[1]], _PAIRS[1] < 3
    quadrics = np.zeros((len(BOUNDARIES), 4, 4))
    for quadric, boundary, side in zip(quadrics, BOUNDARIES, sides, strict=True):
        known = ~np.isnan(side)
        quadric[_PAIRS] = _regress(terms[:, known], side[known], 1e-5 + boundary.stiffness * is_bent) / 2
        quadric[...] = shape.to_position.T @ (quadric + quadric.T) @ shape.to_position
        nearest = np.argsort(np.abs(distances(quadric, points)) + 1e9 * ~known)[:100]
        slopes = 2 * (quadric[:3, :3] @ points[:, nearest] + quadric[:3, 3:])
        quadric /= np.linalg.norm(slopes, axis=0).mean() + 1e-9
    return quadrics


def distances(quadric: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(((quadric[:3, :3] @ points + 2 * quadric[:3, 3:]) * points).sum(axis=0) + quadric[3, 3])


def shifted(quadric: np.ndarray, shape: Shape, shift: np.ndarray) -> np.ndarray:
    """The boundary after `shift` · position has been added to its distances: moved, and turned."""
    half = np.outer(shift @ shape.to_position, [0, 0, 0, 0.5])
    return np.asarray(quadric + half + half.T)


def divided(liver: Volume, quadrics: np.ndarray) -> Volume:
    """The segment of each voxel of a mask."""
    labels, grid = np.zeros(liver.grid.shape, np.uint8), liver.grid
    mask = np.ascontiguousarray(liver.voxels).view(np.uint8)
    in_slabs(_divide, len(labels), mask, grid.origin, np.array(grid.spacing), quadrics, _SEGMENT_BY_SIDES, labels)
    return liver.with_voxels(labels)


def segments_at(points: np.ndarray, quadrics: np.ndarray) -> np.ndarray:
    """For points (3, n)."""
    return np.asarray(_SEGMENT_BY_SIDES[sum((distances(one, points) > 0) << bit for bit, one in enumerate(quadrics))])


def likeliest(sides: np.ndarray) -> np.ndarray:
    """The segment of each point, given its chance (6, n) of lying ahead of each boundary."""
    chances = np.nan_to_num(1 - np.abs(SIDES[:, 1:, None] - sides[:, None]), nan=1).prod(axis=0)
    return np.asarray(1 + chances.argmax(axis=0), np.uint8)


_SEGMENT_BY_SIDES = likeliest(np.arange(1 << len(BOUNDARIES)) >> np.arange(len(BOUNDARIES))[:, None] & 1)


def _regress(terms: np.ndarray, chances: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's steps. Scikit-learn's is too slow to import for a user who is waiting."""
    weights = np.zeros(len(terms))
    for _ in range(14):
        found = logistic(weights @ terms)
        curvature = (terms * (found * (1 - found) + 1e-6)) @ terms.T + np.diag(ridge)
        weights += np.linalg.solve(curvature, terms @ (chances - found) - ridge * weights)
    return weights


@kernel
def _divide(
    start: int, stop: int, liver: np.ndarray, origin: np.ndarray, spacing: np.ndarray, quadrics: np.ndarray,
    segment_by_sides: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    along = np.empty((len(quadrics), 3))  # each quadric as a polynomial in x
    for k in range(start, stop):
        for j in range(liver.shape[1]):
            z, y = origin[0] + k * spacing[0], origin[1] + j * spacing[1]
            for number in range(len(quadrics)):
                q = quadrics[number]
                along[number, 0] = z * (q[0, 0] * z + 2 * (q[0, 1] * y + q[0, 3])) + y * (q[1, 1] * y + 2 * q[1, 3])
                along[number, 0] += q[3, 3]
                along[number, 1], along[number, 2] = 2 * (q[0, 2] * z + q[1, 2] * y + q[2, 3]), q[2, 2]
            for i in range(liver.shape[2]):
                if liver[k, j, i]:
                    x, sides = origin[2] + i * spacing[2], 0
                    for bit in range(len(along)):
                        sides |= (along[bit, 0] + x * (along[bit, 1] + x * along[bit, 2]) > 0) << bit
                    out[k, j, i] = segment_by_sides[sides]
