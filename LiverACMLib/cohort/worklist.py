"""Review a finished batch case by case. Listing its cases loads nothing but the standard library."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .listing import TABLE, UNMEASURED, doubt_order, stored_entries, up_to_date
from .origin import scans_of
from .records import Record, Row, digest, keep_automatic, read_record

if TYPE_CHECKING:
    from ..result import Result
    from ..review.label_files import LabelChoice
    from ..scan.source import Source

PathLike = str | os.PathLike[str]


class Worklist:
    """The cases of the batch in `out`, known by their numbers in results.csv.

    Args:
        out: The batch's output folder.
        scans: The folder of its scans, if they have moved since it ran.
        model: The model file that it ran with, if any. It is needed only for a case's uncertain places and layers.
    """

    def __init__(self, out: PathLike, scans: PathLike | None = None, model: PathLike | None = None) -> None:
        self.out = Path(out).expanduser().absolute()
        self.scans, self.model = (Path(path).expanduser().absolute() if path else None for path in (scans, model))
        self.opened: dict[int, str | None] = {}  # the digest that each case's mask had when it was opened
        self._stored = self._entries = stored_entries(self.out)

    def rows(self) -> list[Row]:
        """Every row of results.csv, true of the masks as they are now."""
        if (stored := stored_entries(self.out)) != self._stored:
            self._stored = self._entries = stored
        self._entries = [up_to_date(self.out, entry) for entry in self._entries]
        return [entry.row for entry in self._entries]

    def cases(self) -> list[Row]:
        """The rows that have a mask, the least confident first."""
        return sorted((row for row in self.rows() if row.has_mask), key=doubt_order)

    def scans_folder(self) -> Path | None:
        """None if it is not there, or if an early release did not record it."""
        folder = self.scans or scans_of(self.out)
        return folder if folder and folder.is_dir() else None

    def is_stale(self) -> bool:
        """Whether `update` has anything to do, as after a crash or an edit in another program."""
        rows = self.rows()
        pairs = zip(rows, self._stored, strict=True)
        return any(row.edited == UNMEASURED or (stored.seen and row != stored.row) for row, stored in pairs)

    def update(self) -> None:
        """Measure the masks that were edited elsewhere, and write results.csv and the contact sheet."""
        from .revisions import measure_edit

        for row in self.rows():
            if row.edited == UNMEASURED:
                with suppress(InputError):  # its row stays without figures, and opening it gives the cause
                    record = read_record(self.out, row.labels)
                    measure_edit(self.out, record, self._scan(record), model=self.model)
        self._write_overviews()

    def open(self, case: int, threads: int | None = None) -> "Result":
        """The case's scan with its mask as it is now."""
        from .reopening import with_places
        from .revisions import read_mask

        record = self._record(case)
        result, mask = read_mask(self.out, record, self._scan(record), threads, self.model)
        self.opened[case] = mask
        return result if result.edited else with_places(result, self.model, threads)

    def accept(self, case: int, labels: "Result | LabelChoice | None" = None, by: str = "") -> Row:
        """Sign a case off, and return its new row. `labels` replace its mask: a result, or what `from_labels` takes.

        A result that is signed off already keeps that sign-off, unless `by` names someone.

        Raises InputError, and changes nothing, if they are of another scan or the mask has changed since `open`.
        """
        from ..result import Result
        from .reopening import labels_in
        from .revisions import revised, save_accepted

        record = self._record(case)
        path, source = self.out / record.row.labels, self._scan(record)
        replacing = self.opened.get(case) or digest(path)
        result = revised(
            self.out, record, source, path if labels is None else labels_in(labels, source), model=self.model
        )
        if isinstance(labels, Result) and labels.inside:
            result = replace(result, inside=labels.inside)
        if isinstance(labels, Result) and labels.sign_off and not by:
            result = replace(result, sign_off=labels.sign_off, unsigned=labels.unsigned)
        else:
            result = result.mark_reviewed(by)
        self.opened[case] = save_accepted(self.out, record, result, replacing)
        try:
            self._write_overviews()
        except (InputError, OSError) as error:
            raise InputError(f"Case {case} is saved as accepted, but {TABLE} does not say so yet. {error}") from error
        return next(row for row in self.rows() if row.case == case)

    def _record(self, case: int) -> Record:
        row = next((row for row in self.cases() if row.case == case), None)
        if row is None:
            raise InputError(f"This batch has no case {case!r} with a mask; {TABLE} lists its cases.")
        record = read_record(self.out, row.labels)
        keep_automatic(self.out, record, self.out / row.labels)  # a batch of format 1 kept no copy
        return record

    def _scan(self, record: Record) -> "Source":
        from .reopening import scan_of

        if (folder := self.scans_folder()) is None:
            raise InputError("The scans of this batch have moved, or it did not record where; give their folder.")
        return scan_of(record, folder)

    def _write_overviews(self) -> None:
        from .tables import write_overviews

        self.rows()
        write_overviews(self._entries, self.out)
