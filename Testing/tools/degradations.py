"""Ways to spoil a labelled scan. Each takes the CT and the liver's mask, in LPS order, and returns the new pair.

They share no code with training's augmentation, so that a model cannot pass by knowing how its test was made.
"""

import functools

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from Testing.phantoms import voxels_of, with_voxels


def liver_box(liver):
    """Slices in SimpleITK's x, y, z order."""
    return ndimage.find_objects(sitk.GetArrayViewFromImage(liver))[0][::-1]


def noisy(ct, liver):
    noise = 40 * np.random.default_rng(0).standard_normal(ct.GetSize()[::-1], np.float32)
    return with_voxels(ct, voxels_of(ct) + noise.astype(np.int16)), liver


def thick(ct, liver):
    """8 mm slices, each the mean of the slab that it covers."""
    step = 8 / ct.GetSpacing()[2]
    if step <= 1:
        return ct, liver
    starts, index = step * np.arange(int(ct.GetDepth() / step))[:, None], np.arange(ct.GetDepth())
    shares = ((np.minimum(index + 1, starts + step) - np.maximum(index, starts)).clip(0) / step).astype(np.float32)
    ct_slabs, liver_slabs = (np.tensordot(shares, voxels_of(image), 1) for image in (ct, liver))
    images = [sitk.GetImageFromArray(slabs) for slabs in (ct_slabs, (liver_slabs >= 0.5).astype(np.uint8))]
    for image in images:
        image.SetSpacing((*ct.GetSpacing()[:2], 8))
    return images


def slab(ct, liver, low, high):
    """The slices between two heights, given as shares of the liver's own height; None is the scan's end."""
    span = liver_box(liver)[2]
    kept = slice(
        *(None if at is None else max(0, round(span.start + at * (span.stop - span.start))) for at in (low, high))
    )
    return (ct[:, :, kept], liver[:, :, kept]) if len(range(ct.GetDepth())[kept]) >= 8 else None


def tight(ct, liver):
    """1 cm around the liver."""
    margins = [round(10 / spacing) for spacing in ct.GetSpacing()]
    box = tuple(
        slice(max(0, part.start - by), part.stop + by) for part, by in zip(liver_box(liver), margins, strict=True)
    )
    return ct[box], liver[box]


def with_header(ct, liver, spacing=None, signs=(1, 1, 1)):
    """The same voxels under another header."""
    images = sitk.Image(ct), sitk.Image(liver)
    for image in images:
        image.SetSpacing(spacing or ct.GetSpacing())
        image.SetDirection(np.diag(signs).ravel().tolist())
    return images


def child(ct, liver):
    return with_header(ct, liver, spacing=[0.65 * length for length in ct.GetSpacing()])


def stretched(ct, liver, factors):
    return with_header(ct, liver, spacing=np.multiply(ct.GetSpacing(), factors).tolist())


def blanked(ct, liver, where, value):
    hu, mask = voxels_of(ct), voxels_of(liver)
    hu[where], mask[where] = value, 0
    return with_voxels(ct, hu), with_voxels(liver, mask)


def circle(ct, liver, value=-2048):
    """A reconstruction circle that leaves out a tenth of the liver."""
    y, x = np.ogrid[: ct.GetHeight(), : ct.GetWidth()]
    radii = np.hypot(y - ct.GetHeight() / 2, x - ct.GetWidth() / 2)
    columns = sitk.GetArrayViewFromImage(liver).sum(axis=0)
    edge = np.quantile(radii, 0.9, weights=columns, method="inverted_cdf")
    return blanked(ct, liver, np.s_[:, radii > edge], value)


def blank_slices(ct, liver, low, high, value=-1024):
    """Between two heights, given as shares of the liver's own height; None is the scan's end."""
    span = liver_box(liver)[2]
    ends = (None if at is None else round(span.start + at * (span.stop - span.start)) for at in (low, high))
    return blanked(ct, liver, slice(*ends), value)


def stacked(ct, liver):
    """The scan, and above it a darker one of the same patient."""
    images = [sitk.GetImageFromArray(np.vstack([voxels_of(ct), voxels_of(ct) - 15]))]
    images.append(sitk.GetImageFromArray(np.vstack([voxels_of(liver)] * 2)))
    return with_header(*images, spacing=ct.GetSpacing())


def hepatectomy(ct, liver):
    """The right 60 % of the liver is fluid beside the cut, and fat beyond."""
    hu, mask = voxels_of(ct), voxels_of(liver).astype(bool)
    cut = np.searchsorted(mask.sum(axis=(0, 1)).cumsum(), 0.6 * mask.sum())
    beyond_mm = (cut - np.arange(mask.shape[2])) * ct.GetSpacing()[0]
    removed = ndimage.maximum_filter(mask, (1, 5, 5)) & (beyond_mm > 0)
    filling = np.broadcast_to(np.where(beyond_mm < 20, 10, -90), hu.shape)[removed]
    hu[removed] = filling + np.random.default_rng(0).normal(0, 12, len(filling))
    return with_voxels(ct, hu), with_voxels(liver, (mask & ~removed).astype(np.uint8))


def ascites(ct, liver):
    """The fat within 2 cm of the liver, in its own slices, becomes fluid."""
    hu, width = voxels_of(ct), round(40 / ct.GetSpacing()[0])
    wet = (ndimage.maximum_filter(voxels_of(liver), (1, width, width)) > 0) & (hu > -120) & (hu < 0)
    hu[wet] = np.random.default_rng(0).normal(10, 12, wet.sum())
    return with_voxels(ct, hu), liver


def metal(ct, liver):
    """A 5 cm mass of embolisation material, with streaks through its slices."""
    hu, mask = voxels_of(ct).astype(np.float32), voxels_of(liver)
    centre = np.median(np.argwhere(mask[:, ::4, ::4]), axis=0) * [1, 4, 4]
    z, y, x = (
        (index - at) * mm
        for index, at, mm in zip(np.ogrid[tuple(map(slice, hu.shape))], centre, ct.GetSpacing()[::-1], strict=True)
    )
    streaks = 200 * np.sin(14 * np.arctan2(y, x)) * np.exp(-np.hypot(y, x) / 50)
    hu[np.abs(z.ravel()) < 15] += streaks.astype(np.float32)
    hu[(z**2 + (y**2 + x**2) < 25**2) & (mask > 0)] = 2000
    return with_voxels(ct, hu), liver


DEGRADATIONS = {
    "clean": lambda ct, liver: (ct, liver),
    "40 HU noise": noisy,
    "8 mm slices": thick,
    "top third": functools.partial(slab, low=2 / 3, high=None),
    "bottom third": functools.partial(slab, low=None, high=1 / 3),
    "dome grazed": functools.partial(slab, low=None, high=0.93),
    "tip grazed": functools.partial(slab, low=0.12, high=None),
    "tight crop": tight,
    "hepatectomy": hepatectomy,
    "ascites": ascites,
    "metal": metal,
    "child": child,
    "above the liver": functools.partial(slab, low=1.05, high=None),
    "below the liver": functools.partial(slab, low=None, high=-0.05),
    "upside down": functools.partial(with_header, signs=(1, 1, -1)),
    "front to back": functools.partial(with_header, signs=(1, -1, 1)),
    "mirrored": functools.partial(with_header, signs=(-1, 1, 1)),
    "turned half round": functools.partial(with_header, signs=(-1, -1, 1)),
    "circle": circle,
    "blank slab": functools.partial(blank_slices, low=0.55, high=0.67),
    "blank bottom": functools.partial(blank_slices, low=None, high=0.4),
    "stacked": stacked,
    "slices doubled": functools.partial(stretched, factors=(1, 1, 2)),
    "slices halved": functools.partial(stretched, factors=(1, 1, 0.5)),
    "pixels doubled": functools.partial(stretched, factors=(2, 2, 1)),
    "pixels halved": functools.partial(stretched, factors=(0.5, 0.5, 1)),
    "columns doubled": functools.partial(stretched, factors=(2, 1, 1)),
    "rows halved": functools.partial(stretched, factors=(1, 0.5, 1)),
    "1 mm header": functools.partial(with_header, spacing=(1, 1, 1)),
}
