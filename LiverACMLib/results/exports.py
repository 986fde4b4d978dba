"""Choose how to write a result by the output's name. Each writer is imported only when it is used."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..labels import ORGANS, Organ
from ..scan.source import Source
from .files import IMAGE_SUFFIXES, check_suffix

if TYPE_CHECKING:
    from .result import Result


def check_output(path: Path, rtstruct: bool, source: Source | None = None) -> None:
    """Refuse, before any work is done, what could not be written."""
    check_suffix(path, (*IMAGE_SUFFIXES, ".seg.nrrd", ".stl", ".dcm"))
    is_dicom = path.suffix.lower() == ".dcm"
    if rtstruct and not is_dicom:
        raise InputError("--rtstruct writes DICOM; end the output's name with .dcm.")
    if is_dicom and source and not source.stack:
        raise InputError("A DICOM result must refer to a DICOM series; give the series as input, or write a label map.")


def files_by_organ(path: Path, organs: str) -> dict[Organ, Path]:
    """What is written beside `path`: only a surface needs a file for each organ."""
    wanted = ORGANS.values() if organs == "all" and path.suffix.lower() == ".stl" else ()
    return {organ: path.with_stem(f"{path.stem}-{organ.key}") for organ in wanted}


def export(result: "Result", source: Source, path: Path, rtstruct: bool, by_organ: dict[Organ, Path]) -> None:
    name = path.name.lower()
    if source.stack and rtstruct:
        from .rtstruct import write_rtstruct

        write_rtstruct(result, source.stack, path)
    elif source.stack and name.endswith(".dcm"):
        from .dicom_seg import write_seg

        write_seg(result, source.stack, path)
    elif name.endswith(".stl"):
        from .mesh import write_stl

        write_stl(result, path, by_organ)
    else:
        from .label_maps import write_label_map, write_slicer_segmentation

        (write_slicer_segmentation if name.endswith(".seg.nrrd") else write_label_map)(result, path)
