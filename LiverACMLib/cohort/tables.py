"""A batch's two overviews: results.csv, and the contact sheet."""

import csv
import html
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path

from ..results.files import staged
from ..results.pages import status_badge, write_page
from .records import Row, read_record


def write_overviews(rows: Sequence[Row], out: Path) -> None:
    table, sheet = out / "results.csv", out / "contact-sheet.html"
    with staged([table, sheet], overwrite=True) as drafts:
        with drafts[table].open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
            writer = csv.writer(file)
            writer.writerow(field.name for field in fields(Row))
            writer.writerows(map(_as_text, astuple(row)) for row in rows)
        sections = (_section(row, out) for row in sorted(rows, key=lambda row: row.confidence or 0))
        preface = "<p>The least confident come first. results.csv gives each case number's scan.</p>"
        write_page(drafts[sheet], f"Liver segmentation of {len(rows)} scans", "\n".join([preface, *sections]))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a file name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _section(row: Row, out: Path) -> str:
    heading = f"Case {row.case} {status_badge(row.status)}"
    if row.status == "failed":  # its reason may quote a path
        return f"<section><h2>{heading}</h2><p>results.csv gives the cause.</p></section>"
    if row.liver_ml:
        heading += f" {row.liver_ml:.0f} mL{' (partial)' if row.partial else ''}, expected Dice {row.confidence:.2f}"
    return (
        f"<section><h2>{heading}</h2><p>{html.escape(row.reasons)}</p>{read_record(out, row.labels).picture}</section>"
    )
