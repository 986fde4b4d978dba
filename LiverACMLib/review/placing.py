"""Put someone's labels onto a CT's own voxels, as one label map with our values."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..scan.layout import Layout, require_same_grid
from ..scan.volume import Volume
from ..structures import LIVER, Structure, all_organs
from .cutouts import relation_to
from .label_checks import numbering
from .label_files import is_segmentation, layer_of, layers_of, segments_in, values_in

_BOTH = "The CT and the labels"


@dataclass(frozen=True, eq=False)
class Placed:
    """`labels` is a crop of the CT's grid. The counts are of segments that are none of our organs."""

    labels: Volume
    organs: list[Structure]  # those that are drawn, or that a segmentation lists as empty
    within_liver: int = 0  # they were cut out of it, and count towards it
    beside_liver: int = 0  # they touch it, and do not count


def placed_on(ct: Layout, image: sitk.Image) -> Placed:
    if is_segmentation(image):
        return _segmentation_on(ct, image)
    (image,) = layers_of(image)
    require_same_grid(ct, Layout(image), _BOTH)
    whole = Volume(Layout(image).view(image).voxels, ct.grid)
    values = values_in(whole.voxels)
    organs = [organ for organ in all_organs() if organ.value in values]
    if unknown := values.keys() - {organ.value for organ in organs}:
        raise InputError(f"The labels hold the value {min(unknown)}, which is no organ; number them {numbering()}.")
    part = whole.crop(ct.grid.box_between(*whole.bounds_above(1) or np.zeros((2, 3))))
    is_mask = values == {LIVER.value: 255}
    return Placed(part.with_voxels((part.voxels > 0 if is_mask else part.voxels).astype(np.uint8)), organs or [LIVER])


def _segmentation_on(ct: Layout, image: sitk.Image) -> Placed:
    segments = segments_in(image)
    organs = [organ for organ in all_organs() if any(organ == own for _, own in segments)]
    if image.GetNumberOfPixels() == 1:  # Slicer saves an empty one so, and its place means nothing
        return Placed(ct.grid.nothing(), organs)
    layers = [on_lattice(ct, layer) for layer in layers_of(image, unknown_value=255)]

    def mask(value: int) -> np.ndarray:
        return np.logical_or.reduce([layer.voxels == value for layer in layers])

    labels = np.zeros(layers[0].grid.shape, np.uint8)
    for organ in sorted(organs, key=lambda organ: -organ.precedence):
        labels[mask(organ.value)] = organ.value
    liver, within, beside = labels == LIVER.value, 0, 0
    for number, (segment, own) in enumerate(segments):
        if not (own or layer_of(segment)) and (extra := mask(255 - number) & (labels == 0)).any():
            relation = relation_to(liver, extra, segment.get("Name", ""))
            if relation == "within":
                labels[extra], within = LIVER.value, within + 1
            beside += relation == "beside"
    return Placed(layers[0].with_voxels(labels), organs, within, beside)


def on_lattice(ct: Layout, layer: sitk.Image) -> Volume:
    """A segmentation may be cropped or padded, but its voxels must be the CT's."""
    own = Layout(layer, ct.reversed_axes)
    corners = np.vstack([np.zeros(3), np.diag(own.grid.shape)])
    indices = np.array([ct.from_physical(own.to_physical(one * own.grid.spacing)) for one in corners]) / ct.grid.spacing
    first = np.rint(indices[0]).astype(int)
    if np.abs(indices - corners - first).max() > 0.25:
        raise InputError(f"{_BOTH} differ in spacing, origin or direction; resample one onto the other's grid.")
    voxels = own.view(layer).voxels
    low, high = first.clip(0, ct.grid.shape), (first + voxels.shape).clip(0, ct.grid.shape)
    inside = voxels[tuple(map(slice, low - first, high - first))]
    if (high <= low).any() or np.count_nonzero(inside) < np.count_nonzero(voxels):
        raise InputError("The labels reach beyond the CT; check that they are of this scan.")
    return Volume(inside, ct.grid.crop(tuple(map(slice, low.tolist(), high.tolist()))))
