"""The recipe that tunes a trained model to new cases, where too few would make a poor model from the start."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from ..learning.autocontext import Step
from ..learning.cases import Case
from ..learning.fitting import AdamW
from ..learning.perceptron import Perceptron
from ..learning.trainer import StepPlan
from .align import Atlas
from .model import LiverModel
from .recipe import Recipe


@dataclass(frozen=True)
class AdaptingRecipe(Recipe):
    """Keeps the atlases and the probes of `start`, and moves each classifier a little way from its weights."""

    start: LiverModel = field(kw_only=True)
    copies: int = 60
    surface_copies: int = 40
    samples: int = 150_000
    updates: int = 400

    def atlases_from(self, cases: Sequence[Case], random: np.random.Generator) -> list[Atlas]:
        return [space.atlas for space in self.start.spaces]

    def orientation(self, random: np.random.Generator) -> list[StepPlan]:
        return self._plans(self.start.orientation)

    def locate(self, random: np.random.Generator) -> list[StepPlan]:
        return self._plans(self.start.locate)

    def sequence(self, random: np.random.Generator, atlas: int) -> list[StepPlan]:
        return self._plans(self.start.spaces[atlas].steps)

    def outline(self, random: np.random.Generator) -> list[StepPlan]:
        return self._plans(self.start.outline)

    def surface(self, random: np.random.Generator) -> list[StepPlan]:
        return self._plans(self.start.surface)

    def _plans(self, steps: Sequence[Step]) -> list[StepPlan]:
        plans = []
        for step in steps:
            if not isinstance(step.classifier, Perceptron):
                raise InputError(
                    "A model of the paper's recipe cannot be adapted; start from one of the default recipe."
                )
            hidden = tuple(len(weights) for weights in step.classifier.weights[:-1])
            plans.append(
                StepPlan(step.spacing_mm, step.probes, AdamW(hidden, self.updates, step.classifier), step.readouts)
            )
        return plans
