"""A batch's two overviews: results.csv, and the contact sheet."""

import csv
import html
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..export.files import staged
from ..export.pages import status_badge, write_page
from .additions import Additions, read_additions
from .columns import FIRST_COLUMNS, as_lines
from .records import FOLDER, Row, read_record, write_json

TABLE = "results.csv"
_OWN_COLUMNS = Path(FOLDER, "columns.json")  # which tells a user's column from a later release's of the same name


def additions_to(out: Path) -> Additions:
    record = out / _OWN_COLUMNS
    return read_additions(out / TABLE, json.loads(record.read_bytes())["columns"] if record.exists() else None)


def write_overviews(rows: Sequence[Row], out: Path) -> None:
    table, sheet = out / TABLE, out / "contact-sheet.html"
    with staged([table, sheet], overwrite=True) as drafts:
        sections = (
            _section(row, out) for row in sorted(rows, key=lambda row: (row.status == "skipped", row.confidence or 0))
        )
        preface = "<p>The least confident come first. results.csv gives each case number's scan.</p>"
        write_page(drafts[sheet], f"Segmentation of {len(rows)} scans", "\n".join([preface, *sections]), "", "")
        own = _write_table(as_lines(rows), additions_to(out), drafts[table])  # read last: it may be saved at any time
    write_json(out / _OWN_COLUMNS, {"columns": own})


def _write_table(lines: list[dict[str, Any]], additions: Additions, path: Path) -> list[str]:
    """The user's own cells go back exactly as they were. Returns the batch's own columns."""
    joined = additions.joined_to(lines)
    own = list(dict.fromkeys([*FIRST_COLUMNS, *(column for line, _ in joined for column in line)]))
    added = [f"{name} (added)" if name in own else name for name in additions.columns]
    with path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerows([*additions.above_header, own + added])
        writer.writerows([*(_as_text(line.get(column)) for column in own), *cells] for line, cells in joined)
    return own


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
