"""Segment every scan under a folder."""

import csv
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from .errors import InputError
from .liver.model import LiverModel, choose_model
from .results.files import IMAGE_SUFFIXES, staged, write_image
from .segmentation import segment

_SCAN_SUFFIXES = *IMAGE_SUFFIXES, ".mhd", ".nhdr"
_LABELS_SUFFIX = ".labels.nii.gz"


@dataclass(frozen=True)
class Row:
    """One line of results.csv. `input` is relative to the scans' folder, and `labels` to the output's."""

    input: str
    status: str
    liver_ml: float | None = None
    partial: str = ""
    confidence: float | None = None
    reasons: str = ""
    labels: str = ""
    model: str = ""


def segment_folder(
    folder: Path,
    out: Path,
    report: Callable[[str], None],
    model: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> list[Row]:
    """Write a label map for each scan and OUT/results.csv, which is kept up to date. A bad scan costs one row."""
    scans, table, loaded = _find_scans(folder), out / "results.csv", choose_model(model)
    if table.exists():
        raise InputError(f"{out} already holds a batch's results; give a new folder.")
    rows: list[Row] = []
    for scan, labels in zip(scans, _label_names(scans), strict=True):
        report(f"scan {len(rows) + 1} of {len(scans)}")  # not its name, which may be the patient's
        rows.append(_segment_one(folder, scan, out, labels, loaded, threads))
        _write_table(rows, table)
    return rows


def _find_scans(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds scans.")
    scans = sorted(
        path.relative_to(folder)
        for path in folder.rglob("*")
        if path.name.lower().endswith(_SCAN_SUFFIXES) and not path.name.endswith(_LABELS_SUFFIX) and not path.is_dir()
    )
    scans = [scan for scan in scans if not any(part.startswith(".") for part in scan.parts)]
    if not scans:
        raise InputError(f"{folder} holds no NIfTI, NRRD or MetaImage file; give a folder of scans.")
    return scans


def _label_names(scans: Sequence[Path]) -> list[Path]:
    """A scan's own path with another suffix, or with one more where two scans differ only in theirs."""
    stems = [(scan.with_suffix("") if scan.suffix.lower() == ".gz" else scan).with_suffix("") for scan in scans]
    uses = Counter(str(stem).lower() for stem in stems)
    return [
        Path(f"{stem if uses[str(stem).lower()] == 1 else scan}{_LABELS_SUFFIX}")
        for scan, stem in zip(scans, stems, strict=True)
    ]


def _segment_one(folder: Path, scan: Path, out: Path, labels: Path, model: LiverModel, threads: int | None) -> Row:
    try:
        if (out / labels).exists():
            raise InputError(f"{labels} already exists and may have been edited; move it, or give a new folder.")
        with staged([out / labels], overwrite=False) as drafts:
            result = segment(folder / scan, model=model, threads=threads)
            write_image(result.labels, drafts[out / labels])
    except Exception as error:  # whatever one scan does, the others are still wanted
        return Row(scan.as_posix(), "failed", reasons=" ".join(str(error).split()) or type(error).__name__)
    return Row(
        input=scan.as_posix(),
        status=result.status,
        liver_ml=result.volumes_ml["liver"],
        partial=" ".join(result.partial),
        confidence=result.confidence,
        reasons=" ".join(result.reasons),
        labels=labels.as_posix(),
        model=result.model,
    )


def _write_table(rows: Sequence[Row], path: Path) -> None:
    with (
        staged([path], overwrite=True) as drafts,
        drafts[path].open("w", newline="", encoding="utf-8-sig", errors="replace") as file,
    ):
        table = csv.writer(file)
        table.writerow(field.name for field in fields(Row))
        table.writerows(map(_as_text, astuple(row)) for row in rows)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a file name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
