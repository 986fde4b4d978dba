"""Read a training folder: FOLDER/<case>/{ct.nii.gz, labels.nii.gz} and, if it is there, case.json."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..review.label_checks import label_fault
from ..scan.checks import check_ct
from ..scan.filters import blur
from ..scan.layout import Layout, array_view, require_same_grid
from ..scan.names import IMAGE_FILES
from ..scan.oriented import OrientedScan
from ..scan.parallel import each
from ..scan.reading import read_image
from ..scan.resample import at_spacing, resample
from ..scan.volume import FULL, HALF, Volume
from ..structures import LIVER, Structure, all_organs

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

    def annotates(self, organ: Structure) -> bool:
        return self.labels.exists() if self.annotated is None else organ.value in self.annotated

    def read_scan(self) -> OrientedScan:
        scan = OrientedScan(read_image(self.ct))
        check_ct(scan.volume, str(self.ct))
        return scan

    def read_labels(self, scan: OrientedScan, learned: Collection[Structure] = ()) -> sitk.Image:
        """Those that are to be `learned` are checked against the anatomy."""
        labels = read_image(self.labels)
        require_same_grid(scan.layout, Layout(labels), f"The CT and the labels in {self.path}")
        if learned and (fault := label_fault(scan, OrientedScan(labels), learned)):
            raise InputError(f"In {self.labels}, {fault}.")
        return labels


@dataclass(frozen=True, eq=False)
class Case:
    """A labelled scan at SPACING_MM: the CT as bytes, and each organ's share of the voxels in a box around it.

    An organ that is `known` but not among `organs` is absent from the scan. One that is not known may be anywhere.
    """

    patient: str
    ct: Volume
    organs: dict[Structure, Volume]
    known: frozenset[Structure]
    model_labelled: frozenset[Structure]
    axes: np.ndarray
    slice_mm: float
    air: Volume | None = None  # at 3 mm, if an organ that lies in air is to be learned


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
    all_values = [organ.value for organ in all_organs()]
    by_model = all_values if description.get("labelled_by") == "model" else description.get("model_labelled") or ()
    return CaseFolder(
        path,
        patient=("" if patient is None else str(patient).strip()) or path.name,
        annotated=None if annotated is None else tuple(map(int, annotated)),
        phase=str(description.get("phase") or "").strip().lower() or None,
        model_labelled=tuple(map(int, by_model)),
    )


def load_cases(
    folders: Sequence[CaseFolder], wanted: Collection[Structure], report: Callable[[str], None]
) -> dict[CaseFolder, Case]:
    """Those that annotate any of the `wanted` organs."""
    folders = [folder for folder in folders if any(map(folder.annotates, wanted))]
    report(f"reading {len(folders)} scans")
    return dict(zip(folders, each(lambda folder: load_case(folder, wanted), folders), strict=True))


def showing(organ: Structure, cases: Collection[Case], report: Callable[[str], None]) -> list[Case]:
    kept = [case for case in cases if organ in case.organs]
    if len(kept) < len(cases):
        report(f"leaving out {len(cases) - len(kept)} scans without a labelled {organ.name}")
    return kept


def load_case(folder: CaseFolder, wanted: Collection[Structure]) -> Case:
    scan, annotated = folder.read_scan(), [one for one in all_organs() if one in wanted and folder.annotates(one)]
    ct, labels = scan.sample(scan.grid.with_spacing(SPACING_MM)), folder.read_labels(scan, annotated)
    if folder.annotated is None and not array_view(labels).any():
        raise InputError(
            f'{folder.labels} has no voxel of any label; draw the organs, or list them as "annotated" in the '
            "case.json beside it if the scan has none."
        )
    organs = {organ: share for organ in annotated if (share := _share_of(organ, labels, ct))}
    # Unless case.json says so, an organ without a voxel is more likely undrawn than missing.
    known = frozenset(organs if folder.annotated is None else annotated)
    by_model = frozenset(organ for organ in known if organ.value in folder.model_labelled)
    air = scan.sample_air(scan.grid.with_spacing(3.0)) if any(organ.treatment.in_air for organ in wanted) else None
    return Case(folder.patient, ct, organs, known, by_model, scan.axes, float(scan.grid.spacing.max()), air)


def _share_of(organ: Structure, labels: sitk.Image, whole: Volume) -> Volume | None:
    """The organ's share of each voxel of the CT `whole`, in a box around it; None if no voxel has its label."""
    mask = OrientedScan(labels == organ.value)
    bounds = mask.volume.bounds_above(1, _MARGIN_MM)
    if bounds is None:
        return None
    inside = whole.crop(whole.grid.box_between(*bounds))
    share = resample(mask.volume, inside.grid, window=(0, 1))
    return _with_vessels(share, inside) if organ == LIVER else share


def _with_vessels(organ: Volume, ct: Volume) -> Volume:
    """Add the small vessels, which some data sets cut out. The large ones at the hilum stay as they were drawn."""
    surround = resample(blur(at_spacing(organ, 3.0), 8), organ.grid)
    parenchyma = np.percentile(ct.voxels[organ.voxels >= min(HALF, organ.voxels.max())], 35)
    vessel = (surround.voxels > 0.8 * FULL) & (blur(ct).voxels > parenchyma)
    return organ.with_voxels(np.where(vessel, np.uint8(FULL), organ.voxels))
