"""Read a training folder: FOLDER/<case>/{ct.nii.gz, labels.nii.gz} and, if it is there, case.json."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..labels import LIVER, NAMES
from ..scan.checks import check_ct
from ..scan.filters import blur
from ..scan.oriented import Layout, OrientedScan, require_same_grid
from ..scan.parallel import each
from ..scan.reading import read_image
from ..scan.resample import at_spacing, resample
from ..scan.source import IMAGE_FILES
from ..scan.volume import FULL, HALF, Volume
from .label_checks import label_fault

SPACING_MM = 1.5
_MARGIN_MM = 15
_LAYOUT = "a training folder holds <case>/ct.nii.gz and <case>/labels.nii.gz"


@dataclass(frozen=True)
class CaseFolder:
    """Where a case lies and what its case.json says. Without one, it is its own patient and annotates all labels."""

    path: Path
    patient: str
    annotated: tuple[int, ...] | None = None
    phase: str | None = None
    model_labelled: tuple[int, ...] = ()  # the labels that no person drew

    @property
    def ct(self) -> Path:
        return self.path / "ct.nii.gz"

    @property
    def labels(self) -> Path:
        return self.path / "labels.nii.gz"

    def annotates(self, label: int) -> bool:
        return self.labels.exists() if self.annotated is None else label in self.annotated

    def read_scan(self) -> OrientedScan:
        scan = OrientedScan(read_image(self.ct))
        check_ct(scan.volume, str(self.ct))
        return scan

    def read_labels(self, scan: OrientedScan, learned: Collection[int] = ()) -> sitk.Image:
        """Those that are to be `learned` are checked against the anatomy."""
        labels = read_image(self.labels)
        require_same_grid(scan.layout, Layout(labels), f"The CT and the labels in {self.path}")
        if learned and (fault := label_fault(scan, OrientedScan(labels), learned)):
            raise InputError(f"In {self.labels}, {fault}.")
        return labels


@dataclass(frozen=True, eq=False)
class Case:
    """A labelled scan at SPACING_MM: the CT as bytes, and the organ's share of each voxel in a box around it."""

    patient: str
    ct: Volume
    organ: Volume
    axes: np.ndarray
    slice_mm: float
    model_labelled: bool


def all_cases(folder: Path) -> list[CaseFolder]:
    """Refuses a case that it would otherwise have to leave out for the names of its files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; {_LAYOUT}.")
    paths = [path for path in sorted(folder.iterdir()) if path.is_dir() and not path.name.startswith(".")]
    cases = [case for case in map(_describe, paths) if _images_in(case.path) or (case.path / "case.json").exists()]
    if not cases and (images := _images_in(folder)):
        raise InputError(f"{folder} has {images[0].name} outside any case; {_LAYOUT}.")
    for case in cases:
        is_unlabelled = case.annotated == () or (case.annotated is None and case.phase)
        for wanted in (case.ct,) if is_unlabelled else (case.ct, case.labels):
            if not wanted.exists():
                found = ", ".join(image.relative_to(case.path).as_posix() for image in _images_in(case.path)[:3])
                raise InputError(f"{case.path} has no {wanted.name}, but {found or 'no image'}; {_LAYOUT}.")
    return cases


def _images_in(folder: Path) -> list[Path]:
    images = (path for path in folder.rglob("*") if path.name.lower().endswith((*IMAGE_FILES, ".dcm")))
    return sorted(path for path in images if not any(part[0] == "." for part in path.relative_to(folder).parts))


def find_cases(folder: Path, label: int) -> list[CaseFolder]:
    """The cases that annotate `label`, by name."""
    return [case for case in all_cases(folder) if case.annotates(label)]


def _describe(path: Path) -> CaseFolder:
    file = path / "case.json"
    try:
        description = json.loads(file.read_bytes()) if file.exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read as JSON ({error}); mend or remove it.") from error
    if not isinstance(description, dict):
        raise InputError(f'{file} must hold an object, such as {{"patient": "A", "annotated": [1]}}.')
    patient, annotated = description.get("patient"), description.get("annotated")
    if not isinstance(patient, str | int | None):
        raise InputError(f'"patient" in {file} must be a text or a whole number.')
    for key in "annotated", "model_labelled":
        labels = description.get(key)
        if labels is not None and not (isinstance(labels, list) and all(value in range(256) for value in labels)):
            raise InputError(f'"{key}" in {file} must be a list of label numbers, such as [1].')
    by_model = NAMES if description.get("labelled_by") == "model" else description.get("model_labelled") or ()
    return CaseFolder(
        path,
        patient=("" if patient is None else str(patient).strip()) or path.name,
        annotated=None if annotated is None else tuple(map(int, annotated)),
        phase=str(description.get("phase") or "").strip().lower() or None,
        model_labelled=tuple(map(int, by_model)),
    )


def load_cases(folders: Sequence[CaseFolder], label: int, report: Callable[[str], None]) -> dict[CaseFolder, Case]:
    """Those that show the organ."""
    report(f"reading {len(folders)} scans")
    loaded = zip(folders, each(lambda folder: load_case(folder, label), folders), strict=True)
    cases = {folder: case for folder, case in loaded if case}
    if len(cases) < len(folders):
        report(f"leaving out {len(folders) - len(cases)} in which the {NAMES[label]} is absent")
    return cases


def load_case(folder: CaseFolder, label: int) -> Case | None:
    """None if the scan is labelled, but not with this organ: it may be of the chest or the pelvis."""
    scan = folder.read_scan()
    whole, labels = scan.sample(scan.grid.with_spacing(SPACING_MM)), folder.read_labels(scan, [label])
    if organ := organ_share(labels, label, whole):
        slice_mm = float(scan.grid.spacing.max())
        return Case(folder.patient, whole, organ, scan.axes, slice_mm, label in folder.model_labelled)
    if folder.annotated is None and not sitk.GetArrayViewFromImage(labels).any():
        raise InputError(
            f'{folder.labels} has no voxel of any label; draw the {NAMES[label]}, or list {label} as "annotated" in '
            "the case.json beside it if the scan has none."
        )
    return None


def organ_share(labels: sitk.Image, label: int, whole: Volume) -> Volume | None:
    """The organ's share of each voxel of the CT `whole`, in a box around it; None if no voxel has the label."""
    mask = OrientedScan(labels == label)
    bounds = mask.volume.bounds_above(1, _MARGIN_MM)
    if bounds is None:
        return None
    inside = whole.crop(whole.grid.box_between(*bounds))
    share = resample(mask.volume, inside.grid, window=(0, 1))
    return _with_vessels(share, inside) if label == LIVER else share


def _with_vessels(organ: Volume, ct: Volume) -> Volume:
    """Add the bright voxels that the organ all but surrounds: some data sets cut the vessels out, others do not."""
    surround = resample(blur(at_spacing(organ, 3.0), 8), organ.grid)
    parenchyma = np.percentile(ct.voxels[organ.voxels >= min(HALF, organ.voxels.max())], 35)
    vessel = (surround.voxels > 0.66 * FULL) & (blur(ct).voxels > parenchyma)
    return organ.with_voxels(np.where(vessel, np.uint8(FULL), organ.voxels))
