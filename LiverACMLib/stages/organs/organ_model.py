"""A trained model of the organs besides the liver, and how it is stored."""

from dataclasses import asdict, dataclass
from typing import Any

from ...learning.autocontext import Step, steps_from_trees, steps_to_trees
from ...learning.calibration import Calibration
from ...learning.modelfile import Tree
from ...learning.network import Network, network_from_tree, network_to_tree
from ...learning.score import Score
from ...scan.volume import Grid, Volume
from ...structures import Structure, Treatment, named
from ..surface import finish_surface
from .presence import Presence, Rules


@dataclass(frozen=True)
class Settings:
    """What a recipe of supervoxels decides besides its classifiers."""

    spacing_mm: float = 3.0
    window_hu: tuple[float, float] = (-125.0, 240.0)
    least_hope: int = 3  # a supervoxel is left out unless its parent gave some organ this byte
    smoothness: float = 0.05  # the CRF's λ; at 0, the finest level decides alone
    one_piece: bool = False  # whether an organ without a refiner is smoothed, and its strays dropped

    def tidied(self, organ: Volume, scan: Grid) -> Volume:
        return finish_surface(organ, scan, Treatment()) if self.one_piece else organ


@dataclass(frozen=True, eq=False)
class Refiner:
    """The surface stage of one organ, or of a pair."""

    organs: tuple[Structure, ...]
    treatment: Treatment
    outline: tuple[Step, ...]
    surface: tuple[Step, ...]
    calibration: Calibration
    presence: Presence | Rules
    review_below: float  # the expected Dice
    most_ml: float | None


@dataclass(frozen=True, eq=False)
class OrganModel:
    """It offers the organs that it has `scores` for; its other `classes`, such as the liver, are only context.

    The first map is by the `network` or, if there is none, by `levels` of supervoxels and the CRF. An organ without a
    refiner is left as that has it.
    """

    classes: tuple[Structure, ...]
    scores: dict[Structure, Score]
    network: Network | None = None
    refiners: tuple[Refiner, ...] = ()
    levels: tuple[Step, ...] = ()
    settings: Settings = Settings()
    name: str = "unsaved organ model"

    def refiner_of(self, organ: Structure) -> Refiner | None:
        return next((refiner for refiner in self.refiners if organ in refiner.organs), None)


def organs_to_tree(model: OrganModel) -> Tree:
    refiners = [
        {
            "organs": [organ.name for organ in refiner.organs],
            "outline": steps_to_trees(refiner.outline),
            "surface": steps_to_trees(refiner.surface),
            **{name: asdict(getattr(refiner, name)) for name in ("treatment", "calibration", "presence")},
            "review_below": refiner.review_below,
            "most_ml": refiner.most_ml,
        }
        for refiner in model.refiners
    ]
    return {
        "classes": [organ.name for organ in model.classes],
        "network": model.network and network_to_tree(model.network),
        "settings": asdict(model.settings),
        "levels": steps_to_trees(model.levels),
        "refiners": refiners,
        "scores": {organ.name: asdict(score) for organ, score in model.scores.items()},
    }


def organs_from_tree(tree: Tree) -> OrganModel:
    refiners = tuple(
        Refiner(
            tuple(map(named, part["organs"])),
            Treatment(**_with_tuples(part["treatment"])),
            steps_from_trees(part["outline"]),
            steps_from_trees(part["surface"]),
            Calibration(**part["calibration"]),
            (Presence if "weights" in part["presence"] else Rules)(**part["presence"]),
            part["review_below"],
            part["most_ml"],
        )
        for part in tree["refiners"]
    )
    classes, settings = tuple(map(named, tree["classes"])), Settings(**_with_tuples(tree["settings"]))
    scores = {named(name): Score(**score) for name, score in tree["scores"].items()}
    network = tree["network"] and network_from_tree(tree["network"])
    return OrganModel(classes, scores, network, refiners, steps_from_trees(tree["levels"]), settings)


def _with_tuples(tree: Tree) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in tree.items()}
