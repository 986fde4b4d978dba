"""The organs by the recipe of Zografos et al.: supervoxels at four levels, boosted trees, and a CRF."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..learning.maps import whole_scan_maps
from ..learning.probes import Probes, shells
from ..learning.score import Score
from ..scan.overlap import dice_of_maps
from ..scan.parallel import each
from ..stages.organs.context import READOUTS_PER_CLASS
from ..stages.organs.descriptors import DESCRIPTORS
from ..stages.organs.fusion import fuse, won_by
from ..stages.organs.hierarchy import BODY_READOUTS, SIZES_MM, Hierarchy
from ..stages.organs.organ_model import OrganModel, Settings
from ..structures import LIVER, Structure
from . import teaching
from .augmentation.augmented_scan import AugmentedScan
from .cases import Case
from .gradient_boosting import GradientBoosting
from .probe_sets import in_the_body
from .sequence_trainer import Example, StepPlan, trainer


@dataclass(frozen=True)
class PaperOrganRecipe:
    """From `settings` on, each setting is a departure that can be undone to measure what it adds."""

    samples: int = 200_000
    rounds: int = 300
    settings: Settings = field(default_factory=lambda: Settings(least_hope=1, one_piece=True))
    position: bool = True
    wide_context: bool = True
    far_probes: bool = True

    def probes(self, random: np.random.Generator, size_mm: float, found: Sequence[Structure]) -> tuple[Probes, ...]:
        """Besides the descriptors. `found` are the classes that the level before has mapped."""
        context = (Probes(organ.name, 6.0, 1, shells(random, [0, 14, 35], 6)) for organ in found)
        return *(in_the_body(random) if self.far_probes else ()), *(context if self.wide_context else ())

    def levels(self, random: np.random.Generator, classes: Sequence[Structure]) -> list[StepPlan]:
        def plan(size_mm: float, found: Sequence[Structure]) -> StepPlan:
            readouts = (BODY_READOUTS + READOUTS_PER_CLASS * len(found)) * self.position
            learner = GradientBoosting(self.rounds)
            return StepPlan(size_mm, self.probes(random, size_mm, found), learner, readouts, DESCRIPTORS + len(found))

        return [plan(size_mm, classes if depth else ()) for depth, size_mm in enumerate(SIZES_MM)]


def train_levels(
    cases: Sequence[Case], classes: tuple[Structure, ...], recipe: PaperOrganRecipe, random: np.random.Generator,
    report: Callable[[str], None],
) -> OrganModel:  # fmt: skip
    scans = list(map(AugmentedScan, cases))
    hierarchies = each(lambda scan: Hierarchy(scan, whole_scan_maps(scan), recipe.settings, classes), scans)
    examples = each(lambda pair: _example(*pair), zip(scans, hierarchies, strict=True))
    levels = trainer(recipe.samples, random, report)("levels")(recipe.levels(random, classes), examples)

    report("fusing")
    offered, dice = [organ for organ in classes if organ != LIVER], {}
    for scan, hierarchy in zip(scans, hierarchies, strict=True):
        if drawn := set(offered) & scan.organs.keys() - scan.case.model_labelled:
            winners = fuse(hierarchy.levels, recipe.settings.smoothness)
            for organ in drawn:
                found = recipe.settings.tidied(won_by(organ, hierarchy, winners), scan.grid)
                dice[scan, organ] = dice_of_maps(found, scan.truth(organ, found.grid))
    return OrganModel(classes, Score.of_each(offered, dice), levels=levels, settings=recipe.settings)


def _example(scan: AugmentedScan, hierarchy: Hierarchy) -> Example:
    truth = teaching.true_classes(scan, hierarchy.classes, hierarchy.image.grid)

    def teach() -> tuple[np.ndarray, np.ndarray]:
        wanted = teaching.targets(hierarchy.supervoxels, truth, [one in scan.case.known for one in hierarchy.classes])
        return wanted, teaching.by_confidence(wanted, hierarchy.levels[-1].probabilities)

    return Example(scan.case.patient, hierarchy, teach)
