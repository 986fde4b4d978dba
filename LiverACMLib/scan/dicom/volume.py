"""Build one image from a stack, on a regular grid in true patient space whatever the tilt and the spacing."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pydicom
import scipy
import SimpleITK as sitk
from pydicom.pixels.utils import pixel_array

from ...errors import InputError
from ..reading import check_shape
from .files import File, reading
from .frames import Frame
from .stacks import SAME_PLACE_MM, Stack, heights

AIR_HU = -1024
LARGE_GAP_MM = 10.0
ON_GRID = 0.1  # a slice within this share of a step of its even place is taken to lie there

Gaps = list[tuple[slice, float]]  # the slices that had to be made up, and the width in mm


def build_image(stack: Stack) -> tuple[sitk.Image, Gaps]:
    """The CT in Hounsfield units. A series that is regular already keeps its own voxels and grid."""
    series, first, name = stack.series, stack.frames[0], f"Series {stack.series.number or stack.series.uid}"
    if series.modality != "CT":
        raise InputError(f"{name} has the DICOM modality {series.modality[:16] or 'none'}; give a CT.")
    if series.content.map:
        raise InputError(f"{name} is not in Hounsfield units but {series.content.map}; give the CT itself.")
    places = by_place(stack.frames)
    spacing = np.array(first.spacing[::-1])
    offsets = (np.array([place[0].position for place in places]) - places[0][0].position) @ first.axes.T
    shifts, levels = offsets[:, :2] / spacing, offsets[:, 2]
    shifts = shifts if np.abs(shifts).max() > 0.25 else 0 * shifts
    steps = np.diff(levels)
    usual = float(np.median(steps))
    count = round(levels[-1] / usual) + 1
    even = np.linspace(0, levels[-1], len(levels))
    if np.abs(levels - even).max() < ON_GRID * usual:
        levels, count = even, len(levels)
    corner = np.floor(shifts.min(axis=0))
    size = (series.shape[::-1] + np.ceil(shifts.max(axis=0)) - corner).astype(int)
    check_shape((*size.tolist(), count), 3 if series.colour else 1, name)

    voxels = np.empty((count, *size[::-1]), np.int16)
    with reading() as reader:
        slices = _slices(places, functools.lru_cache(1)(lambda file: reader.read(file, pixels=True)), name)
        planes = (_shifted(hu, shift - corner, size) for hu, shift in zip(slices, shifts, strict=True))
        _fill(voxels, planes, levels)
    image = sitk.GetImageFromArray(voxels)
    step = levels[-1] / (count - 1)
    image.SetSpacing([*spacing, step])
    image.SetDirection(first.axes.T.ravel().tolist())
    image.SetOrigin((places[0][0].position + (corner * spacing) @ first.axes[:2]).tolist())
    large = np.flatnonzero(steps > max(LARGE_GAP_MM + SAME_PLACE_MM, 1.5 * usual))
    return image, [(slice(round(levels[n] / step), round(levels[n + 1] / step) + 1), float(steps[n])) for n in large]


def on_frame(labels: sitk.Image, frame: Frame) -> np.ndarray:
    """The labels of an image from `build_image`, on the pixels of one of the slices that it was built from."""
    x, y, z = np.rint(labels.TransformPhysicalPointToContinuousIndex(frame.position)).astype(int).clip(0)
    rows, columns = frame.series.shape
    plane = sitk.GetArrayViewFromImage(labels)[min(z, labels.GetDepth() - 1), y : y + rows, x : x + columns]
    return np.pad(plane, [(0, rows - plane.shape[0]), (0, columns - plane.shape[1])])


def by_place(frames: Sequence[Frame]) -> list[list[Frame]]:
    """In order along the normal, with the repeats of a slice together and the earliest first."""
    levels = heights(frames)
    order = np.argsort(levels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(levels[order]) > SAME_PLACE_MM) + 1)
    return [[frames[index] for index in sorted(group)] for group in groups]


def _slices(places: list[list[Frame]], read: Callable[[File], pydicom.Dataset], name: str) -> Iterator[np.ndarray]:
    conflicts = 0
    for first, *repeats in places:
        hu = _hounsfield(first, read)
        conflicts += any(not np.array_equal(hu, _hounsfield(repeat, read)) for repeat in repeats)
        if conflicts > max(2, len(places) // 10):
            raise InputError(f"{name} mixes acquisitions that its headers do not tell apart; export one phase alone.")
        yield hu


def _hounsfield(frame: Frame, read: Callable[[File], pydicom.Dataset]) -> np.ndarray:
    try:
        dataset = read(frame.file)
        stored = pixel_array(dataset, index=frame.index).reshape(frame.series.shape)
    except Exception as error:  # each codec has errors of its own
        raise InputError(
            f"{frame.file} is cut short, damaged or in an unknown compression; export it again."
        ) from error
    hu = stored * np.float32(frame.slope) + np.float32(frame.intercept)
    padding = [dataset.get(name) for name in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    # Cast, as writers disagree on whether the value is signed. One that tissue could have is a header's mistake.
    ends = np.array([value for value in padding if isinstance(value, int)], np.int64).astype(stored.dtype)
    if ends.size and np.abs(ends * frame.slope + frame.intercept).min() > 500:
        hu[(stored >= ends.min()) & (stored <= ends.max())] = AIR_HU
    return hu


def _shifted(hu: np.ndarray, shift_xy: np.ndarray, size_xy: np.ndarray) -> np.ndarray:
    if hu.shape == tuple(size_xy[::-1]):
        return hu
    return scipy.ndimage.affine_transform(hu, [1, 1], -shift_xy[::-1], tuple(size_xy[::-1]), order=1, cval=AIR_HU)


def _fill(voxels: np.ndarray, planes: Iterator[np.ndarray], levels: np.ndarray) -> None:
    """Interpolate evenly spaced slices between planes that come in order, holding only two at a time."""
    below, above, reached = next(planes), next(planes), 1
    for index, level in enumerate(np.linspace(0, levels[-1], len(voxels))):
        while level > levels[reached] + 1e-6:
            below, above, reached = above, next(planes), reached + 1
        share = np.float32((level - levels[reached - 1]) / (levels[reached] - levels[reached - 1]))
        plane = above if share == 1 else below + share * (above - below)
        voxels[index] = np.rint(plane.clip(-32768, 32767))
