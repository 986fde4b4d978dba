"""From reasons to the status of each structure, and of the whole result."""

from collections.abc import Mapping, Sequence

from ..findings import Finding, Reason, Status
from ..structures import LIVER, Structure


def reasons_about(structure: Structure, reasons: Sequence[Reason]) -> list[Reason]:
    return [reason for reason in reasons if structure in reason.about or not reason.about]


def status_from(reasons: Sequence[Reason]) -> Status:
    if not reasons:
        return "ok"
    return "absent" if all(reason.kind == "absent" for reason in reasons) else "review"


def reasons_for_whole(findings: Mapping[Structure, Finding], reasons: Sequence[Reason]) -> list[Reason]:
    """Nearly every scan cuts some organ off. Beside a liver, that counts only against the organ's own status."""

    def counts(reason: Reason) -> bool:
        if LIVER not in findings or LIVER in reason.about or not reason.about:
            return True
        is_routine = reason.kind in ("outside", "absent") or all(findings[one].experimental for one in reason.about)
        return not is_routine

    return list(filter(counts, reasons))


def whole_status(findings: Mapping[Structure, Finding], reasons: Sequence[Reason]) -> Status:
    """A scan without a liver is `absent`, whatever else it shows."""
    if LIVER in findings and status_from(reasons_about(LIVER, reasons)) == "absent":
        return "absent"
    return status_from(reasons_for_whole(findings, reasons))
