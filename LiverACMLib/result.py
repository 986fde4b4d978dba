"""What a segmentation returns."""

import functools
import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import SimpleITK as sitk

from . import captions
from .errors import InputError
from .export import formats
from .findings import Click, Finding, Reason, SignOff, Status
from .layers.figures import LayerFigures
from .model import Model, ModelChoice, bundled
from .painting import on_scan_grid
from .request import layers_for
from .review import checks, status
from .review.clicks import Correction, Points, clicks_at
from .review.places import Place, uncertain_places
from .review.stamps import digest_of
from .scan.attenuation import mean_under
from .scan.filters import blur
from .scan.layout import Layout
from .scan.parallel import using_threads
from .scan.source import Source
from .scan.volume import FULL, HALF, Volume, tight
from .stages.anatomy import Anatomy
from .stages.clicks import ClickModel
from .structures import LIVER, SPLEEN, STRUCTURES, OrganChoice, Structure, organs_named, part_named

if TYPE_CHECKING:  # elsewhere imported when needed, so that the liver alone never waits for them
    from .layers.inside import Inside
    from .planning.cuts import Plane, Removal
    from .planning.ground import Ground
    from .planning.plan import Plan

_BRIEF = "status", "organ_status", "volumes_ml", "partial", "experimental", "edited", "reviewed", "model"
_TRUST = "confidence", "organ_confidence", "reasons", "organ_reasons", "notes"
_ATTENUATION = "mean_hu", "liver_to_spleen_ratio", "liver_minus_spleen_hu", "image_kind"


@dataclass(frozen=True, eq=False, repr=False)
class Result(LayerFigures):
    """The labels of one scan and how far to trust them. It keeps the scan, so that it can be saved in any format.

    `status` is "ok", "review" (look closely; `reasons` says where and why) or "absent" (no liver; its mask is empty).
    docs/reference.md describes each attribute.
    """

    labels: sitk.Image
    findings: dict[Structure, Finding]
    causes: tuple[Reason, ...]
    model: str
    source: Source
    anatomy: Anatomy
    given: tuple[Reason, ...] = ()  # those of the causes that cannot be told from the findings
    sign_off: SignOff | None = None
    click_model: ClickModel | None = None  # the bundled one by default
    inside: "Inside | None" = None  # the liver's layers
    unsigned: tuple[str, ...] = ()  # those of them that were found after the labels were drawn, or signed off
    planned: "Plan | None" = None  # for the writers

    @staticmethod
    def of(
        labels: sitk.Image, findings: Iterable[Finding], given: Sequence[Reason], model: str, source: Source,
        anatomy: Anatomy,
    ) -> "Result":  # fmt: skip
        """Checks the findings, whoever drew them."""
        own = {finding.structure: finding for finding in findings}
        own = {structure: own[structure] for structure in STRUCTURES if structure in own}
        causes = tuple(checks.all_reasons(source, anatomy, labels, own, given))
        return Result(labels, own, causes, model, source, anatomy, tuple(given))

    def corrected(
        self, inside: Points = (), outside: Points = (), structure: str | None = None, threads: int | None = None
    ) -> "Result":
        """A new result in which these points, in LPS mm, are in and out of an organ: the liver, unless one is named.

        Each point mends the whole leak or gap that it lies in. Earlier points still hold, and a change takes back the
        sign-off. Layers follow the liver. `structure` may also be "lesions", a segment such as "segment 4", or
        "segments", for which the nearest boundary moves to each point. A lesion that the liver's outline has cut off
        joins the liver too.
        """
        if part := structure and part_named(structure):
            if not self.inside:
                raise InputError(f"This result has no {part[0]}; ask for that layer first.")
            result = self
            with using_threads(threads):
                for click in clicks_at(inside, outside, self.layout):
                    result = result._with_click(*part, click)
            return result
        organs = organs_named(structure) if structure else [self.main.structure]
        if not organs or len(organs) > 1:
            raise InputError(f"A correction is of one organ, and {structure!r} names several.")
        with using_threads(threads):
            correction = self._correction()
            for click in clicks_at(inside, outside, self.layout):
                correction.click(organs[0], click)
            return self._after(correction)

    def _correction(self) -> Correction:
        model = self.click_model or bundled("clicks").clicks
        assert model
        return Correction(self.labelled(), self.findings, self.anatomy, model)

    def _after(self, correction: Correction) -> "Result":
        is_same = correction.changes == 0
        labels = self.labels if is_same else self.layout.to_image(correction.labels)
        result = Result.of(labels, correction.findings.values(), self.given, self.model, self.source, self.anatomy)
        layers = self.inside and self.inside.following(result.mask(LIVER))
        sign_off = self.sign_off if is_same else None
        return replace(result, sign_off=sign_off, click_model=self.click_model, inside=layers, unsigned=self.unsigned)

    def _with_click(self, layer: str, value: int | None, click: Click) -> "Result":
        assert self.inside
        result = self
        if left_out := self.inside.left_out(layer, click):
            (correction := self._correction()).take_in(LIVER, left_out)
            result = self._after(correction)
        assert result.inside
        inside = result.inside.clicked(layer, value, click)
        is_same = inside.layers[layer].labels is self.inside.layers[layer].labels
        return replace(result, inside=inside, sign_off=result.sign_off if is_same else None)

    def with_layers(
        self, layers: OrganChoice = "all", model: ModelChoice = None, threads: int | None = None
    ) -> "Result":
        """A new result that also has these layers. Those that it has already stay as they are."""
        result = self.hosting(model)
        assert result.inside
        names = layers_for(layers, Model(layers=result.inside.host.model))[0]
        if set(names) <= self.layer_status.keys():
            return self
        with using_threads(threads):
            inside = result.inside.adding(names)
        return replace(
            result, inside=inside, unsigned=(*self.unsigned, *inside.layers.keys() - self.layer_status.keys())
        )

    def hosting(self, model: ModelChoice) -> "Result":
        """The same result, ready for layers."""
        from .layers.host import Host
        from .layers.inside import Inside

        if self.inside:
            return self
        if LIVER not in self.findings:
            raise InputError("The layers lie in the liver, and this result has none; ask for that organ too.")
        own = layers_for("all", model)[1]
        assert own
        names = [name for name in self.model.split(" and ") if name != "none" and "layer model" not in name]
        inside = Inside(Host(self.anatomy, tight(self.mask(LIVER)), own), {})
        return replace(self, inside=inside, model=" and ".join([*names, own.name]))

    def plan(
        self,
        remove: "Removal | None" = None,
        *,
        plane: "Plane | None" = None,
        height_cm: float | None = None,
        weight_kg: float | None = None,
        recipient_kg: float | None = None,
    ) -> "Plan":
        """What would stay after an operation such as "right", without some segments, or after a cut along a plane.

        A plane is a point and a normal in LPS mm, and the normal points into what is removed. Any layer that the result
        lacks is found first.
        """
        from .planning.cuts import cut_for
        from .planning.plan import Plan
        from .planning.standards import Body

        cut, body = cut_for(remove, plane), Body(height_cm, weight_kg, recipient_kg)
        result = self._completed or self
        return Plan(result, cut, body, result.ground)

    @functools.cached_property
    def _completed(self) -> "Result | None":
        """None if it lacks no layer: a result that held itself would keep its scan in memory."""
        result = self.with_layers("all").with_layers("segments")
        return None if result is self else result

    @functools.cached_property
    def ground(self) -> "Ground":
        from .planning.ground import Ground

        if not self.inside or self.inside.host.is_empty:
            raise InputError("No liver was found, so there is nothing to plan.")
        return Ground(self.inside)

    def mark_reviewed(self, by: str = "") -> "Result":
        """A new result that says in every output that a person has reviewed it."""
        return replace(self, sign_off=SignOff.now(by), unsigned=())

    @property
    def reviewed(self) -> dict[str, str] | None:
        return asdict(self.sign_off) if self.sign_off else None

    @property
    def layout(self) -> Layout:
        return self.anatomy.scan.layout

    @property
    def status(self) -> Status:
        return status.whole_status(self.findings, self.causes)

    @property
    def reasons(self) -> list[str]:
        return [reason.sentence for reason in status.reasons_for_whole(self.findings, self.causes)]

    @property
    def organ_status(self) -> dict[str, Status]:
        return {organ.name: status.status_from(status.reasons_about(organ, self.causes)) for organ in self.findings}

    @property
    def organ_reasons(self) -> dict[str, list[str]]:
        return {
            organ.name: [reason.sentence for reason in status.reasons_about(organ, self.causes)]
            for organ in self.findings
        }

    @property
    def volumes_ml(self) -> dict[str, float]:
        return {organ.name: round(finding.volume_ml, 1) for organ, finding in self.findings.items()}

    @property
    def confidence(self) -> float:
        return round((LIVER in self.findings and self.findings[LIVER].confidence) or 0.0, 3)

    @property
    def organ_confidence(self) -> dict[str, float]:
        others = (finding for organ, finding in self.findings.items() if organ != LIVER)
        return {finding.structure.name: round(finding.confidence, 3) for finding in others if finding.confidence}

    @property
    def partial(self) -> list[str]:
        return [organ.name for organ, finding in self.findings.items() if finding.partial]

    @property
    def experimental(self) -> list[str]:
        return [organ.name for organ, finding in self.findings.items() if finding.experimental]

    @property
    def edited(self) -> list[str]:
        return [organ.name for organ, finding in self.findings.items() if finding.edited]

    @property
    def notes(self) -> list[str]:
        return list(self.source.provenance.notes)

    @property
    def image_kind(self) -> str:
        return self.source.provenance.image_kind

    @functools.cached_property
    def mean_hu(self) -> dict[str, float]:
        ct = self.layout.view(self.source.image)
        means = {organ.name: mean_under(ct, self.labelled(organ), organ.value) for organ in self.findings}
        return {name: round(mean, 1) for name, mean in means.items() if mean is not None}

    @property
    def liver_minus_spleen_hu(self) -> float | None:
        liver, spleen = self.mean_hu.get(LIVER.name), self.mean_hu.get(SPLEEN.name)
        return None if liver is None or spleen is None else round(liver - spleen, 1)

    @property
    def liver_to_spleen_ratio(self) -> float | None:
        liver, spleen = self.mean_hu.get(LIVER.name), self.mean_hu.get(SPLEEN.name)
        return None if liver is None or spleen is None or spleen < 1 else round(liver / spleen, 3)

    @property
    def legend(self) -> dict[str, dict[str, Any]]:
        return {
            organ.name: {"label": organ.value, "colour": list(organ.colour), "snomed_ct": organ.code[0]}
            for organ in self.findings
        }

    @property
    def main(self) -> Finding:
        """The liver's finding or, if that was not asked for, the first. The maps and places below are of this one."""
        return next(iter(self.findings.values()))

    @functools.cached_property
    def uncertain_places(self) -> list[Place]:
        return uncertain_places(self.main, self.layout)

    @functools.cached_property
    def probability(self) -> sitk.Image:
        """As float32 on the input's grid; 0.5 is the labels' edge."""
        part = on_scan_grid(self.main.probability or self.layout.grid.nothing(), self.layout)
        inside = self.layout.view(self.labels).voxels[self.layout.grid.box_between(*part.grid.bounds)]
        agreeing = np.where(
            inside == self.main.structure.value, np.maximum(part.voxels, HALF), np.minimum(part.voxels, HALF - 1)
        )
        return self.layout.to_image(part.with_voxels(agreeing / np.float32(FULL)))

    @functools.cached_property
    def uncertainty(self) -> sitk.Image:
        """From 0 to 1, how unsure the model is: float32 on a 3 mm grid around the organ, in the input's space."""
        lumps = blur(
            self.main.doubt or self.layout.grid.nothing(), 3
        )  # unblurred, the thin doubt along every edge would hide them
        return self.layout.placed(lumps.with_voxels(lumps.voxels / np.float32(FULL)))

    def labelled(self, organ: Structure | None = None) -> Volume:
        """The labels in a crop of the scan's grid that holds one organ, or all."""
        findings = [self.findings[organ]] if organ else self.findings.values()
        grid = self.layout.grid
        box = grid.box_around((one.probability for one in findings if one.probability), grid.spacing)
        return Volume(self.layout.view(self.labels).voxels[box], grid.crop(box))

    def mask(self, organ: Structure) -> Volume:
        """One organ's voxels, in a crop of the scan's grid."""
        labels = self.labelled(organ)
        return labels.with_voxels(labels.voxels == organ.value)

    @functools.cached_property
    def digest(self) -> str:
        """Label files carry this and `digests`, so that a later change to them is known for an edit."""
        return digest_of(self.labelled())

    @functools.cached_property
    def digests(self) -> dict[str, str]:
        return {organ.name: digest_of(self.mask(organ)) for organ in self.findings}

    @functools.cached_property
    def brief(self) -> captions.Summary:
        """The part of the summary that captions need, which costs nothing to make."""
        return {name: getattr(self, name) for name in _BRIEF}

    def summary(self) -> dict[str, Any]:
        """All but the images, ready for JSON."""
        places = [asdict(place) for place in self.uncertain_places]
        names = *_BRIEF, *_TRUST, *_ATTENUATION, "legend"
        plan = {"plan": self.planned.summary()} if self.planned else {}
        return {name: getattr(self, name) for name in names} | {"uncertain_places": places} | self.layer_summary | plan

    def save(
        self, path: str | os.PathLike[str], *, rtstruct: bool = False, title: str = "", overwrite: bool = False
    ) -> None:
        """The suffix names the format: any that `-o` takes, .html for the report or .json for the summary."""
        with formats.Outputs.of(self, [Path(path)], rtstruct, title).staged(overwrite) as write:
            write(self)

    def headline(self) -> str:
        """A line for each organ. The liver's has the status of the whole."""
        lines = []
        for organ, finding in self.findings.items():
            state = self.status if organ == LIVER else self.organ_status[organ.name]
            expected = f", expected Dice {finding.confidence:.2f}" if finding.confidence else ""
            line = f"{organ.title} {captions.volume_text(self.brief, organ)}, status {state}{expected}"
            lines.append(f"No {organ.name} found" if state == "absent" else line)
        return "\n".join([*lines, *captions.layer_lines(self.layer_summary)])

    def __repr__(self) -> str:
        return f"Result(status={self.status!r}, volumes_ml={self.volumes_ml}, reasons={self.reasons})"

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        from .export.picture import result_in_planes

        content = io.BytesIO()
        result_in_planes(self, self.headline().splitlines()[0]).save(content, "PNG")
        return content.getvalue()
