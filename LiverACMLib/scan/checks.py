"""Refuse a volume that cannot be a CT of a person in Hounsfield units."""

import numpy as np

from ..errors import InputError
from .volume import Volume

MAX_LENGTH_MM = 3000
MAX_LITRES = 2500
_LEAST_WIDTH_MM = 30
_LEAST_LENGTH_MM = 80  # a spacing in centimetres, read as millimetres, makes the largest field of view 70


def check_ct(ct: Volume, name: str = "The scan") -> None:
    extent = ct.grid.spacing * ct.grid.shape
    too_large = extent.max() > MAX_LENGTH_MM or extent.prod() > MAX_LITRES * 1e6
    if too_large or not (np.median(extent) >= _LEAST_WIDTH_MM and extent.max() >= _LEAST_LENGTH_MM):
        size = " x ".join(f"{length:.4g}" for length in extent[::-1])
        raise InputError(f"{name} measures {size} mm, which is not a patient's size; correct its voxel spacing.")
    values = ct.voxels[tuple(slice(None, None, max(1, length // 48)) for length in ct.grid.shape)].astype(np.float32)
    if cause := _why_not_hounsfield(values[np.isfinite(values)]):
        raise InputError(f"{name} is not in Hounsfield units: {cause}.")


def _why_not_hounsfield(values: np.ndarray) -> str | None:
    def share(low: float, high: float) -> float:
        return float(np.mean((values >= low) & (values <= high)))

    if not values.size:
        return "it holds no finite values; export the CT again"
    # In true HU, fat lies at -200 to -30 and soft tissue near 40. A shift by 1024 moves both, and air with them.
    fat = share(-200, -30)
    if share(900, 1200) > max(0.04, 2 * fat) and share(-30, 60) > 2 * fat and share(300, 800) < share(900, 1200):
        return "soft tissue reads about 1024 too high; subtract 1024, or export it with the rescale intercept applied"
    if share(-1150, -1060) > max(0.01, 2 * share(-200, 200)) and share(-2100, -1900) > 0.01:
        return "soft tissue reads about 1024 too low; add 1024, as the rescale intercept seems to be applied twice"
    # Any CT of a person shows fat or air, even one clipped to a soft-tissue window.
    if share(-np.inf, -30) > 0.002:
        return None
    low, high = values.min(), values.max()
    if high - low <= 1.001:
        return f"its values run from {low:.3g} to {high:.3g}, as in a mask or a normalised image; give the original CT"
    if low >= 0 and 200 <= high <= 255:
        return "its values run from 0 to 255, as in an 8-bit export; give the original CT"
    return f"its values ({low:.4g} to {high:.4g}) show no air or fat, as in MR, PET or a rescaled image; give a CT"
