"""What each classifier of an organ model looks at, and how long it is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..learning.probes import Probes, neighbours, profiles, shells
from ..stages.organs.descriptors import DESCRIPTORS
from ..stages.organs.hierarchy import BODY_READOUTS, READOUTS_PER_CLASS, SIZES_MM, Settings
from ..stages.organs.refine import readouts_with
from ..structures import Structure, Treatment
from . import teaching
from .adamw import AdamW
from .gradient_boosting import GradientBoosting
from .probe_sets import across_the_surface, along_the_outline, in_the_body
from .sequence_trainer import StepPlan


@dataclass(frozen=True)
class OrganRecipe:
    """The default: the paper's hierarchy with long-range probes and perceptrons, then the liver's surface stage."""

    copies: int = 290  # scans in all, the cases themselves among them
    samples: int = 800_000
    updates: int = 3200
    misled: float = 0.8  # the share of organs that the surface stage also meets with a mistake put in
    settings: Settings = field(default_factory=Settings)
    refines: bool = True  # whether a surface stage follows the CRF

    def importance(self, wanted: np.ndarray, inherited: np.ndarray) -> np.ndarray:
        return teaching.by_confidence_in_organs(wanted, inherited)

    def levels(self, random: np.random.Generator, classes: Sequence[Structure]) -> list[StepPlan]:
        def context() -> list[Probes]:
            return [
                Probes(organ.name, spacing_mm, 1, shells(random, radii_mm, 6))
                for organ in classes
                for spacing_mm, radii_mm in ((6.0, [0, 14]), (12.0, [0, 35, 70]))
            ]

        learner = AdamW((160, 64), self.updates)
        first = StepPlan(SIZES_MM[0], in_the_body(random), learner, BODY_READOUTS, DESCRIPTORS)
        readouts = BODY_READOUTS + READOUTS_PER_CLASS * len(classes)
        return [first] + [
            StepPlan(size, (*in_the_body(random), *context()), learner, readouts, DESCRIPTORS + len(classes))
            for size in SIZES_MM[1:]
        ]

    def outline(self, random: np.random.Generator, treatment: Treatment) -> list[StepPlan]:
        readouts = readouts_with(treatment)
        if treatment.in_air:
            return [StepPlan(3.0, _in_air(random), AdamW((64, 32), self.updates // 2), readouts) for _ in range(2)]

        def nearby() -> tuple[Probes, ...]:
            return (*along_the_outline(random), Probes("others", 3.0, 1, shells(random, [0, 9], 6)))

        if treatment.landmarks:  # with far probes or a freer network, it would learn its few patients by heart
            learner = AdamW((96, 48), self.updates * 3 // 4, weight_decay=1.5, dropout=0.2)
            return [StepPlan(3.0, nearby(), learner, readouts) for _ in range(6)]

        def probes() -> tuple[Probes, ...]:
            return (
                *nearby(),
                Probes("body", 6.0, 0, shells(random, [0, 15, 25], 10)),
                Probes("body", 6.0, 1, shells(random, [38, 55], 10)),
            )

        return [StepPlan(3.0, probes(), AdamW((96, 48), self.updates * 3 // 4), readouts) for _ in range(3)]

    def surface(self, random: np.random.Generator, treatment: Treatment) -> list[StepPlan]:
        """At 3 mm an edge against air is placed well enough, and one that is hard to see cannot be bettered."""
        if treatment.in_air or treatment.landmarks:
            return []
        return [StepPlan(1.5, across_the_surface(random), AdamW((64, 32), self.updates), readouts_with(treatment))]


@dataclass(frozen=True)
class PaperOrganRecipe(OrganRecipe):
    """Zografos et al.: 177 features, 300 trees of depth two, a window of 0 to 150 HU, and nothing after the CRF."""

    copies: int = 0
    samples: int = 400_000
    updates: int = 300
    settings: Settings = field(default_factory=lambda: Settings(1.5, (0.0, 150.0), least_hope=0))
    refines: bool = False
    auto_context: bool = True

    def importance(self, wanted: np.ndarray, inherited: np.ndarray) -> np.ndarray:
        return teaching.by_confidence(wanted, inherited if self.auto_context else 0 * inherited)

    def levels(self, random: np.random.Generator, classes: Sequence[Structure]) -> list[StepPlan]:
        features = DESCRIPTORS + len(classes) * self.auto_context
        return [StepPlan(size, (), GradientBoosting(self.updates), descriptors=features) for size in SIZES_MM]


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
