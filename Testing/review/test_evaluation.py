import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, evaluate
from LiverACMLib.cli import main
from Testing.phantoms import image_of


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, length):
        voxels = np.zeros((4, 4, 12), np.uint8)
        voxels[..., :length] = 1
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        sitk.WriteImage(image_of(voxels), name)

    return write


def test_two_folders_are_paired_by_name_and_end_with_means(write, capsys):
    for name, length in {"a.labels.nii.gz": 8, "b/ct.labels.nii.gz": 2, "c.nrrd": 8}.items():
        write(f"found/{name}", length)
    for name in "a.mha", "b/labels.nii.gz", "b/ct.nii.gz", "d.nii":
        write(f"reference/{name}", 8)
    scores = evaluate("found", "reference")
    assert {name: case["liver"]["dice"] for name, case in scores["cases"].items()} == {"a": 1, "b": 0.4}
    assert (scores["unpaired"], scores["mean"]["liver"]["dice"]) == (["c", "d"], 0.7)
    assert main(["evaluate", "found", "reference"]) == 0
    first, *_, last = capsys.readouterr().out.splitlines()
    assert (first.endswith("c, d"), last.split()[:3]) == (True, ["mean", "liver", "0.7000"])


def test_a_missed_organ_does_not_drop_out_of_a_mean(write):
    for name, length in {"found/a": 8, "found/b": 0, "reference/a": 8, "reference/b": 8}.items():
        write(f"{name}.nii", length)
    mean = evaluate("found", "reference")["mean"]["liver"]
    assert (mean["dice"], mean["assd"]) == (0.5, None)


@pytest.mark.parametrize(("other", "cause"), [("b", "has the name of one"), ("b/y.nii", "not one of each")])
def test_what_cannot_be_paired_is_refused(write, other, cause):
    write("a/x.nii", 3)
    write("b/y.nii", 3)
    with pytest.raises(InputError, match=cause):
        evaluate("a", other)
