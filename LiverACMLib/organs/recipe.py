"""What each classifier of an organ model looks at, and how long it is trained."""

from dataclasses import dataclass, field

import numpy as np

from ..labels import BLADDER, KIDNEYS, LUNGS, NAMES, PANCREAS, SPLEEN
from ..learning.fitting import AdamW
from ..learning.probe_sets import across_the_surface, along_the_outline, in_the_body
from ..learning.probes import Probes, neighbours, profiles, shells
from ..learning.trainer import StepPlan
from ..learning.trees import GradientBoosting
from . import hierarchy, refine, teaching
from .descriptors import DESCRIPTORS
from .hierarchy import SIZES_MM, WITH_INHERITED, Settings

_ALIKE = (SPLEEN,), KIDNEYS, (PANCREAS,), LUNGS, (BLADDER,)  # the organs that share their surface's classifiers


@dataclass(frozen=True)
class OrganRecipe:
    """The default: the paper's hierarchy with long-range probes and perceptrons, then the liver's surface stage."""

    copies: int = 290  # scans in all, the cases themselves among them
    samples: int = 800_000
    updates: int = 3200
    misled: float = 0.8  # the share of organs that the surface stage also meets with a mistake put in
    settings: Settings = field(default_factory=Settings)
    groups: tuple[tuple[int, ...], ...] = _ALIKE

    def importance(self, wanted: np.ndarray, inherited: np.ndarray) -> np.ndarray:
        return teaching.by_confidence_in_organs(wanted, inherited)

    def levels(self, random: np.random.Generator) -> list[StepPlan]:
        def context() -> list[Probes]:
            return [
                Probes(name, spacing_mm, 1, shells(random, radii_mm, 6))
                for name in NAMES.values()
                for spacing_mm, radii_mm in ((6.0, [0, 14]), (12.0, [0, 35, 70]))
            ]

        learner = AdamW((160, 64), self.updates)
        first = StepPlan(SIZES_MM[0], in_the_body(random), learner, hierarchy.FIRST_READOUTS, DESCRIPTORS)
        return [first] + [
            StepPlan(size, (*in_the_body(random), *context()), learner, hierarchy.READOUTS, WITH_INHERITED)
            for size in SIZES_MM[1:]
        ]

    def outline(self, random: np.random.Generator, group: tuple[int, ...]) -> list[StepPlan]:
        if group == LUNGS:
            return [
                StepPlan(3.0, _in_air(random), AdamW((64, 32), self.updates // 2), refine.READOUTS) for _ in range(2)
            ]

        def nearby() -> tuple[Probes, ...]:
            return (*along_the_outline(random), Probes("others", 3.0, 1, shells(random, [0, 9], 6)))

        if group == (PANCREAS,):  # with far probes or a freer network, it learns its few patients by heart
            learner = AdamW((96, 48), self.updates * 3 // 4, weight_decay=1.5, dropout=0.2)
            return [StepPlan(3.0, nearby(), learner, refine.WITH_NEIGHBOURS) for _ in range(6)]

        def probes() -> tuple[Probes, ...]:
            return (
                *nearby(),
                Probes("body", 6.0, 0, shells(random, [0, 15, 25], 10)),
                Probes("body", 6.0, 1, shells(random, [38, 55], 10)),
            )

        return [StepPlan(3.0, probes(), AdamW((96, 48), self.updates * 3 // 4), refine.READOUTS) for _ in range(3)]

    def surface(self, random: np.random.Generator, group: tuple[int, ...]) -> list[StepPlan]:
        """At 3 mm a lung's edge is placed well enough already, and the pancreas's is too unsure to be bettered."""
        if group in (LUNGS, (PANCREAS,)):
            return []
        return [StepPlan(1.5, across_the_surface(random), AdamW((64, 32), self.updates), refine.READOUTS)]


@dataclass(frozen=True)
class PaperOrganRecipe(OrganRecipe):
    """Zografos et al.: 177 features, 300 trees of depth two, a window of 0 to 150 HU, and nothing after the CRF."""

    copies: int = 0
    samples: int = 400_000
    updates: int = 300
    settings: Settings = field(default_factory=lambda: Settings(1.5, (0.0, 150.0), least_hope=0))
    groups: tuple[tuple[int, ...], ...] = ()
    auto_context: bool = True

    def importance(self, wanted: np.ndarray, inherited: np.ndarray) -> np.ndarray:
        return teaching.by_confidence(wanted, inherited if self.auto_context else 0 * inherited)

    def levels(self, random: np.random.Generator) -> list[StepPlan]:
        features = WITH_INHERITED if self.auto_context else DESCRIPTORS
        return [StepPlan(size, (), GradientBoosting(self.updates), descriptors=features) for size in SIZES_MM]


ORGAN_RECIPES = {
    "default": OrganRecipe(),
    "quick": OrganRecipe(copies=100, samples=300_000, updates=1200),
    "paper": PaperOrganRecipe(),
}


def _in_air(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        Probes("air", 3.0, 0, neighbours(3.0, 2)),
        Probes("air", 3.0, 1, shells(random, [0, 8, 15], 6)),
        Probes("air", 3.0, 0, profiles([-12, -9, -6, 6, 9, 12]), steered=True),
        Probes("ct", 3.0, 0, neighbours(3.0, 1)),
        Probes("ct", 3.0, 0, profiles([-12, -9, -6, -3, 3, 6, 9]), steered=True),
        Probes("body", 6.0, 1, shells(random, [0, 15, 30], 8)),
        Probes("context", 3.0, 1, shells(random, [0, 6, 12], 6)),
        Probes("context", 6.0, 1, shells(random, [0, 25], 8)),
        Probes("reach", 3.0, 0, neighbours(3.0, 1)),
        Probes("others", 3.0, 1, shells(random, [0, 9], 6)),
    )
