"""The one-page report of a scan."""

import html
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .pages import embedded, status_badge, write_page
from .picture import ORANGE, shaded_views, three_planes
from .result import Result


def write_report(result: Result, ct: sitk.Image, path: Path) -> None:
    liver = sitk.GetArrayViewFromImage(ct)[sitk.GetArrayViewFromImage(result.labels).view(bool)]
    rows = {"Status": status_badge(result.status)}
    if liver.size:
        rows["Liver volume, with tumours and vessels"] = html.escape(result.volume_text())
        rows["Mean attenuation"] = f"{np.nanmean(liver, dtype=float):.0f} HU"
        rows["Confidence (expected Dice)"] = f"{result.confidence:.2f}"
    rows["Model"] = html.escape(result.model)
    parts = ["<table>", *(f"<tr><th>{name}<td>{value}" for name, value in rows.items()), "</table>"]
    parts += ["<ul>", *(f"<li>{html.escape(reason)}" for reason in result.reasons), "</ul>"]
    pictures = {"Outline in three planes": three_planes(ct, [(result.labels, ORANGE)])}
    if liver.size:
        pictures["3-D view"] = shaded_views(result.liver_map)
    parts += [
        f"<section><h2>{html.escape(title)}</h2>{embedded(picture, title)}</section>"
        for title, picture in pictures.items()
    ]
    write_page(path, "Liver segmentation", "\n".join(parts))
