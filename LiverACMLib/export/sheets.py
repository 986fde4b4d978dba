"""A result as the writers see it: some label maps, each with its structures and what is to be said of them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ..captions import Summary
from ..painting import map_of
from ..review.stamps import digest_of
from ..scan.filters import blur
from ..scan.resample import resample
from ..scan.volume import Volume, as_bytes, tight
from ..structures import Structure, in_layer, named

if TYPE_CHECKING:
    from ..planning.plan import Plan
    from ..result import Result


@dataclass(frozen=True, eq=False)
class Sheet:
    """`brief` is a summary of its own structures, as captions take one. `labels` is a crop of the scan's grid."""

    name: str
    structures: list[Structure]
    brief: Summary
    labels: Volume
    image_of: Callable[[], sitk.Image]

    def mask(self, structure: Structure) -> Volume:
        return tight(self.labels.with_voxels(self.labels.voxels == structure.value))

    @functools.cached_property
    def together(self) -> Volume:
        """A smooth map of all its structures."""
        padded = self.labels.with_voxels((self.labels.voxels > 0).view(np.uint8)).padded(1)
        return blur(resample(padded, padded.grid.with_spacing(1.5), window=(0, 1)).padded(2))

    @functools.cached_property
    def digests(self) -> dict[str, str]:
        return {one.name: digest_of(self.mask(one)) for one in self.structures}


def sheets_of(result: Result) -> list[Sheet]:
    """The first is what the output is about: a plan, if there is one, or else the organs."""
    organs = Sheet("labels", list(result.findings), result.brief, result.labelled(), lambda: result.labels)
    layers = [sheet_of_layer(result, name) for name in result.layer_status]
    return [*([sheet_of_plan(result.planned)] if result.planned else []), organs, *layers]


def sheet_of_layer(result: Result, name: str, merged: bool = False) -> Sheet:
    """With `merged`, all lesions are one structure. So they are if there is none, or a file could not say so."""
    assert result.inside
    inside, layer = result.inside, result.inside.layers[name]
    volumes_ml = {one: inside.volumes_ml[name].get(one.value, 0.0) for one in inside.structures(name) or in_layer(name)}
    labels = layer.labels
    if merged and name == "lesions":
        labels, volumes_ml = labels.with_voxels(labels.voxels.clip(max=1)), {named(name): sum(volumes_ml.values())}
    brief = _brief(result, volumes_ml, result.layer_status[name], layer.edited, inside.is_experimental(name))
    brief["reviewed"] = result.reviewed if name in result.confirmed else None
    return Sheet(
        name, list(volumes_ml), brief, labels, lambda: result.layout.to_image(labels) if merged else result.layers[name]
    )


def smooth_map(result: Result, sheet: Sheet, structure: Structure) -> Volume | None:
    """For a surface. Smoothing would break thin veins, so they get some back."""
    if sheet.name == "labels":
        return result.findings[structure].probability if structure in result.findings else None
    own = map_of(sheet.labels, structure.value, result.layout)
    if own is None or sheet.name == "lesions":
        return own
    if sheet.name == "veins":
        return own.with_voxels(as_bytes(1.9 * own.voxels))
    # A part takes its outer surface from the liver's own map, which has no steps from thick slices.
    assert result.main.probability
    liver, whole = (resample(one, own.grid).voxels for one in (result.main.probability, sheet.together))
    return own.with_voxels(as_bytes(np.minimum(own.voxels / np.maximum(whole, np.float32(1)), 1) * liver))


def sheet_of_plan(plan: Plan) -> Sheet:
    result, volumes_ml = (
        plan.result,
        dict(zip(in_layer("plan"), (plan.remnant.total_ml, plan.resection.total_ml), strict=True)),
    )
    brief = _brief(result, volumes_ml, "review", bool(result.edited or result.edited_layers), False)
    brief |= {"reviewed": None, "figure": plan.remnant_in_words()}  # a sign-off is of outlines, never of an operation
    return Sheet("plan", list(volumes_ml), brief, plan.labelled, lambda: plan.labels)


def _brief(
    result: Result, volumes_ml: dict[Structure, float], status: str, is_edited: bool, is_experimental: bool
) -> dict[str, object]:
    names = [one.name for one in volumes_ml]
    return {
        "status": status,
        "volumes_ml": {one.name: round(volume_ml, 1) for one, volume_ml in volumes_ml.items()},
        "edited": names * is_edited,
        "experimental": names * is_experimental,
        "partial": names * result.main.partial,
        "model": result.model,
    }
