"""Train the surface stage of any structure: the 3 mm outline, then the 1.5 mm surface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..learning.autocontext import Step
from ..learning.band import BandLabelling
from ..scan.parallel import each
from ..scan.volume import Volume
from ..stages.surface import Surroundings, start_surface
from ..structures import Structure
from .augmentation.augmented_scan import AugmentedScan
from .sequence_trainer import Example, StepPlan, Train


@dataclass(eq=False)
class Draft:
    """One organ in one training scan. Training fills in what classifiers that never saw the patient make of it."""

    scan: AugmentedScan
    organ: Structure
    around: Surroundings
    start: Callable[[], BandLabelling]
    outline: Volume = field(init=False)
    surface: Volume = field(init=False)  # the outline, until there is a finer one
    truth: Volume = field(init=False)  # at the surface's spacing


def train_outline(plans: Sequence[StepPlan], drafts: Sequence[Draft], train: Train) -> tuple[Step, ...]:
    steps = _train(plans, drafts, train, lambda draft: draft.start())
    for draft in drafts:
        draft.outline = draft.surface
    return steps


def train_surface(plans: Sequence[StepPlan], drafts: Sequence[Draft], train: Train) -> tuple[Step, ...]:
    if not plans:
        return ()
    return _train(plans, drafts, train, lambda draft: start_surface(draft.around, draft.outline, draft.scan))


def _train(
    plans: Sequence[StepPlan], drafts: Sequence[Draft], train: Train, start: Callable[[Draft], BandLabelling]
) -> tuple[Step, ...]:
    def begin(draft: Draft) -> BandLabelling:
        band = start(draft)
        draft.truth = draft.scan.truth(draft.organ, draft.scan.grid.with_spacing(band.probability.grid.spacing))
        return band

    bands = list(zip(drafts, each(begin, drafts), strict=True))
    steps = train(plans, [Example(draft.scan.case.patient, band, draft.truth) for draft, band in bands])
    for draft, band in bands:
        draft.surface = band.probability
    return steps
