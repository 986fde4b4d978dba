"""The attributes that a result has for its layers. Each is empty without them; docs/layers.md describes them."""

import functools
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import SimpleITK as sitk

from ..findings import Finding, SignOff, Status
from ..scan.layout import Layout
from ..structures import LIVER, Structure

if TYPE_CHECKING:  # so that the liver alone never waits for them
    from .inside import Inside
    from .lesion_list import Lesion

_LAYERS = "layer_status", "layer_reasons", "experimental_layers", "edited_layers", "confirmed"


class LayerFigures(ABC):
    findings: dict[Structure, Finding]
    sign_off: SignOff | None
    inside: "Inside | None"
    unsigned: tuple[str, ...]

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @property
    @abstractmethod
    def organ_status(self) -> dict[str, Status]: ...

    @functools.cached_property
    def layers(self) -> dict[str, sitk.Image]:
        return (
            {name: self.layout.to_image(own.labels) for name, own in self.inside.layers.items()} if self.inside else {}
        )

    @property
    def layer_status(self) -> dict[str, Status]:
        return {name: state for name, (state, _) in self._layer_verdicts.items()}

    @property
    def layer_reasons(self) -> dict[str, list[str]]:
        return {name: reasons for name, (_, reasons) in self._layer_verdicts.items()}

    @functools.cached_property
    def _layer_verdicts(self) -> dict[str, tuple[Status, list[str]]]:
        return (
            self.inside.verdicts(self.findings[LIVER], self.organ_status[LIVER.name] != "ok", self.confirmed)
            if self.inside
            else {}
        )

    @property
    def experimental_layers(self) -> list[str]:
        return list(filter(self.inside.is_experimental, self.inside.layers)) if self.inside else []

    @property
    def edited_layers(self) -> list[str]:
        return [name for name, own in self.inside.layers.items() if own.edited] if self.inside else []

    @property
    def confirmed(self) -> list[str]:
        """The organs and layers that the sign-off is of."""
        names = [*(organ.name for organ in self.findings), *(self.inside.layers if self.inside else ())]
        return [name for name in names if name not in self.unsigned] if self.sign_off else []

    @property
    def segments_ml(self) -> dict[int, float]:
        return self.inside.totals_ml["segments_ml"] if self.inside else {}

    @property
    def sections_ml(self) -> dict[str, float]:
        return self.inside.totals_ml["sections_ml"] if self.inside else {}

    @property
    def halves_ml(self) -> dict[str, float]:
        return self.inside.totals_ml["halves_ml"] if self.inside else {}

    @property
    def lesions(self) -> "list[Lesion]":
        return self.inside.lesions if self.inside else []

    @property
    def layer_summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _LAYERS} | self.inside.figures() if self.inside else {}
