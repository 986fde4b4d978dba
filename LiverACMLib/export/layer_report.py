"""The parts of a report that are about the liver's layers, and about a plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING

from .. import captions
from ..planning import wording
from ..planning.cuts import numerals
from ..structures import HALVES, SECTIONS, in_layer
from .layer_pictures import LayerPictures
from .pages import embedded, legend, section, status_badge, swatch

if TYPE_CHECKING:
    from ..planning.plan import Plan
    from ..result import Result

STYLE = """
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 0 2em; align-items: start }
.wide { grid-template-columns: auto auto } .wide :is(td, tbody th) { white-space: nowrap }
.answer { margin: .5em 0 .1em } .answer b { font-size: 2em } .small { color: #555; font-size: .88em }
.scale { position: relative; height: 1em; background: #eee; margin: .2em 0 1.5em; print-color-adjust: exact }
.scale i { position: absolute; height: 100%; background: #a9dfbd } .scale b { position: absolute; height: 100%;
border-left: 3px solid #14532d }
.scale span { position: absolute; top: 1em; translate: -50%; font-size: .8em; color: #555 }
.alert { border-left: 4px solid #c98a00; padding-left: 1.6em } .number :is(td, thead th + th) { text-align: right }
.plain td { font-weight: normal } .sum th, .sum td { font-weight: 600 } .next { break-before: page }
"""
_MOST_LESIONS = 12  # in a table; the summary has all


def layer_sections(result: Result) -> Iterator[str]:
    pictures = LayerPictures(result)
    yield f'<div class="next">{"".join(_tables(result, None))}</div>'
    if not result.main.volume_ml:
        return
    shown = [one for name in result.layer_status for one in in_layer(name)]
    yield section("Inside the liver", embedded(pictures.planes(), "The layers in three planes") + legend(shown))
    yield section("3-D view of the layers", embedded(pictures.solid(), "The layers in 3-D"))
    yield from _close_views(result, pictures)


def plan_sections(plan: Plan) -> Iterator[str]:
    """Two pages: the answer and its pictures, then what it rests on."""
    result, summary, pictures = plan.result, plan.summary(), LayerPictures(plan.result, plan)
    yield f"<h2>{escape(summary['title'])}</h2>"
    yield from _answer(summary)
    rows = "".join(f"<tr><th>{escape(name)}<td>{escape(text)}" for name, text in wording.figures(summary))
    yield f'<div class="pair wide"><table>{rows}</table>{_parts(plan)}</div>'
    if plan.warnings:
        yield f'<ul class="alert">{"".join(f"<li>{escape(one)}" for one in dict.fromkeys(plan.warnings))}</ul>'
    shown = [one for name in ("plan", "veins", "lesions") for one in in_layer(name)]
    yield section("The cut in three planes", embedded(pictures.planes(), "The cut in three planes") + legend(shown))
    yield section("In 3-D", embedded(pictures.solid(), "Remnant and resection, with veins and lesions"))
    yield f'<div class="next">{"".join(_tables(result, plan))}</div>'
    yield from _close_views(result, pictures)
    formulas = [f"{name}'s standard liver in mL is {text}, in m²." for name, text in summary["formulas"].items()]
    body = [f"For {plan.body.height_cm:g} cm and {plan.body.weight_kg:g} kg."] if formulas else []
    method = " ".join([*formulas, *body, "All ratios leave lesions out."])
    notes = *wording.limits(summary), wording.about_range(summary), method
    yield section("Limits and methods", f"<ul>{''.join(f'<li>{escape(note)}' for note in notes)}</ul>")


def _answer(summary: wording.Summary) -> Iterator[str]:
    percent, confirmation = summary["remnant_percent"], escape(wording.confirmation(summary))
    if percent is None:
        yield f'<p class="answer"><b>{escape(wording.remnant_text(summary).removeprefix("remnant "))}</b> would remain'
    else:
        low, high = summary["remnant_percent_range"]
        yield f'<p class="answer"><b>{percent:.0f} %</b> of the liver would remain,'
        yield f"with a range of <b>{low:.0f}–{high:.0f} %</b>"
        ticks = "".join(f'<span style="left: {tick}%">{tick}</span>' for tick in range(10, 100, 10))
        yield f'<div class="scale"><i style="left: {low}%; width: {high - low:.1f}%"></i>'
        yield f'<b style="left: {percent}%"></b>{ticks}</div>'
    yield f"<p>{confirmation} {wording.NO_VERDICT}"


def _parts(plan: Plan) -> str:
    rows = zip(in_layer("plan"), (plan.remnant, plan.resection), strict=True)
    cells = ([swatch(one) + one.title, *(f"{ml:.0f}" for ml in vars(part).values())] for one, part in rows)
    return _table(["mL", "In all", "Less lesions", "Less veins too"], list(cells))


def _tables(result: Result, plan: Plan | None) -> Iterator[str]:
    summary = result.layer_summary
    for name, text in captions.layer_texts(summary).items():
        notes = [captions.as_sentence(text) + "."] * (name != "segments")
        notes += [*result.layer_reasons[name], captions.placement(summary) if name == "segments" else ""]
        marks = captions.layer_marks(summary, name)
        content = _segments(result) if name == "segments" else _lesions(result, plan) if name == "lesions" else ""
        badge = status_badge(result.layer_status[name])
        heading = f"<h2>{name.capitalize()} {badge} <span class='small'>{', '.join(marks)}</span></h2>"
        yield f"<section>{heading}{content}<p>{escape(' '.join(notes))}</section>"
    if result.experimental_layers:
        yield f'<p class="small">{captions.EXPERIMENTAL.replace("organ", "layer")}'


def _segments(result: Result) -> str:
    whole_ml = max(sum(result.segments_ml.values()), 1)

    def row(name: str, volume_ml: float) -> list[str]:
        return [name, f"{volume_ml:.0f}", "" if result.main.partial else f"{100 * volume_ml / whole_ml:.0f}"]

    single = [row(swatch(one) + one.title, result.segments_ml[one.value]) for one in in_layer("segments")]
    groups = [
        row(f"{name.capitalize()} section ({numerals(SECTIONS[name])})", ml) for name, ml in result.sections_ml.items()
    ]
    groups += [row(f"{name.capitalize()} half ({numerals(HALVES[name])})", ml) for name, ml in result.halves_ml.items()]
    headings = ["With lesions and veins", "mL", "%"]
    return (
        f'<div class="pair">{_table(headings, single)}{_table(headings, [*groups, row("Whole liver", whole_ml)])}</div>'
    )


def _lesions(result: Result, plan: Plan | None) -> str:
    fates = {
        one.number: one.fate + ("" if one.margin_mm is None else f", margin {int(one.margin_mm)} mm")
        for one in (plan.lesions if plan else ())
    }
    rows = [
        [
            f"Lesion {one.number}",
            f"{one.volume_ml:.1f}",
            f"{one.diameter_mm:.0f}",
            "" if one.mean_hu is None else f"{one.mean_hu:.0f}",
            numerals(one.segments),
            *([fates.get(one.number, "")] if plan else []),
        ]
        for one in result.lesions[:_MOST_LESIONS]
    ]
    headings = ["Candidate", "mL", "Longest axial, mm", "Mean HU", "Segments", *["In this plan"] * bool(plan)]
    more = len(result.lesions) - len(rows)
    return _table(headings, rows) + f"<p>And {more} smaller." * bool(more) if rows else ""


def _close_views(result: Result, pictures: LayerPictures) -> Iterator[str]:
    figures = [
        f"<figure>{embedded(pictures.lesion(one), 'A lesion')}"
        f"<figcaption>Lesion {one.number}, {one.diameter_mm:.0f} mm</figure>"
        for one in result.lesions[:5]
    ]
    if figures:
        yield section("The largest candidates", f'<div class="places">{"".join(figures)}</div>')


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    body = "".join(f"<tr><th>{name}<td>{'<td>'.join(cells)}" for name, *cells in rows)
    return f'<table class="number plain"><thead><tr><th>{"<th>".join(headings)}<tbody>{body}</table>'
