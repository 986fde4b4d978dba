"""A plan's summary in words, for the command line, the report and Slicer's panel alike. It needs no numba."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Summary = Mapping[str, Any]

NO_VERDICT = "These figures do not say whether an operation is safe."


def remnant_text(plan: Summary) -> str:
    if plan["remnant_percent"] is None:
        return f"remnant {ranged(plan['remnant_ml'], plan['remnant_ml_range'], 'mL')} in view"
    return f"remnant {ranged(plan['remnant_percent'], plan['remnant_percent_range'], '%')}"


def ranged(value: float, ends: Sequence[float], unit: str, digits: int = 0) -> str:
    return f"{value:.{digits}f} {unit} (range {ends[0]:.{digits}f}–{ends[1]:.{digits}f})"


def figures(plan: Summary) -> Iterator[tuple[str, str]]:
    """Each with its name, but for the remnant's share of the liver, which is the headline."""
    yield "Remnant without lesions", ranged(plan["remnant_ml"], plan["remnant_ml_range"], "mL")
    yield "Resected without lesions", f"{plan['resected_ml']:.0f} mL"
    for name, whole_ml in plan["standard_liver_ml"].items():
        if (percent := plan["remnant_percent_of_standard"][name]) is not None:
            text = ranged(percent, plan["remnant_percent_of_standard_range"][name], "%")
            yield f"Of the standard liver ({name}, {whole_ml:.0f} mL)", text
    ratios = (
        ("remnant_to_weight_percent", "Remnant to body weight", "weight_kg"),
        ("graft_to_recipient_percent", "Graft to recipient's weight", "recipient_kg"),
    )
    for key, name, weight in ratios:
        if plan[key] is not None:
            yield f"{name} ({plan[weight]:g} kg)", ranged(plan[key], plan[f"{key}_range"], "%", 2)
    if plan["least_margin_mm"] is not None:
        are_all_removed = all(one["fate"] == "removed" for one in plan["lesions"])
        yield (
            "Least margin" if are_all_removed else "Least margin of the other lesions",
            f"{int(plan['least_margin_mm'])} mm",
        )


def confirmation(plan: Summary) -> str:
    groups = (("Confirmed by a person", True), ("Not confirmed", False))
    lists = {words: [name for name, own in plan["confirmed"].items() if own == state] for words, state in groups}
    return " ".join(f"{words}: {', '.join(names)}." for words, names in lists.items() if names)


def about_range(plan: Summary) -> str:
    if plan["normal"]:
        return "A plane's range is an assumption about the outline and the lesions, and was not tested."
    return "With the bundled model, such a range held the remnant of published segments in nine of ten test plans."


def limits(plan: Summary) -> list[str]:
    return [*(f"{one['text'].removesuffix('.')} ({one['source']})." for one in plan["limits"]), NO_VERDICT]


def lines(plan: Summary) -> list[str]:
    named = (f"{name}: {text}" for name, text in figures(plan))
    return [f"{plan['title']}: {remnant_text(plan)}", *named, *plan["warnings"], confirmation(plan), *limits(plan)]
