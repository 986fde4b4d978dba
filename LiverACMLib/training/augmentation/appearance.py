"""Random changes of contrast phase, disease and image quality."""

import functools
from dataclasses import dataclass

import numpy as np

from ...scan.filters import blur, recode
from ...scan.oriented import BYTES_PER_HU, hu_to_byte
from ...scan.resample import resample
from ...scan.volume import FULL, HALF, Volume, as_bytes
from .pathology import ascites, clutter, lesions

_UNENHANCED_HU = 45  # soft tissue reads about this without contrast; a change of phase scales what lies above
_FAT = hu_to_byte(-90)


@dataclass(frozen=True, eq=False)
class Appearance:
    """One draw of the changes. The volumes are 3 mm maps around the organ."""

    phase: np.ndarray  # a table from byte to byte
    level: float  # the organ's byte in that phase
    shift: Volume  # HALF plus the bytes added to tissue as bright as the organ
    fluid: Volume | None  # how far fat outside the organ has turned to ascites
    noise_hu: float
    window: tuple[float, float]  # bytes; narrower than the full range in a scan that was saved clipped
    seed: int

    def apply(self, ct: Volume) -> Volume:
        voxels = recode(ct, self.phase).voxels.astype(np.float32)
        box = ct.grid.box_between(*self.shift.grid.bounds)
        near, grid = voxels[box], ct.grid.crop(box)
        # The shift fades with the tissue towards fat. Cut off at the label, it would draw the answer into the image.
        tissue = np.clip((near - _FAT) / max(self.level - _FAT, 30), 0, 1)
        if self.fluid:
            wet = resample(self.fluid, grid).voxels * (near > hu_to_byte(-120))
            near += wet * np.maximum(np.float32(hu_to_byte(10)) - near, 0) * np.float32(0.9 / FULL)
        near += tissue * (resample(self.shift, grid).voxels - np.float32(HALF))
        # Larger voxels average more noise away. Air, which lies far below the window, shows none.
        strength = np.float32(self.noise_hu * BYTES_PER_HU * 1.5 / ct.grid.spacing[0])
        voxels += repeated_noise(voxels.shape, self.seed) * strength * (voxels > 0)
        return ct.with_voxels(as_bytes(voxels.clip(*self.window, out=voxels)))


def random_appearance(random: np.random.Generator, ct: Volume, organ: Volume) -> Appearance:
    """Draw changes that suit this organ. Both volumes are on one 3 mm grid."""
    inside = organ.voxels >= HALF
    gain = random.uniform(0.1, 0.6) if random.random() < 0.25 else random.uniform(0.7, 1.35)
    phase = phase_table(gain, random.normal(0, 6), keep_bone=random.random() < 0.6)
    level = float(np.median(phase[ct.voxels[inside]])) if inside.any() else float(HALF)
    # A fatty liver, one that contrast has not reached yet, or one that holds far more than its neighbours.
    change = max(random.uniform(-55, 55), hu_to_byte(0) - level) if random.random() < 0.45 else 0.0
    within = np.full(organ.grid.shape, change, np.float32)
    if inside.any() and random.random() < 0.45:
        within = lesions(random, organ, level, change)
    share = np.clip(blur(organ).voxels * (1.6 / FULL) - 0.1, 0, 1)
    shift = organ.with_voxels(as_bytes(HALF + share * within + (1 - share) * clutter(random, organ)))
    fluid = ascites(random, organ) if random.random() < 0.12 else None
    clipped = random.random() < 0.25
    window = (hu_to_byte(random.uniform(-125, -45)), hu_to_byte(random.uniform(160, 240))) if clipped else (0, FULL)
    noise_hu = 14 * max(0, 1 - gain) * random.random() + random.exponential(4)
    return Appearance(phase, level, shift, fluid, noise_hu, window, int(random.integers(2**31)))


def thickened(ct: Volume, slice_mm: float) -> Volume:
    return resample(resample(ct, ct.grid.with_spacing(np.array([slice_mm, *ct.grid.spacing[1:]]))), ct.grid)


def phase_table(gain: float, offset_hu: float, keep_bone: bool) -> np.ndarray:
    base, bright = hu_to_byte(_UNENHANCED_HU), hu_to_byte(200)
    new_base = base + offset_hu * BYTES_PER_HU
    new_bright, new_top = new_base + gain * (bright - base), new_base + gain * (FULL - base)
    levels = [0, new_base, new_bright, max(FULL, new_top) if keep_bone else new_top]
    return as_bytes(np.interp(np.arange(FULL + 1), [0, base, bright, FULL], levels))


def repeated_noise(shape: tuple[int, ...], seed: int) -> np.ndarray:
    """Drawing noise for every voxel would take longer than the rest of the augmentation, so one run is repeated."""
    return np.resize(_noise()[seed % 1000 :][: np.prod(shape)], shape)


@functools.cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1_000_003, np.float32)
