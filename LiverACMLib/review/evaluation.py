"""Score labels against a reference: two label maps, or two folders of them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from ..errors import InputError
from ..scan.names import IMAGE_FILES
from ..structures import LAYERS, all_organs
from .label_files import LabelChoice, open_labels
from .measures import measure_labels

Scores = dict[str, dict[str, float | None]]  # by organ, then by measure

_ENDING = re.compile(rf"(\.labels|\.seg)?({'|'.join(map(re.escape, IMAGE_FILES))})$", re.IGNORECASE)


def evaluate(found: LabelChoice, reference: LabelChoice) -> dict[str, Any]:
    """Dice and the SLIVER07 measures of each organ that the reference holds, by name.

    Two folders are paired by their files' names, and give {"cases": those scores by name, "unpaired": the names that
    only one folder has, "mean": the means over the cases}.
    """
    are_folders = [isinstance(one, str | os.PathLike) and Path(one).is_dir() for one in (found, reference)]
    if not any(are_folders):
        return _scores(found, reference)
    if not all(are_folders):
        raise InputError("Give two label maps or two folders, and not one of each.")
    ours, theirs = _by_name(Path(found)), _by_name(Path(reference))
    if not ours.keys() & theirs.keys():
        raise InputError(f"No label map in {found} has the name of one in {reference}.")
    cases = {}
    for name in sorted(ours.keys() & theirs.keys()):
        try:
            cases[name] = _scores(ours[name], theirs[name])
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    return {"cases": cases, "unpaired": sorted(ours.keys() ^ theirs.keys()), "mean": _means(list(cases.values()))}


def _scores(found: LabelChoice, reference: LabelChoice) -> Scores:
    with ThreadPoolExecutor(2) as pool:
        by_value = measure_labels(*pool.map(open_labels, (getattr(found, "labels", found), reference)))
    names = {organ.value: organ.name for organ in all_organs()}
    return {names.get(value, f"label {value}"): asdict(measures) for value, measures in by_value.items()}


def _means(cases: list[Scores]) -> Scores:
    """A measure that is undefined in any case is undefined in the mean: leaving a missed organ out would flatter."""
    values: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for organ, measures in (item for scores in cases for item in scores.items()):
        for measure, value in measures.items():
            values[organ][measure].append(value)
    return {
        organ: {measure: None if None in own else fmean(own) for measure, own in measures.items()}
        for organ, measures in values.items()
    }


def _by_name(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in _label_files(folder):
        name = Path(_ENDING.sub("", path.relative_to(folder).as_posix()))
        # A training folder has <case>/labels, and a batch of it gives <case>/ct.labels.
        key = (name.parent if name.name in ("ct", "labels") and name.parent.name else name).as_posix()
        if key in files:
            raise InputError(f"{files[key]} and {path} are both called {key}; move one away.")
        files[key] = path
    return files


def _label_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_hidden |= bool(re.search(rf"(^|\.labels-)({'|'.join(LAYERS)})\.nii\.gz$", path.name))  # a case's layers
        if _ENDING.search(path.name) and not is_hidden and not (path.name == "ct.nii.gz" and path.parent != folder):
            yield path
