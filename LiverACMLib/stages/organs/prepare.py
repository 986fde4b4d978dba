"""The image that supervoxels and their descriptors are made from: cropped, windowed, equalised and denoised."""

import numpy as np

from ...learning.maps import TISSUE, Maps
from ...scan.filters import recode
from ...scan.oriented import Scan, hu_to_byte
from ...scan.parallel import in_slabs, kernel
from ...scan.volume import FULL, Volume, as_bytes

_MARGIN_MM = 12.0
_DIFFUSION_ROUNDS = 4
_EDGE = 16.0  # a step of more bytes than this is kept, and a smaller one is smoothed away


def prepare(scan: Scan, whole: Maps, spacing_mm: float, window_hu: tuple[float, float]) -> Volume:
    body = whole.get("body")
    corners = whole.get("body", 12.0).bounds_above(TISSUE, _MARGIN_MM) or body.grid.bounds
    ct = body.crop(body.grid.box_between(*corners))
    if spacing_mm != ct.grid.spacing[0]:
        ct = scan.sample(ct.grid.with_spacing(spacing_mm))
    return diffused(equalised(ct, *map(hu_to_byte, window_hu)))


def equalised(ct: Volume, low: float, high: float) -> Volume:
    """Spread the bytes within the window evenly. Those outside it do not count, so air around a patient does not."""
    values = np.arange(FULL + 1)
    counts = np.bincount(ct.voxels.ravel(), minlength=FULL + 1) * ((values > low) & (values < high))
    ranks = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
    return recode(ct, as_bytes(FULL * np.where(values < high, ranks, 1)))


def diffused(image: Volume) -> Volume:
    """Anisotropic diffusion (Perona and Malik, 1990). ITK's filter would take longer than all the other stages."""
    values = image.voxels.astype(np.float32)
    out = np.empty_like(values)
    for _ in range(_DIFFUSION_ROUNDS):
        in_slabs(_diffuse, len(values), values, out)
        values, out = out, values
    return image.with_voxels(as_bytes(values))


@kernel
def _add_flow(source: np.ndarray, here: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(out)):
        step = source[x] - here[x]
        out[x] += step / (np.float32(7) + np.float32(7 / _EDGE**2) * step * step)


@kernel
def _diffuse(start: int, stop: int, values: np.ndarray, out: np.ndarray) -> None:
    depth, height, _ = values.shape
    for z in range(start, stop):
        for y in range(height):
            here, row = values[z, y], out[z, y]
            for x in range(len(row)):
                row[x] = here[x]
            _add_flow(values[max(z - 1, 0), y], here, row)
            _add_flow(values[min(z + 1, depth - 1), y], here, row)
            _add_flow(values[z, max(y - 1, 0)], here, row)
            _add_flow(values[z, min(y + 1, height - 1)], here, row)
            _add_flow(here[1:], here[:-1], row[:-1])
            _add_flow(here[:-1], here[1:], row[1:])
