"""A trained model of the liver's layers, and how it is stored."""

from dataclasses import asdict, dataclass

import numpy as np

from ...learning.autocontext import Step, steps_from_trees, steps_to_trees
from ...learning.modelfile import Tree
from ...learning.network import Network, network_from_tree, network_to_tree
from ...learning.score import Score


@dataclass(frozen=True, eq=False)
class Usual:
    """What the training livers were like."""

    spreads: np.ndarray  # (6, 4, 4): for each boundary, the covariance of the shift that would put it right
    mean: np.ndarray  # of a liver's build
    precision: np.ndarray  # and the inverse of its covariance
    oddest: float  # a build that is further from the mean, in Mahalanobis's measure, is of no whole liver
    cut_mm: float  # nine in ten remnants were off by less than this times the area of their cut
    leeway: float = 1.0  # what a range must be widened by, as the outline too is found and not given

    def oddness(self, build: np.ndarray) -> float:
        return float(np.sqrt((build - self.mean) @ self.precision @ (build - self.mean)))


@dataclass(frozen=True, eq=False)
class LayerModel:
    """It offers the layers that it has `scores` for."""

    scores: dict[str, Score]
    network: Network | None  # for veins and lesions
    sides: tuple[Step, ...]  # for segments, as is `usual`
    usual: Usual | None
    name: str = "unsaved layer model"


def layers_to_tree(model: LayerModel) -> Tree:
    return {
        "scores": {name: asdict(score) for name, score in model.scores.items()},
        "network": model.network and network_to_tree(model.network),
        "sides": steps_to_trees(model.sides),
        "usual": model.usual and asdict(model.usual),
    }


def layers_from_tree(tree: Tree) -> LayerModel:
    return LayerModel(
        {name: Score(**score) for name, score in tree["scores"].items()},
        tree["network"] and network_from_tree(tree["network"]),
        steps_from_trees(tree["sides"]),
        tree["usual"] and Usual(**tree["usual"]),
    )
