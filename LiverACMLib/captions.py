"""What every output says of a result. It reads the summary, because that is all that a Slicer scene keeps."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from .structures import Structure, all_organs

Summary = Mapping[str, Any]

EXPERIMENTAL = "An experimental organ was often inaccurate in testing, or was tested on very few scans."
WITHIN_LIVER = "Segments that were cut out of the liver, such as tumours, are counted as liver here."
BESIDE_LIVER = "A segment beside the liver is not counted in its volume. If it is a tumour of the liver, name it so."
REVIEWED_AT, REVIEWED_BY = "LiverACM.ReviewedAt", "LiverACM.ReviewedBy"  # tags of a segment
LAYER = "LiverACM.Layer"  # the tag of one that is no organ


def organs_in(summary: Summary) -> list[Structure]:
    """Those that were looked for, found or not."""
    return [organ for organ in all_organs() if organ.name in summary["volumes_ml"]]


def marks(summary: Summary, organ: Structure) -> list[str]:
    return [mark for mark in ("experimental", "partial") if organ.name in summary.get(mark, ())]


def status_of(summary: Summary, organ: Structure) -> str:
    return summary.get("organ_status", {}).get(organ.name, summary["status"])


def layer_lines(summary: Summary) -> list[str]:
    """A line for each layer that was asked for."""
    lines = []
    for name, text in layer_texts(summary).items():
        states = f"status {summary['layer_status'][name]}", *layer_marks(summary, name)
        lines.append(f"{name.capitalize()}: {text} ({', '.join(states)})")
    return lines


def layer_marks(summary: Summary, name: str) -> list[str]:
    return [mark for mark in ("experimental", "edited") if name in summary[f"{mark}_layers"]]


def layer_texts(summary: Summary) -> dict[str, str]:
    """Each layer's figures in words."""
    texts = {}
    if "halves_ml" in summary:
        halves, caudate_ml = summary["halves_ml"], next(iter(summary["segments_ml"].values()))
        texts["segments"] = (
            f"right half {halves['right']:.0f} mL, left half {halves['left']:.0f} mL, segment I {caudate_ml:.0f} mL"
        )
    if "veins_ml" in summary:
        texts["veins"] = (
            ", ".join(f"{name} {ml:.0f} mL" for name, ml in summary["veins_ml"].items() if ml) or "not seen"
        )
    if "lesions" in summary:
        count, total = (
            len(summary["lesions"]),
            f"{summary['lesions_ml']:.1f} mL, {summary['lesions_percent']:.1f} % of the liver",
        )
        texts["lesions"] = f"{count} candidate{'s' * (count > 1)}, {total}" if count else "no candidate"
    return texts


def as_sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def placement(summary: Summary) -> str:
    """What placed the boundaries of the segments."""
    own = summary["boundaries"]
    parts = (f"by {by} ({', '.join(name for name in own if own[name] == by)})" for by in dict.fromkeys(own.values()))
    return f"The boundaries were placed {', '.join(parts)}." if own else ""


def volume_text(summary: Summary, organ: Structure) -> str:
    volume_ml, notes = summary["volumes_ml"][organ.name], ", ".join(marks(summary, organ))
    digits = int(organ.layer == "lesions" and volume_ml < 10)
    notes = f"{summary['figure']} without lesions" if "figure" in summary else notes
    return (f"{volume_ml:.{digits}f} mL" if volume_ml else "not found") + (f" ({notes})" if notes else "")


def origin(summary: Summary, organ: Structure | None = None) -> str:
    """Who drew an organ, or the whole result, and whether a person has checked it."""
    edited = summary.get("edited", ())
    is_edited = organ.name in edited if organ else bool(edited)
    return f"{'edited' if is_edited else 'automatic'}, {'reviewed' if summary.get('reviewed') else 'not reviewed'}"


def caveat(summary: Summary, organ: Structure | None = None) -> str:
    """For an organ, or the whole result. To fit a DICOM label, "experimental" takes the place of the status."""
    notes = marks(summary, organ or organs_in(summary)[0])
    status = status_of(summary, organ) if organ else summary["status"]
    return "; ".join([origin(summary, organ), *([] if "experimental" in notes else [f"status {status}"]), *notes])


def segment_name(summary: Summary, organ: Structure) -> str:
    return f"{organ.title} ({caveat(summary, organ)})"


def segment_tags(summary: Summary, organ: Structure, digest: str) -> dict[str, str]:
    is_automatic = organ.name not in summary.get("edited", ())
    reviewed = summary.get("reviewed") or {}
    # Letters that would end a tag or a header line are escaped.
    sign_off = {REVIEWED_AT: reviewed.get("at", ""), REVIEWED_BY: quote(reviewed.get("by", ""))}
    layer = {LAYER: organ.layer, "LiverACM.Parts": str(len(summary["volumes_ml"]))} if organ.layer != "labels" else {}
    figure = {"LiverACM.Figure": quote(summary["figure"], " ()")} if "figure" in summary else {}
    return {
        **layer,
        **figure,
        "LiverACM.Review": origin(summary, organ),
        "LiverACM.Status": status_of(summary, organ),
        "LiverACM.Partial": str("partial" in marks(summary, organ)).lower(),
        "LiverACM.Experimental": str("experimental" in marks(summary, organ)).lower(),
        f"LiverACM.{'Automatic' if is_automatic else ''}VolumeMl": str(summary["volumes_ml"][organ.name]),
        "LiverACM.Model": summary["model"],
        "LiverACM.Digest": digest,
        **{tag: text for tag, text in sign_off.items() if text},
    }
