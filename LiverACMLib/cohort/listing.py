"""The rows of a batch as they stand now. OUT/.liveracm/cases.json spares reading every record and mask to find them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from .additions import read_additions
from .records import FOLDER, Record, Row, digest, read_json, read_record, record_path, write_json

TABLE = "results.csv"
UNMEASURED = "not measured"  # in `edited`, for a mask that has changed since its figures were taken
_INDEX, _OWN_COLUMNS = Path(FOLDER, "cases.json"), Path(FOLDER, "columns.json")
_CHANGED = "The mask was edited since it was measured; run the batch again, or accept the case."
_LOST = "Its mask or its record has gone, or was not finished; run the batch again."


@dataclass(frozen=True)
class Entry:
    """`seen` holds the sizes and dates that the mask and the record had before `row` was read from them."""

    row: Row
    seen: Sequence[int] = ()
    mask: str | None = None  # its digest


def stored_entries(out: Path) -> list[Entry]:
    """As results.csv was last written."""
    try:
        return [Entry(Row(**one["row"]), one["seen"], one["mask"]) for one in read_json(out / _INDEX)["cases"]]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError):  # format 1 had no index
        if entries := [Entry(row) for row in _rows_in_table(out)]:
            return entries
    raise InputError(f"{out} holds no finished batch; give the output folder of one, or run it again.")


def store_entries(out: Path, entries: Sequence[Entry], own_columns: list[str]) -> None:
    """The list of columns tells a user's column from a later release's of the same name."""
    write_json(out / _OWN_COLUMNS, {"columns": own_columns})
    write_json(out / _INDEX, {"cases": [vars(entry) | {"row": vars(entry.row)} for entry in entries]})


def own_columns(out: Path) -> list[str] | None:
    return read_json(out / _OWN_COLUMNS)["columns"] if (out / _OWN_COLUMNS).exists() else None


def up_to_date(out: Path, entry: Entry) -> Entry:
    old = entry.row
    if not old.labels or (seen := _sizes_and_dates(out, old.labels)) == entry.seen:
        return entry
    record, mask = read_record(out, old.labels), digest(out / old.labels)
    row = standing_row(out, record, mask) if mask and record.masks else replace(_bare(old), reasons=_LOST)
    return Entry(replace(row, case=old.case, patient=old.patient, days=old.days), seen, mask)


def standing_row(out: Path, record: Record, mask: str) -> Row:
    """The row that is true of the mask with this digest. It never has the figures of another mask."""
    automatic = record.row
    if revision := record.revision_of(mask):
        row = revision.row
    elif mask == record.masks[0]:
        row = automatic
    elif mask in record.masks:
        return replace(_bare(automatic), reasons=_LOST)
    else:
        row = replace(_bare(automatic), status="review", reasons=_CHANGED, edited=UNMEASURED, model=automatic.model)
        row = replace(row, confidence=automatic.confidence)
    copy = record.automatic_labels
    return replace(row, automatic_ml=automatic.volumes_ml, automatic_labels=copy if (out / copy).exists() else "")


def doubt_order(row: Row) -> tuple[float, int]:
    return row.expected_dice, row.case


def _bare(row: Row) -> Row:
    return Row(input=row.input, series=row.series, labels=row.labels)


def _sizes_and_dates(out: Path, labels: str) -> list[int]:
    seen = []
    for path in os.path.join(out, labels), record_path(out, labels):
        with suppress(OSError):
            seen += [(facts := os.stat(path)).st_size, facts.st_mtime_ns, facts.st_ctime_ns]
    return seen or [0]


def _rows_in_table(out: Path) -> Iterator[Row]:
    """A row that has a mask is filled in from its record later."""
    lines = read_additions(out / TABLE, own_columns(out)).rows if (out / FOLDER).is_dir() else []
    for line, _ in lines:
        if line.get("case", "").isdecimal() and "labels" in line:
            texts = {name: line.get(name, "") for name in ("input", "series", "status", "reasons", "labels")}
            texts = {name: text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text for name, text in texts.items()}
            numbers = {name: int(line[name]) for name in ("case", "patient", "days") if line.get(name, "").isdecimal()}
            yield Row(**texts, **numbers)  # type: ignore[arg-type]
