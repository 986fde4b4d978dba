"""The private folder of Python packages that the worker needs. Slicer's own packages are never changed."""

import contextlib
import hashlib
import importlib.util
import io
import os
import platform
import runpy
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import LiverACMLib

DOWNLOAD_MB, DISK_MB = 220, 910
REQUIREMENTS = Path(LiverACMLib.__file__).with_name("requirements.txt")
MODULES = "gdcm", "highdicom", "isal", "numba", "platformdirs", "skimage", "threadpoolctl"  # those that Slicer lacks


def home() -> Path:
    return Path(os.environ.get("LIVERACM_HOME") or Path.home() / ".liveracm")


def folder() -> Path:
    """Named for what it must fit, so that a new Slicer or a new LiverACM gets its own."""
    wanted = hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()[:8]
    return home() / f"packages-{sys.implementation.cache_tag}-{platform.machine()}-{wanted}"


def are_installed() -> bool:
    return folder().is_dir() or all(importlib.util.find_spec(name) for name in MODULES)


def install(report: Callable[..., None], destination: str) -> None:
    """Runs in the worker, where Cancel can end it. The folder gets its name only once it is whole."""
    for leftover in home().glob("unfinished-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="unfinished-", dir=home()) as scratch:
        tempfile.tempdir = scratch  # so that pip's own files are among the leftovers, if this is cut short
        target, wheels = Path(scratch, "packages"), home() / "wheels"
        sys.argv = ["pip", "install", "--target", str(target), "--requirement", str(REQUIREMENTS)]
        sys.argv += ["--only-binary=:all:", "--progress-bar=off", "--disable-pip-version-check", "--no-cache-dir"]
        sys.argv += ["--no-index", "--find-links", str(wheels)] if wheels.is_dir() else []
        log = _Log(report)
        try:
            with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
                runpy.run_module("pip", run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                problem = next((line for line in log.getvalue().splitlines() if line.startswith("ERROR")), "")
                raise LiverACMLib.InputError(
                    f"The packages could not be installed; check the network and the free disk space. {problem}"
                ) from None
        target.rename(destination)


class _Log(io.StringIO):
    def __init__(self, report: Callable[..., None]) -> None:
        super().__init__()
        self._report = report

    def write(self, text: str) -> int:
        if text.startswith(("Collecting", "Downloading", "Processing", "Installing")):
            self._report(text=text.strip()[:60])
        return super().write(text)
