"""Choose how to write a result by the output's name. Each writer is imported only when it is used."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..labels import ORGANS, Organ
from ..scan.source import Source
from .files import IMAGE_SUFFIXES, check_suffix

if TYPE_CHECKING:
    from .result import Result


def check_outputs(paths: Sequence[Path], rtstruct: bool, source: Source | None = None) -> None:
    """Refuse, before any work is done, what could not be written."""
    for path in paths:
        check_suffix(path, (*IMAGE_SUFFIXES, ".seg.nrrd", ".stl", ".dcm"))
    any_dicom = any(map(_is_dicom, paths))
    if rtstruct and not any_dicom:
        raise InputError("--rtstruct writes DICOM; end an output's name with .dcm.")
    if any_dicom and source and not source.stack:
        raise InputError("A DICOM result must refer to a DICOM series; give the series as input, or write a label map.")


def files_by_organ(path: Path, organs: str) -> dict[Organ, Path]:
    """What is written beside `path`: only a surface needs a file for each organ."""
    wanted = ORGANS.values() if organs == "all" and path.suffix.lower() == ".stl" else ()
    return {organ: path.with_stem(f"{path.stem}-{organ.key}") for organ in wanted}


def export(result: "Result", source: Source, path: Path, rtstruct: bool, by_organ: dict[Organ, Path]) -> None:
    name = path.name.lower()
    if source.stack and _is_dicom(path) and rtstruct:
        from .rtstruct import write_rtstruct

        write_rtstruct(result, source.stack, path)
    elif source.stack and _is_dicom(path):
        from .dicom_seg import write_seg

        write_seg(result, source.stack, path)
    elif name.endswith(".stl"):
        from .mesh import write_stl

        write_stl(result, path, by_organ)
    else:
        from .label_maps import write_label_map, write_slicer_segmentation

        before = set(result.labels.GetMetaDataKeys())
        (write_slicer_segmentation if name.endswith(".seg.nrrd") else write_label_map)(result, path)
        for key in set(result.labels.GetMetaDataKeys()) - before:  # or the next output would carry this one's header
            result.labels.EraseMetaData(key)


def _is_dicom(path: Path) -> bool:
    return path.name.lower().endswith(".dcm")
