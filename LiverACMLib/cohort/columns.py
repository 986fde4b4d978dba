"""The columns of results.csv. New ones go after the old, as programs may count them."""

import datetime
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..structures import LIVER, all_organs
from .records import Row

if TYPE_CHECKING:
    from ..result import Result
    from .tasks import Task

Line = dict[str, Any]

FIRST_COLUMNS = "case", "input", "series", "status", "liver_ml", "partial", "confidence", "reasons", "labels", "model"
_LIVER_TO_SPLEEN = "liver_to_spleen_ratio", "liver_minus_spleen_hu"
_FIGURES = "mean_hu", "confidence", "status"
_LAST_EARLY_LABEL = 8  # the columns of later organs come last


def volume_columns() -> list[str]:
    """Those that a table of format 1 may have."""
    return [*(f"{one.key}_ml" for one in all_organs() if LIVER.value < one.value <= _LAST_EARLY_LABEL), "experimental"]


def row_of(task: "Task | Row", result: "Result") -> Row:
    figures: Line = {"image_kind": result.image_kind}
    for organ, finding in result.findings.items():
        figures[f"{organ.key}_mean_hu"] = result.mean_hu.get(organ.name)
        figures[f"{organ.key}_confidence"] = finding.confidence and round(finding.confidence, 3)
        figures[f"{organ.key}_status"] = result.organ_status[organ.name]
    if {"liver", "spleen"} <= result.volumes_ml.keys():
        figures |= {name: getattr(result, name) for name in _LIVER_TO_SPLEEN}
    return Row(
        input=task.input,
        series=task.series,
        status=result.status,
        liver_ml=result.volumes_ml.get(LIVER.name),
        partial=", ".join(result.partial),
        confidence=result.confidence if LIVER in result.findings else None,
        reasons=" ".join([*result.reasons, *result.notes]),
        labels=task.labels,
        model=result.model,
        others_ml={name: volume_ml for name, volume_ml in result.volumes_ml.items() if name != LIVER.name},
        experimental=", ".join(result.experimental),
        figures=figures,
        layers=layer_cells(result),
    )


def layer_cells(result: "Result") -> Line:
    summary = result.layer_summary
    cells = {f"segment_{number}_ml": ml for number, ml in result.segments_ml.items()}
    for kind, volumes_ml in (
        ("_section", result.sections_ml),
        ("_half", result.halves_ml),
        ("", summary.get("veins_ml", {})),
    ):
        cells |= {f"{name.replace(' ', '_')}{kind}_ml": ml for name, ml in volumes_ml.items()}
    if "lesions" in summary:
        cells |= {
            "lesion_candidates": len(result.lesions),
            **{name: summary[name] for name in ("lesions_ml", "lesions_percent")},
        }
    if not summary:
        return cells
    reasons = " ".join(dict.fromkeys(reason for own in result.layer_reasons.values() for reason in own))
    marks = {name: ", ".join(summary[name]) for name in ("experimental_layers", "edited_layers")}
    return (
        cells
        | {f"{name}_status": own for name, own in result.layer_status.items()}
        | marks
        | {"layer_reasons": reasons}
    )


def patients_and_days(tasks: "Sequence[Task]") -> list[tuple[int | None, int | None]]:
    """For DICOM scans: a neutral number for the patient, and the days since that patient's first scan."""
    visits = [task.stack.series.visit if task.stack else None for task in tasks]
    numbers: dict[str, int] = {}
    firsts: dict[str, datetime.date] = {}
    for visit in filter(None, visits):
        numbers.setdefault(visit.patient, len(numbers) + 1)
        if visit.date:
            firsts[visit.patient] = min(visit.date, firsts.get(visit.patient, visit.date))
    return [
        (numbers[visit.patient], (visit.date - firsts[visit.patient]).days if visit.date else None)
        if visit
        else (None, None)
        for visit in visits
    ]


def as_lines(rows: Sequence[Row]) -> list[Line]:
    """The cells by column. An organ's columns are there only if it was asked for."""
    asked_for = {name for row in rows for name in (*row.volumes_ml, *row.automatic_ml)}
    organs = [organ for organ in all_organs() if organ.name in asked_for]
    others = [organ for organ in organs if organ != LIVER]
    early = [organ for organ in organs if organ.value <= _LAST_EARLY_LABEL]
    columns = [*FIRST_COLUMNS, *(f"{organ.key}_ml" for organ in early if organ != LIVER)]
    columns += ["experimental"] if others else []
    columns += [f"{organ.key}_{figure}" for figure in _FIGURES for organ in early]
    columns += _LIVER_TO_SPLEEN if {"liver", "spleen"} <= {organ.name for organ in organs} else ()
    columns += "image_kind", "patient", "days"
    columns += [f"{organ.key}_automatic_ml" for organ in early]
    columns += "edited", "reviewed", "reviewed_by", "automatic_labels"
    columns += [f"{one.key}_{figure}" for one in organs[len(early) :] for figure in ("ml", *_FIGURES, "automatic_ml")]
    columns += dict.fromkeys(column for row in rows for column in row.layers)
    lines = (
        vars(row)
        | row.figures
        | row.layers
        | {f"{organ.key}_ml": row.others_ml.get(organ.name) for organ in others}
        | {f"{organ.key}_automatic_ml": row.automatic_ml.get(organ.name) for organ in organs}
        for row in rows
    )
    return [{column: line.get(column) for column in columns} for line in lines]
