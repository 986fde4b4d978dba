"""Train an auto-context sequence on context that is always out-of-fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..errors import InputError
from ..learning.autocontext import Classifier, Labelling, Step, classify
from ..learning.probes import FeatureReader, Probes
from ..scan.interpolate import interpolate
from ..scan.parallel import each
from ..scan.volume import FULL, Volume


class Learner(Protocol):
    def fit(self, features: np.ndarray, targets: np.ndarray, rows: np.ndarray, seed: int) -> Classifier:
        """Learn `targets` (fractions) from `features` (bytes), each with a row for each sample, using only `rows`."""
        ...


@dataclass(frozen=True)
class StepPlan:
    """A step before it is trained."""

    spacing_mm: float
    probes: tuple[Probes, ...]
    learner: Learner
    readouts: int = 0
    descriptors: int = 0


# For the sites last asked about: targets (n, organs), NaN where unknown, and how often to sample each site.
Teacher = Callable[[], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Example:
    """A scan on its way through training, and the share of each voxel that is truly organ, or a teacher of several."""

    patient: str
    labelling: Labelling
    truth: Volume | Teacher


Train = Callable[[Sequence[StepPlan], Sequence[Example]], tuple[Step, ...]]


def trainer(samples: int, random: np.random.Generator, report: Callable[[str], None]) -> Callable[[str], Train]:
    """`train_sequence` with these settings, for a stage of any name."""
    return lambda stage: (
        lambda plans, examples: train_sequence(
            plans, examples, samples, random, lambda step: report(f"{stage}: {step}")
        )
    )


def train_sequence(
    plans: Sequence[StepPlan],
    examples: Sequence[Example],
    samples: int,
    random: np.random.Generator,
    report: Callable[[str], None],
) -> tuple[Step, ...]:
    """Fit each step on about `samples` sites, and leave every labelling as if its patient had never been seen."""
    steps = []
    for number, plan in enumerate(plans, 1):
        report(f"classifier {number} of {len(plans)}")
        steps.append(_train_step(plan, examples, samples, random))
    return tuple(steps)


def _train_step(plan: StepPlan, examples: Sequence[Example], samples: int, random: np.random.Generator) -> Step:
    _require_two({example.patient for example in examples})
    features, targets, owners = _sample(plan, examples, samples // len(examples) + 1, random)
    # New halves at every step: with fixed ones, each half's classifier learns to undo the other's bias.
    patients = random.permutation(_require_two({examples[owner].patient for owner in np.unique(owners)}))
    half = np.isin([example.patient for example in examples], patients[::2])
    seed = int(random.integers(2**31))

    def fit_on(chosen: np.ndarray) -> Step:
        classifier = plan.learner.fit(features, targets, np.flatnonzero(chosen[owners]), seed)
        return Step(plan.spacing_mm, plan.probes, plan.readouts, classifier, plan.descriptors)

    final, *unaware_of = each(fit_on, [np.ones_like(half), half, ~half])

    def advance(index: int) -> None:
        labelling = examples[index].labelling
        sites = labelling.ask(plan.spacing_mm)
        labelling.answer(classify(unaware_of[int(half[index])], sites))
        sites.maps.forget()

    each(advance, range(len(examples)))
    return final


def _require_two(patients: set[str]) -> list[str]:
    if len(patients) < 2:
        raise InputError("The organ was found in fewer than two patients; check that the labels fit their scans.")
    return sorted(patients)


def _sample(
    plan: StepPlan, examples: Sequence[Example], per_example: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features (a row for each sample), targets, and the index of the example that each sample is from."""
    randoms = random.spawn(len(examples))

    def sample(index: int) -> tuple[np.ndarray, np.ndarray]:
        sites, truth = examples[index].labelling.ask(plan.spacing_mm), examples[index].truth
        count = sites.points.shape[1]
        if isinstance(truth, Volume):
            chosen = np.sort(randoms[index].choice(count, min(per_example, count), replace=False))
            targets = interpolate(truth, sites.points[:, chosen])[0] / FULL
        else:
            targets, weights = truth()
            expected = weights * (min(per_example, count) / max(weights.sum(), 1e-9))
            chosen = np.repeat(np.arange(count), (expected + randoms[index].random(count)).astype(int))
            targets = targets[chosen]
        features = FeatureReader(plan.probes, sites, plan.readouts, plan.descriptors).read(chosen).T.copy()
        sites.maps.forget()
        return features, targets

    features, targets = zip(*each(sample, range(len(examples))), strict=True)
    owners = np.repeat(np.arange(len(examples)), [len(part) for part in targets])
    return np.concatenate(features), np.concatenate(targets), owners
