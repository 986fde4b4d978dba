"""What a batch remembers of each scan, in OUT/.liveracm: enough to resume, and to know an edited mask."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..structures import LIVER

FORMAT_VERSION = 3  # earlier ones lack keys that have defaults, so they read as they are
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
    automatic_ml: dict[str, float] = field(default_factory=dict)  # by name
    edited: str = ""
    reviewed: str = ""  # when, in ISO 8601
    reviewed_by: str = ""
    automatic_labels: str = ""
    layers: dict[str, Any] = field(default_factory=dict)  # their columns
    layer_files: dict[str, str | None] = field(
        default_factory=dict
    )  # by layer, the digest of the file that those are of

    @property
    def has_mask(self) -> bool:
        return self.status not in ("failed", "skipped")

    @property
    def volumes_ml(self) -> dict[str, float]:
        return ({} if self.liver_ml is None else {LIVER.name: self.liver_ml}) | self.others_ml

    @property
    def expected_dice(self) -> float:
        """Of the automatic liver or, if that was not asked for, of the least sure organ that was found."""
        others = (value for name, value in self.figures.items() if name.endswith("_confidence") and value)
        return min(others, default=0) if self.confidence is None else self.confidence


@dataclass(frozen=True)
class Revision:
    """A mask that a person accepted or edited. `mask` is a digest of its file, and `voxels` one of its labels."""

    mask: str
    voxels: str
    row: Row
    picture: str = ""  # empty while the automatic one still holds
    confirmed: list[str] = field(default_factory=list)  # the organs and layers that its sign-off is of


@dataclass(frozen=True)
class Record:
    """`masks` are digests of the masks that a batch wrote for this scan, the one that `row` describes first.

    A record is always written before the mask that it describes, and still knows the mask before that. The file on
    disk then says which of them holds, wherever a crash came.
    """

    fingerprint: str = ""
    row: Row = field(default_factory=Row)
    masks: list[str] = field(default_factory=list)
    picture: str = ""  # as HTML
    contents: str = ""  # unlike the fingerprint, the same for a copy of the scan
    revisions: list[Revision] = field(default_factory=list)  # the newest first

    def revision_of(self, mask: str | None) -> Revision | None:
        return next((revision for revision in self.revisions if revision.mask == mask), None)

    @property
    def automatic_labels(self) -> str:
        """Where the copy of the automatic mask belongs, relative to the batch's folder."""
        return f"{FOLDER}/{_name(self.row.labels)}-{self.masks[0][:8]}.nii.gz"


def digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None


def read_record(out: Path, labels: str) -> Record:
    """A lost or damaged record is an empty one, so its mask counts as edited and is left alone."""
    try:
        stored = read_json(record_path(out, labels))
        revisions = [Revision(**{**one, "row": Row(**one["row"])}) for one in stored.get("revisions", ())]
        return Record(**{**stored, "row": Row(**stored["row"]), "revisions": revisions})
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return Record()


def write_record(out: Path, labels: str, record: Record) -> None:
    write_json(record_path(out, labels), asdict(record))


def read_json(path: Path) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(path.read_bytes())
    if stored.pop("format") > FORMAT_VERSION:
        raise InputError(f"{path.parents[1]} was written by a newer LiverACM; upgrade, or give a new folder.")
    return stored


def write_json(path: Path, values: dict[str, Any]) -> None:
    _write(path, json.dumps({"format": FORMAT_VERSION, **values}).encode("ascii"))


def keep_automatic(out: Path, record: Record, mask: Path) -> None:
    """Copy `mask` aside if it is the automatic one, as another program may overwrite it at any time."""
    copy = out / record.automatic_labels
    if not copy.exists() and hashlib.sha256(content := mask.read_bytes()).hexdigest() == record.masks[0]:
        _write(copy, content)


def record_path(out: Path, labels: str) -> Path:
    return out / FOLDER / f"{_name(labels)}.json"


def _name(labels: str) -> str:
    return hashlib.sha256(labels.encode(errors="replace")).hexdigest()[:24]


def _write(path: Path, content: bytes) -> None:
    from ..export.files import staged  # it loads SimpleITK, which listing a batch does not need

    with staged([path], overwrite=True) as drafts:
        drafts[path].write_bytes(content)
