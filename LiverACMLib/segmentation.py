"""The one function behind Python, the command line and Slicer."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .anatomy import Anatomy
from .errors import InputError
from .labels import LIVER
from .learning.maps import whole_scan_maps
from .liver.model import LiverModel
from .liver.orientation import best_reversal
from .liver.pipeline import find_liver
from .model import ModelChoice, choose_anatomy, choose_model, name_of
from .results import verdict
from .results.extent import extent_of
from .results.places import uncertain_places
from .results.result import Result, on_scan_grid
from .scan.checks import check_ct
from .scan.coverage import CoveredScan
from .scan.oriented import Layout, OrientedScan
from .scan.parallel import is_compiled, kernel, using_threads
from .scan.reading import as_volume
from .scan.resample import compile_for_any_scan
from .scan.seams import is_stacked
from .scan.source import Source, read_source
from .scan.volume import HALF, Volume

__all__ = ["Result", "segment"]

# Leads in the vote on orientation: above the first a scan is segmented both ways round, and above the second the vote
# alone is cause for review.
_CLOSE_VOTE, _CLEAR_VOTE = -0.03, 0.1
_RIVAL = 0.5  # a second find of this share of the liver's size is another liver; a spleen is seldom located so well


def segment(
    image: sitk.Image | Source | str | os.PathLike[str],
    *,
    series: str | None = None,
    organs: str = "liver",
    model: ModelChoice = None,
    threads: int | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Result:
    """Segment the liver, with its tumours and vessels, or eight organs in a CT.

    Args:
        image: A 3-D CT in Hounsfield units, in any orientation, or the path of a NIfTI, NRRD or MetaImage file, a
            DICOM folder, one file of a series, or a zip.
        series: Where a DICOM path holds several scans, the UID or number of one; "/2" after it names a phase.
        organs: "liver", or "all" for the same liver with spleen, kidneys, pancreas, lungs and bladder.
        model: A file made by `liveracm train`; the bundled model by default.
        threads: All cores by default. The labels are the same for any number.
        progress: Called with the name of each stage as it begins.

    Raises:
        InputError: The image, the model or an argument cannot be used. The message says why.
    """
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}; give 1 or more.")
    if not isinstance(image, sitk.Image | Source | str | os.PathLike):
        raise InputError(f"The image is a {type(image).__name__}; give a SimpleITK image or a path.")
    liver_model, organ_model = choose_model(model, organs)
    if isinstance(image, sitk.Image):
        image = Source(as_volume(image))
    source = image if isinstance(image, Source) else read_source(Path(image), series)
    check_ct(OrientedScan(source.image).volume)
    if not is_compiled(_sentinel):
        progress("compile")
        compile_for_any_scan()

    def seen(reversed_axes: tuple[int, ...] = ()) -> tuple[CoveredScan, Anatomy]:
        scan = CoveredScan(source.image, reversed_axes)
        return scan, Anatomy(whole_scan_maps(scan), scan.axes, choose_anatomy(model))

    with using_threads(threads):
        progress("orientation")
        scan, anatomy = seen()
        reversed_axes, lead = best_reversal(anatomy.whole, scan.axes, liver_model.orientation)
        result = _segment(scan, anatomy, liver_model, progress)
        if lead > _CLOSE_VOTE:
            other_way = seen(reversed_axes)
            turned = _segment(*other_way, liver_model, progress)
            result = _better_way_round(result, turned, reversed_axes, lead)
        if organ_model:
            from .all_organs import with_organs

            # Without a liver, the vote is all that there is to go by.
            if lead > _CLEAR_VOTE and not result.volumes_ml["liver"] and anatomy.is_trunk:
                result = replace(turned, reasons=[*turned.reasons, verdict.about_orientation(reversed_axes, True)])
            if result.layout is not scan.layout:
                scan, anatomy = other_way
            result = with_organs(result, scan, anatomy, organ_model, lead > _CLEAR_VOTE, progress)
            result = replace(result, model=name_of(liver_model, organ_model))
    labels = sitk.GetArrayViewFromImage(result.labels)
    gaps = [(mm, np.unique(labels[slices])) for slices, mm in source.gaps]
    doubts = [*source.provenance.doubts, *verdict.about_gaps(gaps)]
    return replace(result, provenance=source.provenance).reviewed_for(doubts)


@kernel
def _sentinel() -> None:
    pass


def _better_way_round(as_given: Result, turned: Result, reversed_axes: tuple[int, ...], lead: float) -> Result:
    """After a clear vote, the turned result stands unless it is clearly worse; after a close one, if clearly better."""
    clear = lead > _CLEAR_VOTE
    followed = 1 - turned.confidence <= (1.3 if clear else 0.75) * (1 - as_given.confidence)
    if not clear and not (followed and turned.confidence > 0.9 and turned.volumes_ml["liver"] > 300):
        return as_given
    result = turned if followed and turned.volumes_ml["liver"] else as_given
    reasons = [verdict.about_orientation(reversed_axes, result is turned)]
    return result.reviewed_for(reasons if result.volumes_ml["liver"] else [])


def _segment(scan: CoveredScan, anatomy: Anatomy, model: LiverModel, progress: Callable[[str], None]) -> Result:
    finding = find_liver(scan, model, progress, anatomy.whole)
    if finding is None:
        return _without_liver(scan.layout, anatomy, model)
    progress("labels")
    liver = scan.cleared(finding.liver)
    part = on_scan_grid(liver, scan.layout, HALF)
    mask = part.with_voxels((part.voxels >= HALF).view(np.uint8))
    volume_ml, labels = scan.layout.millilitres(mask.voxels), scan.layout.to_image(mask)

    progress("confidence")
    confidence = float(model.calibration.expected_dice(finding.signs(scan.grid.spacing.max())))
    in_abdomen = anatomy.is_in_abdomen(finding.fused)
    if not finding.is_liver(volume_ml, confidence, model.calibration.threshold, in_abdomen):
        return _without_liver(scan.layout, anatomy, model)
    places = uncertain_places(finding.doubt, liver, scan.layout)
    extent = extent_of(finding.liver, scan)
    reasons = [
        *(verdict.about_spacing(anatomy.stretch, scan.layout.grid) if in_abdomen else [verdict.NO_ABDOMEN]),
        *([verdict.STACKED] if finding.rival > _RIVAL or is_stacked(scan.slices, scan.grid.spacing[0]) else []),
        *(verdict.about_extent(extent) or verdict.about_shape(finding.shape_fit if model.locate else 1)),
        *verdict.about_outline(confidence, model.calibration.threshold, places),
    ]
    return Result(
        labels=labels,
        volumes_ml={"liver": round(volume_ml, 1)},
        status="review" if reasons else "ok",
        confidence=round(confidence, 3),
        reasons=reasons,
        partial=["liver"] if extent.partial else [],
        uncertain_places=places,
        model=model.name,
        maps={LIVER: liver},
        doubt_map=finding.doubt,
        layout=scan.layout,
    )


def _without_liver(layout: Layout, anatomy: Anatomy, model: LiverModel) -> Result:
    """Finding nothing means `absent` only if there is no cause to doubt the header or the model."""
    nothing = Volume(np.zeros((1, 1, 1), np.uint8), layout.grid.crop((slice(0, 1),) * 3))
    doubts = verdict.about_outline(1, model.calibration.threshold, [])
    doubts += verdict.about_spacing(anatomy.stretch, layout.grid) if anatomy.shows_abdomen else []
    return Result(
        labels=layout.to_image(nothing),
        volumes_ml={"liver": 0.0},
        status="review" if doubts else "absent",
        confidence=0.0,
        reasons=[verdict.NO_LIVER, *doubts],
        partial=[],
        uncertain_places=[],
        model=model.name,
        maps={LIVER: nothing},
        doubt_map=nothing,
        layout=layout,
    )
