"""What each classifier of an organ model looks at, and how long it is trained."""

from dataclasses import dataclass, field

import numpy as np

from ..learning.probes import Probes, neighbours, profiles, shells
from ..stages.organs.refine import readouts_with
from ..structures import Treatment
from .adamw import AdamW
from .network_trainer import NetworkPlan
from .probe_sets import across_the_surface, along_the_outline
from .sequence_trainer import StepPlan


@dataclass(frozen=True)
class OrganRecipe:
    """The default: a network's map of all organs, then the liver's surface stage for each."""

    copies: int = 600  # scans in all, the cases themselves among them
    refined_copies: int = 230  # of those, how many go on to the surface stage, which needs more memory
    network: NetworkPlan = field(default_factory=NetworkPlan)
    samples: int = 500_000
    updates: int = 2800
    misled: float = 0.5  # the share of organs that the surface stage also meets with a mistake put in

    def outline(self, random: np.random.Generator, treatment: Treatment) -> list[StepPlan]:
        readouts = readouts_with(treatment)
        if treatment.in_air:
            return [StepPlan(3.0, _in_air(random), AdamW((64, 32), self.updates), readouts) for _ in range(2)]

        def nearby() -> tuple[Probes, ...]:
            return (*along_the_outline(random), Probes("others", 3.0, 1, shells(random, [0, 9], 6)))

        if treatment.landmarks:  # with far probes or a freer network, it would learn its few patients by heart
            learner = AdamW((96, 48), self.updates * 3 // 4, weight_decay=1.5, dropout=0.2)
            return [StepPlan(3.0, nearby(), learner, readouts) for _ in range(3)]

        def probes() -> tuple[Probes, ...]:
            return (
                *nearby(),
                Probes("body", 6.0, 0, shells(random, [0, 15, 25], 10)),
                Probes("body", 6.0, 1, shells(random, [38, 55], 10)),
            )

        return [StepPlan(3.0, probes(), AdamW((96, 48), self.updates * 3 // 4), readouts) for _ in range(3)]

    def surface(self, random: np.random.Generator, treatment: Treatment) -> list[StepPlan]:
        if not treatment.is_fine:
            return []
        return [StepPlan(1.5, across_the_surface(random), AdamW((64, 32), self.updates), readouts_with(treatment))]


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
