"""Every case of a batch on one page, by its number alone. The filter and the larger pictures are plain CSS."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ..export.pages import embedded, legend, status_badge, write_page
from ..structures import LIVER, all_organs
from .listing import UNMEASURED, Entry, doubt_order
from .records import Row, read_record

if TYPE_CHECKING:
    from ..result import Result

_MEANINGS = {
    "review": "look closely, for the reasons given",
    "ok": "no cause for doubt was found",
    "absent": "nothing was found",
    "failed": "it could not be done",
    "skipped": "left out on purpose",
}
_STYLE = """
body { max-width: 1400px } h2 { font-size: 1em; margin: 0 } .key { color: #444 }
input { position: absolute; opacity: 0 } input:focus-visible + * { outline: 2px solid #1a5fb4 }
body > label { display: inline-block; margin: .5em .3em .8em 0; padding: .2em .8em; border: 1px solid #888;
  border-radius: 1em; cursor: pointer }
body > :checked + label { background: #1b1b1b; color: white }
main { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); gap: 1.2em }
section { position: relative } section p { font-size: .9em } section img { cursor: zoom-in; margin-top: .3em }
section :checked + img { position: fixed; inset: 0; z-index: 1; height: 100%; object-fit: contain; margin: 0;
  background: #000e; cursor: zoom-out }
section:has(:checked) h2 { position: fixed; top: 1em; left: 1em; z-index: 2; background: white; padding: .3em .6em }
"""


def picture_of(result: "Result") -> str:
    """As HTML: three planes through the largest uncertain place, if there is one."""
    from ..export.picture import Pictures

    picture = Pictures(result).planes(next(iter(result.uncertain_places), None))
    # Thousands of these go into one page.
    return embedded(picture.resize((900, picture.height * 900 // picture.width)), "The outline in three planes", 70)


def write_contact_sheet(entries: Sequence[Entry], out: Path, path: Path) -> None:
    ordered = sorted(entries, key=lambda entry: (entry.row.status == "skipped", doubt_order(entry.row)))
    rows = [entry.row for entry in ordered]
    counts = Counter(group for row in rows for group in _groups(row))
    groups = [group for group in ("all", *_MEANINGS, "not-reviewed", "reviewed") if counts[group]]
    meanings = [f"{status_badge(status)} {meaning}" for status, meaning in _MEANINGS.items() if counts[status]]
    parts = [
        "<p>The least confident come first. Click a picture to enlarge it. results.csv gives each case's scan.</p>",
        legend(organ for organ in all_organs() if any(organ.name in row.volumes_ml for row in rows)),
        '<p class="key">The slices pass through the place where the model is least sure, in a dashed yellow ring.</p>',
        f'<p class="key">{" &emsp; ".join(meanings)}</p>',
        *(
            f'<input type="radio" name="filter" id="{group}"{" checked" * (group == "all")}>'
            f'<label for="{group}">{group.replace("-", " ").capitalize()} ({counts[group]})</label>'
            for group in groups
        ),
        "<main>",
        *(_section(entry, out) for entry in ordered),
        "</main>",
    ]
    filters = "".join(f"#{group}:checked ~ main > :not(.is-{group}) {{ display: none }}\n" for group in groups)
    footer = "An outline is automatic and not reviewed, unless its heading says otherwise."
    write_page(path, f"Segmentation of {len(rows)} scans", "\n".join(parts), footer, _STYLE + filters)


def _groups(row: Row) -> list[str]:
    return ["all", row.status, *["reviewed" if row.reviewed else "not-reviewed"] * row.has_mask]


def _section(entry: Entry, out: Path) -> str:
    row = entry.row
    start = f'<section class="{escape(" ".join(f"is-{group}" for group in _groups(row)))}">'
    heading = f"Case {row.case} {status_badge(row.status)}"
    if not row.has_mask:  # its reason may quote a path
        return f"{start}<h2>{heading}</h2><p>results.csv gives the cause.</p></section>"
    record, reasons = read_record(out, row.labels), row.reasons
    revision = record.revision_of(entry.mask)
    picture = "" if row.edited == UNMEASURED else (revision and revision.picture) or record.picture
    if picture == record.picture and not record.row.figures:
        reasons += " An earlier release drew this picture, through the middle and in its own colours."
    zoomable = f'<label><input type="checkbox">{picture}</label>' if picture else ""
    return f"{start}<h2>{heading} {_figures(row)}</h2>{zoomable}<p>{escape(reasons)}</p></section>"


def _figures(row: Row) -> str:
    texts = []
    if found := next(((name, volume_ml) for name, volume_ml in row.volumes_ml.items() if volume_ml), None):
        name, volume_ml = found
        partial = " (partial)" if name in row.partial.split(", ") else ""
        texts.append(f"{'' if name == LIVER.name else f'{name} '}{volume_ml:.0f} mL{partial}")
        texts += [f"expected Dice {row.expected_dice:.2f}"] * (not row.edited)
    return escape(", ".join([*texts, *["edited"] * bool(row.edited), *["reviewed"] * bool(row.reviewed)]))
