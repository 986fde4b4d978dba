import csv

import pytest
import SimpleITK as sitk

from LiverACMLib.cli import main
from Testing.phantoms import dice, torso


@pytest.fixture
def run(tmp_path, phantom_model):
    def batch(*names):
        for name in names:
            (tmp_path / "scans" / name).parent.mkdir(parents=True, exist_ok=True)
            sitk.WriteImage(torso(99)[0], tmp_path / "scans" / name)
        return main(["batch", str(tmp_path / "scans"), "-o", str(tmp_path / "out"), "--model", str(phantom_model)])

    return batch


def rows_in(folder):
    with (folder / "out/results.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["input"]: row for row in csv.DictReader(file)}


def test_each_scan_gets_labels_of_its_own_and_a_row(run, tmp_path, capsys):
    assert run("Doe/ct.nii.gz", "Röe/ct.nii.gz", "Röe/ct.nrrd", "=1+1.mha") == 0
    rows = rows_in(tmp_path)
    assert set(rows) == {"Doe/ct.nii.gz", "Röe/ct.nii.gz", "Röe/ct.nrrd", "'=1+1.mha"}
    labels = {tmp_path / "out" / row["labels"].lstrip("'") for row in rows.values()}
    assert [dice(sitk.ReadImage(path), torso(99)[1]) > 0.95 for path in labels] == [True] * 4
    assert float(rows["Doe/ct.nii.gz"]["liver_ml"]) > 400
    assert "Doe" not in capsys.readouterr().err


def test_a_bad_scan_costs_one_row_and_no_file_is_replaced(run, tmp_path):
    for path in tmp_path / "scans/a.nii", tmp_path / "out/b.labels.nii.gz":
        path.parent.mkdir()
        path.write_text("edited")
    assert run("b.nii", "c.nii") == 1
    assert [row["status"] for row in rows_in(tmp_path).values()] == ["failed", "failed", "review"]
    assert (tmp_path / "out/b.labels.nii.gz").read_text() == "edited"
    assert run() == 2


def test_a_folder_without_scans_is_refused(run, tmp_path):
    (tmp_path / "scans").mkdir()
    assert run() == 2
    assert not (tmp_path / "out").exists()
