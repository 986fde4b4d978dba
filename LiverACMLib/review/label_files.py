"""Find our organs in someone else's labels: a label map, a mask, or a segmentation that Slicer saved."""

import itertools
import os
import re
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..scan.layout import array_view
from ..scan.other_images import BARE_ARRAY, from_nibabel, is_nibabel
from ..scan.reading import as_volume, read_labels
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
    for layer in range(image.GetNumberOfComponentsPerPixel()):
        theirs = sitk.VectorIndexSelectionCast(image, layer) if "vector" in image.GetPixelIDTypeAsString() else image
        labels = np.zeros(array_view(theirs).shape, np.uint8)
        for number, (segment, organ) in enumerate(segments_in(image)):
            value = organ.value if organ else max(unknown_value - number, 0)
            # Before segments shared layers, each had the value 1 in a layer of its own.
            if value and int(segment.get("Layer", number)) == layer:
                labels[array_view(theirs) == int(segment.get("LabelValue", 1))] = value
        layers.append(sitk.GetImageFromArray(labels))
        layers[-1].CopyInformation(theirs)
    return layers


def segments_in(image: sitk.Image) -> list[tuple[Segment, Structure | None]]:
    """Each with the organ that it is. A segment's value says nothing: Slicer numbers them as they are made."""
    keys = image.GetMetaDataKeys()
    prefixes = itertools.takewhile(lambda prefix: f"{prefix}ID" in keys, map("Segment{}_".format, itertools.count()))
    segments = [
        {key.removeprefix(prefix): image.GetMetaData(key) for key in keys if key.startswith(prefix)}
        for prefix in prefixes
    ]
    organs = [_named(one.get("Name", "")) or _coded(one.get("Tags", "")) or _named(one["ID"]) for one in segments]
    if len(segments) > 1 and not any(organs):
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
