import os
import subprocess
import sys

import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from LiverACMLib.export.files import IMAGE_SUFFIXES, staged, write_image
from Testing.limits import disk_full_at
from Testing.phantoms import image_of, noise, voxels_of


def write_then(outputs, overwrite, afterwards):
    with staged(outputs, overwrite) as drafts:
        for draft in drafts.values():
            draft.write_text("new")
        afterwards()


def test_a_failure_leaves_nothing_new_and_everything_old(tmp_path):
    (tmp_path / "old").write_text("edited")
    with pytest.raises(ZeroDivisionError):
        write_then([tmp_path / "old", tmp_path / "folder/new"], True, lambda: 1 / 0)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "edited"}


def test_a_file_saved_during_the_run_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="already exists"):
        write_then([tmp_path / "a", tmp_path / "b"], False, lambda: (tmp_path / "b").write_text("edited"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "edited"}


def test_a_file_that_another_program_holds_open_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(*paths):
        raise PermissionError

    (tmp_path / "results.csv").write_text("old")
    monkeypatch.setattr("os.replace", refuse)
    with pytest.raises(InputError, match=r"results\.csv cannot be replaced; close"):
        write_then([tmp_path / "results.csv"], True, lambda: None)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"results.csv": "old"}


@pytest.mark.parametrize("suffix", IMAGE_SUFFIXES)
@pytest.mark.parametrize("side", [3, 40])
def test_an_image_that_is_cut_anywhere_leaves_the_old_one(tmp_path, suffix, side):
    def write(seed):
        with staged([path], overwrite=True) as drafts:
            write_image(image_of(noise((side,) * 3, seed)), drafts[path])

    path = tmp_path / f"labels{suffix}"
    write(1)
    size = path.stat().st_size
    write(0)
    for room in 0, 50, size // 2, size - 9, size - 4, size - 1:
        with pytest.raises(OSError, match="the disk or a quota is full"), disk_full_at(room):
            write(1)
        assert list(tmp_path.iterdir()) == [path]
        assert (voxels_of(sitk.ReadImage(path)) == noise((side,) * 3, 0)).all()


def test_the_drafts_of_a_killed_run_are_cleared_and_those_of_a_living_one_are_not(tmp_path, pytestconfig):
    code = f"""
from pathlib import Path
from LiverACMLib.export.drafts import draft_folder
with draft_folder(Path({str(tmp_path)!r})) as folder:
    input(folder.name + "\\n")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], cwd=pytestconfig.rootpath, **pipes) as run:
        living = run.stdout.readline().strip()
        write_then([tmp_path / "a"], True, lambda: write_then([tmp_path / "b"], True, lambda: None))
        assert sorted(os.listdir(tmp_path)) == [living, "a", "b"]
        run.kill()
    write_then([tmp_path / "a"], True, lambda: None)
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


def test_a_draft_without_a_lock_is_cleared_only_when_old(tmp_path):
    for name in ".liveracm-0000000a", ".liveracm-0000000b", ".liveracm-mine":
        (tmp_path / name).mkdir()
        os.utime(tmp_path / name, None if name.endswith("a") else (0, 0))
    write_then([tmp_path / "a"], True, lambda: None)
    assert sorted(os.listdir(tmp_path)) == [".liveracm-0000000a", ".liveracm-mine", "a"]
