"""What our own label files say of themselves. A digest of the voxels tells whether anyone has changed them since."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from isal import isal_zlib

from ..scan.volume import Volume
from ..structures import Structure
from .label_files import is_segmentation, segments_in

_WHOLE_FILE = "LiverACM", "ITK_FileNotes", "descrip"  # the fields that speak of all labels at once


@dataclass(frozen=True)
class Stamp:
    """Of one organ. The `digest` is of its mask or, if `is_of_whole_file`, of all the labels."""

    was_automatic: bool
    needed_review: bool
    experimental: bool
    digest: str
    is_of_whole_file: bool = False
    model: str = ""


def digest_of(labels: Volume) -> str:
    """Of a mask, or of labels, in a crop of the scan's grid. It is the same however a file orders or crops them."""
    bounds = labels.bounds_above(1)
    if bounds is None:
        return "0" * 8
    tight = labels.crop(labels.grid.box_between(*bounds))
    place = np.array([np.rint(tight.grid.origin / tight.grid.spacing), tight.grid.shape], "<i4")
    return f"{isal_zlib.crc32(tight.voxels.view(np.uint8), isal_zlib.crc32(place)):08x}"


def stamps_in(image: sitk.Image, organs: Iterable[Structure]) -> dict[Structure, Stamp]:
    """For those of `organs` that LiverACM wrote to this file."""
    header = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    if is_segmentation(image):
        texts = {organ: segment.get("Tags", "") for segment, organ in segments_in(image) if organ}
        return {organ: stamp_in(texts[organ]) for organ in organs if "LiverACM.Review" in texts.get(organ, "")}
    whole = note_in(image)
    own = {organ: header.get(f"LiverACM_Label{organ.value}", "") for organ in organs}
    return {
        organ: stamp_in(text) if "digest" in text else stamp_in(whole, True) for organ, text in own.items() if whole
    }


def note_in(image: sitk.Image) -> str:
    notes = (image.GetMetaData(key) for key in _WHOLE_FILE if image.HasMetaDataKey(key))
    return next((note for note in notes if note.startswith("LiverACM")), "")


def stamp_in(text: str, is_of_whole_file: bool = False) -> Stamp:
    """From a caption, or from a segment's tags."""

    def first(pattern: str) -> str:
        found = re.search(pattern, text)
        return found[1] if found else ""

    return Stamp(
        was_automatic="automatic," in text,
        needed_review=bool(first(r"[Ss]tatus[ :](review)")),
        experimental=bool(first(r"(experimental|Experimental:true)")),
        digest=first(r"[Dd]igest[ :]([0-9a-f]{8})"),
        is_of_whole_file=is_of_whole_file,
        model=first(r"LiverACM\.Model:([\w ]+)"),
    )
