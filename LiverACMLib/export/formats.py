"""Choose how to write a result by each output's name. A writer is imported only when it is used."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..scan.source import Source
from ..structures import Structure
from .files import IMAGE_SUFFIXES, check_suffix, require_apart, staged

if TYPE_CHECKING:
    from ..result import Result

LABEL_SUFFIXES = (*IMAGE_SUFFIXES, ".seg.nrrd", ".stl", ".dcm")
REPORT_SUFFIXES, SUMMARY_SUFFIXES = (".html", ".htm"), (".json",)


@dataclass(frozen=True)
class Outputs:
    """The files that one result goes to. All of them are written, or none."""

    paths: Sequence[Path]
    organs: Sequence[Structure]  # those that the result may have
    rtstruct: bool = False
    probability: Path | None = None
    title: str = ""  # of a report

    @contextmanager
    def staged(self, overwrite: bool, inputs: Sequence[Path] = ()) -> Iterator[Callable[["Result"], None]]:
        """Refuses on entry what could not be written, and gives a function that writes the result."""
        for path in self.paths:
            check_suffix(path, (*LABEL_SUFFIXES, *REPORT_SUFFIXES, *SUMMARY_SUFFIXES))
        if self.probability:
            check_suffix(self.probability)
        if self.rtstruct and not any(map(_is_dicom, self.paths)):
            raise InputError("--rtstruct writes DICOM; end an output's name with .dcm.")
        with staged(self._all_files(), overwrite, inputs) as drafts:
            yield lambda result: self._write(result, drafts)

    def check(self, source: Source) -> None:
        """Refuse what cannot be made of this scan, or would replace a part of it."""
        if any(map(_is_dicom, self.paths)) and not source.stack:
            raise InputError(
                "A DICOM result must refer to a DICOM series; give the series as input, or write a label map."
            )
        require_apart(self._all_files(), source.files)

    def _all_files(self) -> list[Path]:
        beside = [file for path in self.paths for file in self._by_organ(path).values()]
        return [*self.paths, *beside, *filter(None, [self.probability])]

    def _by_organ(self, path: Path) -> dict[Structure, Path]:
        """STL has no names for its parts, so each of several organs gets a file of its own too."""
        is_split = len(self.organs) > 1 and path.suffix.lower() == ".stl"
        return {organ: path.with_stem(f"{path.stem}-{organ.key}") for organ in self.organs if is_split}

    def _write(self, result: "Result", drafts: dict[Path, Path]) -> None:
        self.check(result.source)
        for path in self.paths:
            self._write_one(result, drafts[path], {organ: drafts[file] for organ, file in self._by_organ(path).items()})
        if self.probability:
            from .label_maps import write_on_scan

            write_on_scan(result, result.probability, drafts[self.probability])

    def _write_one(self, result: "Result", path: Path, by_organ: dict[Structure, Path]) -> None:
        name, stack = path.name.lower(), result.source.stack
        if stack and _is_dicom(path) and self.rtstruct:
            from .rtstruct import write_rtstruct

            write_rtstruct(result, stack, path)
        elif stack and _is_dicom(path):
            from .dicom_seg import write_seg

            write_seg(result, stack, path)
        elif name.endswith(".stl"):
            from .mesh import write_stl

            write_stl(result, path, by_organ)
        elif name.endswith(REPORT_SUFFIXES):
            from .report import write_report

            write_report(result, path, self.title)
        elif name.endswith(SUMMARY_SUFFIXES):
            path.write_text(json.dumps(result.summary(), indent=2) + "\n", encoding="utf-8")
        else:
            from .label_maps import write_label_map, write_slicer_segmentation

            (write_slicer_segmentation if name.endswith(".seg.nrrd") else write_label_map)(result, path)


def _is_dicom(path: Path) -> bool:
    return path.name.lower().endswith(".dcm")
