"""The bundled organ model on real scans. It has not seen example-ct; the other tests ask nothing of its accuracy."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import segment
from LiverACMLib.cli import main
from LiverACMLib.labels import NAMES
from LiverACMLib.results.result import on_scan_grid
from Testing.phantoms import dice, image_of, voxels_of, with_voxels
from Testing.tools.degradations import circle


@pytest.fixture(scope="module")
def abdomen(scans):
    """Unenhanced, from the lung bases to the pelvis."""
    return sitk.DICOMOrient(sitk.ReadImage(scans / "example-ct.nii.gz"), "LPS")


@pytest.fixture(scope="module")
def found(abdomen):
    return segment(abdomen, organs="all")


def leftwards(result, label):
    return np.argwhere(voxels_of(result.labels) == label)[:, 2].mean()


def test_it_agrees_with_another_model_on_an_unseen_scan(scans, found):
    theirs = sitk.DICOMOrient(sitk.ReadImage(scans / "example-ct-labels.nii.gz"), "LPS")
    for label, least in {1: 0.9, 2: 0.85, 3: 0.8, 4: 0.8, 8: 0.6}.items():
        assert dice(found.labels, theirs, label) > least, NAMES[label]
    assert {"liver", "spleen"} <= set(found.partial)
    assert not {"right kidney", "left kidney"} & set(found.partial)


def test_the_liver_is_segment_livers_and_each_volume_is_its_labels(small_organs, small_result):
    labels, voxel_ml = voxels_of(small_organs.labels), np.prod(small_organs.labels.GetSpacing()) / 1000
    assert np.array_equal(labels == 1, voxels_of(small_result.labels))
    counted = {name: np.sum(labels == label) * voxel_ml for label, name in NAMES.items()}
    assert small_organs.volumes_ml == pytest.approx(counted, abs=0.06)
    assert (counted["bladder"], "not found" in small_organs.headline()) == (0, True)  # it lies far below this scan
    assert set(small_organs.organ_confidence) == {name for name, ml in counted.items() if ml} - {"liver"}
    assert {"right lung", "left lung"} <= set(small_organs.partial) & set(small_organs.experimental)


def test_the_labels_do_not_depend_on_threads_or_axis_order(small_ct, small_organs):
    again = segment(sitk.DICOMOrient(small_ct, "SRA"), organs="all", threads=1)
    assert sitk.Hash(sitk.DICOMOrient(again.labels, "LPS")) == sitk.Hash(small_organs.labels)


@pytest.mark.parametrize("label", [2, 3, 4])
def test_an_organ_that_was_removed_is_left_empty_and_named(abdomen, found, label):
    voxels = voxels_of(abdomen)
    voxels[voxels_of(sitk.BinaryDilate(found.labels == label, [2, 2, 2])) > 0] = -95
    after = segment(with_voxels(abdomen, voxels), organs="all")
    assert after.volumes_ml[NAMES[label]] == 0
    assert any(reason.startswith(f"No {NAMES[label]} was found") for reason in after.reasons)
    assert min(dice(after.labels, found.labels, other) for other in {2, 3, 4} - {label}) > 0.85


def test_no_surface_encloses_what_went_to_another_organ(found):
    for label, organ in found.maps.items():
        part = on_scan_grid(organ, found.layout, 128)
        enclosed = found.layout.millilitres(part.voxels >= 128)
        assert enclosed == pytest.approx(found.volumes_ml[NAMES[label]], rel=0.004), NAMES[label]


def test_a_reconstruction_circle_cuts_every_organ_that_it_crosses(small_ct, small_organs):
    cut = segment(circle(small_ct, small_organs.labels == 2)[0], organs="all")
    assert "spleen" in set(cut.partial) - set(small_organs.partial)


def test_a_pelvis_has_a_bladder_and_nothing_else(abdomen):
    pelvis = segment(abdomen[:, :, :40], organs="all")
    assert (pelvis.status, [name for name, ml in pelvis.volumes_ml.items() if ml]) == ("absent", ["bladder"])


@pytest.mark.parametrize(("axes", "basis"), [((2,), "as the file's orientation has them"), ((1, 2), "by the anatomy")])
def test_sides_are_never_swapped_silently(abdomen, found, axes, basis):
    flipped = segment(with_voxels(abdomen, np.flip(voxels_of(abdomen), axes)), organs="all")
    assert flipped.status == "review"
    assert any(f"Left and right are named {basis}" in reason for reason in flipped.reasons)
    assert (leftwards(flipped, 3) < leftwards(flipped, 4)) == (axes == (2,))
    assert leftwards(found, 3) < leftwards(found, 4)
    assert not any("Left and right" in reason for reason in found.reasons)


@pytest.mark.parametrize("shape", [(2, 40, 40), (40, 40, 40)])
@pytest.mark.parametrize("inside_hu", [-1000, 40])
def test_air_or_a_plain_block_has_no_organs(shape, inside_hu):
    voxels = np.full(shape, -1000, np.int16)
    voxels[:, 8:-8, 8:-8] = inside_hu
    assert not any(segment(image_of(voxels, (5, 5, 5)), organs="all").volumes_ml.values())


def test_the_command_and_a_batch_give_what_python_does(small_ct, small_organs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    sitk.WriteImage(small_ct, "scans/ct.mha")
    assert main(["segment", "scans/ct.mha", "-o", "o.nrrd", "--organs", "all", "--summary", "s.json"]) == 0
    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["volumes_ml"], summary["experimental"]) == (small_organs.volumes_ml, small_organs.experimental)
    assert summary["legend"]["spleen"] == {"label": 2, "colour": [157, 108, 162], "snomed_ct": "78961009"}
    assert f"Spleen {small_organs.volumes_ml['spleen']:.0f} mL" in capsys.readouterr().out

    for organs in "liver", "all":  # the second must not take the first's result for its own
        assert main(["batch", "scans", "-o", "out", "--organs", organs]) == 0
        with open("out/results.csv", encoding="utf-8-sig", newline="") as file:
            (row,) = csv.DictReader(file)
        assert ("spleen_ml" in row) == (organs == "all")
    assert float(row["left_kidney_ml"]) == small_organs.volumes_ml["left kidney"]
    assert sitk.Hash(sitk.ReadImage("out/ct.labels.nii.gz")) == sitk.Hash(small_organs.labels)


def test_the_liver_alone_loads_nothing_of_the_other_organs(scans, pytestconfig):
    code = "import sys, LiverACMLib; LiverACMLib.segment(sys.argv[1]); print(list(sys.modules))"
    command = [sys.executable, "-c", code, scans / "example-ct.nii.gz"]
    loaded = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert ("LiverACMLib.liver" in loaded, "LiverACMLib.organs" in loaded) == (True, False)
