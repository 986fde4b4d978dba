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
from LiverACMLib.painting import on_scan_grid
from Testing.phantoms import NAMES, dice, image_of, voxels_of, with_voxels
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


@pytest.mark.usefixtures("scans")
def test_organs_beyond_the_scan_are_in_review_themselves_and_leave_the_whole_ok(small_organs):
    assert (small_organs.status, small_organs.reasons) == ("ok", [])
    in_review = {name for name, status in small_organs.organ_status.items() if status == "review"}
    assert in_review == {*small_organs.partial, "bladder", "gallbladder"} > {"right kidney", "left lung"}
    assert small_organs.organ_reasons["bladder"] == ["No bladder was found: it probably lies outside the scan."]


@pytest.mark.parametrize("organs", [["spleen", "liver"], " Liver, SPLEEN", ("liver", "spleen", "liver")])
def test_only_the_organs_that_are_named_are_given(small_ct, small_organs, organs):
    result = segment(small_ct, organs=organs)
    assert list(result.organ_status.items()) == [("liver", "ok"), ("spleen", "ok")]
    assert np.unique(voxels_of(result.labels)).tolist() == [0, 1, 2]
    assert dice(result.labels, small_organs.labels, 2) > 0.995


@pytest.mark.parametrize(("organs", "status"), [("spleen", "ok"), ("spleen,kidneys", "review"), ("bladder", "review")])
def test_without_the_liver_its_stages_do_not_run_and_the_status_is_the_worst(small_ct, small_organs, organs, status):
    stages = []
    result = segment(small_ct, organs=organs, progress=stages.append)
    assert (result.status, bool(result.reasons), "locate" in stages) == (status, status == "review", False)
    assert result.volumes_ml == pytest.approx(
        {one: small_organs.volumes_ml[one] for one in result.volumes_ml}, rel=0.01
    )


def test_attenuation_is_the_mean_under_each_label(small_ct, small_organs):
    hu, labels = voxels_of(small_ct), voxels_of(small_organs.labels)
    means = {name: hu[labels == label].mean() for label, name in NAMES.items() if (labels == label).any()}
    summary = small_organs.summary()
    assert summary["mean_hu"] == pytest.approx(means, abs=0.051)
    assert summary["liver_to_spleen_ratio"] == pytest.approx(means["liver"] / means["spleen"], abs=0.002)
    assert summary["liver_minus_spleen_hu"] == pytest.approx(means["liver"] - means["spleen"], abs=0.11)


def test_the_labels_do_not_depend_on_threads_or_axis_order(small_ct, small_organs):
    again = segment(sitk.DICOMOrient(small_ct, "SRA"), organs="all", threads=1)
    assert sitk.Hash(sitk.DICOMOrient(again.labels, "LPS")) == sitk.Hash(small_organs.labels)


@pytest.mark.parametrize("label", [2, 3, 4])
def test_an_organ_that_was_removed_is_left_empty_and_named(abdomen, found, label):
    voxels = voxels_of(abdomen)
    voxels[voxels_of(sitk.BinaryDilate(found.labels == label, [2, 2, 2])) > 0] = -95
    after = segment(with_voxels(abdomen, voxels), organs="all")
    assert after.volumes_ml[NAMES[label]] == 0
    assert any(reason.startswith(f"No {NAMES[label]} was found: it was removed") for reason in after.reasons)
    assert after.organ_status[NAMES[label]] == "review"
    assert min(dice(after.labels, found.labels, other) for other in {2, 3, 4} - {label}) > 0.85


def test_no_surface_encloses_what_went_to_another_organ(found):
    for finding in (finding for finding in found.findings.values() if finding.probability):
        part = on_scan_grid(finding.probability, found.layout, 128)
        enclosed = found.layout.millilitres(part.voxels >= 128)
        assert enclosed == pytest.approx(finding.volume_ml, rel=0.004), finding.structure.name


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


@pytest.mark.usefixtures("scans")
def test_the_command_and_a_batch_give_what_python_does(small_ct, small_organs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    sitk.WriteImage(small_ct, "scans/ct.mha")
    assert main(["segment", "scans/ct.mha", "-o", "o.nrrd", "--organs", "all", "--summary", "s.json"]) == 0
    summary = json.loads((tmp_path / "s.json").read_text())
    assert (summary["volumes_ml"], summary["experimental"]) == (small_organs.volumes_ml, small_organs.experimental)
    assert summary["legend"]["spleen"] == {"label": 2, "colour": [157, 108, 162], "snomed_ct": "78961009"}
    assert f"Spleen {small_organs.volumes_ml['spleen']:.0f} mL" in capsys.readouterr().out

    for organs in "liver", "spleen", "all":  # none may take an earlier result for its own
        assert main(["batch", "scans", "-o", "out", "--organs", organs]) == 0
        with open("out/results.csv", encoding="utf-8-sig", newline="") as file:
            (row,) = csv.DictReader(file)
        assert ("spleen_ml" in row, "bladder_ml" in row) == (organs != "liver", organs == "all")
    assert float(row["left_kidney_ml"]) == small_organs.volumes_ml["left kidney"]
    assert (row["status"], row["left_kidney_status"]) == ("ok", "review")
    assert float(row["spleen_mean_hu"]) == small_organs.mean_hu["spleen"]
    assert float(row["spleen_confidence"]) == small_organs.organ_confidence["spleen"]
    assert float(row["liver_to_spleen_ratio"]) == small_organs.liver_to_spleen_ratio
    assert list(row).index("experimental") == 17  # the columns of 0.2 keep their places
    assert sitk.Hash(sitk.ReadImage("out/ct.labels.nii.gz")) == sitk.Hash(small_organs.labels)


def test_the_liver_alone_loads_nothing_of_the_other_organs(scans, pytestconfig):
    code = "import sys, LiverACMLib; LiverACMLib.segment(sys.argv[1]); print(list(sys.modules))"
    command = [sys.executable, "-c", code, scans / "example-ct.nii.gz"]
    loaded = subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True)
    assert ("stages.liver" in loaded, "stages.organs" in loaded, "sklearn" in loaded) == (True, False, False)
