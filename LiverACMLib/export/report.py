"""The one-page report of a scan."""

from __future__ import annotations

import html
from pathlib import Path
from typing import TYPE_CHECKING

from ..captions import EXPERIMENTAL, origin, volume_text
from ..structures import LIVER, Structure
from .pages import embedded, status_badge, write_page
from .picture import result_in_planes
from .shading import shaded_views

if TYPE_CHECKING:
    from ..result import Result

_ORGAN_HEADINGS = '<table class="organs"><tr><th>Organ<th>Volume<th>Attenuation{}<th>Expected Dice<th>Status'
_STEATOSIS = "The usual limits for steatosis hold only for scans without contrast."


def write_report(result: Result, path: Path, title: str = "") -> None:
    rows, notes = {"Status": status_badge(result.status)}, [*(one.sentence for one in result.causes), *result.notes]
    kind = f" ({html.escape(result.image_kind)} image)" if result.image_kind else ""
    several = list(result.findings) != [LIVER]
    if LIVER.name in result.mean_hu and not several:
        rows["Liver volume, with tumours and vessels"] = html.escape(volume_text(result.brief, LIVER))
        rows["Confidence (expected Dice)"] = f"{result.confidence:.2f}"
    if LIVER.name in result.mean_hu:
        rows["Mean attenuation of the liver"] = f"{result.mean_hu[LIVER.name]:.0f} HU{kind}"
    if result.liver_minus_spleen_hu is not None:
        ratio = f"ratio {result.liver_to_spleen_ratio:.2f}, " if result.liver_to_spleen_ratio else ""
        rows["Liver-to-spleen attenuation"] = f"{ratio}difference {result.liver_minus_spleen_hu:+.0f} HU{kind}"
        notes.append(_STEATOSIS)
    rows["Model"] = html.escape(result.model)
    parts = ["<table>", *(f"<tr><th>{name}<td>{value}" for name, value in rows.items()), "</table>"]
    if several:
        parts += [_ORGAN_HEADINGS.format(kind), *(_organ(result, organ) for organ in result.findings), "</table>"]
        notes += [EXPERIMENTAL] if result.experimental else []
    parts += ["<ul>", *(f"<li>{html.escape(note)}" for note in notes), "</ul>"]
    pictures = {"Outline in three planes": result_in_planes(result)}
    if found := {organ: one.probability for organ, one in result.findings.items() if one.probability}:
        pictures["3-D view"] = shaded_views(found)
    parts += [
        f"<section><h2>{html.escape(title)}</h2>{embedded(picture, title)}</section>"
        for title, picture in pictures.items()
    ]
    write_page(
        path,
        title or ("Organ segmentation" if several else "Liver segmentation"),
        "\n".join(parts),
        f"{origin(result.brief).capitalize()}.",
    )


def _organ(result: Result, organ: Structure) -> str:
    swatch = f'<span class="swatch" style="background: rgb{organ.colour}"></span>'
    dice, mean_hu = result.findings[organ].confidence, result.mean_hu.get(organ.name)
    cells = (
        "" if mean_hu is None else f"{mean_hu:.0f} HU",
        f"{dice:.2f}" if dice else "",
        result.organ_status[organ.name],
    )
    return f"<tr><th>{swatch}{organ.title}<td>{volume_text(result.brief, organ)}<th>{'<th>'.join(cells)}"
