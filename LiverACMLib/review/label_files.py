"""Find our organs in someone else's labels: a label map, a mask, or a segmentation that Slicer saved."""

import itertools
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk

from ..captions import LAYER
from ..errors import InputError
from ..scan.layout import array_view
from ..scan.other_images import BARE_ARRAY, from_nibabel, is_nibabel
from ..scan.reading import as_volume, read_labels
from ..scan.volume import Volume
from ..structures import LIVER, Structure, all_organs

LabelChoice: TypeAlias = sitk.Image | str | os.PathLike[str] | Any  # or a nibabel image
Segment = dict[str, str]  # the fields of one segment in a .seg.nrrd


def open_labels(labels: LabelChoice) -> sitk.Image:
    if isinstance(labels, str | os.PathLike):
        return read_labels(Path(labels))
    if is_nibabel(labels):
        return from_nibabel(labels)[0]
    if isinstance(labels, np.ndarray):
        raise InputError(f"{BARE_ARRAY}, or copy the CT's with image.CopyInformation(ct)")
    if not isinstance(labels, sitk.Image):
        raise InputError(f"The labels are a {type(labels).__name__}; give a SimpleITK or nibabel image, or a path.")
    return labels


def is_segmentation(image: sitk.Image) -> bool:
    return image.HasMetaDataKey("Segment0_ID")


def layers_of(image: sitk.Image, unknown_value: int = 0) -> list[sitk.Image]:
    """Label maps with our values. A segmentation gives several where its segments overlap.

    Segments that are none of our organs are left out, or numbered downwards from `unknown_value`.
    """
    if not is_segmentation(image):
        return [as_volume(image, "A label map")]
    layers = []
    for theirs, layer in _components(image):
        labels = np.zeros(array_view(theirs).shape, np.uint8)
        for number, (segment, organ) in enumerate(segments_in(image)):
            value = organ.value if organ else 0 if layer_of(segment) else max(unknown_value - number, 0)
            if value and int(segment["Layer"]) == layer:
                labels[array_view(theirs) == int(segment["LabelValue"])] = value
        layers.append(sitk.GetImageFromArray(labels))
        layers[-1].CopyInformation(theirs)
    return layers


def masks_in(image: sitk.Image, segments: Sequence[Segment], view: Callable[[sitk.Image], Volume]) -> Iterator[Volume]:
    """Of some segments of a segmentation, each as `view` places its layer."""
    wanted = {int(segment["Layer"]) for segment in segments}
    layers = {layer: view(theirs) for theirs, layer in _components(image, wanted)}
    for segment in segments:
        yield (own := layers[int(segment["Layer"])]).with_voxels(own.voxels == int(segment["LabelValue"]))


def layer_of(segment: Segment) -> str:
    """The name of the layer or plan that LiverACM wrote it as; empty for an organ, or a segment of the user's own."""
    found = re.search(rf"{re.escape(LAYER)}:(\w+)", segment.get("Tags", ""))
    return found[1] if found else ""


def _components(image: sitk.Image, wanted: Collection[int] | None = None) -> Iterator[tuple[sitk.Image, int]]:
    for layer in range(image.GetNumberOfComponentsPerPixel()) if wanted is None else wanted:
        yield (
            sitk.VectorIndexSelectionCast(image, layer) if "vector" in image.GetPixelIDTypeAsString() else image,
            layer,
        )


def segments_in(image: sitk.Image) -> list[tuple[Segment, Structure | None]]:
    """Each with the organ that it is. A segment's value says nothing: Slicer numbers them as they are made."""
    keys = image.GetMetaDataKeys()
    prefixes = itertools.takewhile(lambda prefix: f"{prefix}ID" in keys, map("Segment{}_".format, itertools.count()))
    # Before segments shared layers, each had the value 1 in a layer of its own.
    segments = [
        {"Layer": str(number), "LabelValue": "1"}
        | {key.removeprefix(prefix): image.GetMetaData(key) for key in keys if key.startswith(prefix)}
        for number, prefix in enumerate(prefixes)
    ]
    organs = [
        None if layer_of(one) else _named(one.get("Name", "")) or _coded(one.get("Tags", "")) or _named(one["ID"])
        for one in segments
    ]
    if not any(organs) and (len(segments) > 1 or any(map(layer_of, segments))):
        raise InputError(
            'None of the segments in a .seg.nrrd is named for an organ; call them "liver", "spleen" and so on.'
        )
    return list(zip(segments, organs if any(organs) else [LIVER] * len(segments), strict=True))


def values_in(voxels: np.ndarray) -> dict[int, int]:
    """Our label values, each with the value that stands for it here. A 0/255 mask is of the liver."""
    values = np.unique(voxels[voxels != 0])
    if not np.isin(values, np.arange(256)).all():
        raise InputError("A label map holds values other than whole numbers from 0 to 255; give labels, not a scan.")
    return {LIVER.value: 255} if values.tolist() == [255] else {int(value): int(value) for value in values}


def _named(name: str) -> Structure | None:
    words = set(re.findall("[a-z]+", name.lower().partition("(")[0])) - {"urinary"}
    return next((organ for organ in all_organs() if words == set(organ.name.split())), None)


def _coded(tags: str) -> Structure | None:
    """The terminology's parts are its context, category, type and the type's modifier, then the anatomic region."""
    entry = re.search(r"TerminologyEntry:[^~|]*~[^~|]*~SCT\^(\d+)[^~|]*~(?:SCT\^(\d+))?", tags)
    codes = {(organ.code[0], organ.side_code and organ.side_code[0]): organ for organ in all_organs()}
    return codes.get((entry[1], entry[2])) if entry else None
