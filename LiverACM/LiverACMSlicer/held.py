"""The one scan that the worker keeps between requests, so that a click need not send or prepare it again."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from LiverACMLib import InputError, Result
from LiverACMLib.captions import WITHIN_LIVER
from LiverACMLib.drawn import anatomy_of
from LiverACMLib.review import verdict
from LiverACMLib.review.placing import on_lattice
from LiverACMLib.scan.dicom.files import File
from LiverACMLib.scan.dicom.frames import frames_in
from LiverACMLib.scan.layout import Layout
from LiverACMLib.scan.reading import as_volume
from LiverACMLib.scan.source import Provenance, Source
from LiverACMLib.scan.volume import Volume, tight
from LiverACMLib.stages.anatomy import Anatomy
from LiverACMLib.structures import Structure

from . import records
from .layer_records import with_layers
from .packing import Arriving, as_image, unpack
from .replies import described

_MOST_MAPS = 24  # of a few MB each: all organs, and a dozen steps of Undo


@dataclass(frozen=True, eq=False)
class Present:
    """A segmentation as it is now. The volumes are crops of the scan's grid."""

    result: Result
    undrawn: Volume  # the labels without what was drawn by hand
    cut_out: list[Volume]  # the user's own segments that count as liver


class Scan:
    held: "ClassVar[Scan | None]" = None

    def __init__(self, source: Source, to_ras: np.ndarray) -> None:
        self.source, self.to_ras = source, to_ras
        self.layer_model: str | None = None  # the path of that of the result at hand
        self._anatomy: Anatomy | None = None
        self._last: tuple[dict[str, Any], Present] | None = None  # and the request that would make it again
        self._maps: dict[tuple[Structure, str], Volume | None] = {}

    @staticmethod
    def of(ct: Arriving | None, to_ras: list[list[float]], dicom_file: str | None) -> "Scan":
        """The one that is held, which a CT that comes with the request replaces."""
        if ct:
            Scan.held = None  # first, so that two are never in memory
            image = as_volume(ct.image(np.array(to_ras)))
            source = Source(image, provenance=Provenance(image_kind=_image_kind(dicom_file)))
            Scan.held = Scan(source, np.array(to_ras))
        assert Scan.held
        return Scan.held

    def remember(self, result: Result) -> None:
        if result.anatomy is not self._anatomy:
            self._anatomy, self._maps = result.anatomy, {}
        new = {(organ, result.digests[organ.name]): one.probability for organ, one in result.findings.items()}
        old = [item for item in self._maps.items() if item[0] not in new]
        self._maps = dict([*old, *new.items()][-_MOST_MAPS:])

    def reply(self, result: Result, undrawn: Volume | None = None) -> dict[str, Any]:
        """As `described`. The result is kept, as the next request is most often about just these labels."""
        self.remember(result)
        found = described(result, undrawn := undrawn or result.labelled(), self.layer_model)
        request = {
            "labels": found["labels"],
            "record": json.loads(json.dumps(found["record"])),
            "layers": {name: own["labels"] for name, own in found["layers"].items()},
            "signed_layers": [name for name in result.layer_status if name in result.confirmed],
            "edited": result.edited,
            "reviewed": result.reviewed,
            "within_liver": WITHIN_LIVER in result.notes,
            "beside_liver": verdict.BESIDE_LIVER in result.given,
        }
        self._last = request, Present(result, undrawn, [])
        return found

    def present(self, request: dict[str, Any], image: Any = None, turned: list[int] | None = None) -> Present:
        """`request` is from `sending.labels_of`. A SimpleITK `image` takes the place of its labels."""
        if self._last and image is None and all(request[name] == own for name, own in self._last[0].items()):
            return replace(self._last[1], cut_out=self.on_grid(self._last[1].result.layout, request["cut_out"]))
        record = records.usable(request["record"], request["summary"], self.source.image, turned)
        anatomy = self._anatomy_turned(tuple(record["turned"]))
        layout = anatomy.scan.layout
        labels = self.on_grid(layout, [request["labels"]])[0] if image is None else tight(on_lattice(layout, image))
        undrawn = unpack(record["undrawn"]) if "undrawn" in record else labels
        undrawn = replace(undrawn, grid=replace(undrawn.grid, spacing=labels.grid.spacing))
        result = records.restored(self.source, anatomy, labels, undrawn, request, record, self._maps)
        if layers := dict(zip(request["layers"], self.on_grid(layout, list(request["layers"].values())), strict=True)):
            self.layer_model = (record.get("layers") or {}).get("model")
            result = with_layers(result, layers, record.get("layers"), request["signed_layers"])
        now = Present(result, undrawn, self.on_grid(layout, request["cut_out"]))
        if image is None:  # a plane that is dragged asks about the same labels again and again
            self._last = {name: own for name, own in request.items() if name != "cut_out"}, now
        return now

    def on_grid(self, layout: Layout, patches: list[dict[str, Any]]) -> list[Volume]:
        return [on_lattice(layout, as_image(unpack(packed), self.to_ras)) for packed in patches]

    def _anatomy_turned(self, reversed_axes: tuple[int, ...]) -> Anatomy:
        if self._anatomy is None or self._anatomy.scan.layout.reversed_axes != reversed_axes:
            self._anatomy, self._maps = anatomy_of(self.source, reversed_axes), {}
        return self._anatomy


def _image_kind(dicom_file: str | None) -> str:
    """Only the header tells a spectral scanner's images apart. Refuses a map that is not in Hounsfield units."""
    contents = {frame.series.content for frame in frames_in([File(Path(dicom_file))] if dicom_file else [])}
    if len(contents) != 1:  # the file has gone, or holds several images and Slicer loaded one of them
        return ""
    (content,) = contents
    if content.map:
        raise InputError(f"This volume is not in Hounsfield units but {content.map}; choose the CT itself.")
    return content.kind
