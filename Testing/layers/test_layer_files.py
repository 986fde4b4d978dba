"""Layers in every output, back in again, and in a batch."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, Worklist, batch, from_labels
from LiverACMLib.cli import main
from Testing.phantoms import voxels_of, with_voxels


@pytest.fixture
def _here(tmp_path, monkeypatch, small_ct):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    sitk.WriteImage(small_ct, "scans/ct.nii")


def same(first, second):
    return np.array_equal(voxels_of(first), voxels_of(second))


def erase_first_lesion(path):
    image = sitk.ReadImage(path)
    sitk.WriteImage(with_voxels(image, voxels_of(image) * (voxels_of(image) != 1)), path)


@pytest.mark.usefixtures("_here")
@pytest.mark.usefixtures("scans")
def test_the_command_writes_each_layer_beside_a_label_map(small_layers, capsys):
    outputs = ["-o", "liver.nii.gz", "-o", "liver.stl", "--summary", "s.json", "--report", "r.html"]
    assert main(["segment", "scans/ct.nii", "--layers", "all", *outputs]) == 0
    assert all(same(sitk.ReadImage(f"liver-{name}.nii.gz"), image) for name, image in small_layers.layers.items())
    assert min(Path(f"liver-{key}.stl").stat().st_size for key in ("segment_4", "portal_vein", "lesions")) > 10_000
    assert json.loads(Path("s.json").read_bytes())["segments_ml"]["4"] == small_layers.segments_ml[4]
    assert "candidates for a person to confirm" in capsys.readouterr().out
    assert "Right posterior section (VI, VII)" in Path("r.html").read_text(encoding="utf-8")
    assert main(["segment", "scans/ct.nii", "--layers", "veins", "-o", "liver.nii.gz"]) == 2


@pytest.mark.parametrize("name", ["o.seg.nrrd", "o.nii.gz", "o.nrrd"])
@pytest.mark.usefixtures("scans")
def test_layers_come_back_from_their_files_with_a_persons_changes(small_ct, small_layers, tmp_path, name):
    changed = small_layers.corrected(outside=[small_layers.lesions[0].lps_mm], structure="lesions")
    changed.save(tmp_path / name)
    again = from_labels(small_ct, tmp_path / name)
    assert all(same(again.layers[name], image) for name, image in changed.layers.items())
    assert (again.volumes_ml, again.edited, again.edited_layers) == (changed.volumes_ml, [], ["lesions"])


def test_layers_that_were_left_beside_another_liver_are_found_again(small_ct, small_layers, tmp_path):
    small_layers.save(tmp_path / "o.nii.gz")
    other = from_labels(small_ct, sitk.BinaryErode(small_layers.labels, [3, 3, 3]))
    replace(other, findings={organ: replace(own, edited=False) for organ, own in other.findings.items()}).save(
        tmp_path / "o.nii.gz", overwrite=True
    )
    assert same(from_labels(small_ct, tmp_path / "o.nii.gz").layers["veins"], other.with_layers().layers["veins"])


def test_a_layer_is_not_taken_for_organs(small_ct, small_layers, tmp_path):
    small_layers.save(tmp_path / "o.nii.gz")
    with pytest.raises(InputError, match="of the liver's segments"):
        from_labels(small_ct, tmp_path / "o-segments.nii.gz")


@pytest.mark.usefixtures("_here")
def test_only_layers_that_were_in_the_files_count_as_reviewed(small_result):
    small_result.with_layers("segments").save("o.nii.gz")
    assert main(["export", "scans/ct.nii", "o.nii.gz", "--layers", "all", "--reviewed", "--summary", "s.json"]) == 0
    assert json.loads(Path("s.json").read_bytes())["confirmed"] == ["liver", "segments"]


def test_dicom_results_hold_every_layer(series_result, tmp_path):
    result = series_result.with_layers()
    result.save(tmp_path / "seg.dcm")
    seg = highdicom.seg.segread(tmp_path / "seg.dcm")
    described = {one.SegmentLabel.partition(" (")[0]: one for one in seg.SegmentSequence}
    assert (seg.SegmentsOverlap, described["Segment IV"].segmented_property_type.value) == ("YES", "277958008")
    fourth = seg.get_volume(segment_numbers=[described["Segment IV"].SegmentNumber])
    assert fourth.array.sum() * np.prod(fourth.spacing) / 1000 == pytest.approx(result.segments_ml[4], abs=0.2)

    result.plan("left").save(tmp_path / "rt.dcm", rtstruct=True)
    regions = {one.ROIName: one for one in pydicom.dcmread(tmp_path / "rt.dcm").StructureSetROISequence}
    assert list(regions)[:4] == ["Remnant", "Resection", "Liver", "Segment I"]
    assert len({one.ROINumber for one in regions.values()}) == len(regions)
    assert regions["Resection"].ROIVolume == pytest.approx(result.halves_ml["left"], abs=0.2)
    assert "range" in regions["Remnant"].ROIDescription


@pytest.mark.usefixtures("_here")
@pytest.mark.usefixtures("scans")
def test_a_batch_has_their_columns_and_never_replaces_an_edited_layer(small_layers):
    batch("scans", "scans")
    (row,) = batch("scans", "scans", layers="all")
    assert (row["segment_4_ml"], row["right_half_ml"]) == (small_layers.segments_ml[4], small_layers.halves_ml["right"])
    with open("scans/results.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["lesion_candidates"] == str(len(small_layers.lesions))

    erase_first_lesion(path := Path("scans/ct.labels-lesions.nii.gz"))
    edited = path.read_bytes()
    (row,) = batch("scans", "scans", layers="all")
    assert (row["edited_layers"], row["lesion_candidates"]) == ("lesions", len(small_layers.lesions) - 1)

    work = Worklist("scans")
    assert work.open(1).edited_layers == ["lesions"]
    assert work.accept(1).layers["lesions_status"] == "ok"
    assert Worklist("scans").open(1).confirmed == ["liver", "segments", "veins", "lesions"]
    assert len(from_labels("scans/ct.nii", "scans/ct.labels.nii.gz").lesions) == len(small_layers.lesions) - 1
    assert path.read_bytes() == edited
