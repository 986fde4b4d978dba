"""A batch's two overviews: results.csv, and the contact sheet."""

import csv
import html
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..labels import ORGANS
from ..results.files import staged
from ..results.pages import status_badge, write_page
from .additions import Additions, read_additions
from .records import COLUMNS, Row, read_record

TABLE = "results.csv"


def write_overviews(rows: Sequence[Row], out: Path) -> None:
    table, sheet = out / TABLE, out / "contact-sheet.html"
    with staged([table, sheet], overwrite=True) as drafts:
        sections = (
            _section(row, out) for row in sorted(rows, key=lambda row: (row.status == "skipped", row.confidence or 0))
        )
        preface = "<p>The least confident come first. results.csv gives each case number's scan.</p>"
        write_page(drafts[sheet], f"Segmentation of {len(rows)} scans", "\n".join([preface, *sections]))
        _write_table(as_lines(rows), read_additions(table), drafts[table])  # read last, as it may be saved at any time


def _write_table(lines: list[dict[str, Any]], additions: Additions, path: Path) -> None:
    """The user's own cells go back exactly as they were."""
    joined = additions.joined_to(lines)
    own = list(dict.fromkeys([*COLUMNS, *(column for line, _ in joined for column in line)]))
    added = [f"{name} (added)" if name in own else name for name in additions.columns]
    with path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerows([*additions.above_header, own + added])
        writer.writerows([*(_as_text(line.get(column)) for column in own), *cells] for line, cells in joined)


def as_lines(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The cells by column. Those of the other organs are there only if some row has any."""
    others = [organ for organ in ORGANS.values() if any(organ.name in row.others_ml for row in rows)]
    lines = [asdict(row) for row in rows]
    for line in lines:
        volumes_ml, experimental = line.pop("others_ml"), line.pop("experimental")
        if others:
            line |= {f"{organ.key}_ml": volumes_ml.get(organ.name) for organ in others} | {"experimental": experimental}
    return lines


def _as_text(cell: object) -> object:
    """A spreadsheet would run a file name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _section(row: Row, out: Path) -> str:
    heading = f"Case {row.case} {status_badge(row.status)}"
    if row.status in ("failed", "skipped"):  # its reason may quote a path
        return f"<section><h2>{heading}</h2><p>results.csv gives the cause.</p></section>"
    if row.liver_ml:
        partial = " (partial)" if "liver" in row.partial else ""
        heading += f" {row.liver_ml:.0f} mL{partial}, expected Dice {row.confidence:.2f}"
    return (
        f"<section><h2>{heading}</h2><p>{html.escape(row.reasons)}</p>{read_record(out, row.labels).picture}</section>"
    )
