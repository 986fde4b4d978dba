"""Tune a trained liver model to a site's own cases, where too few would make a poor model from the start.

Only the surface stage learns. The stages that find the liver keep their weights: a handful of patients can teach
where a site draws the edge, but would only make the model forget what livers look like.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..learning.autocontext import Step
from ..learning.perceptron import Perceptron
from ..scan.parallel import each
from ..stages.liver.evidence import Evidence
from ..stages.liver.liver_model import LiverModel
from ..stages.liver.pipeline import outline_liver
from .adamw import AdamW
from .augmentation.augmented_scan import AugmentedScan
from .augmentation.liver_changes import copies_for_liver
from .cases import Case
from .liver_trainer import calibrate_liver, draft_of
from .sequence_trainer import StepPlan, trainer
from .surface_trainer import train_outline, train_surface


@dataclass(frozen=True)
class AdaptingRecipe:
    """The effort that adapting takes."""

    copies: int = 40
    samples: int = 150_000
    updates: int = 400
    outline_steps: int = 1  # how many of the last 3 mm steps learn, besides the 1.5 mm ones


class Adapter:
    """Takes the cases through the stages that stay as they are, once, and then adapts to any subset of them."""

    def __init__(self, start: LiverModel, cases: Sequence[Case], recipe: AdaptingRecipe, seed: int) -> None:
        if not start.surface:
            raise InputError("A model of the paper's recipe cannot be adapted; start from one of the default recipe.")
        self._start, self._recipe, self._seed = start, recipe, seed
        self._kept = start.outline[: len(start.outline) - recipe.outline_steps]
        scans = copies_for_liver(cases, max(recipe.copies, 2 * len(cases)), np.random.default_rng(seed))
        front = replace(start, outline=self._kept)

        def find(scan: AugmentedScan) -> Evidence | None:
            evidence = outline_liver(scan, front, lambda stage: None)
            if evidence:
                evidence.field.maps.forget()
            return evidence

        self._found = {scan: evidence for scan, evidence in zip(scans, each(find, scans), strict=True) if evidence}

    def adapted_to(self, patients: Collection[str], report: Callable[[str], None]) -> LiverModel:
        training = trainer(self._recipe.samples, np.random.default_rng(self._seed), report)
        found = {scan: evidence for scan, evidence in self._found.items() if scan.case.patient in patients}
        drafts = [draft_of(*pair) for pair in found.items()]
        outline = train_outline(self._plans(self._start.outline[len(self._kept) :]), drafts, training("outline"))
        surface = train_surface(self._plans(self._start.surface), drafts, training("surface"))
        calibration = calibrate_liver(drafts, list(found.values()))
        return replace(self._start, outline=self._kept + outline, surface=surface, calibration=calibration)

    def _plans(self, steps: Sequence[Step]) -> list[StepPlan]:
        plans = []
        for step in steps:
            assert isinstance(step.classifier, Perceptron)
            hidden = tuple(len(weights) for weights in step.classifier.weights[:-1])
            learner = AdamW(hidden, self._recipe.updates, step.classifier)
            plans.append(StepPlan(step.spacing_mm, step.probes, learner, step.readouts))
        return plans
