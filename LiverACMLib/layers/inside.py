"""The layers of one result, their figures, and how far to trust each."""

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..findings import Click, Finding, Status
from ..review.layer_files import Drawn
from ..review.stamps import digest_of
from ..scan.parallel import each
from ..scan.volume import Volume, tight
from ..stages.layers.boundaries import BOUNDARIES
from ..structures import HALVES, LAYERS, MOST_LESIONS, SECTIONS, Structure, in_layer, numbered_lesion
from . import layer
from .host import Host
from .layer import Layer
from .lesion_list import Lesion, lesions_in

_GROUPS: dict[str, Mapping[Any, Iterable[int]]] = {
    "segments_ml": {number: [number] for number in range(1, 9)},
    "sections_ml": SECTIONS,
    "halves_ml": HALVES,
}
_DEFORMING_PERCENT = 20  # of the liver in lesions
_LEAST_BEYOND_ML = 0.5
_BEYOND = "Some of a lesion was drawn outside the liver, and is not counted; add it to the liver if it belongs there."
_ODD = "The liver's shape is unusual, as after a resection: segments may be misplaced, or drawn where none is left."
_NOT_PORTAL = "Outside the portal phase, more lesions are missed, and dark veins are often taken for them."
_NO_LIVER = "There is no liver to look in."
_UNSEEN = {
    "both": "The veins cannot be seen, as without contrast or in the arterial phase, so they are left empty.",
    "one": "The {} cannot be seen in this phase, so it is left empty.",
}
_DENSE = "The liver holds dense material, as after an embolisation, which may have been taken for veins."
_CANDIDATES = "The lesions are candidates for a person to confirm, and others may have been missed."
_NO_CANDIDATE = "No candidate for a lesion was found. That does not rule out a tumour."


@dataclass(frozen=True, eq=False)
class Inside:
    host: Host
    layers: Mapping[str, Layer]

    def adding(self, names: Iterable[str]) -> "Inside":
        if missing := [name for name in dict.fromkeys(names) if name not in self.layers]:
            self.host.prepare()
        return self.replacing(each(lambda name: layer.found(name, self.host), missing))

    def replacing(self, layers: Iterable[Layer]) -> "Inside":
        own = {**self.layers, **{one.name: one for one in layers}}
        return Inside(self.host, {name: own[name] for name in LAYERS if name in own})

    def taking(self, drawn: Mapping[str, Drawn]) -> "Inside":
        return self.replacing(layer.given(name, own.labels, own.edited, self.host) for name, own in drawn.items())

    def with_tumours(self, drawn: Volume) -> "Inside":
        """A person's own outlines join the lesions, if those were asked for."""
        if "lesions" not in self.layers or not self.host.clipped(drawn).voxels.any():
            return self
        return self.taking({"lesions": Drawn(layer.united([self.layers["lesions"].labels, drawn]), True)})

    def following(self, liver: Volume) -> "Inside":
        if digest_of(liver) == digest_of(self.host.liver):
            return self
        host = replace(self.host, liver=tight(liver))
        return Inside(host, {name: layer.followed(own, self.host.liver, host) for name, own in self.layers.items()})

    def clicked(self, name: str, value: int | None, click: Click) -> "Inside":
        """`value` is a segment's number, if the click names one."""
        if name not in self.layers:
            raise InputError(f"This result has no {name}; ask for that layer first.")
        if name == "veins":
            raise InputError("A click cannot correct the veins; paint them in Segment Editor.")
        if name == "lesions":
            return self.replacing([layer.with_lesion_click(self.layers[name], click, self.host)])
        return self.replacing([layer.with_segment_click(self.layers[name], click, value, self.host)])

    def left_out(self, name: str, click: Click) -> Volume | None:
        """The mask of a lesion that is clicked outside the liver but reaches into it, as one at its edge often does."""
        if name != "lesions" or name not in self.layers or not click.inside or self.host.liver.value_at(click.voxel):
            return None
        point = np.multiply(click.voxel, self.host.liver.grid.spacing)
        if self.host.is_empty or not self.host.interior.inside.at(point[:, None])[0]:
            return None
        lesion = layer.lesion_at(click, self.host, is_clipped=False)
        return lesion if self.host.clipped(lesion).voxels.any() else None

    def structures(self, name: str) -> list[Structure]:
        return [numbered_lesion(one.number) for one in self.lesions] if name == "lesions" else in_layer(name)

    @functools.cached_property
    def volumes_ml(self) -> dict[str, dict[int, float]]:
        """By layer, and by value in it."""
        voxel_ml = self.host.scan.layout.millilitres(np.ones(1))
        counts = {name: own.labels.counts() for name, own in self.layers.items()}
        return {
            name: {one.value: float(own[one.value] * voxel_ml) for one in self.structures(name)}
            for name, own in counts.items()
        }

    @functools.cached_property
    def lesions(self) -> list[Lesion]:
        if "lesions" not in self.layers or self.host.is_empty:
            return []
        segments = self.layers["segments"].labels if "segments" in self.layers else None
        return lesions_in(
            self.layers["lesions"].labels,
            segments or (self.host.segments if self.host.model.sides else None),
            self.host.scan,
        )

    @property
    def totals_ml(self) -> dict[str, dict[Any, float]]:
        """Of the segments and their groups; empty if those were not asked for."""
        own = self.volumes_ml.get("segments")
        return {
            kind: {name: round(sum(own[number] for number in group), 1) for name, group in groups.items() if own}
            for kind, groups in _GROUPS.items()
        }

    def is_experimental(self, name: str) -> bool:
        return name not in self.host.model.scores or self.host.model.scores[name].experimental

    def verdicts(
        self, liver: Finding, is_liver_doubted: bool, confirmed: Collection[str]
    ) -> dict[str, tuple[Status, list[str]]]:
        return {name: self._verdict(name, liver, is_liver_doubted, name in confirmed) for name in self.layers}

    def _verdict(
        self, name: str, liver: Finding, is_liver_doubted: bool, is_confirmed: bool
    ) -> tuple[Status, list[str]]:
        if self.host.is_empty:
            return "absent", [_NO_LIVER]
        if name == "lesions":
            crowded = [f"Lesion {MOST_LESIONS} stands for all that are smaller."] * (len(self.lesions) == MOST_LESIONS)
            reasons = [_CANDIDATES] * (not is_confirmed) if self.lesions else [_NO_CANDIDATE]
            reasons += [_NOT_PORTAL] * ("veins" in self.host.model.scores and not (is_confirmed or self.host.trees))
            beyond = self.layers[name].beyond
            is_beyond = bool(beyond and self.host.scan.layout.millilitres(beyond.voxels) > _LEAST_BEYOND_ML)
            return "ok" if is_confirmed and not is_beyond else "review", reasons + crowded + [_BEYOND] * is_beyond
        if name == "segments":
            reasons = list(self._about_segments(liver, is_liver_doubted))
            return "review" if reasons else "ok", reasons
        unseen = [tree.name for tree in in_layer(name) if not self.volumes_ml[name][tree.value]]
        if len(unseen) == len(in_layer(name)):
            return "absent", [_UNSEEN["both"]]
        reasons = [_UNSEEN["one"].format(tree) for tree in unseen]
        reasons += [_DENSE] * self.host.has_dense_material
        return "review" if reasons else "ok", reasons

    def figures(self) -> dict[str, Any]:
        """As the summary has them."""
        figures: dict[str, Any] = {}
        if segments := self.layers.get("segments"):
            placed_by = segments.partition.placed_by if segments.partition else ()
            figures |= self.totals_ml
            figures["boundaries"] = {one.name: by for one, by in zip(BOUNDARIES, placed_by, strict=False)}
        if "veins" in self.layers:
            figures["veins_ml"] = {one.name: round(self.volumes_ml["veins"][one.value], 1) for one in in_layer("veins")}
        if "lesions" in self.layers:
            total_ml = sum(self.volumes_ml["lesions"].values())
            figures |= {"lesions": list(map(asdict, self.lesions)), "lesions_ml": round(total_ml, 1)}
            figures["lesions_percent"] = round(self._percent(self.layers["lesions"].labels), 1)
        return figures

    def _percent(self, mask: Volume) -> float:
        return float(100 * np.count_nonzero(mask.voxels) / max(int(np.count_nonzero(self.host.liver.voxels)), 1))

    def _about_segments(self, liver: Finding, is_liver_doubted: bool) -> Iterator[str]:
        host, own = self.host, self.layers.get("lesions")
        lesions = own.labels if own else host.lesions if "lesions" in host.model.scores else None
        if liver.partial:
            yield "The scan does not show the whole liver, so its segments and their volumes are unreliable."
        elif "odd shape" in liver.concerns or host.is_odd or not all(self.volumes_ml["segments"].values()):
            yield _ODD
        elif is_liver_doubted:
            yield "The segments rest on an outline of the liver that needs a close look."
        if lesions and self._percent(lesions) > _DEFORMING_PERCENT:
            yield "Large lesions deform the liver, so the boundaries of its segments may be far off."
