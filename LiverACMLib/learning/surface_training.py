"""Train the surface stage of any organ: the 3 mm outline, then the 1.5 mm surface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..scan.oriented import Scan
from ..scan.parallel import each
from ..scan.volume import Grid, Volume
from .autocontext import Step
from .band import BandLabelling
from .surface import FINE_MM, Surroundings, start_surface
from .trainer import Example, StepPlan

Train = Callable[[Sequence[StepPlan], Sequence[Example]], tuple[Step, ...]]


@dataclass(eq=False)
class Draft:
    """One organ in one training scan. Training fills in what classifiers that never saw the patient make of it."""

    patient: str
    scan: Scan
    around: Surroundings
    start: Callable[[], BandLabelling]
    truth_on: Callable[[Grid], Volume]
    outline: Volume = field(init=False)
    surface: Volume = field(init=False)  # the outline, until there is a finer one
    truth: Volume = field(init=False)  # at the surface's spacing


def train_outline(plans: Sequence[StepPlan], drafts: Sequence[Draft], train: Train) -> tuple[Step, ...]:
    steps = _train(plans, drafts, train, lambda draft: draft.start(), 3.0)
    for draft in drafts:
        draft.outline = draft.surface
    return steps


def train_surface(plans: Sequence[StepPlan], drafts: Sequence[Draft], train: Train) -> tuple[Step, ...]:
    if not plans:
        return ()
    return _train(plans, drafts, train, lambda draft: start_surface(draft.around, draft.outline, draft.scan), FINE_MM)


def _train(
    plans: Sequence[StepPlan], drafts: Sequence[Draft], train: Train, start: Callable[[Draft], BandLabelling],
    spacing_mm: float,
) -> tuple[Step, ...]:  # fmt: skip
    bands = each(start, drafts)
    truths = each(lambda draft: draft.truth_on(draft.scan.grid.with_spacing(spacing_mm)), drafts)
    together = list(zip(drafts, bands, truths, strict=True))
    steps = train(plans, [Example(draft.patient, band, truth) for draft, band, truth in together])
    for draft, band, truth in together:
        draft.surface, draft.truth = band.probability, truth
    return steps
