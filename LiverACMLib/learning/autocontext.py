"""Auto-context (Tu and Bai, 2010): a sequence of classifiers, each reading the map that the one before it made."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Protocol

import numpy as np

from ..scan.parallel import each
from ..scan.volume import FULL, as_bytes
from .modelfile import Tree
from .perceptron import Perceptron
from .probes import FeatureReader, Probes, Sites
from .trees import Stumps, Trees

_BLOCK, _BLOCKS = 8192, 8  # the most sites at once, and the least blocks for the threads to share

Classifier = Perceptron | Stumps | Trees
_KINDS = {"perceptron": Perceptron, "stumps": Stumps, "trees": Trees}


@dataclass(frozen=True, eq=False)
class Step:
    """One classifier of a sequence, with the features it reads and the spacing of the voxels it labels."""

    spacing_mm: float
    probes: tuple[Probes, ...]
    readouts: int  # how many of the sites' readouts it reads
    classifier: Classifier
    descriptors: int = 0  # and how many of their descriptors


class Labelling(Protocol):
    """One scan's way through a sequence."""

    def ask(self, spacing_mm: float) -> Sites:
        """The sites that the next step should classify, with the answers so far as context."""
        ...

    def answer(self, probabilities: np.ndarray) -> None:
        """Take a step's bytes for the sites last asked about."""
        ...


def run(steps: Sequence[Step], labelling: Labelling) -> None:
    """Take a scan through a sequence."""
    for step in steps:
        labelling.answer(classify(step, labelling.ask(step.spacing_mm)))


def classify(step: Step, sites: Sites) -> np.ndarray:
    """The probability of each site, as bytes; a row for each organ if the classifier knows several."""
    reader = FeatureReader(step.probes, sites, step.readouts, step.descriptors)

    def classify_block(start: int) -> np.ndarray:
        return as_bytes(FULL * step.classifier.predict(reader.read(slice(start, start + size))))

    # The size does not depend on the threads, which keeps the sums the same for any number of them.
    count = sites.points.shape[1] or 1
    blocks = _BLOCKS * math.ceil(count / (_BLOCKS * _BLOCK))
    size = max(math.ceil(count / blocks), _BLOCK // 8)
    return np.concatenate(each(classify_block, range(0, count, size)), axis=-1)


def step_to_tree(step: Step) -> Tree:
    return {
        "spacing_mm": step.spacing_mm,
        "probes": [asdict(group) for group in step.probes],
        "readouts": step.readouts,
        "descriptors": step.descriptors,
        **{name: asdict(step.classifier) for name, kind in _KINDS.items() if type(step.classifier) is kind},
    }


def steps_to_trees(steps: Sequence[Step]) -> list[Tree]:
    return list(map(step_to_tree, steps))


def steps_from_trees(trees: Sequence[Tree]) -> tuple[Step, ...]:
    return tuple(map(step_from_tree, trees))


def step_from_tree(tree: Tree) -> Step:
    probes = tuple(Probes(**group) for group in tree["probes"])
    (classifier,) = (kind(**tree[name]) for name, kind in _KINDS.items() if name in tree)
    return Step(tree["spacing_mm"], probes, tree["readouts"], classifier, tree.get("descriptors", 0))
