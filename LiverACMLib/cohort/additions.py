"""What users added to results.csv. It is read back and carried into the new table, each cell beside its scan."""

import csv
import io
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from ..errors import InputError
from .columns import FIRST_COLUMNS, Line, volume_columns

_DELIMITERS = ",;\t|"
_STATUSES = "ok", "review", "absent", "failed", "skipped", "unmatched"
_UNMATCHED = "No scan in the folder matches this row any more. It is kept for the cells that were added to it."
# The surest first. A spreadsheet may have turned a folder called 007 into 7, but it leaves a mask's name alone.
_KEYS = ("input", "series", "labels"), ("input", "series", "reasons"), ("input", "series"), ("labels",), ("series",)


@dataclass(frozen=True)
class Additions:
    """`rows` has, for each row of the old table, the batch's cells by column and the user's cells in order."""

    above_header: list[list[str]] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[Line, list[str]]] = field(default_factory=list)

    def joined_to(self, lines: Sequence[Line]) -> list[tuple[Line, list[str]]]:
        """Each new line with the user's cells, and then the old rows that would otherwise take something with them."""
        matches = self._matches(lines)
        blank = [""] * len(self.columns)
        joined = [(line, self.rows[matches[at]][1] if at in matches else blank) for at, line in enumerate(lines)]
        for at in sorted(set(range(len(self.rows))).difference(matches.values())):
            line, cells = self.rows[at]
            if "status" in line and line["status"].strip().lower() not in _STATUSES:  # the user's own, such as a total
                joined.append((line, cells))
            elif any(cells):
                joined.append((line | {"case": "", "status": "unmatched", "reasons": _UNMATCHED}, cells))
        return joined

    def _matches(self, lines: Sequence[Line]) -> dict[int, int]:
        """From the places of new lines to those of old rows. A key that fits several scans matches none."""
        matches: dict[int, int] = {}
        for key in _KEYS if self.rows else ():
            columns, taken = [column for column in key if column in self.rows[0][0]], set(matches.values())
            candidates = defaultdict(list)
            for at, line in enumerate(lines):
                if at not in matches:
                    candidates[_identity(line, columns)].append(at)
            for old, (line, _) in sorted(enumerate(self.rows), key=lambda row: not any(row[1][1])):
                identity = _identity(line, columns)
                if old not in taken and any(identity) and len(candidates[identity]) == 1:
                    matches[candidates[identity].pop()] = old
        return matches


def read_additions(path: Path, own_columns: Sequence[str] | None = None) -> Additions:
    """`own_columns` are those that the batch last wrote; a batch of format 1 did not record them.

    Raises InputError if the file cannot be understood, as replacing it might then lose something.
    """
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        if not text.strip():
            return Additions()
        above_header, header, rows = _split(text)
        own = _own_columns(header, rows, own_columns)
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8", or move it away.') from error
    except csv.Error as error:
        raise InputError(f"{path} cannot be understood ({error}); mend it, or move it away.") from error
    added = [at for at, cells in enumerate(zip(header, *rows, strict=True)) if at not in own.values() and any(cells)]
    return Additions(
        above_header,
        [header[at] for at in added],
        [({name: row[at] for name, at in own.items()}, [row[at] for at in added]) for row in rows],
    )


def _split(text: str) -> tuple[list[list[str]], list[str], list[list[str]]]:
    """The rows above the header, the header, and the rows below it. Those last two are of one width."""
    for delimiter in _DELIMITERS:
        for start, cells in enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)):
            names = set(map(_plain, cells))
            if names & {"input", "labels"} and len(cells) > 1:
                rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))
                columns = zip_longest(*filter(_is_filled, rows[start:]), fillvalue="")
                header, *below = map(list, zip(*columns, strict=True))
                above = [row for row in filter(_is_filled, rows[:start]) if not row[0].startswith("sep=")]
                return above, header, below
    raise csv.Error('no row of headings has "input" or "labels", which tell whose row is whose')


def _own_columns(header: list[str], rows: list[list[str]], recorded: Sequence[str] | None) -> dict[str, int]:
    """Where the batch's columns are. Without the other organs, a column such as spleen_ml is the user's."""
    places = {}
    for name in recorded or (*FIRST_COLUMNS, *volume_columns()):
        found = [at for at, heading in enumerate(header) if heading == name]
        found = found or [at for at, heading in enumerate(header) if _plain(heading) == name]
        if len(found) > 1:
            raise csv.Error(f'two columns are called "{name}"')
        if found:
            places[name] = found[0]
    with_organs = "model" in places and any("organ model" in row[places["model"]] for row in rows)
    return {name: at for name, at in places.items() if recorded or with_organs or name in FIRST_COLUMNS}


def _is_filled(row: list[str]) -> bool:
    return any(map(str.strip, row))


def _plain(heading: str) -> str:
    return heading.strip().lower()


def _identity(line: Line, columns: list[str]) -> tuple[str, ...]:
    """A spreadsheet may or may not keep the apostrophe that guards a cell, and macOS spells accents its own way."""
    return tuple(unicodedata.normalize("NFC", line[column]).strip().lstrip("'") for column in columns)
