"""Find layers in files: in a .seg.nrrd, or beside a label map. What a person has changed there is kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..scan.layout import Layout, require_same_grid
from ..scan.names import beside
from ..scan.volume import Volume, merged, tight
from ..structures import LAYERS, in_layer
from .cutouts import is_lesion
from .label_files import Segment, is_segmentation, layer_of, masks_in, open_labels, segments_in
from .placing import on_lattice
from .stamps import digest_of, note_in, stamp_in


@dataclass(frozen=True, eq=False)
class Drawn:
    labels: Volume
    edited: bool
    liver: str = ""  # the digest of the one that it was made for, if a file of its own says


def drawn_layers(ct: Layout, image: sitk.Image, path: Path | None) -> tuple[dict[str, Drawn], Volume | None]:
    """The layers by name, and a mask of the user's own segments that are named as tumours."""
    if not is_segmentation(image):
        return layers_beside(ct, path) if path else {}, None
    own, tumours = {}, None
    segments = [segment for segment, organ in segments_in(image) if not organ]
    for name in LAYERS:
        if parts := [one for one in segments if layer_of(one) == name]:
            own[name] = drawn_from(name, parts, list(masks_in(image, parts, lambda layer: on_lattice(ct, layer))))
    if named := [one for one in segments if not layer_of(one) and is_lesion(one.get("Name", ""))]:
        tumours = merged((1, mask) for mask in masks_in(image, named, lambda layer: on_lattice(ct, layer)))
    return own, tumours


def drawn_from(name: str, segments: list[Segment], masks: list[Volume]) -> Drawn:
    """From the segments of one layer in a .seg.nrrd. It counts as edited if any has changed, or been removed."""
    stamps = [stamp_in(segment["Tags"]) for segment in segments]
    is_same = all(one.was_automatic and one.digest == digest_of(mask) for one, mask in zip(stamps, masks, strict=True))
    is_whole = re.search(rf"LiverACM\.Parts:{len(segments)}\b", segments[0]["Tags"])
    return Drawn(merged(zip(_values(name, segments), masks, strict=True)), not (is_same and is_whole))


def layers_beside(ct: Layout, path: Path) -> dict[str, Drawn]:
    own = {}
    for name in LAYERS:
        if (file := beside(path, name)).exists():
            image = open_labels(file)
            require_same_grid(ct, layout := Layout(image, ct.reversed_axes), f"The CT and {file}")
            labels = tight(Volume(layout.view(image).voxels, ct.grid))
            values = range(256) if name == "lesions" else [0, *(one.value for one in in_layer(name))]
            if not np.isin(labels.voxels, values).all():
                raise InputError(f"{file} holds values that {name} do not have; they run from 1 to {values[-1]}.")
            labels = labels.with_voxels(labels.voxels.astype(np.uint8))
            stamp = re.match(rf"LiverACM {name}: {digest_of(labels)} of (\w+); automatic", note_in(image))
            own[name] = Drawn(labels, False, stamp[1]) if stamp else Drawn(labels, True)
    return own


def _values(name: str, segments: list[dict[str, str]]) -> Iterator[int]:
    values = {one.key: one.value for one in in_layer(name)}
    return (1 if name == "lesions" else values.get(segment["ID"], 0) for segment in segments)
