"""What a segmentation returns."""

import functools
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import SimpleITK as sitk

from ..labels import LIVER, ORGANS, Organ, caveat, organs_in, volume_text
from ..scan.filters import blur
from ..scan.oriented import Layout
from ..scan.resample import resample
from ..scan.source import Provenance
from ..scan.volume import FULL, Volume
from .places import Place

Status = Literal["ok", "review", "absent"]


@dataclass(frozen=True, eq=False)
class Result:
    """The labels of one scan and how far to trust them.

    `status` is "ok", "review" (look closely; `reasons` says where and why) or "absent" (no liver; the mask is empty).
    `confidence` is the liver's expected Dice, and `organ_confidence` that of each other organ that was found.
    `partial` names the organs that the scan's edge cuts off, and `experimental`
    those whose accuracy is too low or too little measured.
    """

    labels: sitk.Image = field(repr=False)
    volumes_ml: dict[str, float]
    status: Status
    confidence: float
    reasons: list[str]
    partial: list[str]
    uncertain_places: list[Place]
    model: str
    # What the images and the exports are made from; not for users.
    maps: dict[int, Volume] = field(repr=False)  # probabilities, by label
    doubt_map: Volume = field(repr=False)
    layout: Layout = field(repr=False)
    experimental: list[str] = field(default_factory=list)
    organ_confidence: dict[str, float] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance, repr=False)

    @property
    def notes(self) -> list[str]:
        """What a user should know of the input, though it is no cause for review."""
        return list(self.provenance.notes)

    @property
    def image_kind(self) -> str:
        """Such as "virtual unenhanced", for an image computed from a spectral scan; empty for an ordinary CT."""
        return self.provenance.image_kind

    @functools.cached_property
    def probability(self) -> sitk.Image:
        """The liver's probability as float32 on the input's grid, made on first use; 0.5 is the labels' edge."""
        part = on_scan_grid(self.maps[LIVER], self.layout)
        return self.layout.to_image(part.with_voxels(part.voxels / np.float32(FULL)))

    @functools.cached_property
    def uncertainty(self) -> sitk.Image:
        """From 0 to 1, how unsure the model is: float32 on a 3 mm grid around the liver, in the input's space."""
        lumps = blur(self.doubt_map, 3)  # unblurred, the thin doubt along every edge would hide them
        return self.layout.placed(lumps.with_voxels(lumps.voxels / np.float32(FULL)))

    def summary(self) -> dict[str, Any]:
        """All but the images, ready for JSON."""
        names = "status", "volumes_ml", "partial", "experimental", "confidence", "organ_confidence", "reasons", "model"
        places = [asdict(place) for place in self.uncertain_places]
        others = {"notes": self.notes, "image_kind": self.image_kind, "uncertain_places": places, "legend": self.legend}
        return {name: getattr(self, name) for name in names} | others

    @property
    def organs(self) -> list[Organ]:
        return organs_in(vars(self))

    @property
    def legend(self) -> dict[str, dict[str, Any]]:
        return {
            organ.name: {"label": organ.label, "colour": list(organ.colour), "snomed_ct": organ.code[0]}
            for organ in self.organs
        }

    def reviewed_for(self, reasons: list[str]) -> "Result":
        return replace(self, status="review", reasons=reasons + self.reasons) if reasons else self

    def caveat(self, organ: Organ = ORGANS[LIVER]) -> str:
        return caveat(vars(self), organ)

    def volume_text(self, organ: Organ = ORGANS[LIVER]) -> str:
        return volume_text(vars(self), organ)

    def headline(self) -> str:
        """A line for the liver, and one for each other organ."""
        liver = f"Liver {self.volume_text()}, status {self.status}, expected Dice {self.confidence:.2f}"
        expected = {name: f", expected Dice {dice:.2f}" for name, dice in self.organ_confidence.items()}
        others = [f"{organ.title} {self.volume_text(organ)}{expected.get(organ.name, '')}" for organ in self.organs[1:]]
        return "\n".join(["No liver found" if self.status == "absent" else liver, *others])


def on_scan_grid(volume: Volume, layout: Layout, least: int = 1) -> Volume:
    """Interpolate onto the scan's own voxels, in the box where `volume` reaches `least`."""
    bounds = volume.bounds_above(least, volume.grid.spacing.max() + layout.grid.spacing.max() / 2)
    low, high = bounds or (volume.grid.origin, volume.grid.origin)
    inside = np.maximum(low, volume.grid.bounds[0] - 0.5), np.minimum(high, volume.grid.bounds[1] + 0.5)
    return resample(volume, layout.grid.crop(layout.grid.box_between(*inside)))
