"""The monogenic signal (Felsberg and Sommer, 2001), whose phase marks an edge however faint it is."""

import numpy as np
from scipy import fft

from ...scan.parallel import each
from ...scan.volume import HALF, Volume, as_bytes

_WAVELENGTH_MM = 20.0
_BANDWIDTH = 0.6  # of the log-Gabor filter: the standard deviation of the logarithm of frequency
_NOISE = 4.0  # bytes; the phase of a weaker signal fades to that of flat tissue
_PAD_MM = 24.0  # keeps one end of the scan from wrapping round to the other


def edge_cue(image: Volume) -> Volume:
    """The cosine of the local phase about HALF: high on the bright side of an edge, and low on the dark side."""
    pad = round(_PAD_MM / image.grid.spacing[0])
    shape = [fft.next_fast_len(length + pad, real=True) for length in image.grid.shape]
    spare = [length - own for length, own in zip(shape, image.grid.shape, strict=True)]
    padded = np.pad(image.voxels, [(extra // 2, extra - extra // 2) for extra in spare], mode="edge")
    inside = tuple(slice(extra // 2, extra // 2 + own) for extra, own in zip(spare, image.grid.shape, strict=True))
    along = fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2])
    frequencies = np.ix_(*((cycles / image.grid.spacing[axis]).astype(np.float32) for axis, cycles in enumerate(along)))
    radius = np.sqrt(frequencies[0] ** 2 + frequencies[1] ** 2 + (frequencies[2] ** 2 + 1e-12))
    band = fft.rfftn(padded.astype(np.float32))
    band *= np.exp(np.log(radius * _WAVELENGTH_MM) ** 2 * (-0.5 / _BANDWIDTH**2))

    def part(axis: int | None) -> np.ndarray:
        """The even part, or the Riesz transform along an axis."""
        return fft.irfftn(band if axis is None else band * (1j * (frequencies[axis] / radius)), shape)[inside]

    even, *odd = each(part, [None, 0, 1, 2])
    amplitude = np.sqrt(sum((component**2 for component in odd), even**2 + _NOISE**2))
    return image.with_voxels(as_bytes(HALF + (HALF - 1) * even / amplitude))
