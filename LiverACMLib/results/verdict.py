"""Put into words, for a clinician, why a result needs a close look."""

from collections.abc import Sequence

from .places import Place

NO_LIVER = "No liver was found in this scan."


def reasons_to_review(
    confidence: float, threshold: float | None, places: Sequence[Place], cut_sides: Sequence[str]
) -> list[str]:
    """No reasons means that the result is ok."""
    reasons = []
    if cut_sides:
        reasons.append(f"The scan cuts off the {' and the '.join(cut_sides)} of the liver, so its volume is partial.")
    if threshold is None:
        reasons.append("This model has too few good training results to judge its own work: check the whole outline.")
    elif confidence < threshold:
        where = f", most of all in the {places[0].where} part of the liver" if places else ""
        reasons.append(f"The outline is uncertain (expected Dice {confidence:.2f}){where}.")
    return reasons
