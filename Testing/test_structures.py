"""A new structure is one row of the table, and labels to learn it from."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

import LiverACMLib
from LiverACMLib import InputError, structures
from LiverACMLib.cli import main
from LiverACMLib.scan.source import Source, read_source
from LiverACMLib.training.recipes import ORGAN_RECIPES
from Testing.dicoms import saved
from Testing.phantoms import TINY_ORGANS, dice, result_with, torso, voxels_of, with_voxels, write_cases

MARBLE = structures.Structure("glass marble", 99, (10, 200, 90), ("123456789", "Marble"))


@pytest.fixture
def _with_marble():
    structures.STRUCTURES.append(MARBLE)
    yield
    structures.STRUCTURES.remove(MARBLE)


def with_marble(seed):
    images, random = torso(seed), np.random.default_rng(seed)
    hu, labels = map(voxels_of, images)
    offsets = (np.indices(hu.shape).T - random.normal([12, 22, 52], 1)) * [4, 3.5, 3.5]
    inside = np.linalg.norm(offsets, axis=-1).T < 24
    hu[inside], labels[inside] = random.normal(200, 10, inside.sum()), MARBLE.value
    return with_voxels(images[0], hu), with_voxels(images[1], labels)


@pytest.mark.usefixtures("_with_marble")
def test_an_invented_structure_is_trained_found_and_exported(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(ORGAN_RECIPES, "default", TINY_ORGANS)
    write_cases(tmp_path / "cases", "abcd", with_marble)
    assert main(["train", "cases", "-o", "mine", "--organs", "glass_marble"]) == 0
    assert "Glass marble: median Jaccard" in capsys.readouterr().out

    ct, labels = with_marble(99)
    (tmp_path / "scans").mkdir()
    sitk.WriteImage(ct, "scans/ct.nii")
    outputs = ["-o", "o.seg.nrrd", "-o", "o.stl", "--report", "o.html"]
    assert main(["segment", "scans/ct.nii", *outputs, "--organs", "all", "--model", "mine"]) == 0
    assert dice(sitk.ReadImage("o.seg.nrrd"), labels, MARBLE.value) > 0.85
    assert LiverACMLib.evaluate("o.seg.nrrd", labels)["glass marble"]["dice"] > 0.85
    assert (tmp_path / "o-glass_marble.stl").stat().st_size > 10_000
    assert "Glass marble" in (tmp_path / "o.html").read_text("utf-8")
    (row,) = LiverACMLib.batch("scans", "out", organs="glass marble", model="mine")
    assert (row["glass_marble_ml"], row["glass_marble_mean_hu"]) == pytest.approx((58, 195), rel=0.15)

    structures.STRUCTURES.remove(MARBLE)
    with pytest.raises(InputError, match="does not know the structure 'glass marble'"):
        LiverACMLib.segment(ct, organs="all", model="mine")
    structures.STRUCTURES.append(MARBLE)


@pytest.mark.usefixtures("_with_marble")
def test_it_has_its_code_in_dicom(slices, tmp_path):
    source = read_source(saved(slices[:8], tmp_path / "ct"))
    result_with(source, (source.image > 300) * MARBLE.value).save(tmp_path / "seg.dcm")
    segment = pydicom.dcmread(tmp_path / "seg.dcm").SegmentSequence[-1]
    assert segment.SegmentedPropertyTypeCodeSequence[0].CodeValue == "123456789"


@pytest.mark.usefixtures("_with_marble")
def test_the_bundled_model_is_not_upset_by_it(small_ct, small_organs):
    assert sitk.Hash(LiverACMLib.segment(Source(small_ct), organs="all").labels) == sitk.Hash(small_organs.labels)
    with pytest.raises(InputError, match="not trained on the glass marble"):
        LiverACMLib.segment(small_ct, organs="glass marble")
