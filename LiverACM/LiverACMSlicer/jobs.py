"""The jobs that run in the worker: each reports its progress, calls the core, and returns plain data."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

import LiverACMLib
from LiverACMLib.drawn import with_drawn
from LiverACMLib.review.layer_files import drawn_from, layers_beside
from LiverACMLib.scan.layout import array_view
from LiverACMLib.structures import LIVER
from LiverACMLib.training import adaptation

from . import clicking, keeping, series
from .held import Scan
from .packing import Arriving, as_image, patch, unpack
from .worker import function_named

Report = Callable[..., None]  # its keywords become `Job.progress`: "stage", "case", "text" or any other


def segment(
    report: Report, scan: dict[str, Any], ct: Arriving, keep: dict[str, Any] | None, **settings: Any
) -> dict[str, Any]:
    report(has_other_organs=settings["organs"] != [LIVER.name])
    held = Scan.of(ct, **scan)
    held.layer_model, layers = settings["model"], settings.pop("layers")
    result = LiverACMLib.segment(held.source, progress=lambda stage: report(stage=stage), **settings)
    result, undrawn = keeping.with_liver_of(keep, result, held) if keep else (result, None)
    if layers:
        report(stage="layers")
        result = result.with_layers(layers, settings["model"], settings["threads"])
    return held.reply(result, undrawn)


def correct(
    report: Report, scan: dict[str, Any], present: dict[str, Any], ct: Arriving | None = None, **clicks: Any
) -> dict[str, Any]:
    report(text="Correcting")
    held = Scan.of(ct, **scan)
    return held.reply(*clicking.corrected(held, present, **clicks))


def describe(
    report: Report, scan: dict[str, Any], present: dict[str, Any], reviewer: str | None, ct: Arriving | None = None
) -> dict[str, Any]:
    report(text="Checking the result")
    now = (held := Scan.of(ct, **scan)).present(present)
    return held.reply(now.result if reviewer is None else now.result.mark_reviewed(reviewer), now.undrawn)


def export(
    report: Report,
    scan: dict[str, Any],
    present: dict[str, Any],
    path: str,
    dicom: dict[str, Any] | None,
    ct_file: str | None,
    plan: dict[str, Any] | None,
    ct: Arriving | None = None,
    **options: Any,
) -> None:
    report(text="Exporting")
    result = Scan.of(ct, **scan).present(present).result
    if dicom:
        result = series.on_series(result, present, **dicom)
    elif ct_file:  # so that it is never written over
        result = replace(result, source=replace(result.source, path=Path(ct_file)))
    if plan:
        from .layer_jobs import planned

        from_world = dicom["to_patient"] @ np.linalg.inv(scan["to_ras"]) if dicom else None
        planned(result, plan, from_world).save(path, **options)
    else:
        result.save(path, **options)


def open_labels(
    report: Report,
    scan: dict[str, Any],
    labels: dict[str, Any],
    header: dict[str, str],
    layers: dict[str, Any],
    file: str | None,
    ct: Arriving | None = None,
) -> dict[str, Any]:
    report(text="Reading the labels")
    held = Scan.of(ct, **scan)
    whole = patch(array_view(held.source.image)).grid
    image = as_image(unpack(labels).within(whole), held.to_ras)
    for name, text in header.items():
        image.SetMetaData(name, text)
    result = LiverACMLib.from_labels(held.source, image)
    drawn = layers_beside(result.layout, Path(file)) if file else {}
    for name, own in layers.items():
        (part,) = held.on_grid(result.layout, [own["labels"]])
        drawn[name] = drawn_from(name, own["segments"], [part.with_voxels(part.voxels == n) for n in own["values"]])
    return held.reply(with_drawn(result, drawn))


def with_result(
    report: Report,
    function: str,
    scan: dict[str, Any],
    present: dict[str, Any],
    ct: Arriving | None = None,
    **rest: Any,
) -> Any:
    return function_named(function)(report, Scan.of(ct, **scan).present(present).result, **rest)


def forget(report: Report) -> None:
    Scan.held = None


def batch(report: Report, folder: str, out: str, **settings: Any) -> list[dict[str, Any]]:
    return LiverACMLib.batch(
        folder, out, progress=lambda text: report(text=text), starting=lambda case: report(case=case), **settings
    )


def train(report: Report, folder: str, output: str, **settings: Any) -> dict[str, Any]:
    comparison = adaptation.adapt_folder(Path(folder), Path(output), lambda text: report(text=text), **settings)
    return {**asdict(comparison), "adapted_is_better": comparison.adapted_is_better, "verdict": comparison.verdict()}
