"""What each classifier of the default liver model looks at, and how long it is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..learning.probes import Probes, profiles, shells
from ..stages.liver.align import Atlas
from ..stages.liver.field import READOUTS
from ..stages.liver.liver_model import Switches
from ..stages.orientation import BALLOT_READOUTS
from .adamw import AdamW
from .atlases import shape_atlases
from .cases import Case
from .network_trainer import FINE_NETWORK, NetworkPlan
from .probe_sets import across_the_surface, along_the_outline, in_the_body, in_the_box
from .sequence_trainer import StepPlan


@dataclass(frozen=True)
class Recipe:
    """The effort that training takes. Neither time nor memory for these grows with the number of scans."""

    atlases: int = 3
    copies: int = 600  # augmented scans in all, and at least two for each case
    surface_copies: int = 200  # of those, how many go on to the 1.5 mm steps, which need less variety and more memory
    samples: int = 1_200_000  # sites that each classifier learns from
    updates: int = 5000  # batches that it learns from
    network: NetworkPlan | None = FINE_NETWORK
    switches: Switches = field(default_factory=Switches)

    def copies_of(self, cases: int) -> int:
        return max(self.copies, 2 * cases)

    def atlases_from(self, cases: Sequence[Case], random: np.random.Generator) -> list[Atlas]:
        return shape_atlases(cases, self.atlases)

    def orientation(self, random: np.random.Generator) -> list[StepPlan]:
        return [StepPlan(12.0, in_the_body(random), AdamW((128, 48), self.updates), BALLOT_READOUTS)]

    def locate(self, random: np.random.Generator) -> list[StepPlan]:
        def context() -> tuple[Probes, ...]:
            return (
                Probes("context", 6.0, 1, shells(random, [0, 9, 18, 30], 10)),
                Probes("context", 12.0, 1, shells(random, [0, 45, 70, 110], 12)),
            )

        return [
            StepPlan(12.0, in_the_body(random), AdamW((128, 48), self.updates)),
            *(StepPlan(6.0, in_the_body(random) + context(), AdamW((96, 48), self.updates)) for _ in range(2)),
        ]

    def sequence(self, random: np.random.Generator, atlas: int) -> list[StepPlan]:
        probes = (
            *in_the_box(random),
            *self._sketch(random),
            Probes("located", 6.0, 0, shells(random, [0], 1)),
            Probes("body", 6.0, 1, shells(random, [30, 50, 80], 10)),
            Probes("context", 12.0, 1, shells(random, [0, 45, 75], 10)),
        )
        return [StepPlan(3.0, probes, AdamW((96, 48), self.updates * 3 // 5), READOUTS)]

    def outline(self, random: np.random.Generator) -> list[StepPlan]:
        learner = AdamW((96, 48), self.updates)
        return [StepPlan(3.0, along_the_outline(random) + self._sketch(random), learner, READOUTS) for _ in range(3)]

    def surface(self, random: np.random.Generator) -> list[StepPlan]:
        return [StepPlan(1.5, across_the_surface(random), AdamW((64, 32), self.updates * 2), READOUTS)]

    def _sketch(self, random: np.random.Generator) -> tuple[Probes, ...]:
        across = Probes("sketch", 3.0, 0, profiles([-6, -3, 0, 3, 6]), steered=True)
        return (across, Probes("sketch", 3.0, 1, shells(random, [0, 9], 6))) if self.network else ()
