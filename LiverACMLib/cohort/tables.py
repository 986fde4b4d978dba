"""A batch's two overviews: results.csv, and the contact sheet."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..export.files import staged
from .additions import Additions, read_additions
from .columns import FIRST_COLUMNS, as_lines
from .contact_sheet import write_contact_sheet
from .listing import TABLE, Entry, own_columns, store_entries


def additions_to(out: Path) -> Additions:
    return read_additions(out / TABLE, own_columns(out))


def write_overviews(entries: Sequence[Entry], out: Path) -> None:
    table, sheet, rows = out / TABLE, out / "contact-sheet.html", [entry.row for entry in entries]
    with staged([table, sheet], overwrite=True) as drafts:
        write_contact_sheet(entries, out, drafts[sheet])
        own = _write_table(as_lines(rows), additions_to(out), drafts[table])  # read last: it may be saved at any time
    store_entries(out, entries, own)  # after the table, so that a crash in between shows as work still to do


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
