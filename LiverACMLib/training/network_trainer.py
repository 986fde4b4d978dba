"""Train a network on patches of scans."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..learning.network import Layer, Network, Trace
from ..scan.parallel import each
from .backpropagation import Slopes, backpropagate, slope_of_loss
from .lessons import Lesson
from .muon import Muon

_BACKGROUND = 0.2  # the patches that are centred anywhere, against those on structures


@dataclass(frozen=True)
class NetworkPlan:
    updates: int = 7000
    patches: int = 2  # for each update
    channels: tuple[int, ...] = (32, 48, 64, 64)
    half_effort: float = 0.3  # the share of the updates that a network of half the patients gets
    rate: float = 0.012
    decay: float = 0.06
    # Rectified, an inner level can fall silent early in training and never come back. That leaves little context.
    rectifies_inner: bool = True
    is_fine: bool = False  # it answers for each voxel, and not for each eight
    # Of patches, in voxels. Small ones teach most for their cost, but a network that has met no others is lost in a
    # whole scan, and takes the air beside the patient for lung.
    sizes: tuple[tuple[int, int, int], ...] = (32, 48, 48), (48, 64, 64), (16, 112, 128)
    chances: tuple[float, ...] = 0.7, 0.2, 0.1  # of each size


# For the liver's box, which has no air to get lost in.
FINE_NETWORK = NetworkPlan(6000, is_fine=True, sizes=((32, 48, 48), (48, 64, 64)), chances=(0.8, 0.2))


def train_out_of_fold(
    plan: NetworkPlan, lessons: Sequence[Lesson], attention: Sequence[float], random: np.random.Generator,
    report: Callable[[str], None],
) -> tuple[Network, dict[str, Network]]:  # fmt: skip
    """The network and, for each patient, a lesser one that never saw them. Later stages learn from its mistakes."""
    # Patients with the same organs drawn are dealt out in turn, so that each half can learn them all.
    drawn = {lesson.patient: lesson.kind for lesson in lessons}
    patients = sorted(random.permutation(list(drawn)).tolist(), key=drawn.__getitem__)
    halves, short = (patients[::2], patients[1::2]), replace(plan, updates=int(plan.half_effort * plan.updates))
    randoms = random.spawn(2)

    def train_without(half: int) -> Network:
        others = [lesson for lesson in lessons if lesson.patient not in halves[half]]
        return train_network(short, others, attention, randoms[half], lambda step: None)

    report("network: for each half of the patients")
    unaware = each(train_without, range(2))
    network = train_network(plan, lessons, attention, random, lambda step: report(f"network: {step}"), unaware[0])
    return network, {patient: own for half, own in zip(halves, unaware, strict=True) for patient in half}


def train_network(
    plan: NetworkPlan,
    lessons: Sequence[Lesson],
    attention: Sequence[float],
    random: np.random.Generator,
    report: Callable[[str], None],
    start: Network | None = None,
) -> Network:
    """`attention` has how often a patch is centred on each class."""
    network = copy.deepcopy(start) if start else _beginner(plan, lessons[0], random)
    optimisers = {layer: [Muon(part, plan.decay) for part in (layer.weights, layer.biases)] for layer in network.layers}
    shown = ((number, [one for one in lessons if number in one.places]) for number in range(len(attention) + 1))
    showing = {number: own for number, own in shown if own}
    chances = np.array([_BACKGROUND * sum(attention), *attention])[list(showing)]

    def slopes_on_a_patch(size: np.ndarray, random: np.random.Generator) -> Slopes:
        number = random.choice(list(showing), p=chances / chances.sum())
        lesson = showing[number][random.integers(len(showing[number]))]
        patch, trace, slopes = lesson.patch(number, size, plan.is_fine, random), Trace(), Slopes()
        error = slope_of_loss(network.apply(patch.inputs, trace), patch.shares, patch.known)
        backpropagate(network, patch.inputs, trace, error, slopes)
        return slopes

    for update in range(plan.updates):
        if update % 1000 == 0:
            report(f"update {update + 1} of {plan.updates}")
        progress = (update + 1) / plan.updates
        rate = plan.rate * min(20 * progress, 1, 1.6 * (1.01 - progress))
        size = random.choice(plan.sizes, p=plan.chances)
        _step(optimisers, each(functools.partial(slopes_on_a_patch, size), random.spawn(plan.patches)), rate)
    return network


def _step(optimisers: Mapping[Layer, Sequence[Muon]], batch: Sequence[Slopes], rate: float) -> None:
    # A patch that went badly wrong would otherwise fill the momentum for dozens of updates.
    lengths = [np.sqrt(sum(np.vdot(one.weights, one.weights) for one in slopes.values())) for slopes in batch]
    shares = [1 / max(float(length), 1) for length in lengths]

    def step(layer: Layer) -> None:
        for optimiser, part in zip(optimisers[layer], ("weights", "biases"), strict=True):
            slopes = [share * getattr(own[layer], part) for share, own in zip(shares, batch, strict=True)]
            optimiser.step(sum(slopes[1:], slopes[0]), rate)

    each(step, optimisers)


def _beginner(plan: NetworkPlan, lesson: Lesson, random: np.random.Generator) -> Network:
    patch = lesson.patch(0, np.array(plan.sizes[0]), plan.is_fine, random)
    inputs, classes = patch.inputs.shape[3], len(patch.known)
    network = untrained(inputs, plan.channels, classes * (8 if plan.is_fine else 1), random, plan.rectifies_inner)
    network.up.biases[::classes] += 3  # nearly all is background
    return network


def untrained(
    inputs: int, channels: Sequence[int], outputs: int, random: np.random.Generator, rectifies_inner: bool = True
) -> Network:
    def layer(*shape: int) -> Layer:
        weights = random.normal(0, 0.6 / np.sqrt(np.prod(shape[:-1])), shape)
        return Layer(weights.astype(np.float32), np.zeros(shape[-1], np.float32))

    own, *deeper = channels
    inner = untrained(8 * own, deeper, 8 * own, random, rectifies_inner) if deeper else None
    inner = inner and replace(inner, is_rectified=rectifies_inner)
    return Network(layer(inputs, own), layer(3, 3, 3, own, own), inner, layer(3, 3, 3, own, own), layer(own, outputs))
