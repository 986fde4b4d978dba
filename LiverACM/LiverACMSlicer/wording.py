"""The panel's text for a stage and for a result."""

from datetime import datetime
from typing import Any

from slicer.i18n import tr as _

from LiverACMLib.captions import BESIDE_LIVER, EXPERIMENTAL, WITHIN_LIVER, marks, organs_in, status_of
from LiverACMLib.structures import LIVER, Structure, named

from .measuring import Measurement


def stage_text(progress: dict[str, Any]) -> tuple[str, int]:
    """What to show, and the per cent done. Other progress, such as an install's, is shown as it comes."""
    if "text" in progress:
        return progress["text"], 0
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
        "layers": (_("Looking inside the liver"), 95),
    }
    if progress.get("has_other_organs"):
        stages = {name: (text, done // 3) for name, (text, done) in stages.items()} | {
            "overview": (_("Locating the other organs"), 35),
            "supervoxels": (_("Locating the other organs"), 35),
            "crf": (_("Fusing the levels"), 55),
            "organ surfaces": (_("Refining their surfaces"), 60),
            "organ labels": (_("Drawing the organs"), 88),
        }
    return stages.get(stage := progress.get("stage", ""), (stage, 0))


def result_texts(summary: dict[str, Any], now: Measurement, mean_hu: float | None) -> dict[str, str]:
    """By the name of the label that shows each. The large figures are of the main organ."""
    main, *others = organs_in(summary)
    volume = _("{volume} mL (partial)") if main.name in summary["partial"] else _("{volume} mL")
    caption = _("Total liver volume, including tumours and vessels") if main == LIVER else _(main.title)
    attenuation = _("{mean} HU ({kind} image)") if summary.get("image_kind") else _("{mean} HU")
    dice = summary["confidence"] if main == LIVER else summary["organ_confidence"].get(main.name)
    confidence = (
        _("{share}% expected overlap (Dice), before edits")
        if main in now.edited
        else _("{share}% expected overlap (Dice)")
    )
    statuses = {"ok": _("No problem found"), "review": _("Needs a close look"), "absent": _("No {organ} in this scan")}
    short = {"ok": _("ok"), "review": _("look closely"), "absent": _("absent")}
    return {
        "volumeLabel": volume.format(volume=whole(now.volume_ml)),
        "volumeNote": caption + (_(" (experimental)") if main.name in summary.get("experimental", ()) else ""),
        "attenuationLabel": "–"
        if mean_hu is None
        else attenuation.format(mean=f"{mean_hu:.0f}", kind=summary.get("image_kind")),
        "statusLabel": statuses[status_of(summary, main)].format(organ=_(main.name)),
        "confidenceLabel": confidence.format(share=f"{100 * dice:.0f}") if dice else "–",
        "reasonsLabel": "\n".join(_notes(summary, now)),
        "organNamesLabel": "\n".join(f"{_(organ.title)}:" for organ in others),
        "organVolumesLabel": "\n".join(_organ_text(summary, organ, now) for organ in others),
        "organConfidenceLabel": "\n".join(
            _overlap_text(summary["organ_confidence"].get(organ.name)) for organ in others
        ),
        "organStatusLabel": "\n".join(short[status_of(summary, organ)] for organ in others),
        "organReasonsLabel": "\n".join(_reasons_of_others(summary)),
    }


def change_text(changes_ml: dict[str, float]) -> str:
    def amount(change_ml: float) -> str:
        return f"{change_ml:+.{0 if abs(change_ml) >= 10 else 1}f}".replace("-", "\N{MINUS SIGN}")

    parts = [
        _("{organ} {change} mL").format(organ=_(named(name).title), change=amount(ml))
        for name, ml in changes_ml.items()
    ]
    return ", ".join(parts) or _("The outline stays as it is.")


def place_text(places: list[dict[str, Any]], place: dict[str, Any], organ: Structure) -> str:
    text = _("Place {number} of {count}: in the {where} part of the {organ}")
    if "inside" in place:
        text = _("Place {number} of {count}: {volume} mL in the {where} part ") + (
            _("may not be {organ}") if place["inside"] else _("may be missing")
        )
    volume = f"{max(place.get('volume_ml', 0), 1):.0f}"
    return text.format(
        number=places.index(place) + 1, count=len(places), volume=volume, where=place["where"], organ=_(organ.name)
    )


def sign_off_text(reviewed: dict[str, str]) -> str:
    text = _("Reviewed by {name}, {time}") if reviewed["by"] else _("Reviewed {time}")
    return text.format(name=reviewed["by"], time=f"{datetime.fromisoformat(reviewed['at']):%Y-%m-%d %H:%M}")


def _reasons(summary: dict[str, Any], organ: Structure) -> list[str]:
    """Scenes of 0.1 and 0.2 have one list for all organs."""
    return list(summary.get("organ_reasons", {}).get(organ.name, summary["reasons"]))


def _notes(summary: dict[str, Any], now: Measurement) -> list[str]:
    # What is said of the user's own segments must follow them as they change.
    stored = [*_reasons(summary, now.main), *summary.get("notes", ())]
    notes = [note for note in stored if note not in (WITHIN_LIVER, BESIDE_LIVER)] + now.remarks
    if now.edited:
        notes.append(_("Edited. Volumes and attenuation follow the edits."))
    return notes + [EXPERIMENTAL] * (now.main.name in summary.get("experimental", ()))


def _reasons_of_others(summary: dict[str, Any]) -> list[str]:
    """Each sentence names its organ. One about the whole scan stands with the main organ's."""
    main, *others = organs_in(summary)
    reasons = [
        reason for organ in others for reason in _reasons(summary, organ) if reason not in _reasons(summary, main)
    ]
    experimental = summary.get("experimental", ())
    return [*dict.fromkeys(reasons), *[EXPERIMENTAL] * bool(experimental and main.name not in experimental)]


def _organ_text(summary: dict[str, Any], organ: Structure, now: Measurement) -> str:
    notes, volume_ml = marks(summary, organ), now.volumes_ml[organ]
    empty = _("erased") if organ in now.erased else _("not found")
    text = _("{volume} mL").format(volume=whole(volume_ml)) if volume_ml else empty
    return f"{text} ({', '.join(map(_, notes))})" if notes else text


def _overlap_text(dice: float | None) -> str:
    return _("Dice {share}%").format(share=f"{100 * dice:.0f}") if dice else "–"


def whole(volume_ml: float) -> str:
    return f"{round(volume_ml, 1):.0f}"  # by way of the summary's tenths, so that panel and report agree
