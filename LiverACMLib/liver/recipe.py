"""What each classifier of the default liver model looks at, and how long it is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..learning.cases import Case
from ..learning.fitting import AdamW
from ..learning.probes import Probes, neighbours, profiles, shells
from ..learning.trainer import StepPlan
from .align import Atlas
from .atlases import shape_atlases
from .field import READOUTS
from .model import Switches
from .orientation import BALLOT_READOUTS


@dataclass(frozen=True)
class Recipe:
    """The effort that training takes. Neither time nor memory for these grows with the number of scans."""

    atlases: int = 3
    copies: int = 600  # augmented scans in all, and at least two for each case
    surface_copies: int = 200  # of those, how many go on to the 1.5 mm steps, which need less variety and more memory
    samples: int = 1_200_000  # sites that each classifier learns from
    updates: int = 5000  # batches that it learns from
    switches: Switches = field(default_factory=Switches)

    def copies_of(self, cases: int) -> int:
        return max(self.copies, 2 * cases)

    def atlases_from(self, cases: Sequence[Case], random: np.random.Generator) -> list[Atlas]:
        return shape_atlases(cases, self.atlases)

    def orientation(self, random: np.random.Generator) -> list[StepPlan]:
        return [StepPlan(12.0, _in_the_body(random), AdamW((128, 48), self.updates), BALLOT_READOUTS)]

    def locate(self, random: np.random.Generator) -> list[StepPlan]:
        def context() -> tuple[Probes, ...]:
            return (
                Probes("context", 6.0, 1, shells(random, [0, 9, 18, 30], 10)),
                Probes("context", 12.0, 1, shells(random, [0, 45, 70, 110], 12)),
            )

        return [
            StepPlan(12.0, _in_the_body(random), AdamW((128, 48), self.updates)),
            *(StepPlan(6.0, _in_the_body(random) + context(), AdamW((96, 48), self.updates)) for _ in range(2)),
        ]

    def sequence(self, random: np.random.Generator, atlas: int) -> list[StepPlan]:
        def probes() -> tuple[Probes, ...]:
            return (
                *_in_the_box(random),
                Probes("located", 6.0, 0, shells(random, [0], 1)),
                Probes("body", 6.0, 1, shells(random, [30, 50, 80], 10)),
                Probes("context", 12.0, 1, shells(random, [0, 45, 75], 10)),
            )

        return [StepPlan(3.0, probes(), AdamW((96, 48), self.updates * 3 // 5), READOUTS) for _ in range(3)]

    def outline(self, random: np.random.Generator) -> list[StepPlan]:
        def probes() -> tuple[Probes, ...]:
            return (
                *_in_the_box(random),
                Probes("fused", 3.0, 1, profiles([-6, 0, 6]), steered=True),
                Probes("contrast", 3.0, 0, profiles([-6, -3, 0, 3, 6], aside_mm=5), steered=True),
                Probes("context", 3.0, 0, neighbours(3.0, 1)),
            )

        return [StepPlan(3.0, probes(), AdamW((96, 48), self.updates), READOUTS) for _ in range(3)]

    def surface(self, random: np.random.Generator) -> list[StepPlan]:
        probes = (
            Probes("fine", 1.5, 0, neighbours(1.5, 2)),
            Probes("fine", 1.5, 0, profiles([-6, -4.5, -3, -1.5, 1.5, 3, 4.5, 6]), steered=True),
            Probes("fine", 1.5, 1, profiles([-9, -6, -3, -1.5, 0, 1.5, 3, 6, 9]), steered=True),
            Probes("fine", 1.5, 1, profiles([-4.5, -2, 0, 2, 4.5], aside_mm=4), steered=True),
            Probes("contrast", 3.0, 1, profiles([-15, -9, 9, 15]), steered=True),
            Probes("likeness", 3.0, 1, profiles([-9, -4.5, 0, 4.5, 9]), steered=True),
            Probes("reach", 3.0, 1, profiles([-3, 0, 3]), steered=True),
            Probes("outline", 3.0, 1, profiles([-9, -4.5, -2, 2, 4.5, 9]), steered=True),
            Probes("context", 1.5, 0, neighbours(1.5, 1)),
            Probes("context", 1.5, 1, profiles([-5, -2.5, 0, 2.5, 5]), steered=True),
            Probes("context", 1.5, 1, profiles([-2, 2], aside_mm=5), steered=True),
            Probes("outline", 3.0, 1, shells(random, [0, 7, 14], 8)),
        )
        return [StepPlan(1.5, probes, AdamW((64, 32), self.updates * 2), READOUTS)]


def _in_the_body(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        Probes("body", 6.0, 0, shells(random, [0, 6, 12, 18], 10)),
        Probes("body", 6.0, 1, shells(random, [24, 33, 45], 14)),
        Probes("body", 12.0, 1, shells(random, [0, 60, 80, 105, 140], 14)),
        Probes("body_texture", 6.0, 0, shells(random, [0, 8], 6)),
        Probes("body_texture", 6.0, 1, shells(random, [0, 18, 36, 60], 10)),
    )


def _in_the_box(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        Probes("contrast", 3.0, 0, neighbours(3.0, 2)),
        Probes("contrast", 3.0, 0, profiles([-15, -12, -9, -6, -3, 3, 6, 9, 12, 15]), steered=True),
        Probes("contrast", 3.0, 1, shells(random, [0, 7, 12, 20], 10)),
        Probes("contrast", 3.0, 1, profiles([-30, -20, 20, 30]), steered=True),
        Probes("likeness", 3.0, 1, shells(random, [0, 7], 6)),
        Probes("likeness", 6.0, 1, shells(random, [0, 15, 30], 8)),
        Probes("texture", 3.0, 0, shells(random, [0, 7], 6)),
        Probes("texture", 3.0, 0, profiles([-18, -12, -6, 6, 12, 18]), steered=True),
        Probes("context", 3.0, 1, shells(random, [0, 6, 12], 8)),
        Probes("context", 3.0, 1, profiles([-18, -12, -6, 6, 12, 18]), steered=True),
        Probes("context", 6.0, 1, shells(random, [0, 20, 32], 10)),
        Probes("reach", 3.0, 0, neighbours(3.0, 1)),
        Probes("joined", 3.0, 0, neighbours(3.0, 1)),
        Probes("joined", 3.0, 1, shells(random, [0, 10], 6)),
        Probes("prior", 6.0, 0, shells(random, [0], 1)),
    )
