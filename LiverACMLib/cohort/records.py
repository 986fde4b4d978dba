"""What a batch remembers of each scan, in OUT/.liveracm: enough to resume, and to know an edited mask."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..export.files import staged
from ..structures import LIVER

FORMAT_VERSION = 2  # format 1 lacks keys that have defaults, so it reads as it is
FOLDER = ".liveracm"


@dataclass(frozen=True)
class Row:
    """One line of results.csv. `case` is the neutral number that the contact sheet shows."""

    case: int = 0
    input: str = ""
    series: str = ""
    status: str = "failed"
    liver_ml: float | None = None
    partial: str = ""
    confidence: float | None = None
    reasons: str = ""
    labels: str = ""
    model: str = ""
    others_ml: dict[str, float] = field(default_factory=dict)  # by name
    experimental: str = ""
    figures: dict[str, Any] = field(default_factory=dict)  # the later columns, by their names
    patient: int | None = None
    days: int | None = None

    @property
    def asked_for(self) -> list[str]:
        return [*([] if self.liver_ml is None else [LIVER.name]), *self.others_ml]


@dataclass(frozen=True)
class Record:
    """`masks` are digests of the masks that a batch wrote for this scan, the one that `row` describes first."""

    fingerprint: str = ""
    row: Row = field(default_factory=Row)
    masks: list[str] = field(default_factory=list)
    picture: str = ""  # as HTML
    contents: str = ""  # unlike the fingerprint, the same for a copy of the scan


def digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None


def read_record(out: Path, labels: str) -> Record:
    """A lost or damaged record is an empty one, so its mask counts as edited and is left alone."""
    try:
        stored = json.loads(_path(out, labels).read_bytes())
        newer = stored.pop("format") > FORMAT_VERSION
        record = Record() if newer else Record(**{**stored, "row": Row(**stored["row"])})
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return Record()
    if newer:
        raise InputError(f"{out} was written by a newer LiverACM; upgrade, or give a new folder.")
    return record


def write_record(out: Path, labels: str, record: Record) -> None:
    write_json(_path(out, labels), asdict(record))


def write_json(path: Path, values: dict[str, Any]) -> None:
    with staged([path], overwrite=True) as drafts:
        drafts[path].write_text(json.dumps({"format": FORMAT_VERSION, **values}), encoding="ascii")


def _path(out: Path, labels: str) -> Path:
    return out / FOLDER / f"{hashlib.sha256(labels.encode(errors='replace')).hexdigest()[:24]}.json"
