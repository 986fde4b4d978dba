"""A result from labels that someone drew or edited."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from .captions import WITHIN_LIVER
from .errors import InputError
from .findings import Finding, Reason
from .model import ModelChoice, bundled
from .painting import map_of
from .request import layers_for
from .result import Result
from .review import verdict
from .review.extent import extent_of
from .review.label_checks import LabelCheck
from .review.label_files import LabelChoice, open_labels
from .review.layer_files import Drawn, drawn_layers
from .review.placing import Placed, placed_on
from .review.stamps import Stamp, digest_of, note_in, stamps_in
from .scan.coverage import CoveredScan
from .scan.oriented import OrientedScan
from .scan.parallel import using_threads
from .scan.source import ImageChoice, Source, open_ct
from .scan.volume import Volume
from .stages.anatomy import Anatomy
from .structures import LIVER, OrganChoice, Structure


def from_labels(
    image: ImageChoice,
    labels: LabelChoice,
    *,
    series: str | None = None,
    layers: OrganChoice | None = None,
    model: ModelChoice = None,
    threads: int | None = None,
) -> Result:
    """The same kind of result as `segment` gives, with exactly these labels.

    Args:
        image: The CT, as `segment` takes it.
        labels: A label map with LiverACM's values, a 0/255 mask of the liver, or a .seg.nrrd; as a path or an image.
        series: As `segment` takes it.
        layers: As `segment` takes them. Those that the .seg.nrrd holds, or that lie beside the label map, are used in
            any case; the others are found in this liver.
        model: For those layers.
        threads: All cores by default.

    Raises:
        InputError: Either cannot be used, or the labels do not lie on the CT's voxels.
    """
    source, given = open_ct(image, series), open_labels(labels)
    if kind := re.match(r"LiverACM (\w+):", note_in(given)):
        raise InputError(f"These labels are of the liver's {kind[1]}; give the label map of the liver itself.")
    with using_threads(threads):
        anatomy = anatomy_of(source)
        layout = anatomy.scan.layout
        placed = placed_on(layout, given)
        on_scan, stamps = layout.to_image(placed.labels), stamps_in(given, placed.organs)
        check = LabelCheck(OrientedScan(source.image), OrientedScan(on_scan))
        # A tumour that is numbered as an organ would be missing from the liver's volume.
        if fault := check.enclosed():
            raise InputError(f"In these labels, {fault}.")
        findings = [_finding(organ, placed, stamps.get(organ), anatomy.scan) for organ in placed.organs]
        reasons = [
            *(verdict.about_earlier(organ) for organ, stamp in stamps.items() if stamp.needed_review),
            *([verdict.BESIDE_LIVER] if placed.beside_liver else []),
        ]
        if fault := check.misfit(placed.organs - stamps.keys()):
            reasons.append(Reason("input", f"In these labels, {fault}."))
        notes = source.provenance.notes + (WITHIN_LIVER,) * bool(placed.within_liver)
        source = replace(source, provenance=replace(source.provenance, notes=notes))
        name = next((stamp.model for stamp in stamps.values() if stamp.model), "none")
        result = Result.of(on_scan, findings, reasons, name, source, anatomy)
    path = Path(labels) if isinstance(labels, str | os.PathLike) else None
    drawn, tumours = drawn_layers(layout, given, path)
    return with_drawn(result, drawn, layers, model, threads, tumours)


def with_drawn(
    result: Result, drawn: Mapping[str, Drawn], layers: OrganChoice | None = None, model: ModelChoice = None,
    threads: int | None = None, tumours: Volume | None = None,
) -> Result:  # fmt: skip
    """With the layers that came with the labels, and then those of `layers` that did not."""
    names = [*drawn, *layers_for(layers, model)[0]]
    if not names:
        return result
    result = result.hosting(model)
    assert result.inside
    # A layer that nobody has changed is found again, unless it was made for this very liver.
    livers = {result.digests[LIVER.name], *[""] * (not result.findings[LIVER].edited)}
    kept = {name: own for name, own in drawn.items() if own.edited or own.liver in livers}
    with using_threads(threads):
        inside = result.inside.taking(kept).adding(names)
        inside = inside.with_tumours(tumours) if tumours else inside
    return replace(result, inside=inside, unsigned=tuple(name for name in inside.layers if name not in kept))


def anatomy_of(source: Source, reversed_axes: tuple[int, ...] = ()) -> Anatomy:
    """For labels that come without a model, so by the bundled one."""
    model = bundled("anatomy").anatomy
    assert model
    return Anatomy(CoveredScan(source.image, reversed_axes), model)


def _finding(organ: Structure, placed: Placed, stamp: Stamp | None, scan: CoveredScan) -> Finding:
    """It counts as edited unless it is, voxel for voxel, what a model gave."""
    mask = placed.labels.with_voxels(placed.labels.voxels == organ.value)
    probability, volume_ml = map_of(placed.labels, organ.value, scan.layout), scan.layout.millilitres(mask.voxels)
    finding = Finding(
        organ,
        probability,
        volume_ml=volume_ml,
        extent=extent_of(probability, scan) if probability else None,
        edited=True,
    )
    if stamp is None:
        return finding
    is_unchanged = stamp.digest == digest_of(placed.labels if stamp.is_of_whole_file else mask)
    experimental = _is_experimental(organ) if stamp.is_of_whole_file else stamp.experimental
    return replace(finding, edited=not (is_unchanged and stamp.was_automatic), experimental=experimental)


def _is_experimental(organ: Structure) -> bool:
    """A NIfTI header has no room to say, so the bundled model is taken to have drawn it."""
    if organ == LIVER:
        return False
    model = bundled("organs").organs
    return not (model and organ in model.scores) or model.scores[organ].experimental
