"""The jobs that run in the worker: each reports its progress, calls the core, and returns plain data."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import LiverACMLib
from LiverACMLib.training import adaptation

from .held import Scan
from .packing import Arriving
from .replies import described
from .worker import function_named

Report = Callable[..., None]  # its keywords become `Job.progress`: "stage", "case", "text" or any other


def segment(report: Report, scan: dict[str, Any], ct: Arriving, **settings: Any) -> dict[str, Any]:
    held = Scan.of(ct, **scan)
    result = LiverACMLib.segment(held.source, progress=lambda stage: report(stage=stage), **settings)
    held.remember(result)
    return described(result)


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


def summary(report: Report, result: LiverACMLib.Result) -> dict[str, Any]:
    return result.summary()
