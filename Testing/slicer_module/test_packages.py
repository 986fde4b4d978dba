import importlib
import subprocess
import sys
import zipfile

import pytest

from LiverACMLib import InputError


@pytest.fixture
def packages(extension, process, monkeypatch):
    """As on first use, with pip's settings pointing at a folder of wheels in place of the network."""
    module = importlib.import_module("LiverACMSlicer.packages")
    monkeypatch.setattr(module, "MODULES", ("not_in_slicer",))
    (module.home() / "wheels").mkdir(parents=True)
    monkeypatch.delenv("PIP_FIND_LINKS", raising=False)
    yield module
    process.stop_worker()


def write_empty_wheels(packages):
    """They satisfy pip and hold no code, so the worker goes on to find the real packages in this environment."""
    for name in (line.split(">=")[0].replace("-", "_") for line in packages.REQUIREMENTS.read_text().split()):
        with zipfile.ZipFile(packages.home() / f"wheels/{name}-999.0.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(
                f"{name}-999.0.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 999.0.0\n"
            )
            wheel.writestr(
                f"{name}-999.0.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{name}-999.0.0.dist-info/RECORD", "")


def test_first_use_asks_once_and_redoes_an_interrupted_install(application, packages, ct_node, panel, click):
    write_empty_wheels(packages)
    application.answer = False
    assert click() is None
    assert f"{packages.DOWNLOAD_MB} MB" in application.questions[0]

    application.answer = True
    panel.ui.segmentButton.click()
    application.wait_until(lambda: list(packages.home().glob("unfinished-*")))
    panel.ui.cancelButton.click()
    assert not packages.are_installed()

    application.questions = []
    assert click() is not click(), panel.ui.messageLabel.text
    assert len(application.questions) == 1
    assert sorted(packages.home().iterdir()) == [packages.folder(), packages.home() / "wheels"]
    assert (packages.folder() / "numba-999.0.0.dist-info").is_dir()
    assert importlib.metadata.version("numba") != "999.0.0"


def test_the_console_installs_only_when_told_and_says_why_it_failed(packages, logic, ct_node):
    with pytest.raises(InputError, match=r"install\(\)"):
        logic.segment(ct_node)
    with pytest.raises(InputError, match=r"could not be installed.*highdicom"):
        logic.install()
    assert not packages.are_installed()


def test_slicers_side_needs_none_of_the_workers_packages(application, pytestconfig):
    code = """
import sys
sys.path.insert(0, "LiverACM")
from Testing.standins.application import Application
Application()
import LiverACM, LiverACMLib.training.training_set
print({"numba", "isal", "threadpoolctl", "platformdirs"} & set(sys.modules))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath, text=True).strip() == "set()"
    )
