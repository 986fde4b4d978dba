"""What a CT's pixels mean. Spectral scanners store maps of other quantities under the same modality."""

import functools
import re
from dataclasses import dataclass

UNENHANCED, MONOENERGETIC, MODIFIED = "virtual unenhanced", "virtual monoenergetic", "material-modified"

# The terms of PS3.3 C.8.2.1.1.1 and C.11.1.1.2, and the words that makers used before those were defined.
_MAPS = {
    "a map of atomic numbers": r"ATOMIC|\b(Z ?EFF(ECTIVE)?|EFF(ECTIVE)? ?Z)\b",
    "a map of electron density": r"ELECTRON ?DENS|\b(EDW?|RHO)\b",
    "a map of iodine or another material": (
        r"IODINE|\b(IOD|GSI MD|MAT (SPECIFIC|FRACTIONAL|VALUE BASED)|MATERIAL ?DENS\w*|MGML|[MU]G (ML|CM3|CC))\b"
    ),
}
# "Iodine" alone in a description may be the contrast agent of an ordinary scan.
_DESCRIBED_MAP = r"\b(IODINE (MAP|DENSITY|NO WATER|OVERLAY)|Z ?EFF(ECTIVE)?|ELECTRON DENSITY)\b"
_UNENHANCED = r"\b(VNC|VUE|VNE|MAT REMOVED|VIRTUAL ?(NON|UN|NATIV)\w*)\b"
_MONOENERGETIC = r"\b(VMI|MONO ?E\w*|MONOCHROMATIC|GSI MONO)\b|\d ?KEV\b"
# Ordinary CTs also write "US", for unspecified, or nothing.
_HOUNSFIELD_OR_UNSTATED = r"H ?U\b.*|.*(HOUNS|HNSF).*|US|UNSPECIFIED|UNKNOWN|NONE|ANON.*|\d*"


@dataclass(frozen=True, slots=True)
class Content:
    """In our own words, as a header's may name the patient. Both are empty for an ordinary CT."""

    kind: str = ""  # of an image in Hounsfield units that was computed from a spectral scan
    map: str = ""  # what the image is, if it is not in Hounsfield units


@functools.lru_cache(16)
def content_of(image_type: tuple[str, ...], units: tuple[str, ...], description: str, has_energy: bool) -> Content:
    """`units` are the rescale type and those of any real-world mapping; `has_energy` is whether a keV is stated."""
    types, described = " | ".join(map(_words, image_type)), _words(description)
    other_units = [unit for unit in map(_words, units) if not re.fullmatch(_HOUNSFIELD_OR_UNSTATED, unit)]
    evidence = [*other_units, *([] if re.search(_UNENHANCED, types) else [types])]
    if "DERIVED" in types:
        evidence += [found.group() for found in re.finditer(_DESCRIBED_MAP, described)]
    for name, pattern in _MAPS.items():
        if re.search(pattern, " | ".join(evidence)):
            return Content(map=name)
    if other_units:
        return Content(map="a map of another quantity")
    if re.search(_UNENHANCED, f"{types} | {described}"):
        return Content(UNENHANCED)
    if "MAT MODIFIED" in types or "HU MOD" in map(_words, units):
        return Content(MODIFIED)
    if has_energy or re.search(_MONOENERGETIC, f"{types} | {described}") or re.search(r"\bMONO\b", types):
        return Content(MONOENERGETIC)
    return Content()


def _words(text: str) -> str:
    return " ".join(re.findall("[A-Z0-9]+", text.upper()))
