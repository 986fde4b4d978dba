"""The report of a scan, for a colleague: the figures first, then the pictures that let them be checked."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from ..captions import EXPERIMENTAL, marks, origin, volume_text
from ..structures import LIVER, Structure
from .pages import embedded, legend, section, status_badge, swatch, write_page
from .picture import Pictures
from .shading import shaded_views

if TYPE_CHECKING:
    from ..result import Result
    from ..review.places import Place

_STEATOSIS = "The usual limits for steatosis hold only for scans without contrast."
_DICE = "Expected Dice is the model's own estimate of its overlap with the true outline; 1 is perfect."
_STYLE = """
.sign-off { border-left: 4px solid #c98a00; padding: .15em .7em } .sign-off.signed { border-color: #2f7d32 }
.figures { display: flex; flex-wrap: wrap; gap: .4em 2.2em; margin: .8em 0 }
.figures dt { color: #555; font-size: .9em } .figures dd { margin: 0 } .figures b { font-size: 1.5em }
table { border-collapse: collapse; width: 100%; margin: .6em 0 } tr { border-bottom: 1px solid #ddd }
th, td { text-align: left; padding: .1em 1em .1em 0 } th { font-weight: normal } thead th { color: #555 }
th + td { font-weight: 600 }
.places { display: grid; grid-template-columns: repeat(auto-fill, minmax(125px, 1fr)); gap: 6px; font-size: .85em }
@media (min-width: 800px) { .places { grid-template-columns: repeat(5, 1fr) } }
figure { margin: 0; line-height: 1.25 } figcaption { margin-top: .25em }
@media print { .solid img { width: 62%; margin: -1.6em auto 0 } }
"""


def write_report(result: Result, path: Path, title: str = "") -> None:
    layers: list[str] = []
    style = _STYLE
    if result.inside:
        from .layer_report import STYLE, layer_sections, plan_sections

        style += STYLE
        if result.planned:
            body = "\n".join([_sign_off(result), *plan_sections(result.planned)])
            write_page(path, title.strip() or "Liver resection plan", body, f"Model: {result.model}.", style)
            return
        layers += layer_sections(result)
    organs = list(result.findings)
    notes = [*(cause.sentence for cause in result.causes), *result.notes]
    notes += [_STEATOSIS] * (result.liver_minus_spleen_hu is not None) + [EXPERIMENTAL] * bool(result.experimental)
    parts = [
        _sign_off(result),
        '<dl class="figures">',
        *(f"<div><dt>{name}<dd>{value}</div>" for name, value in _figures(result)),
        "</dl>",
        *(_table(result) if len(organs) > 1 else ()),
        *(["<ul>", *(f"<li>{escape(note)}" for note in notes), "</ul>"] if notes else ()),
        *_sections(result),
        *layers,
    ]
    title = title.strip() or f"{organs[0].title if len(organs) == 1 else 'Organ'} segmentation"
    write_page(path, title, "\n".join(parts), _footer(result), style)


def _sign_off(result: Result) -> str:
    state, signed = "Not reviewed", result.sign_off
    if signed:
        when = datetime.fromisoformat(signed.at)
        state = f"Reviewed{f' by {escape(signed.by)}' if signed.by else ''} on {_day(when)} at {when:%H:%M}"
        state += f", without the {' and '.join(result.unsigned)}" if result.unsigned else ""
    edited = [*result.edited, *result.edited_layers]
    drawn = f"Edited: {', '.join(edited)}" if edited else "Automatic, not edited"
    return (
        f'<p class="sign-off{" signed" if signed else ""}"><b>{state}.</b> {escape(drawn)}. '
        f"Report of {_day(date.today())}.</p>"
    )


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _figures(result: Result) -> Iterator[tuple[str, str]]:
    """Of the liver, or of the only organ. The table has the others."""
    organ, kind = result.main.structure, _kind(result)
    is_alone = len(result.findings) == 1
    if organ == LIVER or is_alone:
        name = f"{organ.title} volume{', with tumours and vessels' if organ == LIVER else ''}"
        yield name, f"<b>{volume_text(result.brief, organ)}</b>"
        if organ.name in result.mean_hu:
            yield f"{organ.title} attenuation, mean", f"<b>{result.mean_hu[organ.name]:.0f} HU</b>{kind}"
    if result.liver_minus_spleen_hu is not None:
        ratio = f", ratio {result.liver_to_spleen_ratio:.2f}" if result.liver_to_spleen_ratio else ""
        yield "Liver minus spleen", f"<b>{result.liver_minus_spleen_hu:+.0f} HU</b>{ratio}{kind}"
    if is_alone and result.main.confidence:
        yield "Expected Dice", _dice(result, organ, "<b>{:.2f}</b>")
    yield "Status", f"<b>{status_badge(result.status)}</b>"


def _kind(result: Result) -> str:
    return f" ({escape(result.image_kind)} image)" if result.image_kind else ""


def _dice(result: Result, organ: Structure, form: str = "{:.2f}") -> str:
    finding = result.findings[organ]
    return form.format(finding.confidence) + " before editing" * finding.edited if finding.confidence else ""


def _table(result: Result) -> Iterator[str]:
    is_judged = any(one.confidence for one in result.findings.values())
    yield f"<table><thead><tr><th>Organ<th>Volume<th>Attenuation{_kind(result)}"
    yield f"{'<th>Expected Dice' * is_judged}<th>Status<tbody>"
    for organ, finding in result.findings.items():
        cells = (
            volume_text(result.brief, organ),
            f"{result.mean_hu[organ.name]:.0f} HU" if organ.name in result.mean_hu else "",
            *[_dice(result, organ)] * is_judged,
            result.organ_status[organ.name] + ", edited" * finding.edited,
        )
        yield f"<tr><th>{swatch(organ)}{escape(organ.title)}<td>{'<td>'.join(cells)}"
    yield "</table>"


def _sections(result: Result) -> Iterator[str]:
    pictures = Pictures(result)
    found = {organ: one.probability for organ, one in result.findings.items() if one.volume_ml and one.probability}
    heading = "Outline in three planes" if found else "The middle of the scan"
    yield section(heading, embedded(pictures.planes(), heading) + (legend(found) if len(found) > 1 else ""))
    if not found:
        return
    organ = next(iter(found))
    extent = "scanned part of the" if "partial" in marks(result.brief, organ) else "whole"
    heading = f"Through the {extent} {organ.name}, from top to bottom"
    yield section(heading, embedded(pictures.strip(organ), heading))
    if places := result.uncertain_places:
        figures = "".join(_place(pictures, place, result.main.structure) for place in places)
        yield section("Where the model is least sure, the largest first", f'<div class="places">{figures}</div>')
    yield section("3-D view", f'<div class="solid">{embedded(shaded_views(found), "3-D view")}</div>')


def _place(pictures: Pictures, place: Place, organ: Structure) -> str:
    doubt = f"counted, but may not be {organ.name}" if place.inside else f"left out, but may be {organ.name}"
    volume = f"{place.volume_ml:.0f} mL" if place.volume_ml >= 1 else "Under 1 mL"
    caption = f"<b>{volume}, {place.where}:</b> {escape(doubt)}"
    return f"<figure>{embedded(pictures.close_view(place), 'An uncertain place')}<figcaption>{caption}</figure>"


def _footer(result: Result) -> str:
    codes = dict.fromkeys(f"{organ.code[1].lower()} {organ.code[0]}" for organ in result.findings)
    dice = [_DICE] * any(one.confidence for one in result.findings.values())
    return " ".join(
        [*dice, f"{origin(result.brief).capitalize()}.", f"Model: {result.model}.", f"SNOMED CT: {', '.join(codes)}."]
    )
