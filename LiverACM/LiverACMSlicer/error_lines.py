"""The last error lines of a worker that died, fit to be shown and logged."""

import re
from collections.abc import Sequence
from itertools import pairwise

_MOST_LINES, _MOST_LETTERS = 4, 200
_CLUTTER = re.compile(r"\s*$|    |  File |Traceback |Stack |Extension modules")
_PROGRAM_FILE = r"[\w.+-]+\.(?:py|pyd|dll|dylib|so[.\d]*)(?![\w./\\])"
# A path or a name may hold spaces and commas, so more is taken out than may be needed.
_REMOVALS = (
    (rf"""(?<![^\s"'\[(])(?:[A-Za-z]:)?[/\\](?:(?!: ).)*[/\\]({_PROGRAM_FILE})""", r"\1"),  # its name is of use
    (rf"""(?<!\w)(?<!module named )b?(["'])(?!{_PROGRAM_FILE}\1).*\1(?!\w)""", "…"),
    (r"\S*[/\\].*?(?=: |$)", "…"),
    (r"(?i)(?:^|(?<=: ))(?:(?!: ).)*(?:\^|\.(?:nii|nrrd|nhdr|mha|mhd|hdr|img|dcm|zip|npz)\b).*?(?=: |$)", "…"),
    (r"\d[\d.-]{5,}", "…"),  # a UID, a date or a patient's number
)


def last_errors(lines: Sequence[str]) -> list[str]:
    """Of a traceback only the error is kept, and of a crash also the innermost call."""
    pairs = pairwise(["", *lines])
    telling = [line for before, line in pairs if "most recent call first" in before or not _CLUTTER.match(line)]
    return [_without_identifiers(line.strip())[:_MOST_LETTERS] for line in telling[-_MOST_LINES:]]


def _without_identifiers(line: str) -> str:
    for pattern, replacement in _REMOVALS:
        line = re.sub(pattern, replacement, line)
    return line
