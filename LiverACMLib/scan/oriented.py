"""A user's image seen with its axes in patient order, as the stages sample it."""

from typing import Protocol

import numpy as np
import SimpleITK as sitk

from .layout import Layout
from .resample import resample
from .volume import FULL, Grid, Volume

# Every scan is clipped to this range, as the scans that the bundled model learned from were.
WINDOW_HU = (-125.0, 240.0)
AIR_WINDOW_HU = (-1000.0, WINDOW_HU[0])  # what that leaves out, which outlines the lungs
BYTES_PER_HU = FULL / (WINDOW_HU[1] - WINDOW_HU[0])


def hu_to_byte(hu: float) -> float:
    return (hu - WINDOW_HU[0]) * BYTES_PER_HU


def byte_to_hu(byte: float) -> float:
    return byte / BYTES_PER_HU + WINDOW_HU[0]


class Scan(Protocol):
    """What the pipeline needs of a CT, be it a user's image or an augmented copy of a training case."""

    grid: Grid
    axes: np.ndarray  # columns: the grid's axes as (superior, posterior, left); the identity unless oblique

    def sample(self, grid: Grid) -> Volume:
        """The CT on `grid`, as bytes that span WINDOW_HU."""
        ...


class ScanWithAir(Scan, Protocol):
    def sample_air(self, grid: Grid) -> Volume:
        """The CT on `grid`, as bytes that span AIR_WINDOW_HU."""
        ...


class OrientedScan:
    """A `ScanWithAir` that reads a 3-D image in place."""

    def __init__(self, image: sitk.Image, reversed_axes: tuple[int, ...] = ()) -> None:
        self.image = image
        self.layout = Layout(image, reversed_axes)
        self.grid, self.axes = self.layout.grid, self.layout.axes
        self.volume = self.layout.view(image)

    def sample(self, grid: Grid) -> Volume:
        return resample(self.volume, grid, WINDOW_HU)

    def sample_air(self, grid: Grid) -> Volume:
        return resample(self.volume, grid, AIR_WINDOW_HU)
