"""Intensity-based registration of one trunk to another, by SimpleITK."""

import numpy as np
import SimpleITK as sitk

from .interpolate import interpolate
from .resample import at_spacing
from .volume import Volume, as_bytes

_TISSUE = 50  # bytes above this are soft tissue or bone


def register(fixed: Volume, moving: Volume, linear: np.ndarray) -> tuple[np.ndarray, float]:
    """The affine map (4, 4) from points of `fixed` to those of `moving`, and the correlation that it reaches.

    Both are CTs as bytes. The search starts from the map `linear`, at the height where the two look most alike.
    """
    coarse = at_spacing(fixed, 18.0)
    centre = _middle(coarse)
    start = _best_height(coarse, at_spacing(moving, 18.0), linear, centre)
    transform = sitk.AffineTransform(linear[::-1, ::-1].ravel().tolist(), (start - centre)[::-1], centre[::-1])
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # several would add up the metric in a varying order
    method.SetMetricAsCorrelation()
    method.SetOptimizerAsRegularStepGradientDescent(4.0, 0.1, 40, gradientMagnitudeTolerance=1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetInitialTransform(transform, inPlace=True)
    correlation = 0.0
    for spacing_mm in 18.0, 12.0:
        before = transform.GetParameters()
        try:
            method.Execute(*(_as_image(at_spacing(volume, spacing_mm)) for volume in (fixed, moving)))
            correlation = float(np.sqrt(np.clip(-method.GetMetricValue(), 0, 1)))
        except RuntimeError:  # too small to register, or pushed out of the other: the last good map stands
            transform.SetParameters(before)
    matrix = np.eye(4)
    matrix[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))[::-1, ::-1]
    matrix[:3, 3] = transform.TransformPoint((0.0, 0.0, 0.0))[::-1]
    return matrix, correlation


def deform(fixed: Volume, moving: Volume, passenger: Volume) -> Volume:
    """`passenger`, bent by the smooth field that takes `moving` onto `fixed`. All three are on one grid."""
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfWorkUnits(1)
    demons.SetNumberOfIterations(30)
    demons.SetStandardDeviations(2.0)  # voxels
    bend = sitk.DisplacementFieldTransform(demons.Execute(_as_image(fixed), _as_image(moving)))
    bent = sitk.Resample(_as_image(passenger), bend, useNearestNeighborExtrapolator=True)
    return fixed.with_voxels(as_bytes(sitk.GetArrayFromImage(bent)))


def _best_height(fixed: Volume, moving: Volume, linear: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Where in `moving` to put `centre`: on the middle of the trunk, at the best of all heights."""
    offsets = linear @ (fixed.grid.all_points() - centre[:, None])
    (bottom, *_), (top, *_) = moving.grid.bounds
    _, *across = _middle(moving)

    def likeness(start: np.ndarray) -> float:
        points = offsets + start[:, None]
        seen = (points[0] >= bottom) & (points[0] <= top)
        if not seen.any():
            return -1.0
        covariance = np.cov(fixed.voxels.ravel()[seen], interpolate(moving, points[:, seen])[0], bias=True)
        return covariance[0, 1] / np.sqrt(covariance.diagonal().prod() + 1e-9) * seen.mean() ** 0.25

    return max((np.array([height, *across]) for height in np.arange(bottom, top, 9.0)), key=likeness)


def _middle(ct: Volume) -> np.ndarray:
    return ct.grid.centre_of((ct.voxels > _TISSUE) + 1e-9)


def _as_image(volume: Volume) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.voxels.astype(np.float32))
    image.SetSpacing(volume.grid.spacing[::-1].tolist())
    image.SetOrigin(volume.grid.origin[::-1].tolist())
    return image
