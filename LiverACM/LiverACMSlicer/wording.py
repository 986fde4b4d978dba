"""The panel's text for a stage and for a result."""

from typing import Any

from slicer.i18n import tr as _

from LiverACMLib.captions import marks, organs_in
from LiverACMLib.structures import Structure

from .measuring import Measurement


def stage_text(progress: str, organs: str) -> tuple[str, int]:
    """What to show, and the per cent done. Other progress, such as an install's, is shown as it comes."""
    stages = {
        "": (_("Starting"), 3),
        "compile": (_("Preparing for this computer (first run only)"), 5),
        "orientation": (_("Checking the orientation"), 7),
        "locate": (_("Locating the liver"), 10),
        "align": (_("Aligning the atlases"), 25),
        "mean-shift": (_("Finding regions"), 32),
        "classify": (_("Classifying the regions"), 40),
        "fuse": (_("Fusing the atlases"), 58),
        "surface": (_("Refining the surface"), 62),
        "labels": (_("Drawing the result"), 88),
        "confidence": (_("Checking the result"), 93),
    }
    if organs == "all":
        stages = {name: (text, done // 3) for name, (text, done) in stages.items()} | {
            "supervoxels": (_("Locating the other organs"), 35),
            "crf": (_("Fusing the levels"), 55),
            "organ surfaces": (_("Refining their surfaces"), 60),
            "organ labels": (_("Drawing the organs"), 88),
        }
    return stages.get(progress, (progress, 0))


def result_texts(summary: dict[str, Any], now: Measurement) -> dict[str, str]:
    """By the name of the label that shows each."""
    volume = _("{volume} mL (partial)") if "liver" in summary["partial"] else _("{volume} mL")
    statuses = {"ok": _("No problem found"), "review": _("Needs a close look"), "absent": _("No liver in this scan")}
    notes = [*summary["reasons"], *summary.get("notes", ())]
    if now.edited:
        notes.append(_("Edited. Volume and attenuation follow the edits; the rest describes the automatic result."))
    others = organs_in(summary)[1:]
    if summary.get("experimental"):
        notes.append(_("Experimental organs fall short of their target accuracy, or were tested on too few scans."))
    attenuation = _("{mean} HU ({kind} image)") if summary.get("image_kind") else _("{mean} HU")
    found = summary["volumes_ml"]["liver"] > 0
    return {
        "volumeLabel": volume.format(volume=_whole(now.volume_ml)),
        "attenuationLabel": "–"
        if now.mean_hu is None
        else attenuation.format(mean=f"{now.mean_hu:.0f}", kind=summary.get("image_kind")),
        "statusLabel": statuses[summary["status"]],
        "confidenceLabel": _("{share}% expected overlap (Dice)").format(share=f"{100 * summary['confidence']:.0f}")
        if found
        else "–",
        "organNamesLabel": "\n".join(f"{_(organ.title)}:" for organ in others),
        "organVolumesLabel": "\n".join(_organ_text(summary, organ, now.volumes_ml[organ]) for organ in others),
        "organConfidenceLabel": "\n".join(
            _overlap_text(summary["organ_confidence"].get(organ.name)) for organ in others
        ),
        "reasonsLabel": "\n".join(notes),
    }


def _organ_text(summary: dict[str, Any], organ: Structure, volume_ml: float) -> str:
    notes = marks(summary, organ)
    empty = _("erased") if summary["volumes_ml"][organ.name] else _("not found")
    text = _("{volume} mL").format(volume=_whole(volume_ml)) if volume_ml else empty
    return f"{text} ({', '.join(map(_, notes))})" if notes else text


def _overlap_text(dice: float | None) -> str:
    return _("Dice {share}%").format(share=f"{100 * dice:.0f}") if dice else "–"


def _whole(volume_ml: float) -> str:
    return f"{round(volume_ml, 1):.0f}"  # by way of the summary's tenths, so that panel and report agree
