"""A result from labels that someone drew or edited."""

from dataclasses import replace

from .captions import WITHIN_LIVER
from .errors import InputError
from .findings import Finding, Reason
from .model import bundled
from .painting import map_of
from .result import Result
from .review import verdict
from .review.extent import extent_of
from .review.label_checks import LabelCheck
from .review.label_files import LabelChoice, open_labels
from .review.placing import Placed, placed_on
from .review.stamps import Stamp, digest_of, stamps_in
from .scan.coverage import CoveredScan
from .scan.oriented import OrientedScan
from .scan.parallel import using_threads
from .scan.source import ImageChoice, Source, open_ct
from .stages.anatomy import Anatomy
from .structures import LIVER, Structure


def from_labels(
    image: ImageChoice, labels: LabelChoice, *, series: str | None = None, threads: int | None = None
) -> Result:
    """The same kind of result as `segment` gives, with exactly these labels.

    Args:
        image: The CT, as `segment` takes it.
        labels: A label map with LiverACM's values, a 0/255 mask of the liver, or a .seg.nrrd; as a path or an image.
        series: As `segment` takes it.
        threads: All cores by default.

    Raises:
        InputError: Either cannot be used, or the labels do not lie on the CT's voxels.
    """
    source, given = open_ct(image, series), open_labels(labels)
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
        return Result.of(on_scan, findings, reasons, name, source, anatomy)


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
