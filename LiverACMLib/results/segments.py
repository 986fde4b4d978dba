"""Find our organs in someone else's labels: a label map, a mask, or a segmentation that Slicer saved."""

import itertools
import re

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..labels import LIVER, ORGANS
from ..scan.reading import as_volume


def is_segmentation(image: sitk.Image) -> bool:
    return image.HasMetaDataKey("Segment0_ID")


def layers_of(image: sitk.Image) -> list[sitk.Image]:
    """Label maps with our values. A segmentation gives several where its segments overlap."""
    if not is_segmentation(image):
        return [as_volume(image, "A label map")]
    segments = _segments(image)
    layers = []
    for layer in range(image.GetNumberOfComponentsPerPixel()):
        theirs = image if image.GetNumberOfComponentsPerPixel() == 1 else sitk.VectorIndexSelectionCast(image, layer)
        values = sitk.GetArrayViewFromImage(theirs)
        labels = np.zeros(values.shape, np.uint8)
        for number, (segment, label) in enumerate(zip(segments, _labels(segments), strict=True)):
            # Before segments shared layers, each had the value 1 in a layer of its own.
            if label and int(segment.get("Layer", number)) == layer:
                labels[values == int(segment.get("LabelValue", 1))] = label
        layers.append(sitk.GetImageFromArray(labels))
        layers[-1].CopyInformation(theirs)
    return layers


def _segments(image: sitk.Image) -> list[dict[str, str]]:
    keys = image.GetMetaDataKeys()
    prefixes = itertools.takewhile(lambda prefix: f"{prefix}ID" in keys, map("Segment{}_".format, itertools.count()))
    return [
        {key.removeprefix(prefix): image.GetMetaData(key) for key in keys if key.startswith(prefix)}
        for prefix in prefixes
    ]


def _labels(segments: list[dict[str, str]]) -> list[int | None]:
    """A segment's value says nothing: Slicer numbers them in the order in which they were made."""
    labels = [_named(one.get("Name", "")) or _coded(one.get("Tags", "")) or _named(one["ID"]) for one in segments]
    if any(labels):
        return labels
    if len(segments) == 1:
        return [LIVER]
    raise InputError(
        'None of the segments in a .seg.nrrd is named for an organ; call them "liver", "spleen" and so on.'
    )


def _named(name: str) -> int | None:
    words = set(re.findall("[a-z]+", name.lower().partition("(")[0])) - {"urinary"}
    return next((label for label, organ in ORGANS.items() if words == set(organ.name.split())), None)


def _coded(tags: str) -> int | None:
    """The terminology's parts are its context, category, type and the type's modifier, then the anatomic region."""
    entry = re.search(r"TerminologyEntry:[^~|]*~[^~|]*~SCT\^(\d+)[^~|]*~(?:SCT\^(\d+))?", tags)
    codes = {(organ.code[0], organ.side and organ.side[0]): label for label, organ in ORGANS.items()}
    return codes.get((entry[1], entry[2])) if entry else None
