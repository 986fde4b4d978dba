import csv
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile

import numpy as np
import psutil
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, batch
from LiverACMLib.cli import main
from LiverACMLib.cohort import work
from LiverACMLib.cohort.tasks import find_tasks
from Testing.dicoms import altered, other_series, saved, spoiled
from Testing.limits import disk_full_at
from Testing.phantoms import dice, torso, voxels_of, with_voxels


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, pytestconfig):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    (tmp_path / "scans").mkdir()
    return tmp_path


@pytest.fixture
def command(phantom_model):
    return ["batch", "scans", "-o", "out", "--model", str(phantom_model)]


@pytest.fixture
def run(folder, phantom_model):
    return lambda scans="scans": batch(scans, "out", model=phantom_model)


def write_scans(*names, seed=99):
    for name in names:
        os.makedirs(os.path.dirname(f"scans/{name}"), exist_ok=True)
        sitk.WriteImage(torso(seed)[0], f"scans/{name}")


def rows():
    with open("out/results.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def masks(folder):
    return {path.name[0]: path.stat().st_mtime_ns for path in (folder / "out").glob("*.labels.nii.gz")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_each_scan_gets_a_mask_and_a_row_and_only_the_table_names_it(folder, command, capfd):
    write_scans("Doe/ct.nii.gz", "Röe/ct.nii.gz", "Röe/ct.nrrd", "=1+1.mha")
    (folder / "scans/Doe/broken.mha").write_text("not a scan")
    assert main(command) == 1
    assert {row["input"]: row["status"] for row in rows()} == {
        "'=1+1.mha": "review",
        "Doe/broken.mha": "failed",
        "Doe/ct.nii.gz": "review",
        "Röe/ct.nii.gz": "review",
        "Röe/ct.nrrd": "review",
    }
    labels = {"out/" + row["labels"].lstrip("'") for row in rows() if row["labels"]}
    assert [dice(sitk.ReadImage(path), torso(99)[1]) > 0.95 for path in labels] == [True] * 4
    sheet = (folder / "out/contact-sheet.html").read_text(encoding="utf-8")
    assert (re.findall(r"Case (\d)", sheet)[0], sheet.count("<img")) == ("2", 4)
    assert not re.search("Doe/|Röe", sheet + capfd.readouterr().err)


def test_series_in_folders_and_zips_are_found_and_the_least_confident_come_first(folder, slices, series_result):
    saved(slices + other_series(slices[:20], Modality="MR"), folder / "scans/a")
    saved(slices[:40], folder / "scans/b/1")
    shutil.make_archive("scans/c", "zip", "scans/a")
    (folder / "scans/d.zip").write_text("not a zip")
    found = batch("scans", "out")
    assert [
        (row["input"], row["liver_ml"]) for row in found if row["liver_ml"] == series_result.volumes_ml["liver"]
    ] == [(name, series_result.volumes_ml["liver"]) for name in ("a", "c.zip")]
    assert sorted(row["input"] for row in found if row["status"] == "failed") == ["a", "c.zip", "d.zip"]
    assert [row["partial"] for row in found if row["input"] == "b/1"] == ["liver"]
    order = re.findall(r"Case (\d)", (folder / "out/contact-sheet.html").read_text(encoding="utf-8"))
    confidences = [found[int(case) - 1]["confidence"] or 0 for case in order]
    assert confidences == sorted(confidences)


def test_a_second_run_redoes_only_what_changed_and_keeps_edits(folder, phantom_model):
    def run(model=phantom_model):
        before = masks(folder)
        found = batch("scans", "out", model=model)
        return found, {name for name, time in masks(folder).items() if time != before.get(name)}

    write_scans("a.nii", "b.nii", "c.nii", "d.nii")
    first, _ = run()
    assert run() == (first, set())
    write_scans("b.nii", seed=98)
    (folder / "out/c.labels.nii.gz").write_text("edited")
    (folder / "out/d.labels.nii.gz").unlink()
    found, redone = run()
    assert (redone, "cannot be measured" in found[2]["reasons"], found[2]["liver_ml"]) == ({"b", "d"}, True, None)
    assert found[1]["liver_ml"] != first[1]["liver_ml"]
    found, redone = run(model=None)
    assert (redone, found[2]["status"]) == ({"a", "b", "d"}, "failed")
    assert (folder / "out/c.labels.nii.gz").read_text() == "edited"


def test_a_killed_worker_costs_one_row_and_a_killed_batch_resumes(folder, command):
    def workers():
        return [child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())]

    write_scans(*(f"{name}.nii" for name in "abcdefghijkl"))
    program = [sys.executable, "-m", "LiverACMLib", *command, "--jobs", "2"]
    process = subprocess.Popen(program)
    wait_for(lambda: len(masks(folder)) >= 2)
    orphans = workers()
    process.kill()
    process.wait()
    wait_for(lambda: all(not child.is_running() or child.status() == "zombie" for child in orphans))
    done = masks(folder)
    assert len(done) < 12

    process = subprocess.Popen(program)
    wait_for(workers)
    workers()[0].kill()
    assert process.wait() == 1
    assert sorted(row["status"] for row in rows()) == ["failed"] + ["review"] * 11
    assert main(command) == 0
    assert done.items() <= masks(folder).items()


def test_a_cluster_finishes_the_job_when_one_of_its_two_workers_is_killed(folder, command):
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    write_scans(*(f"{name}.nii" for name in "abcdefghijkl"))
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        address = cluster.scheduler_address
        options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        workers = [
            subprocess.Popen([sys.executable, "-m", "distributed.cli.dask_worker", address, *options]) for _ in range(2)
        ]
        try:
            cluster.wait_for_workers(2, timeout=120)
            process = subprocess.Popen([sys.executable, "-m", "LiverACMLib", *command, "--scheduler", address])
            wait_for(lambda: masks(folder))
            workers[0].kill()
            assert process.wait(timeout=180) == 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert [dice(sitk.ReadImage(f"out/{row['labels']}"), torso(99)[1]) > 0.95 for row in rows()] == [True] * 12


def test_a_scheduler_without_workers_is_said_to_have_none(folder):
    def stop_at(line):
        if "has no workers" in line:
            raise KeyboardInterrupt

    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    write_scans("a.nii")
    cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, pytest.raises(KeyboardInterrupt):
        batch("scans", "out", progress=stop_at, scheduler=cluster.scheduler_address)
    assert "stopped before this scan" in rows()[0]["reasons"]


def test_a_moved_or_copied_cohort_resumes_and_another_is_refused(folder, run):
    def stored():
        return {path: path.read_bytes() for path in (folder / "out").rglob("*") if path.is_file()}

    write_scans("a.nii", "b.mhd")
    first, written = run(), masks(folder)
    shutil.copytree("scans", "copy", copy_function=shutil.copy)
    assert (run("copy"), run("copy"), run(), masks(folder)) == (first, first, first, written)

    os.rename("scans", "moved")
    write_scans("c.nii")
    shutil.copy("scans/c.nii", "moved")
    assert run("moved")[:2] == first
    assert written.items() < masks(folder).items()

    before = stored()
    for names in ["d.nii"], ["a.nii", "b.mhd", "c.nii"], ["b.mhd"]:
        shutil.rmtree("scans")
        if names == ["b.mhd"]:  # the others are the same patients, and even this one's header is the same
            shutil.copytree("moved", "scans")
        write_scans(*names, seed=98)
        with pytest.raises(InputError, match="another cohort"):
            run()
    assert stored() == before


def test_added_cells_outlast_new_runs_and_their_scan(folder, run):
    write_scans("a.nii", "b.nii")
    run()
    lines = (folder / "out/results.csv").read_text("utf-8-sig").splitlines()
    lines = [f"{line},{cell}\n" for line, cell in zip(lines, ["reader", "Ann", "Bö"], strict=True)]
    (folder / "out/results.csv").write_text("".join(lines), "utf-8")
    os.rename("scans/a.nii", "a.nii")
    assert [row["input"] for row in run()] == ["b.nii"]
    assert [(row["status"], row["reader"]) for row in rows()] == [("review", "Bö"), ("unmatched", "Ann")]
    os.rename("a.nii", "scans/a.nii")
    run()
    assert [(row["status"], row["reader"]) for row in rows()] == [("review", "Ann"), ("review", "Bö")]


def test_all_that_looks_like_a_scan_gets_a_row(folder, run, slices):
    write_scans("../elsewhere/ct.nii")
    (folder / "scans/linked").symlink_to(folder / "elsewhere")
    (folder / "scans/unplugged").symlink_to(folder / "nowhere")
    saved(slices[:3], folder / "scans/short")
    for file in saved(other_series(slices[:9]), folder / "scans/damaged").iterdir():
        file.write_bytes(file.read_bytes()[:400])
    with zipfile.ZipFile("scans/outer.zip", "w") as outer:
        outer.write(shutil.make_archive("inner", "zip", "scans/short"), "inner.zip")
    for name in "packed.tar.gz", "notes.txt":
        (folder / "scans" / name).write_text("text")
    assert {row["input"]: row["status"] for row in run()} == {
        "linked/ct.nii": "review",
        **dict.fromkeys(["unplugged", "short", "damaged", "outer.zip", "packed.tar.gz"], "failed"),
    }


def test_a_reformat_is_said_to_be_left_out_and_is_no_failure(folder, run, slices):
    saved(slices[:20] + other_series(slices[:20], ImageType=["DERIVED", "SECONDARY"]), folder / "scans/a")
    statuses = {row["status"] for row in run()}
    assert (len(statuses), "skipped" in statuses, "failed" in statuses) == (2, True, False)


def test_label_maps_are_passed_over_and_a_ct_without_its_units_is_not(folder, run):
    ct, labels = torso(99)
    share, many = (np.clip(voxels_of(ct), -160, 240) + 160) / 400, np.indices(voxels_of(ct).shape).sum(axis=0) // 6
    files = {
        "truth.nii.gz": voxels_of(labels),
        "liver.seg.nrrd": voxels_of(labels),
        "white.mha": np.uint8(255) * (voxels_of(labels) == 1),
        "floats.nii": voxels_of(labels).astype(np.float32),
        "many.nrrd": many.astype(np.int16),
        "empty.nii": 0 * voxels_of(labels),
        "normalised.nii": share.astype(np.float32),
        "bytes.nii": (255 * share).astype(np.uint8),
        "wide bytes.nii": ((voxels_of(ct) + 1100) // 8).astype(np.uint8),
    }
    for name, voxels in files.items():
        sitk.WriteImage(with_voxels(ct, voxels), f"scans/{name}")
    assert {row["input"]: row["status"] for row in run()} == {
        "empty.nii": "skipped",
        **dict.fromkeys(["normalised.nii", "bytes.nii", "wide bytes.nii"], "failed"),
    }


def test_a_scan_is_not_done_if_the_disk_was_full(folder, run, monkeypatch):
    def write_to_full_disk(*arguments, write=work.write_label_map):
        with disk_full_at(500):
            write(*arguments)

    write_scans("a.nii")
    with monkeypatch.context() as patch:
        patch.setattr(work, "write_label_map", write_to_full_disk)
        assert ("is full" in run()[0]["reasons"], masks(folder)) == (True, {})
    assert run()[0]["status"] == "review"


def test_the_model_is_loaded_once_and_a_scan_that_vanishes_costs_one_row(folder, run, monkeypatch):
    def list_and_delete(scans):
        tasks = find_tasks(scans)
        os.remove("scans/a.nii")
        return tasks

    write_scans("a.nii", "b.nii")
    work._load_model.cache_clear()
    run()
    assert work._load_model.cache_info().misses == 1
    monkeypatch.setattr("LiverACMLib.cohort.running.find_tasks", list_and_delete)
    assert [row["status"] for row in run()] == ["failed", "review"]


def test_a_folder_without_scans_or_with_anothers_table_is_refused(folder, command):
    assert main(command) == 2
    assert not (folder / "out").exists()
    write_scans("a.nii")
    (folder / "out").mkdir()
    (folder / "out/results.csv").write_text("mine")
    assert main(command) == 2
    assert (folder / "out/results.csv").read_text() == "mine"


def test_dicom_scans_get_a_neutral_patient_number_and_days_since_that_patients_first(folder, run, slices):
    visits = {"a": ("Doe7", "20200301"), "b": ("Roe8", "20190101"), "c": ("Doe7", "20200227"), "d": ("Roe8", "none")}
    for name, (patient, date) in visits.items():
        dates = dict.fromkeys(["StudyDate", "SeriesDate", "AcquisitionDate"], date)
        saved(spoiled(other_series(slices[:8], PatientID=patient), dates), folder / "scans" / name)
    for name in "ef":
        unnamed = altered(slices[:8], PatientID="ANONYMOUS", PatientName="anon", StudyInstanceUID=f"1.{ord(name)}")
        saved(other_series(unnamed), folder / "scans" / name)
    write_scans("g.nii")
    expected = [(1, 3), (2, 0), (1, 0), (2, None), (3, 0), (4, 0), (None, None)]
    assert [(row["patient"], row["days"]) for row in run()] == expected
    assert not re.search("Doe7|20200301", (folder / "out/results.csv").read_text("utf-8"))


def test_a_users_column_survives_a_release_that_has_one_of_the_same_name(folder, run):
    write_scans("a.nii")
    run()
    (folder / "out/.liveracm/columns.json").unlink()
    (folder / "out/results.csv").write_text("input,series,labels,patient\na.nii,,a.labels.nii.gz,P-17\n")
    for _ in range(2):
        run()
        assert [(row["patient"], row["patient (added)"]) for row in rows()] == [("", "P-17")]
