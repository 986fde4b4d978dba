import csv
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, Worklist, batch, from_labels, segment
from Testing.conftest import STORED
from Testing.dicoms import saved
from Testing.phantoms import torso, voxels_of, with_voxels

MODEL = STORED / "model-1.npz"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    (folder / "scans").mkdir()
    for name, seed in ("Doe", 99), ("Roe", 98):
        sitk.WriteImage(torso(seed)[0], folder / f"scans/{name}.nii")
    (folder / "scans/broken.nii").write_text("not a scan")
    batch(folder / "scans", folder / "out", model=MODEL)
    return folder


@pytest.fixture
def work(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))
    return Worklist("out", "scans", MODEL)


def table():
    with open("out/results.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def cut(labels, slices=3):
    """Without the top slices of the liver. Returns the labels and their volume."""
    voxels = voxels_of(labels).copy()
    voxels[(voxels == 1).any(axis=(1, 2)).nonzero()[0][-slices:]] = 0
    x, y, z = labels.GetSpacing()
    return with_voxels(labels, voxels), pytest.approx((voxels == 1).sum() * x * y * z / 1000, abs=0.06)


def edit_elsewhere(slices=3, path="out/Doe.labels.nii.gz"):
    labels, volume_ml = cut(sitk.ReadImage(path), slices)
    sitk.WriteImage(labels, path)
    return volume_ml


def test_cases_are_listed_by_doubt_without_loading_any_package(work):
    code = "import sys, LiverACMLib; print([row.case for row in LiverACMLib.Worklist('out').cases()], *sys.modules)"
    environment = {**os.environ, "PYTHONPATH": str(STORED.parents[1])}
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    order = sorted(table()[:2], key=lambda row: float(row["confidence"]))
    assert printed.startswith(str([int(row["case"]) for row in order]))
    assert not {"numpy", "SimpleITK", "pydicom", "PIL"} & set(printed.split())
    assert not work.is_stale()


def test_a_mask_that_another_release_rounded_otherwise_stays_and_gets_its_uncertain_places(work, monkeypatch):
    def rounded(*arguments, **options):
        result = segment(*arguments, **options)
        return replace(result, labels=cut(result.labels, 1)[0])

    stored = work.open(1)
    monkeypatch.setattr("LiverACMLib.cohort.reopening.segment", rounded)
    opened = work.open(1)
    assert (opened.digest, opened.edited) == (stored.digest, [])
    assert voxels_of(opened.uncertainty).sum() == voxels_of(stored.uncertainty).sum() > 0


def test_an_accepted_case_outlasts_another_model_and_an_edit_takes_the_sign_off_back(work, tmp_path):
    before, automatic = table()[0], (work.out / "Doe.labels.nii.gz").read_bytes()
    lines = (work.out / "results.csv").read_text("utf-8-sig").splitlines()
    (work.out / "results.csv").write_text("\n".join(f"{line},mine{at}" for at, line in enumerate(lines)), "utf-8")
    opened = work.open(1)
    assert (opened.confidence, opened.edited) == (float(before["confidence"]), [])
    labels, volume_ml = cut(opened.labels)
    row = work.accept(1, from_labels(opened.source, labels), by="=Ann")
    signed = work.open(2).mark_reviewed("Bo")
    assert (work.accept(2, signed).edited, work.rows()[1].reviewed_by) == ("", "Bo")
    assert (row.liver_ml, row.edited, work.open(1).reviewed["by"]) == (volume_ml, "liver", "=Ann")
    accepted = table()
    assert (float(accepted[0]["liver_ml"]), accepted[0]["liver_automatic_ml"]) == (volume_ml, before["liver_ml"])
    assert (accepted[0]["reviewed_by"], accepted[0]["mine0"], accepted[2]["status"]) == ("'=Ann", "mine1", "failed")
    assert (work.out / accepted[0]["automatic_labels"]).read_bytes() == automatic
    sheet = (work.out / "contact-sheet.html").read_text("utf-8")
    assert (f"{row.liver_ml:.0f} mL, edited, reviewed" in sheet, "Reviewed (2)" in sheet) == (True, True)
    assert not re.search(r"Ann\b|Doe\.|<script", re.sub('src=".*?"', "", sheet))

    os.utime("scans/Doe.nii", (0, 0))
    batch("scans", "out", organs="liver,spleen")
    assert table()[:2] == accepted[:2]
    sitk.WriteImage(sitk.Cast(labels, sitk.sitkInt16), "out/Doe.labels.nii.gz")
    assert batch("scans", "out")[0]["reviewed"] == row.reviewed
    volume_ml = edit_elsewhere()
    again = batch("scans", "out")[0]
    assert (again["liver_ml"], again["reviewed"], again["reviewed_by"]) == (volume_ml, "", "")


def test_a_mask_that_was_edited_elsewhere_is_measured_and_never_shown_with_the_old_volume(work):
    before, automatic = table()[0], (work.out / "Doe.labels.nii.gz").read_bytes()
    volume_ml = edit_elsewhere()
    assert (work.rows()[0].liver_ml, work.is_stale()) == (None, True)
    work.update()
    row = table()[0]
    assert (float(row["liver_ml"]), row["edited"], row["reviewed"], work.is_stale()) == (volume_ml, "liver", "", False)
    assert (row["status"], row["liver_automatic_ml"]) == ("review", before["liver_ml"])
    assert (work.out / row["automatic_labels"]).read_bytes() == automatic


def test_nothing_is_accepted_over_a_newer_edit_or_for_another_scan(work):
    first = work.open(1)
    with pytest.raises(InputError, match="another scan"):
        work.accept(2, first)
    volume_ml = edit_elsewhere()
    with pytest.raises(InputError, match="has changed since it was opened"):
        work.accept(1, first)
    assert work.open(1).volumes_ml["liver"] == volume_ml
    with pytest.raises(InputError, match="no case 3"):
        work.open(3)
    shutil.copy("scans/Roe.nii", "scans/Doe.nii")
    with pytest.raises(InputError, match="has changed since it was segmented"):
        work.open(1)
    assert [row.reviewed for row in work.rows()] == [""] * 3


@pytest.mark.parametrize("moves", range(6))
def test_a_crash_between_any_two_files_leaves_the_old_or_the_new_acceptance(work, monkeypatch, moves):
    def replace(source, target, real=os.replace, left=iter(range(moves))):  # noqa: B008
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(source, target)

    old = work.accept(1, by="Old")
    labels, volume_ml = cut(sitk.ReadImage("out/Doe.labels.nii.gz"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            work.accept(1, labels, by="New")
    after = Worklist("out", "scans")
    if after.is_stale():
        after.update()
    expected = ("New", volume_ml) if moves >= 2 else ("Old", old.liver_ml)  # the second move is the mask's
    assert (table()[0]["reviewed_by"], float(table()[0]["liver_ml"])) == expected


def test_a_dicom_case_in_a_zip_keeps_the_figures_of_the_organs_that_were_not_touched(tmp_path, monkeypatch, slices):
    monkeypatch.chdir(tmp_path)
    shutil.make_archive("scans/a", "zip", saved(slices, tmp_path / "series"))
    (before,) = batch("scans", "out", organs="liver,spleen,bladder")
    work = Worklist("out")
    labels = work.open(1).labels
    work.accept(1, labels * (labels != 2))
    (after,) = batch("scans", "out")
    assert (after["edited"], after["spleen_ml"], after["spleen_mean_hu"]) == ("spleen", 0, None)
    same = "liver_ml", "liver_mean_hu", "liver_status", "confidence", "bladder_ml", "spleen_automatic_ml", "patient"
    assert [after[name] for name in same] == [before[name] for name in same]


@pytest.mark.parametrize("archive", ["batch-1.zip", "batch-1-organs.zip"])
def test_a_released_batch_is_listed_and_its_scans_are_asked_for(tmp_path, archive):
    shutil.unpack_archive(STORED / archive, tmp_path)
    work = Worklist(tmp_path)
    assert [(row.case, row.input, row.liver_ml > 500) for row in work.cases()] == [(1, "ct.mha", True)]
    with pytest.raises(InputError, match="give their folder"):
        work.open(1)
    with pytest.raises(InputError, match="no finished batch"):
        Worklist(tmp_path / "elsewhere")
