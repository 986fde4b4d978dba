"""The one function behind Python, the command line and Slicer."""

import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from .errors import InputError
from .learning.maps import Maps
from .liver.locate import LEAST_LIVER_ML, whole_scan_maps
from .liver.model import LiverModel, choose_model
from .liver.orientation import suspected_reversal
from .liver.pipeline import find_liver
from .results import verdict
from .results.extent import cut_sides
from .results.places import uncertain_places
from .results.result import Result, on_scan_grid
from .scan.checks import check_ct
from .scan.oriented import Layout, OrientedScan
from .scan.parallel import is_compiled, using_threads
from .scan.reading import as_volume, read_image
from .scan.volume import HALF, Volume

__all__ = ["Result", "segment"]

_HEAD_START = 0.01  # of confidence: the classifier of orientation is the better judge, unless its way is clearly worse


def segment(
    image: sitk.Image | str | os.PathLike[str],
    *,
    organs: str = "liver",
    model: LiverModel | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Result:
    """Segment the liver, with its tumours and vessels, in a CT.

    Args:
        image: A 3-D CT in Hounsfield units, in any orientation, or the path of a NIfTI, NRRD or MetaImage file.
        organs: Only "liver".
        model: A file made by `liveracm train`; the bundled model by default.
        threads: All cores by default. The labels are the same for any number.
        progress: Called with the name of each stage as it begins.

    Raises:
        InputError: The image, the model or an argument cannot be used. The message says why.
    """
    if organs != "liver":
        raise InputError(f'organs={organs!r} is not available; use "liver".')
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}; give 1 or more.")
    if not isinstance(image, sitk.Image | str | os.PathLike):
        raise InputError(f"The image is a {type(image).__name__}; give a SimpleITK image or a path.")
    model = choose_model(model)
    scan = OrientedScan(as_volume(image) if isinstance(image, sitk.Image) else read_image(image))
    check_ct(scan.volume)
    if not is_compiled():
        progress("compile")
    with using_threads(threads):
        progress("orientation")
        whole = whole_scan_maps(scan)
        reversed_axes = suspected_reversal(whole, scan.axes, model.orientation)
        result = _segment(scan, whole, model, progress)
        if not reversed_axes:
            return result
        return _better_way_round(
            result, _segment(OrientedScan(scan.image, reversed_axes), None, model, progress), reversed_axes
        )


def _better_way_round(as_given: Result, turned: Result, reversed_axes: tuple[int, ...]) -> Result:
    followed = turned.confidence + _HEAD_START >= as_given.confidence
    result = turned if followed else as_given
    if not result.volumes_ml["liver"]:
        return result
    return replace(
        result, status="review", reasons=[verdict.about_orientation(reversed_axes, followed), *result.reasons]
    )


def _segment(scan: OrientedScan, whole: Maps | None, model: LiverModel, progress: Callable[[str], None]) -> Result:
    finding = find_liver(scan, model, progress, whole)
    if finding is None:
        return _without_liver(scan.layout, model)
    progress("labels")
    part = on_scan_grid(finding.liver, scan.layout, HALF)
    mask = part.with_voxels((part.voxels >= HALF).view(np.uint8))
    volume_ml = float(np.count_nonzero(mask.voxels) * scan.grid.voxel_ml * abs(np.linalg.det(scan.axes)))
    if volume_ml < LEAST_LIVER_ML:
        return _without_liver(scan.layout, model)
    labels = scan.layout.to_image(mask)

    progress("confidence")
    confidence = float(model.calibration.expected_dice(finding.signs(scan.grid.spacing.max())))
    doubt = finding.doubt()
    places = uncertain_places(doubt, finding.liver, scan.layout)
    cut = cut_sides(finding.liver, scan.grid)
    reasons = [
        *verdict.about_spacing(scan.grid, np.linalg.norm(finding.field.mean_alignment.frame, axis=1)),
        *verdict.about_extent(cut),
        *verdict.about_outline(confidence, model.calibration.threshold, places),
    ]
    return Result(
        labels=labels,
        volumes_ml={"liver": round(volume_ml, 1)},
        status="review" if reasons else "ok",
        confidence=round(confidence, 3),
        reasons=reasons,
        partial=["liver"] if cut else [],
        uncertain_places=places,
        model=model.name,
        _probability=finding.liver,
        _doubt=doubt,
        _layout=scan.layout,
    )


def _without_liver(layout: Layout, model: LiverModel) -> Result:
    """Finding nothing means `absent` only if there is no cause to doubt the header or the model."""
    nothing = Volume(np.zeros((1, 1, 1), np.uint8), layout.grid.crop((slice(0, 1),) * 3))
    doubts = verdict.about_spacing(layout.grid, np.ones(3)) + verdict.about_outline(1, model.calibration.threshold, [])
    return Result(
        labels=layout.to_image(nothing),
        volumes_ml={"liver": 0.0},
        status="review" if doubts else "absent",
        confidence=0.0,
        reasons=[verdict.NO_LIVER, *doubts],
        partial=[],
        uncertain_places=[],
        model=model.name,
        _probability=nothing,
        _doubt=nothing,
        _layout=layout,
    )
