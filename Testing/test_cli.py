import json
import subprocess
import sys

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image

from LiverACMLib import InputError
from LiverACMLib.cli import main
from LiverACMLib.example import example_ct
from LiverACMLib.export.picture import ORANGE
from LiverACMLib.training.recipes import RECIPES
from Testing.limits import disk_full_at
from Testing.phantoms import TINY, dice, geometry, torso, voxels_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for image, name in zip(torso(99), ("phantom.nii.gz", "truth.nii.gz"), strict=True):
        sitk.WriteImage(image, name)
    return tmp_path


@pytest.mark.parametrize("suffix", [".nii.gz", ".nii", ".nrrd", ".mha"])
def test_segment_writes_what_python_returns(folder, capsys, small_ct, small_result, suffix):
    sitk.WriteImage(sitk.DICOMOrient(small_ct, "RAS"), f"ct{suffix}")
    assert (
        main(f"segment ct{suffix} -o out/l{suffix} --summary s.json --probability p{suffix} --threads 1".split()) == 0
    )
    labels = sitk.ReadImage(f"out/l{suffix}")
    assert geometry(labels) == pytest.approx(geometry(sitk.ReadImage(f"ct{suffix}")), abs=1e-6)
    assert sitk.Hash(sitk.DICOMOrient(labels, "LPS")) == sitk.Hash(small_result.labels)
    assert np.array_equal(voxels_of(sitk.ReadImage(f"p{suffix}")) >= 0.5, voxels_of(labels))
    summary = json.loads((folder / "s.json").read_text())
    for key in "status", "volumes_ml", "confidence", "reasons", "model":
        assert summary[key] == getattr(small_result, key)
    assert f"{small_result.volumes_ml['liver']:.0f} mL" in capsys.readouterr().out


def test_an_output_is_replaced_only_with_overwrite(folder, phantom_model):
    (folder / "OUT.NII.GZ").write_text("edited")
    command = ["segment", "phantom.nii.gz", "-o", "OUT.NII.GZ", "--model", str(phantom_model)]
    assert main(command) == 2
    assert (folder / "OUT.NII.GZ").read_text() == "edited"
    assert main([*command, "--overwrite"]) == 0
    assert dice(sitk.ReadImage("OUT.NII.GZ"), sitk.ReadImage("truth.nii.gz")) > 0.95


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("segment missing.nii -o o.nii", "does not exist"),
        ("segment . -o o.nii", "holds no DICOM series"),
        ("segment cut.mha -o new/o.nii --summary s.json", "cannot be read"),
        ("segment flat.nrrd -o o.nii", "2-D"),
        ("segment truth.nii.gz -o o.nii", "not in Hounsfield units"),
        ("segment phantom.nii.gz -o o.png", "not a format"),
        ("segment phantom.nii.gz -o cut.mha/o.nii", "cannot be written"),
        ("segment phantom.nii.gz -o ./phantom.nii.gz --overwrite", "also an input"),
        ("segment phantom.nii.gz -o o.nii --probability o.nii", "two outputs"),
        ("segment phantom.nii.gz -o o.nii -o cut.mha", "already exists"),
        ("segment phantom.nii.gz -o o.nii --model cut.mha", "not a LiverACM model"),
        ("segment phantom.nii.gz -o o.nii --threads 0", "1 or more"),
        ("segment phantom.nii.gz", "--output"),
        ("segment phantom.nii.gz -o o.nii --organs heart", "no organ called"),
        ("train . -o m.npz --organs all --start-from bundled", "the liver alone"),
        ("segment phantom.nii.gz -o o.nii -o o.nii", "two outputs"),
        ("segment phantom.nii.gz -o o.png -o o.nii", "not a format"),
        ("segment phantom.nii.gz -o o.dcm -o o.nii", "must refer to a DICOM series"),
        ("segment phantom.nii.gz -o o.stl -o o.nii --rtstruct", "with .dcm"),
        ("segment phantom.nii.gz -o o.nii --report r.pdf", "with .html"),
        ("segment phantom.nii.gz -o o.nii --summary s.csv", "with .json"),
        ("segment phantom.nii.gz -o o.nii --report a.html --report b.html", "only once"),
        ("example -o picture.jpg", "with .png"),
        ("batch . -o a -o b", "only once"),
        ("train missing -o m.npz", "not a folder"),
        ("evaluate truth.nii.gz phantom.nii.gz", "give labels"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(folder, capfd, command, cause):
    sitk.WriteImage(sitk.Image([9, 9], sitk.sitkInt16), "flat.nrrd")
    sitk.WriteImage(torso(0)[0], "cut.mha")
    (folder / "cut.mha").write_bytes((folder / "cut.mha").read_bytes()[:5000])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 2
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_every_output_is_written_and_none_takes_on_anothers_header(folder, monkeypatch, series_folder, series_result):
    monkeypatch.setattr("LiverACMLib.segment", lambda *arguments, **settings: series_result)
    options = "-o a.dcm -o b.stl -o c.seg.nrrd -o d.nrrd --rtstruct"
    assert main(["segment", str(series_folder), *options.split()]) == 0
    assert pydicom.dcmread("a.dcm").Modality == "RTSTRUCT"
    assert (folder / "b.stl").read_bytes().startswith(b"Liver")
    assert [b"Segment0_ID" in (folder / name).read_bytes() for name in ("c.seg.nrrd", "d.nrrd")] == [True, False]
    assert sitk.Hash(sitk.ReadImage("d.nrrd")) == sitk.Hash(series_result.labels)


@pytest.mark.parametrize(
    "options",
    [
        *(f"-o old.{suffix}" for suffix in ("nii", "nii.gz", "nrrd", "seg.nrrd", "mha", "stl", "dcm")),
        "--rtstruct -o old.dcm",
        "-o new.nii.gz --report old.html",
        "-o new.nii.gz --probability old.nii",
    ],
)
def test_a_full_disk_costs_one_line_and_no_file(folder, capfd, monkeypatch, series_folder, series_result, options):
    monkeypatch.setattr("LiverACMLib.segment", lambda *arguments, **settings: series_result)
    command = ["segment", str(series_folder), "--overwrite", *options.split()]
    assert main(command) == 0
    capfd.readouterr()
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with disk_full_at(len(before[folder / command[-1]]) * 9 // 10):
        status = main(command)
    out, err = capfd.readouterr()
    assert (status, out, err.count("\n"), "is full" in err) == (1, "", 1, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the address space")
@pytest.mark.parametrize("kilobytes", [200_000, 550_000, 1_060_000])
def test_too_little_memory_is_said_in_one_line(folder, pytestconfig, kilobytes):
    limited = ["sh", "-c", f'ulimit -v {kilobytes} && exec "$@"', "sh", sys.executable, "-m", "LiverACMLib"]
    command = [*limited, "segment", folder / "phantom.nii.gz", "-o", folder / "o.nii", "--threads", "2"]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath, timeout=120)
    assert (finished.returncode, finished.stderr.count("\n")) == (1, 1)
    assert "too little memory" in finished.stderr


def test_a_reader_that_runs_out_of_memory_does_not_call_the_file_damaged(capfd, monkeypatch):
    def refuse(reader):
        raise RuntimeError(
            "Exception thrown in SimpleITK ImageFileReader_Execute: Failed to allocate memory for image."
        )

    sitk.WriteImage(sitk.ReadImage("phantom.nii.gz"), "phantom.nrrd")
    monkeypatch.setattr(sitk.ImageFileReader, "Execute", refuse)
    assert main(["segment", "phantom.nrrd", "-o", "o.nii"]) == 1
    assert "too little memory" in capfd.readouterr().err


def test_evaluate_prints_a_table_or_json(capsys):
    sitk.WriteImage(sitk.ReadImage("truth.nii.gz") == 1, "liver.nrrd")
    assert main(["evaluate", "liver.nrrd", "truth.nii.gz", "--json"]) == 0
    measures = json.loads(capsys.readouterr().out)
    assert measures["liver"] == {"dice": 1, "voe": 0, "rvd": 0, "assd": 0, "rmsd": 0, "msd": 0, "score": 100}
    assert main(["evaluate", "liver.nrrd", "truth.nii.gz"]) == 0
    assert capsys.readouterr().out.split()[-8:] == ["spleen", "0.0000", "100.00", "-100.00", "-", "-", "-", "0.00"]


def test_train_repeats_exactly_on_one_thread_and_logs_no_case(
    folder, capsys, monkeypatch, phantom_folder, phantom_model
):
    monkeypatch.setitem(RECIPES, "default", TINY)
    assert main(["train", str(phantom_folder), "-o", "mine", "--threads", "1"]) == 0
    assert (folder / "mine").read_bytes() == phantom_model.read_bytes()
    out, err = capsys.readouterr()
    assert "6 scans of 6 patients" in out
    assert "atlas 3 of 3" in err
    assert "Jane" not in out + err


def test_example_draws_the_liver_of_a_real_ct(capsys):
    try:
        example_ct()
    except InputError as error:
        pytest.skip(str(error))
    assert main(["example"]) == 0
    assert "status ok" in capsys.readouterr().out
    with Image.open("liveracm-example.png") as picture:
        assert (np.asarray(picture) == ORANGE).all(axis=2).sum() > 1000


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "LiverACMLib", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True, cwd=__file__.rsplit("Testing", 1)[0])
    assert "segment" in finished.stdout
    assert "numpy" not in finished.stderr
