"""The label values, names and codes that every input and output uses."""

from collections.abc import Mapping
from typing import Any

LIVER = 1
NAMES = {
    LIVER: "liver",
    2: "spleen",
    3: "right kidney",
    4: "left kidney",
    5: "pancreas",
    6: "right lung",
    7: "left lung",
    8: "bladder",
}

NOT_REVIEWED = "automatic, not reviewed"
LIVER_COLOUR = 221, 130, 101  # Slicer's
LIVER_TERMINOLOGY = (
    "Segmentation category and type - 3D Slicer General Anatomy list"
    "~SCT^123037004^Anatomical Structure~SCT^10200004^Liver~^^~Anatomic codes - DICOM master list~^^~^^"
)


def caveat(summary: Mapping[str, Any]) -> str:
    """What every output carries if its format has room: short enough for a DICOM label."""
    return "; ".join([NOT_REVIEWED, f"status {summary['status']}", *(["partial"] if summary["partial"] else [])])


def segment_name(summary: Mapping[str, Any]) -> str:
    return f"Liver ({caveat(summary)})"


def segment_tags(summary: Mapping[str, Any]) -> dict[str, str]:
    return {
        "LiverACM.Review": NOT_REVIEWED,
        "LiverACM.Status": summary["status"],
        "LiverACM.Partial": "true" if summary["partial"] else "false",
        "LiverACM.Model": summary["model"],
    }
