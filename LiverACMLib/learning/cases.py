"""Read a training folder: FOLDER/<case>/{ct.nii.gz, labels.nii.gz} and, if it is there, case.json."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..labels import LIVER, NAMES
from ..scan.checks import check_ct
from ..scan.filters import blur
from ..scan.oriented import Layout, OrientedScan, require_same_grid
from ..scan.reading import read_image
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Volume

SPACING_MM = 1.5
_MARGIN_MM = 15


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

    def read_labels(self, scan: OrientedScan) -> sitk.Image:
        labels = read_image(self.labels)
        require_same_grid(scan.layout, Layout(labels), f"The CT and the labels in {self.path}")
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
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds <case>/ct.nii.gz and <case>/labels.nii.gz.")
    return [_describe(path) for path in sorted(folder.iterdir()) if path.is_dir() and not path.name.startswith(".")]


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


def load_case(folder: CaseFolder, label: int) -> Case:
    scan = folder.read_scan()
    whole = scan.sample(scan.grid.with_spacing(SPACING_MM))
    organ = organ_share(folder.read_labels(scan), label, whole)
    if organ is None:
        raise InputError(
            f'{folder.labels} has no voxel of label {label}; relabel it, or leave {label} out of "annotated" in the '
            "case.json beside it."
        )
    return Case(folder.patient, whole, organ, scan.axes, float(scan.grid.spacing.max()), label in folder.model_labelled)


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
