"""Find where an image holds no data: blank or padded slices, and the outside of the reconstruction circle."""

import functools
from dataclasses import dataclass

import numpy as np
import scipy
import SimpleITK as sitk

from .filters import grown
from .oriented import OrientedScan
from .volume import Box, Grid, Volume

_AIR_HU = -1024
_LATTICE_MM = 3.0
_GLIMPSE = 32, 16, 16  # samples along each side of a slice; only the axial ones are also searched for seams
_TISSUE_HU, _EMPTY_HU = -70, -500
_PADDING_HU = -1100  # no scanner measures less than this
# A body tapers towards the air around it. Only missing data ends it at this share of its largest cross-section.
_ABRUPT = 0.25
_LEAST_REPEATED_MM = 10.0  # a shorter run of equal slices may come from resampling to the nearest slice
_IN_PLANE = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], ((1, 1), (0, 0), (0, 0)))


@dataclass(frozen=True)
class Blank:
    """A run of slices across `axis` that hold no data. It is a gap if there is data on both sides."""

    axis: int
    start: int
    stop: int
    is_gap: bool

    @property
    def box(self) -> Box:
        return (slice(None),) * self.axis + (slice(self.start, self.stop),)


class CoveredScan(OrientedScan):
    """The part of an image that holds data. Blank slices at its ends are cut off, and those inside it are bridged.

    The classifiers know what the edge of a scan looks like, but would take blank slices for the end of the organ.
    """

    def __init__(self, image: sitk.Image, reversed_axes: tuple[int, ...] = ()) -> None:
        super().__init__(image, reversed_axes)
        glimpses = [_glimpse(self.volume.voxels, axis) for axis in range(3)]
        self.blanks = [blank for axis in range(3) for blank in _blanks(glimpses[axis], axis, self.grid.spacing[axis])]
        if self.blanks:
            self.volume = _without(self.volume, self.blanks)
            self.grid = self.volume.grid
        self.slices = _glimpse(self.volume.voxels, 0) if self.blanks else glimpses[0]
        self._padding = _padding_value(self.slices)
        if self._padding > max(_TISSUE_HU, self.slices.min()):  # such as 0 HU, which would pass for tissue
            self.volume = _as_air(self.volume, self._padding, self._outside)

    def are_outside(self, points: np.ndarray) -> np.ndarray:
        """Which of the points (3, n) lie in padding that reaches in from the rim of its slice, or in the air there."""
        index = np.rint((points.T - self.grid.origin) / self.grid.spacing).astype(int)
        index = index.clip(0, np.subtract(self.grid.shape, 1))
        padded = self._is_padding(self.volume.voxels[*index.T])
        if np.count_nonzero(padded) < 0.005 * len(padded):  # as in most scans, which spares making the mask
            return np.zeros_like(padded)
        steps = np.rint(self._outside.grid.spacing / self.grid.spacing).astype(int)
        return padded & self._outside.voxels[*(index // steps).T]

    def _is_padding(self, values: np.ndarray) -> np.ndarray:
        highest = _AIR_HU if self._padding > max(_TISSUE_HU, self.slices.min()) else _PADDING_HU
        return ~(values > highest) | (values == self._padding)

    @functools.cached_property
    def _outside(self) -> Volume:
        """A coarse and slightly generous mask for `are_outside`."""
        steps = np.maximum(1, np.rint(_LATTICE_MM / self.grid.spacing)).astype(int)
        padded = self._is_padding(self.volume.voxels[:: steps[0], :: steps[1], :: steps[2]])
        if _EMPTY_HU < self._padding <= self.slices.min():
            # In a scan that was clipped to a window, lung and fat have this value too, but not in every slice.
            padded = np.broadcast_to(padded.all(axis=0), padded.shape)
        pieces, _ = scipy.ndimage.label(np.pad(padded, ((0, 0), (1, 1), (1, 1)), constant_values=True), _IN_PLANE)
        from_rim = grown(pieces[:, 1:-1, 1:-1] == pieces[:, :1, :1])
        return Volume(from_rim, Grid(from_rim.shape, self.grid.spacing * steps, self.grid.origin))

    def gaps_through(self, organ: Volume, level: int) -> list[float]:
        """The width in mm of each gap in or beside which `organ` reaches `level`."""
        gaps = (self._within(organ, blank, beside=1) for blank in self.blanks if blank.is_gap)
        return [width_mm for box, width_mm in gaps if (organ.voxels[box] >= level).any()]

    def cleared(self, organ: Volume) -> Volume:
        """The map with nothing in the blank slices."""
        if not self.blanks:
            return organ
        voxels = organ.voxels.copy()
        for blank in self.blanks:
            voxels[self._within(organ, blank)[0]] = 0
        return organ.with_voxels(voxels)

    def _within(self, volume: Volume, blank: Blank, beside: int = 0) -> tuple[tuple[slice | np.ndarray, ...], float]:
        """The index of a volume's planes that lie in a blank run, and the run's width."""
        axis, slice_mm = blank.axis, self.grid.spacing[blank.axis]
        centres = volume.grid.origin[axis] + volume.grid.spacing[axis] * np.arange(volume.grid.shape[axis])
        # A plane also counts if it is the nearest to a blank slice, or interpolation would label that slice.
        reach_mm = max(slice_mm, volume.grid.spacing[axis]) * (0.5 + beside)
        inside = (centres >= blank.start * slice_mm - reach_mm) & (centres <= (blank.stop - 1) * slice_mm + reach_mm)
        return (*blank.box[:-1], inside), float((blank.stop - blank.start) * slice_mm)


def _glimpse(voxels: np.ndarray, axis: int) -> np.ndarray:
    """A sparse sample of every slice across `axis`, which comes first. NaN reads as padding."""
    steps = [1 if other == axis else max(1, length // _GLIMPSE[axis]) for other, length in enumerate(voxels.shape)]
    sample = np.moveaxis(voxels[:: steps[0], :: steps[1], :: steps[2]], axis, 0)
    return np.fmax(sample, np.float32(_PADDING_HU), dtype=np.float32)


def _blanks(slices: np.ndarray, axis: int, slice_mm: float) -> list[Blank]:
    highest = slices.max(axis=(1, 2))
    # Noisy air lies beside every patient, but not between two slices through one.
    empty = (highest == slices.min(axis=(1, 2))) | ((highest < _EMPTY_HU) & (axis == 0))
    changes = np.flatnonzero((slices[1:] != slices[:-1]).any(axis=(1, 2)))
    if len(changes) > 1:
        # Some programs pad a scan by repeating its first and last slices.
        for repeats in empty[: changes[0]], empty[changes[-1] + 2 :]:
            repeats |= len(repeats) * slice_mm > _LEAST_REPEATED_MM
    areas = np.count_nonzero(slices > _TISSUE_HU, axis=(1, 2)) * ~empty
    blanks = []
    for start, stop in np.flatnonzero(np.diff(empty, prepend=False, append=False)).reshape(-1, 2).tolist():
        beside = [areas[index] for index in (start - 1, stop) if 0 <= index < len(areas)]
        if max(beside, default=0) > _ABRUPT * areas.max():
            blanks.append(Blank(axis, start, stop, is_gap=len(beside) == 2))
    return blanks


def _without(ct: Volume, blanks: list[Blank]) -> Volume:
    voxels, kept = ct.voxels, [slice(0, length) for length in ct.grid.shape]
    if any(blank.is_gap for blank in blanks):
        voxels = voxels.copy()
    for blank in blanks:
        if blank.is_gap:
            _bridge(np.moveaxis(voxels, blank.axis, 0)[blank.start - 1 : blank.stop + 1])
        elif blank.start == 0:
            kept[blank.axis] = slice(blank.stop, kept[blank.axis].stop)
        else:
            kept[blank.axis] = slice(kept[blank.axis].start, blank.start)
    return ct.with_voxels(voxels).crop(tuple(kept))


def _bridge(slices: np.ndarray) -> None:
    """Blend from the first slice to the last."""
    first, last = slices[0].astype(np.float32), slices[-1].astype(np.float32)
    for index in range(1, len(slices) - 1):
        slices[index] = first + index / (len(slices) - 1) * (last - first)


def _padding_value(slices: np.ndarray) -> float:
    """The value that fills much of the slices' rim, if one does."""
    rim = np.concatenate([slices[:, [0, -1]].ravel(), slices[:, :, [0, -1]].ravel()])
    values, counts = np.unique(rim, return_counts=True)
    return float(values[counts.argmax()]) if counts.max() > 0.1 * rim.size else _PADDING_HU


def _as_air(ct: Volume, padding: float, outside: Volume) -> Volume:
    voxels = ct.voxels.copy()
    steps = np.rint(outside.grid.spacing / ct.grid.spacing).astype(int)
    rows, columns = (np.arange(ct.grid.shape[axis]) // steps[axis] for axis in (1, 2))
    for index, plane in enumerate(voxels):
        plane[outside.voxels[index // steps[0]][rows][:, columns] & (plane == padding)] = _AIR_HU
    return ct.with_voxels(voxels)
