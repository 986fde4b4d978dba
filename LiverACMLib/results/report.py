"""The one-page report of a scan."""

import html
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..labels import LIVER, SPLEEN, Organ
from ..scan.volume import HALF
from .pages import embedded, status_badge, write_page
from .picture import result_in_planes
from .result import Result
from .shading import shaded_views

_EXPERIMENTAL = "Experimental: this organ's accuracy is below its target, or was measured on fewer than five scans."
_ORGAN_HEADINGS = '<table class="organs"><tr><th>Organ<th>Volume<th>Expected Dice<th>SNOMED CT'
_STEATOSIS = "The usual limits for steatosis hold only for scans without contrast."


def write_report(result: Result, ct: sitk.Image, path: Path) -> None:
    labels, voxels = sitk.GetArrayViewFromImage(result.labels), sitk.GetArrayViewFromImage(ct)
    mean_hu = {
        organ.label: float(np.nanmean(voxels[labels == organ.label], dtype=float))
        for organ in result.organs
        if result.volumes_ml[organ.name] and organ.label in (LIVER, SPLEEN)
    }
    rows, notes = {"Status": status_badge(result.status)}, [*result.reasons, *result.notes]
    kind = f" ({html.escape(result.image_kind)} image)" if result.image_kind else ""
    several = len(result.organs) > 1
    if LIVER in mean_hu and not several:
        rows["Liver volume, with tumours and vessels"] = html.escape(result.volume_text())
        rows["Confidence (expected Dice)"] = f"{result.confidence:.2f}"
    if LIVER in mean_hu:
        rows["Mean attenuation of the liver"] = f"{mean_hu[LIVER]:.0f} HU{kind}"
    if len(mean_hu) == 2:
        rows["Liver-to-spleen attenuation"] = _liver_to_spleen(mean_hu[LIVER], mean_hu[SPLEEN]) + kind
        notes.append(_STEATOSIS)
    rows["Model"] = html.escape(result.model)
    parts = ["<table>", *(f"<tr><th>{name}<td>{value}" for name, value in rows.items()), "</table>"]
    if several:
        parts += [_ORGAN_HEADINGS, *(_organ(result, organ) for organ in result.organs), "</table>"]
        notes += [_EXPERIMENTAL] if result.experimental else []
    parts += ["<ul>", *(f"<li>{html.escape(note)}" for note in notes), "</ul>"]
    pictures = {"Outline in three planes": result_in_planes(ct, result)}
    if found := {label: organ for label, organ in result.maps.items() if organ.voxels.max() >= HALF}:
        pictures["3-D view"] = shaded_views(found)
    parts += [
        f"<section><h2>{html.escape(title)}</h2>{embedded(picture, title)}</section>"
        for title, picture in pictures.items()
    ]
    write_page(path, "Organ segmentation" if several else "Liver segmentation", "\n".join(parts))


def _liver_to_spleen(liver_hu: float, spleen_hu: float) -> str:
    ratio = f"ratio {liver_hu / spleen_hu:.2f}, " if spleen_hu >= 1 else ""
    return f"{ratio}difference {liver_hu - spleen_hu:+.0f} HU (spleen {spleen_hu:.0f} HU)"


def _organ(result: Result, organ: Organ) -> str:
    swatch = f'<span class="swatch" style="background: rgb{organ.colour}"></span>'
    dice = result.confidence if organ.label == LIVER else result.organ_confidence.get(organ.name)
    expected = f"{dice:.2f}" if dice else ""
    return f"<tr><th>{swatch}{organ.title}<td>{result.volume_text(organ)}<th>{expected}<th>{organ.code[0]}"
