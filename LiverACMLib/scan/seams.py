"""Find slices that do not continue each other, as where two scans were stacked or interleaved in one file."""

import numpy as np

from .oriented import WINDOW_HU

# Among 79 real scans, the strongest seam was 1.4 and the strongest alternation 0.84. Stacked on themselves, nine in
# ten had a seam above 1.5.
_SEAM, _ALTERNATION = 1.5, 1.05


def is_stacked(slices: np.ndarray, slice_mm: float) -> bool:
    """`slices` is a sample of each slice, in HU."""
    if len(slices) < 12:
        return False
    windowed = slices.clip(*WINDOW_HU)
    return _seam(windowed, slice_mm) > _SEAM or _alternation(windowed) > _ALTERNATION


def _seam(slices: np.ndarray, slice_mm: float) -> float:
    """The largest change from one slice to the next, against the usual change over 10 mm nearby.

    A step from breathing is like moving on by about 10 mm, and gives 1.
    """
    apart = min(max(1, round(10 / slice_mm)), len(slices) // 6)
    changes = np.pad(_changes(slices, apart), 3 * apart, mode="symmetric")
    usual = np.median(np.lib.stride_tricks.sliding_window_view(changes, 6 * apart + 1), axis=1)
    return float((_changes(slices, 1)[apart // 2 :][: len(usual)] / (usual + 2)).max())


def _alternation(slices: np.ndarray) -> float:
    """How much more a slice differs from its neighbour than from the slice after that. In one scan it is under 1."""
    return float(_changes(slices, 1).mean() / (_changes(slices, 2).mean() + 0.5))


def _changes(slices: np.ndarray, apart: int) -> np.ndarray:
    return np.abs(slices[apart:] - slices[:-apart]).mean(axis=(1, 2))
