"""Choose how to write a result by each output's name. A writer is imported only when it is used."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..scan.names import beside
from ..scan.source import Source
from ..structures import Structure, in_layer
from .files import IMAGE_SUFFIXES, check_suffix, require_apart, staged

if TYPE_CHECKING:
    from ..result import Result
    from .sheets import Sheet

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
    layers: Sequence[str] = ()
    is_plan: bool = False

    @staticmethod
    def of(result: "Result", paths: Sequence[Path], rtstruct: bool = False, title: str = "") -> "Outputs":
        return Outputs(
            paths, list(result.findings), rtstruct, None, title, list(result.layer_status), bool(result.planned)
        )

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
        others = [file for path in self.paths for file in self._beside(path).values()]
        return [*self.paths, *others, *filter(None, [self.probability])]

    def _beside(self, path: Path) -> dict[str, Path]:
        """A label map holds one layer. STL has no names for its parts, so each gets a file of its own too."""
        name, parts = path.name.lower(), list(self.layers)
        if name.endswith(".stl"):
            main = in_layer("plan") if self.is_plan else list(self.organs)
            parts = [one.key for one in (*main * (len(main) > 1), *(one for layer in parts for one in in_layer(layer)))]
        elif not name.endswith(IMAGE_SUFFIXES) or name.endswith(".seg.nrrd"):
            parts = []
        return {part: beside(path, part) for part in parts}

    def _write(self, result: "Result", drafts: dict[Path, Path]) -> None:
        from .label_maps import note_on, write_on_scan
        from .sheets import sheets_of

        self.check(result.source)
        sheets = sheets_of(result)
        for path in self.paths:
            others = {part: drafts[file] for part, file in self._beside(path).items()}
            self._write_one(result, sheets, drafts[path], others)
        if self.probability:
            write_on_scan(result, result.probability, drafts[self.probability], note_on(result, sheets[0]))

    def _write_one(self, result: "Result", sheets: "list[Sheet]", path: Path, others: dict[str, Path]) -> None:
        from .label_maps import write_label_map, write_slicer_segmentation

        name, stack = path.name.lower(), result.source.stack
        if stack and _is_dicom(path) and self.rtstruct:
            from .rtstruct import write_rtstruct

            write_rtstruct(result, sheets, stack, path)
        elif stack and _is_dicom(path):
            from .dicom_seg import write_seg

            write_seg(result, sheets, stack, path)
        elif name.endswith(".stl"):
            from .mesh import write_stl

            write_stl(result, sheets, path, others)
        elif name.endswith(REPORT_SUFFIXES):
            from .report import write_report

            write_report(result, path, self.title)
        elif name.endswith(SUMMARY_SUFFIXES):
            path.write_text(json.dumps(result.summary(), indent=2) + "\n", encoding="utf-8")
        elif name.endswith(".seg.nrrd"):
            write_slicer_segmentation(sheets, path)
        else:
            for sheet in sheets:
                if sheet is sheets[0] or sheet.name in others:
                    write_label_map(result, sheet, others.get(sheet.name, path))


def _is_dicom(path: Path) -> bool:
    return path.name.lower().endswith(".dcm")
