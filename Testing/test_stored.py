"""What a release stored must open whole. The files in stored/ were written by that release, from phantoms."""

import os
import shutil
from dataclasses import replace

import pytest
import SimpleITK as sitk

from LiverACMLib import Worklist, batch, segment
from LiverACMLib.cli import main
from LiverACMLib.model import Model, bundled, load_model
from LiverACMLib.stages.layers.interior import LESION
from Testing.conftest import STORED
from Testing.phantoms import torso, trunk


@pytest.mark.parametrize("name", ["model-1.npz", "model-3.npz"])
def test_a_model_of_the_papers_recipe_gives_what_it_gave(name):
    result = segment(torso(99)[0], model=STORED / name)
    assert (result.volumes_ml["liver"], result.confidence) == pytest.approx((578.7, 0.986), rel=0.002)


@pytest.mark.usefixtures("scans")
def test_a_model_of_the_default_recipe_gives_what_it_gave(portal):
    result = segment(portal, model=STORED / "model-1-bundled-liver.npz")
    assert (result.volumes_ml["liver"], result.confidence) == pytest.approx((2164.8, 0.969), rel=0.002)


@pytest.mark.usefixtures("scans")
def test_a_layer_model_without_the_vena_cava_gives_all_layers(portal_result):
    result = portal_result.with_layers(model=STORED / "model-4-bundled-layers.npz")
    assert result.halves_ml == pytest.approx({"right": 1498.7, "left": 577.9}, rel=0.01)
    assert result.inside.host.maps[LESION].millilitres == pytest.approx(675, rel=0.02)
    assert result.layer_status["veins"] == "ok"


@pytest.mark.usefixtures("scans")
def test_the_released_organ_model_gives_what_it_gave(portal):
    liver, organs = (getattr(load_model(STORED / f"model-1-bundled-{part}.npz"), part) for part in ("liver", "organs"))
    result = segment(portal, organs="all", model=Model(liver, organs))
    assert list(result.volumes_ml.values()) == pytest.approx(
        [2164.8, 226.1, 85, 135.9, 66.5, 437.4, 146.3, 0], rel=0.002
    )
    assert list(result.organ_confidence.values()) == pytest.approx(
        [0.951, 0.923, 0.929, 0.565, 0.939, 0.931], abs=0.002
    )


def test_an_organ_model_of_the_papers_recipe_gives_what_it_gave():
    model = Model(load_model(STORED / "model-1.npz").liver, load_model(STORED / "model-1-organs.npz").organs)
    volumes_ml = segment(trunk(99)[0], organs="all", model=model).volumes_ml
    assert volumes_ml == pytest.approx(
        {"liver": 600.5, "spleen": 84.0, "right kidney": 9.3, "left kidney": 2.6}, rel=0.002
    )


def test_an_organ_model_of_format_2_gives_what_it_gave():
    model = Model(load_model(STORED / "model-1.npz").liver, load_model(STORED / "model-2-organs.npz").organs)
    result = segment(trunk(99)[0], organs="all", model=model)
    assert list(result.volumes_ml.values()) == pytest.approx([600.5, 71.8, 30.1, 52.0], rel=0.002)
    assert list(result.organ_confidence.values()) == pytest.approx([0.975, 0.971, 0.968], abs=0.002)


@pytest.mark.parametrize(("archive", "organs"), [("batch-1.zip", "liver"), ("batch-1-organs.zip", "all")])
def test_a_batch_resumes_without_doing_its_scan_again(tmp_path, monkeypatch, archive, organs):
    monkeypatch.chdir(tmp_path)
    organ_model = load_model(STORED / "model-1-bundled-organs.npz").organs
    released = Model(organs=replace(organ_model, name="bundled organ model 828135b458ee"))
    # Another model would be cause to redo it.
    monkeypatch.setattr("LiverACMLib.request.bundled", lambda part: released if part == "organs" else bundled(part))
    shutil.unpack_archive(STORED / archive, "out")
    table, mask = (tmp_path / "out/results.csv").read_bytes(), (tmp_path / "out/ct.labels.nii.gz").read_bytes()
    os.mkdir("scans")
    (tmp_path / "scans/ct.mha").write_bytes(bytes(491_819))  # the scan's size and date, but unreadable
    os.utime("scans/ct.mha", ns=(0, 10**18))
    assert main(["batch", "scans", "-o", "out", "--model", str(STORED / "model-1.npz"), "--organs", organs]) == 0
    assert (tmp_path / "out/ct.labels.nii.gz").read_bytes() == mask
    for old, new in zip(table.splitlines(), (tmp_path / "out/results.csv").read_bytes().splitlines(), strict=True):
        assert new.startswith(old + b",")
    assert "<img" in (tmp_path / "out/contact-sheet.html").read_text(encoding="utf-8")


def test_a_batch_of_format_2_keeps_its_sign_off_and_can_be_given_layers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(STORED / "batch-2.zip", "out")
    mask, (before,) = (tmp_path / "out/ct.labels.nii.gz").read_bytes(), Worklist("out").cases()
    os.mkdir("scans")
    sitk.WriteImage(torso(99)[0], "scans/ct.mha")
    (row,) = batch("scans", "out", model=STORED / "model-1.npz", layers="segments")
    assert (row["reviewed"], row["liver_ml"], row["right_half_ml"] > 0) == (before.reviewed, before.liver_ml, True)
    assert (tmp_path / "out/ct.labels.nii.gz").read_bytes() == mask
    assert Worklist("out").open(1).confirmed == ["liver"]
