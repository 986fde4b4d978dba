"""Bring the tree of a model file of an older format up to date."""

from .modelfile import Tree

_CLASSES = "liver", "spleen", "right kidney", "left kidney", "pancreas", "right lung", "left lung", "bladder"
_LIVER_LIMITS = {"sure": 0.8, "least_unsure_ml": 100.0, "beyond_doubt": 0.965, "least_fit": 0.82, "most_rival": 0.5}
_SOLID: Tree = {"in_air": False, "margin_mm": 27.0, "least_piece": None, "cut": 0.5, "landmarks": [], "phase_from": []}
_LUNG = _SOLID | {"in_air": True}
_PANCREAS = _SOLID | {"margin_mm": 40.0, "least_piece": 0.15, "cut": 0.3}
_PANCREAS |= {"landmarks": list(_CLASSES[:5]), "phase_from": list(_CLASSES[:2])}


def _thresholds(usual_error: float, most_ml: float | None = None) -> Tree:
    small, medium = (max(1 - times * usual_error, 0.25) for times in (1.6, 3.4))
    least_dice = [[8, small], [50, medium], [150, 0.25]]
    return {"review_below": max(1 - 1.6 * usual_error, 0.8), "least_dice": least_dice, "most_ml": most_ml}


_REFINERS = {
    "spleen": (_SOLID, _thresholds(15 / 185, 800)),
    "kidney": (_SOLID, _thresholds(15 / 185, 330)),
    "pancreas": (_PANCREAS, _thresholds(58 / 142)),
    "lung": (_LUNG, _thresholds(10 / 190)),
    "bladder": (_SOLID, _thresholds(40 / 160) | {"least_dice": [[15, 0.25]]}),
}


def up_to_date(tree: Tree, version: int) -> Tree:
    for step in (_from_format_1, _from_format_2, _from_format_3, _from_format_4)[version - 1 :]:
        tree = step(tree)
    return tree


def _from_format_4(tree: Tree) -> Tree:
    """Every level of a network was rectified."""
    for part in tree.values():
        level = part.get("network")
        while level:
            level["is_rectified"], level = True, level["inner"]
    return tree


def _from_format_3(tree: Tree) -> Tree:
    """The liver had no network."""
    if liver := tree.get("liver"):
        liver["network"] = None
    return tree


def _from_format_2(tree: Tree) -> Tree:
    """The organs had no network, and rules decided whether a find was believed."""
    if organs := tree.get("organs"):
        organs["network"] = None
        for refiner in organs["refiners"]:
            refiner |= refiner.pop("thresholds")
            darkest_hu = -1000 if refiner["treatment"]["in_air"] else -60
            refiner["presence"] = {"least_dice": refiner.pop("least_dice"), "darkest_hu": darkest_hu}
    return tree


def _from_format_1(tree: Tree) -> Tree:
    """Classes and thresholds went unsaid, the liver's keys lay at the top, and organs were known by label values."""
    parts = {"liver": tree | {"limits": _LIVER_LIMITS}} if tree.get("method") == "liver" else {}
    if organs := tree.get("organs"):
        scores = {_CLASSES[score.pop("label") - 1]: score for score in organs["scores"]}
        refiners = list(map(_refiner, organs["refiners"]))
        parts["organs"] = organs | {"classes": _CLASSES, "refiners": refiners, "scores": scores}
    return parts


def _refiner(tree: Tree) -> Tree:
    names = [_CLASSES[label - 1] for label in tree["labels"]]
    treatment, thresholds = _REFINERS[names[0].split()[-1]]
    return tree | {"organs": names, "treatment": treatment, "thresholds": thresholds}
