"""Tune a trained liver model to a site's own cases, where too few would make a poor model from the start.

Only the surface stage learns. The stages that find the liver keep their weights: a handful of patients can teach
where a site draws the edge, but would only make the model forget what livers look like.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..learning.augmentation import AugmentedScan, augmented_copies
from ..learning.autocontext import Step
from ..learning.calibration import calibrate, dice_between
from ..learning.cases import Case
from ..learning.fitting import AdamW
from ..learning.perceptron import Perceptron
from ..learning.surface import finish_surface, start_outline
from ..learning.surface_training import Draft, train_outline, train_surface
from ..learning.trainer import Example, StepPlan, train_sequence
from ..scan.parallel import each
from .evidence import Finding
from .model import LiverModel
from .pipeline import find_liver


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
        scans = augmented_copies(cases, max(recipe.copies, 2 * len(cases)), np.random.default_rng(seed))
        front = replace(start, outline=self._kept)

        def find(scan: AugmentedScan) -> Finding | None:
            finding = find_liver(scan, front, lambda stage: None)
            if finding:
                finding.field.maps.forget()
            return finding

        self._found = [(scan, finding) for scan, finding in zip(scans, each(find, scans), strict=True) if finding]

    def adapted_to(self, patients: Collection[str], report: Callable[[str], None]) -> LiverModel:
        random = np.random.default_rng(self._seed)
        found = [(scan, finding) for scan, finding in self._found if scan.patient in patients]
        drafts = [_draft(scan, finding) for scan, finding in found]

        def train(plans: Sequence[StepPlan], examples: Sequence[Example]) -> tuple[Step, ...]:
            return train_sequence(plans, examples, self._recipe.samples, random, report)

        outline = train_outline(self._plans(self._start.outline[len(self._kept) :]), drafts, train)
        surface = train_surface(self._plans(self._start.surface), drafts, train)

        def judge(index: int) -> tuple[np.ndarray, float]:
            (scan, finding), draft = found[index], drafts[index]
            liver = finish_surface(draft.surface, scan.grid)
            signs = replace(finding, liver=liver, outline=draft.outline).signs(scan.slice_mm)
            return signs, dice_between(liver, draft.truth)

        judged = [index for index, (scan, _) in enumerate(found) if not scan.model_labelled]
        signs, dice = map(np.array, zip(*each(judge, judged or range(len(found))), strict=True))
        calibration = calibrate(signs, dice, len({found[index][0].patient for index in judged}))
        return replace(self._start, outline=self._kept + outline, surface=surface, calibration=calibration)

    def _plans(self, steps: Sequence[Step]) -> list[StepPlan]:
        plans = []
        for step in steps:
            assert isinstance(step.classifier, Perceptron)
            hidden = tuple(len(weights) for weights in step.classifier.weights[:-1])
            learner = AdamW(hidden, self._recipe.updates, step.classifier)
            plans.append(StepPlan(step.spacing_mm, step.probes, learner, step.readouts))
        return plans


def _draft(scan: AugmentedScan, finding: Finding) -> Draft:
    around = finding.field.surroundings(scan.axes)
    return Draft(
        scan.patient, scan, around, lambda: start_outline(around, finding.fused, begun=finding.outline), scan.truth
    )
