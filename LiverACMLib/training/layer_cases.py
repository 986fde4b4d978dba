"""Read the layers of a training folder: <case>/segments.nii.gz, veins.nii.gz and lesions.nii.gz, where they exist."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..errors import InputError
from ..scan.layout import Layout, require_same_grid
from ..scan.oriented import OrientedScan
from ..scan.reading import read_image
from ..scan.resample import resample
from ..scan.volume import FULL, Grid, Volume
from ..stages.layers.interior import CAVA, HEPATIC, LESION, PORTAL, Interior, windowed
from ..stages.layers.shape import Shape
from ..structures import LIVER, VENA_CAVA
from .cases import CaseFolder

UNKNOWN_VEIN = 255
_VALUES = {"segments": range(9), "veins": (0, PORTAL, HEPATIC, UNKNOWN_VEIN), "lesions": range(256)}
_MARGIN_MM, _FINE_MM = 24.0, 1.0


@dataclass(frozen=True, eq=False)
class Division:
    """A liver and its segments, on the grid of its shape. It needs no CT."""

    patient: str
    shape: Shape
    segments: Volume


@dataclass(frozen=True, eq=False)
class LayerCase:
    patient: str
    interior: Interior
    fine_ct: Volume  # patches that are turned from this are as sharp as the interior
    shares: dict[int, Volume]  # of each voxel, for the network's classes that are known here
    slice_mm: float
    division: Division | None
    by_people: bool


def layer_file(case: CaseFolder, layer: str) -> Path:
    return case.path / f"{layer}.nii.gz"


def teaches_layers(case: CaseFolder, layers: Collection[str]) -> bool:
    """A vena cava that its case.json lists among the organs teaches where the hepatic veins end."""
    has_cava = "veins" in layers and {LIVER.value, VENA_CAVA.value} <= set(case.annotated or ())
    return has_cava or any(layer_file(case, name).exists() for name in layers)


def read_layer(case: CaseFolder, scan: OrientedScan, layer: str) -> Volume | None:
    """On the scan's grid; None if the case has no such file."""
    path = layer_file(case, layer)
    if not path.exists():
        return None
    image = read_image(path)
    require_same_grid(scan.layout, Layout(image), f"The CT and the {layer} in {case.path}")
    return Volume(_checked(image, layer, path).voxels, scan.grid)


def load_layer_case(case: CaseFolder, layers: Collection[str]) -> LayerCase:
    scan = case.read_scan()
    labels = OrientedScan(case.read_labels(scan, [LIVER])).volume
    liver = labels.with_voxels(labels.voxels == LIVER.value)
    if not liver.voxels.any():
        raise InputError(f"{case.path} has layers but no liver; draw it in {case.labels.name}.")
    shape = Shape.of_mask(liver, scan.axes)
    interior = Interior.within(scan, shape, _MARGIN_MM)
    segments, veins, lesions = (read_layer(case, scan, layer) if layer in layers else None for layer in _VALUES)
    shares = _trees(veins, interior.ct.grid) if veins else {}
    shares |= {LESION: _share(lesions, interior.ct.grid)} if lesions else {}
    if "veins" in layers and VENA_CAVA.value in (case.annotated or ()):
        cava = _share(labels.with_voxels((labels.voxels == VENA_CAVA.value).view(np.uint8)), interior.ct.grid)
        shares |= {CAVA: cava} if cava.voxels.any() else {}
    division = Division(case.patient, shape, _commonest(segments, shape.liver.grid)) if segments else None
    fine_ct = windowed(scan, interior.ct.grid.with_spacing(_FINE_MM), interior.level_hu)
    by_people = LIVER.value not in case.model_labelled
    return LayerCase(case.patient, interior, fine_ct, shares, float(scan.grid.spacing.max()), division, by_people)


def shape_files(folder: Path, cases: Sequence[CaseFolder]) -> dict[Path, str]:
    """The livers without a CT, each with its patient: that of a case of its name, or else one of its own."""
    files = sorted(path for path in folder.glob("*.nii.gz") if not path.name.startswith("."))
    if not files:
        raise InputError(f"{folder} holds no shapes; each is a NAME.nii.gz of segments numbered 1 to 8.")
    patients, names = (
        {case.path.name: case.patient for case in cases},
        (re.sub(r"\.nii\.gz$", "", one.name) for one in files),
    )
    return {path: patients.get(name, name) for path, name in zip(files, names, strict=True)}


def load_shape(path: Path, patient: str) -> Division:
    image = read_image(path)
    segments = _checked(image, "segments", path)
    shape = Shape.of_mask(segments, Layout(image).axes)
    return Division(patient, shape, _commonest(segments, shape.liver.grid))


def _checked(image: sitk.Image, layer: str, path: Path) -> Volume:
    volume = OrientedScan(image).volume
    values = np.unique(volume.voxels[volume.voxels != 0])
    if strange := [value for value in values.tolist() if value not in _VALUES[layer]]:
        raise InputError(f"{path} holds the value {strange[0]:g}, which {layer} do not have; see docs/training.md.")
    if layer == "segments" and not values.size:
        raise InputError(f"{path} has no segment; number them 1 to 8, or remove the file.")
    return volume.with_voxels(volume.voxels.astype(np.uint8, copy=False))


def _share(mask: Volume, grid: Grid) -> Volume:
    return resample(mask, grid, window=(0, 1))


def _commonest(segments: Volume, grid: Grid) -> Volume:
    """Beyond the liver, each voxel has the segment that is nearest."""
    part = segments.crop(segments.grid.box_between(*segments.bounds_above(1, 6.0) or grid.bounds))
    shares = np.array([_share(part.with_voxels((part.voxels == n).view(np.uint8)), grid).voxels for n in range(1, 9)])
    return Volume(_nearest(shares.argmax(axis=0).astype(np.uint8) + 1, shares.max(axis=0) > 0), grid)


def _trees(veins: Volume, grid: Grid) -> dict[int, Volume]:
    """A twig of unknown kind goes to the tree that is nearest."""
    veins = veins.crop(veins.grid.box_between(*grid.bounds))
    portal, hepatic = (_share(veins.with_voxels((veins.voxels == n).view(np.uint8)), grid) for n in (PORTAL, HEPATIC))
    is_portal = _nearest(portal.voxels > hepatic.voxels, np.maximum(portal.voxels, hepatic.voxels) > FULL // 4)
    both = _share(veins, grid)
    return {PORTAL: both.with_voxels(both.voxels * is_portal), HEPATIC: both.with_voxels(both.voxels * ~is_portal)}


def _nearest(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.asarray(values[*ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)])
