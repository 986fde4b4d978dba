"""A planned resection, and its figures."""

from __future__ import annotations

import functools
import os
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..scan.volume import Volume
from .cuts import Cut, numerals
from .ground import Ground, Surface
from .standards import FORMULAS, Body
from .wording import remnant_text

if TYPE_CHECKING:
    from ..result import Result

_OUTLINE_POINTS = 1.5  # by which the liver's own outline may put a remnant off
_LESION_ERROR = 0.25  # of the volume of the lesions
_SPARED_MM = 6.0  # a vein that runs no deeper than this in the resection can be kept along the cut
_LEAST_CUT_OFF = 0.1  # of the remnant; less is within the error of the trees
_FIGURES = (
    "remnant_ml remnant_percent remnant_percent_range resected_ml standard_liver_ml remnant_percent_of_standard "
    "remnant_percent_of_standard_range remnant_to_weight_percent remnant_to_weight_percent_range "
    "graft_to_recipient_percent graft_to_recipient_percent_range remnant_ml_range least_margin_mm confirmed warnings"
)
Range = tuple[float, float]


@dataclass(frozen=True)
class Part:
    """The remnant or the resection."""

    total_ml: float
    without_lesions_ml: float
    without_lesions_or_veins_ml: float


@dataclass(frozen=True)
class LesionFate:
    number: int
    fate: Literal["stays", "cut through", "removed"]
    margin_mm: float | None  # of one that is removed


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What a cut would leave. It never says that an operation is safe. docs/planning.md describes each attribute.

    Every ratio leaves the lesions out, and each is None for a liver that the scan does not show whole.
    """

    result: Result
    cut: Cut
    body: Body
    ground: Ground

    def __post_init__(self) -> None:
        if not self._volumes_ml.sum(axis=(1, 2)).all():
            raise InputError(
                "This cut removes none of the liver, or all of it; move the plane, or name other segments."
            )

    @property
    def remnant(self) -> Part:
        return self._part(0)

    @property
    def resection(self) -> Part:
        return self._part(1)

    @property
    def remnant_ml(self) -> float:
        return self.remnant.without_lesions_ml

    @property
    def resected_ml(self) -> float:
        return self.resection.without_lesions_ml

    @property
    def remnant_ml_range(self) -> Range:
        low, high = self._range_ml
        return round(low), round(high)

    @property
    def remnant_percent(self) -> float | None:
        return self._percent(self.remnant_ml, self._liver_ml, 1)

    @property
    def remnant_percent_range(self) -> Range | None:
        """For segments, it held the reference in nine of ten plans on unseen patients; a plane's is untested."""
        return self._percents(self._range_ml, self._liver_ml, 1)

    @property
    def standard_liver_ml(self) -> dict[str, float]:
        return {name: round(volume_ml, 1) for name, volume_ml in self.body.standard_liver_ml.items()}

    @property
    def remnant_percent_of_standard(self) -> dict[str, float | None]:
        return {name: self._percent(self.remnant_ml, whole_ml, 1) for name, whole_ml in self.standard_liver_ml.items()}

    @property
    def remnant_percent_of_standard_range(self) -> dict[str, Range | None]:
        return {name: self._percents(self._range_ml, whole_ml, 1) for name, whole_ml in self.standard_liver_ml.items()}

    @property
    def remnant_to_weight_percent(self) -> float | None:
        return self._percent(self.remnant_ml, 1000 * (self.body.weight_kg or 0), 2)

    @property
    def remnant_to_weight_percent_range(self) -> Range | None:
        return self._percents(self._range_ml, 1000 * (self.body.weight_kg or 0), 2)

    @property
    def graft_to_recipient_percent(self) -> float | None:
        """The graft is the resection, at 1 g/mL."""
        return self._percent(self.resected_ml, 1000 * (self.body.recipient_kg or 0), 2)

    @property
    def graft_to_recipient_percent_range(self) -> Range | None:
        low, high = self._range_ml
        return self._percents((self._liver_ml - high, self._liver_ml - low), 1000 * (self.body.recipient_kg or 0), 2)

    @functools.cached_property
    def lesions(self) -> list[LesionFate]:
        fates, half_voxel_mm = [], self.ground.segments.grid.spacing.min() / 2
        for number, edge in self.ground.lesion_edges.items():
            kept_ml, removed_ml = self._volumes_ml[:, number].sum(axis=1)
            if kept_ml or not self._surface.area_mm2:
                fates.append(
                    LesionFate(number, "removed" if not kept_ml else "cut through" if removed_ml else "stays", None)
                )
            else:
                margin_mm = max(float(self._surface.distances_to(edge).min()) - half_voxel_mm, 0)
                fates.append(LesionFate(number, "removed", round(margin_mm, 1)))
        return fates

    @property
    def least_margin_mm(self) -> float | None:
        return min((one.margin_mm for one in self.lesions if one.margin_mm is not None), default=None)

    @functools.cached_property
    def cut_off_ml(self) -> dict[str, float]:
        """For each vein that was found: how much of the remnant would lose it."""
        return {
            name: round(self.remnant_ml * sites.shape[1] / max(int(self._is_kept.sum()), 1))
            for name, sites in self._cut_off.items()
        }

    @property
    def confirmed(self) -> dict[str, bool]:
        """What a person has reviewed, as it is now."""
        own = self.result.confirmed
        return {"liver": "liver" in own, "boundaries": "segments" in own, "lesions": "lesions" in own}

    @functools.cached_property
    def warnings(self) -> list[str]:
        result, warnings = self.result, []
        for fate, words in ("stays", "would stay in the remnant"), ("cut through", "would be cut through"):
            if numbers := [str(one.number) for one in self.lesions if one.fate == fate]:
                warnings.append(f"Lesion{'s' * (len(numbers) > 1)} {', '.join(numbers)} {words}.")
        for name, volume_ml in self.cut_off_ml.items():
            if volume_ml >= _LEAST_CUT_OFF * max(self.remnant_ml, 1):
                counts = np.bincount(self.ground.segments.at(self._cut_off[name]), minlength=9)[1:]
                where = numerals(
                    (np.flatnonzero(counts > 0.2 * counts.sum()) + 1).tolist() or [int(counts.argmax()) + 1]
                )
                lost = "portal branch" if name == "portal vein" else name
                warnings.append(
                    f"About {round(volume_ml, -1):.0f} mL of the remnant, in segment {where}, may lose its {lost}."
                )
        if len(self.cut_off_ml) < 2:
            warnings.append("Not all veins were found, so the remnant's inflow and outflow are not fully checked.")
        if result.main.partial:
            warnings.append("The scan does not show the whole liver, so no percentage is given.")
        if not self.lesions:
            warnings += result.layer_reasons.get("lesions", ["Lesions were not looked for."])
        return [
            *warnings,
            *result.organ_reasons["liver"],
            *(result.layer_reasons["segments"] if self.cut.segments else ()),
        ]

    @functools.cached_property
    def labelled(self) -> Volume:
        return self.ground.labelled(self.cut)

    @functools.cached_property
    def labels(self) -> sitk.Image:
        """1 for the remnant and 2 for the resection, on the grid of the result's labels."""
        return self.result.layout.to_image(self.labelled)

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "title": self.cut.title,
            "operation": self.cut.operation,
            **asdict(self.cut),
            **asdict(self.body),
            **{name: getattr(self, name) for name in _FIGURES.split()},
            "remnant": asdict(self.remnant),
            "resection": asdict(self.resection),
            "formulas": {name: FORMULAS[name] for name in self.standard_liver_ml},
            "lesions": list(map(asdict, self.lesions)),
            "cut_off_ml": self.cut_off_ml,
            "limits": list(map(asdict, self.body.limits)),
        }

    def remnant_in_words(self) -> str:
        return remnant_text(self.summary())

    def save(
        self, path: str | os.PathLike[str], *, rtstruct: bool = False, title: str = "", overwrite: bool = False
    ) -> None:
        """As `Result.save`, with the remnant and the resection first; .html is the page for a tumour board."""
        replace(self.result, planned=self).save(path, rtstruct=rtstruct, title=title, overwrite=overwrite)

    def __repr__(self) -> str:
        return f"Plan({self.cut.title}: {self.remnant_in_words()})"

    @functools.cached_property
    def _volumes_ml(self) -> np.ndarray:
        return self.ground.volumes_ml(self.cut)

    @functools.cached_property
    def _surface(self) -> Surface:
        return self.ground.surface(self.cut)

    @property
    def _liver_ml(self) -> float:
        return self.remnant_ml + self.resected_ml

    @functools.cached_property
    def _range_ml(self) -> Range:
        """A boundary is off by some mm over all its area. A plane lies where it was put."""
        boundary_ml = self.ground.inside.host.usual.cut_mm * self._surface.area_mm2 / 1000 if self.cut.segments else 0
        (kept_ml, removed_ml), share = (
            self._volumes_ml[:, 1:].sum(axis=(1, 2)),
            self.remnant_ml / max(self._liver_ml, 1),
        )
        lesions_ml = _LESION_ERROR * ((1 - share) * kept_ml + share * removed_ml)
        error_ml = float(np.linalg.norm([boundary_ml, lesions_ml, _OUTLINE_POINTS / 100 * self._liver_ml]))
        error_ml *= self.ground.inside.host.usual.leeway
        return max(self.remnant_ml - error_ml, 0), min(self.remnant_ml + error_ml, self._liver_ml)

    @functools.cached_property
    def _is_kept(self) -> np.ndarray:
        return ~self._surface.removes(self.ground.inside.host.sides.points)

    @functools.cached_property
    def _cut_off(self) -> dict[str, np.ndarray]:
        """By vein: points of the remnant."""

        def is_cut(points: np.ndarray) -> np.ndarray:
            is_removed = self._surface.removes(points)
            is_removed[is_removed] = self._surface.distances_to(points[:, is_removed], _SPARED_MM) > _SPARED_MM
            return is_removed

        return {tree.vein.name: tree.cut_off(is_cut, self._is_kept) for tree in self.ground.trees}

    def _part(self, side: int) -> Part:
        own = self._volumes_ml[side]
        return Part(*(round(float(one.sum()), 1) for one in (own, own[0], own[0, 0])))

    def _percent(self, part: float, whole: float, digits: int) -> float | None:
        return round(100 * part / whole, digits) if whole and not self.result.main.partial else None

    def _percents(self, ends: Range, whole: float, digits: int) -> Range | None:
        low, high = (self._percent(end, whole, digits) for end in ends)
        return None if low is None or high is None else (low, high)
