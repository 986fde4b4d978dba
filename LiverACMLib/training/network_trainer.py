"""Train the overview's network on patches of augmented scans."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..learning.maps import maps_of_body
from ..learning.network import Layer, Network, Trace, fold
from ..scan.filters import recode
from ..scan.parallel import each
from ..scan.volume import FULL, HALF, Volume, as_bytes
from ..stages.overview import INPUTS, body_box, centre_of_body, evened, inputs_from
from ..structures import Structure
from .augmentation.augmented_scan import AugmentedScan
from .backpropagation import Slopes, backpropagate, slope_of_loss
from .muon import Muon

_HALF_EFFORT = 0.3  # the updates that a network of half the patients gets
# Sizes of patches in voxels of 3 mm, and how often each is used. Small ones teach most for their cost, but a network
# that has met no others is lost in a whole scan, and takes the air beside the patient for lung.
_PATCHES = {(32, 48, 48): 0.7, (48, 64, 64): 0.2, (16, 112, 128): 0.1}
_BACKGROUND = 0.2  # the patches that are centred anywhere, against those on organs
_PLACES = 64  # that are kept of each class in each scan, to centre patches on


@dataclass(frozen=True)
class NetworkPlan:
    updates: int = 7000
    patches: int = 2  # for each update
    channels: tuple[int, ...] = (32, 48, 64, 64)
    rate: float = 0.012
    decay: float = 0.06


@dataclass(frozen=True, eq=False)
class Lesson:
    """One scan at 3 mm. Its classes are numbered from 1, and 0 is all else."""

    patient: str
    by_people: int  # how many organs people drew in it
    ct: Volume
    numbers: np.ndarray
    known: np.ndarray  # by number
    places: dict[int, np.ndarray]  # by number, some of its voxels
    centre: np.ndarray
    axes: np.ndarray


def lesson_from(scan: AugmentedScan, ct: Volume, classes: Sequence[Structure]) -> Lesson:
    """`ct` is the whole scan at 3 mm."""
    whole = maps_of_body(ct)
    ct = body_box(whole)
    numbers = np.zeros(ct.grid.shape, np.uint8)
    for number, organ in enumerate(classes, 1):
        numbers[scan.truth(organ, ct.grid).within(ct.grid).voxels >= HALF] = number
    sparse = numbers[::2, ::2, ::2]
    found = {number: 2 * np.argwhere(sparse == number) for number in np.unique(sparse).tolist()}
    places = {number: own[np.linspace(0, len(own) - 1, _PLACES).astype(int)] for number, own in found.items()}
    known = np.array([False, *(organ in scan.case.known for organ in classes)])
    by_people = len(scan.case.known - scan.case.model_labelled)
    return Lesson(scan.case.patient, by_people, ct, numbers, known, places, centre_of_body(whole), scan.axes)


def train_out_of_fold(
    plan: NetworkPlan, lessons: Sequence[Lesson], attention: Sequence[float], random: np.random.Generator,
    report: Callable[[str], None],
) -> tuple[Network, dict[str, Network]]:  # fmt: skip
    """The network and, for each patient, a lesser one that never saw them. Later stages learn from its mistakes."""
    # Patients with the same organs drawn are dealt out in turn, so that each half can learn them all.
    drawn = {lesson.patient: (lesson.by_people, tuple(lesson.known)) for lesson in lessons}
    patients = sorted(random.permutation(list(drawn)).tolist(), key=drawn.__getitem__)
    halves, short = (patients[::2], patients[1::2]), replace(plan, updates=int(_HALF_EFFORT * plan.updates))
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
    network = copy.deepcopy(start) if start else untrained(INPUTS, plan.channels, len(lessons[0].known), random)
    network.up.biases[0] += 0 if start else 3  # nearly all is background
    optimisers = {layer: [Muon(part, plan.decay) for part in (layer.weights, layer.biases)] for layer in network.layers}
    shown = ((number, [one for one in lessons if number in one.places]) for number in range(len(attention) + 1))
    showing = {number: own for number, own in shown if own}
    chances = np.array([_BACKGROUND * sum(attention), *attention])[list(showing)]

    def slopes_on_a_patch(size: np.ndarray, random: np.random.Generator) -> Slopes:
        number = random.choice(list(showing), p=chances / chances.sum())
        lesson = showing[number][random.integers(len(showing[number]))]
        inputs, shares = _patch(lesson, number, size, random)
        trace, slopes = Trace(), Slopes()
        backpropagate(network, trace, slope_of_loss(network.apply(inputs, trace), shares, lesson.known), slopes)
        return slopes

    for update in range(plan.updates):
        if update % 1000 == 0:
            report(f"update {update + 1} of {plan.updates}")
        progress = (update + 1) / plan.updates
        rate = plan.rate * min(20 * progress, 1, 1.6 * (1.01 - progress))
        size = random.choice(list(_PATCHES), p=list(_PATCHES.values()))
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


def _patch(lesson: Lesson, number: int, size: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The inputs around a voxel of one class, a little brighter or darker, and the true shares (classes, voxels)."""
    shape = np.array(lesson.numbers.shape)
    wanted = lesson.places[number][random.integers(_PLACES)] - size * random.uniform(0.2, 0.8, 3)
    low = wanted.astype(int).clip(0, np.maximum(shape - size, 0))
    box = tuple(map(slice, low, np.minimum(low + size, shape)))
    knots = np.linspace(0, FULL, 6)
    table = as_bytes(np.interp(np.arange(FULL + 1), knots, knots + random.normal(0, [0, 5, 6, 10, 12, 8])))
    eights = fold(evened(lesson.numbers[box])[..., None]).reshape(-1, 8)
    cells = eights * np.int32(len(eights)) + np.arange(len(eights))[:, None]
    shares = np.bincount(cells.ravel(), minlength=len(lesson.known) * len(eights)).astype(np.float32) / 8
    inputs = inputs_from(recode(lesson.ct.crop(box), table), lesson.centre, lesson.axes)
    return inputs, shares.reshape(len(lesson.known), -1)


def untrained(inputs: int, channels: Sequence[int], outputs: int, random: np.random.Generator) -> Network:
    def layer(*shape: int) -> Layer:
        weights = random.normal(0, 0.6 / np.sqrt(np.prod(shape[:-1])), shape)
        return Layer(weights.astype(np.float32), np.zeros(shape[-1], np.float32))

    own, *deeper = channels
    inner = untrained(8 * own, deeper, 8 * own, random) if deeper else None
    return Network(layer(inputs, own), layer(3, 3, 3, own, own), inner, layer(3, 3, 3, own, own), layer(own, outputs))
