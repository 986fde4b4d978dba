"""The organs, with the values, names, colours and codes that every input and output uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

LIVER, SPLEEN, PANCREAS, BLADDER = 1, 2, 5, 8
KIDNEYS, LUNGS = (3, 4), (6, 7)  # right, then left
LEFT_SIDED = KIDNEYS[1], LUNGS[1]
NOT_REVIEWED = "automatic, not reviewed"

Code = tuple[str, str]  # in SNOMED CT, and its meaning
Summary = Mapping[str, Any]
CATEGORY = "123037004", "Anatomical Structure"
_RIGHT, _LEFT = ("24028007", "Right"), ("7771000", "Left")


@dataclass(frozen=True)
class Organ:
    """Colours and codes are those of Slicer's general anatomy list."""

    label: int
    name: str
    required_jaccard: int  # a model whose median falls short of this is experimental
    colour: tuple[int, int, int]
    code: Code
    side: Code | None = None

    @property
    def required_dice(self) -> float:
        return 2 * self.required_jaccard / (100 + self.required_jaccard)

    @property
    def title(self) -> str:
        return self.name.capitalize()

    @property
    def key(self) -> str:
        """For a segment's ID, a column or a file's name."""
        return self.name.replace(" ", "_")

    @property
    def terminology(self) -> str:
        codes = "~".join("^".join(("SCT", *code)) if code else "^^" for code in (CATEGORY, self.code, self.side))
        return (
            f"Segmentation category and type - 3D Slicer General Anatomy list~{codes}"
            "~Anatomic codes - DICOM master list~^^~^^"
        )


ORGANS = {
    organ.label: organ
    for organ in (
        Organ(LIVER, "liver", 91, (221, 130, 101), ("10200004", "Liver")),
        Organ(SPLEEN, "spleen", 85, (157, 108, 162), ("78961009", "Spleen")),
        Organ(KIDNEYS[0], "right kidney", 85, (185, 102, 83), ("64033007", "Kidney"), _RIGHT),
        Organ(KIDNEYS[1], "left kidney", 85, (185, 102, 83), ("64033007", "Kidney"), _LEFT),
        Organ(PANCREAS, "pancreas", 42, (249, 180, 111), ("15776009", "Pancreas")),
        Organ(LUNGS[0], "right lung", 90, (197, 165, 145), ("39607008", "Lung"), _RIGHT),
        Organ(LUNGS[1], "left lung", 90, (197, 165, 145), ("39607008", "Lung"), _LEFT),
        Organ(BLADDER, "bladder", 60, (222, 154, 132), ("89837001", "Bladder")),
    )
}
NAMES = {label: organ.name for label, organ in ORGANS.items()}


def organs_in(summary: Summary) -> list[Organ]:
    """Those that were looked for, found or not."""
    return [organ for organ in ORGANS.values() if organ.name in summary["volumes_ml"]]


def marks(summary: Summary, organ: Organ) -> list[str]:
    return [mark for mark in ("experimental", "partial") if organ.name in summary.get(mark, ())]


def volume_text(summary: Summary, organ: Organ) -> str:
    volume_ml, notes = summary["volumes_ml"][organ.name], ", ".join(marks(summary, organ))
    return (f"{volume_ml:.0f} mL" if volume_ml else "not found") + (f" ({notes})" if notes else "")


def caveat(summary: Summary, organ: Organ = ORGANS[LIVER]) -> str:
    """What every output carries if its format has room. To fit a DICOM label, "experimental" displaces the status."""
    notes = marks(summary, organ)
    return "; ".join([NOT_REVIEWED, *([] if "experimental" in notes else [f"status {summary['status']}"]), *notes])


def segment_name(summary: Summary, organ: Organ) -> str:
    return f"{organ.title} ({caveat(summary, organ)})"


def segment_tags(summary: Summary, organ: Organ) -> dict[str, str]:
    return {
        "LiverACM.Review": NOT_REVIEWED,
        "LiverACM.Status": summary["status"],
        "LiverACM.Partial": str("partial" in marks(summary, organ)).lower(),
        "LiverACM.Experimental": str("experimental" in marks(summary, organ)).lower(),
        "LiverACM.AutomaticVolumeMl": str(summary["volumes_ml"][organ.name]),
        "LiverACM.Model": summary["model"],
    }
