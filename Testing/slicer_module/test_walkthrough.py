import ctypes.util
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image


@pytest.mark.parametrize("layout", ["clone", "read-only install"])
def test_the_walkthrough(application, pytestconfig, small_ct, tmp_path, layout):
    if sys.platform == "linux" and not ctypes.util.find_library("OSMesa"):
        pytest.skip("needs libosmesa6 to draw the views")
    root, out = pytestconfig.rootpath, tmp_path / "out"
    sitk.WriteImage(small_ct, tmp_path / "ct.nii")
    command = [sys.executable, root / "Testing/walkthrough.py", tmp_path / "ct.nii", out]
    environment = {**os.environ, "HOME": str(tmp_path / "Jörg 用户"), "XDG_CACHE_HOME": str(tmp_path / "Jörg 用户")}
    if layout != "clone":
        modules = tmp_path / "qt-scripted-modules"
        for part, target in ("LiverACM", modules), ("LiverACMLib", modules / "LiverACMLib"):
            shutil.copytree(root / part, target, ignore=shutil.ignore_patterns("__pycache__"))
        for folder in [modules, *filter(os.path.isdir, modules.rglob("*"))]:
            (folder / "__pycache__").touch()  # a file in its way stops even root from caching there
        command += ["--module", modules]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)

    assert {"panel.png", "views.png", "scene.mrb", "liver.seg.nrrd"} <= {path.name for path in out.iterdir()}
    assert {"liver.dcm", "rtstruct.dcm", "report.html"} <= {path.name for path in (out / "exported").iterdir()}
    assert b"Liver (automatic, not reviewed" in (out / "liver.seg.nrrd").read_bytes()
    with Image.open(out / "views.png") as views:
        pixels = np.asarray(views, int)
    tinted = pixels[..., 0] > pixels[..., 2] + 15
    assert all(view.mean() > 0.01 for half in np.vsplit(tinted, 2) for view in np.hsplit(half, 2))
    if layout != "clone" and sys.platform == "linux":
        assert list((tmp_path / "Jörg 用户").rglob("*.nbi"))  # the installed copy ran, and cached its kernels elsewhere
