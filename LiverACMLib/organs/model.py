"""A trained model of the eight organs, and how it is stored."""

from dataclasses import asdict, dataclass

from ..labels import ORGANS
from ..learning.autocontext import Step, step_from_tree, step_to_tree
from ..learning.calibration import Calibration
from ..learning.modelfile import Tree
from .hierarchy import Settings

LEAST_SCORED = 5


@dataclass(frozen=True, eq=False)
class Refiner:
    """The surface stage of one organ, or of a pair."""

    labels: tuple[int, ...]
    outline: tuple[Step, ...]
    surface: tuple[Step, ...]
    calibration: Calibration


@dataclass(frozen=True)
class Score:
    """An organ's median Jaccard, in per cent, on so many scans that people labelled and the model did not see."""

    label: int
    jaccard: float
    scans: int

    @property
    def experimental(self) -> bool:
        return self.scans < LEAST_SCORED or self.jaccard < ORGANS[self.label].required_jaccard

    def in_words(self) -> str:
        figure = f"median Jaccard {self.jaccard:.0f} on {self.scans} scans left out" if self.scans else "not scored"
        return f"{ORGANS[self.label].title}: {figure}{'; experimental' if self.experimental else ''}"


@dataclass(frozen=True, eq=False)
class OrganModel:
    """It offers the organs that it has `scores` for; the liver is only context to it.

    One without a refiner is left as the CRF has it.
    """

    settings: Settings
    levels: tuple[Step, ...]
    refiners: tuple[Refiner, ...]
    scores: tuple[Score, ...]
    name: str = "unsaved organ model"


def organs_to_tree(model: OrganModel) -> Tree:
    refiners = [
        {
            "labels": refiner.labels,
            "outline": list(map(step_to_tree, refiner.outline)),
            "surface": list(map(step_to_tree, refiner.surface)),
            "calibration": asdict(refiner.calibration),
        }
        for refiner in model.refiners
    ]
    return {
        "settings": asdict(model.settings),
        "levels": list(map(step_to_tree, model.levels)),
        "refiners": refiners,
        "scores": list(map(asdict, model.scores)),
    }


def organs_from_tree(tree: Tree) -> OrganModel:
    def steps(trees: list[Tree]) -> tuple[Step, ...]:
        return tuple(map(step_from_tree, trees))

    refiners = tuple(
        Refiner(
            tuple(part["labels"]), steps(part["outline"]), steps(part["surface"]), Calibration(**part["calibration"])
        )
        for part in tree["refiners"]
    )
    scores = tuple(Score(**score) for score in tree["scores"])
    return OrganModel(Settings(**tree["settings"]), steps(tree["levels"]), refiners, scores)
