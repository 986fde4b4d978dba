"""Compiling happens once, says so, and needs no right to write where the package is installed."""

import os
import shutil
import subprocess
import sys

import pytest
import SimpleITK as sitk

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="numba's user cache is moved with XDG_CACHE_HOME")


@pytest.fixture
def run(tmp_path, pytestconfig):
    """Runs Python on a copy of the package that cannot be written to, even by root: its cache folders are files."""
    shutil.copytree(
        pytestconfig.rootpath / "LiverACMLib", tmp_path / "LiverACMLib", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in (tmp_path / "LiverACMLib").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def python(*arguments, cache=tmp_path / "cache"):
        settings = {"cwd": tmp_path, "env": environment | {"XDG_CACHE_HOME": str(cache)}, "capture_output": True}
        return subprocess.run([sys.executable, *map(str, arguments)], check=True, text=True, **settings)

    return python


def test_only_the_first_run_compiles_whatever_the_later_ones_are_given(run, scans, small_ct, series_folder, tmp_path):
    def compiled():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.nbc")}

    command = "-m", "LiverACMLib", "segment", "--overwrite", "-o"
    assert "Compiling" in run(*command, "o.nii", scans / "example-ct.nii.gz").stderr
    first = compiled()
    sitk.WriteImage(sitk.Cast(sitk.DICOMOrient(small_ct, "SRA"), sitk.sitkFloat32), tmp_path / "ct.mha")
    assert not run(*command, "o.stl", "ct.mha", "--report", "r.html", "--probability", "p.nii").stderr
    assert not run(*command, "o.dcm", series_folder).stderr
    assert compiled() == first != {}


def test_with_nowhere_to_keep_kernels_they_still_run(run, tmp_path):
    (tmp_path / "file").touch()
    code = "from LiverACMLib.scan.filters import _recode, np; print(_recode(0, 0, *np.zeros((3, 1), np.uint8)))"
    assert run("-c", code, cache=tmp_path / "file").stdout == "None\n"
