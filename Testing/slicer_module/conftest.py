"""These tests run on the real MRML of `slicer-core`, with stand-ins for the application and its widgets."""

import importlib
import sys

import pytest
import SimpleITK as sitk

from Testing.standins.launcher import write_launcher

PLANTED_NAME = "Plantedname^Ünique"


@pytest.fixture(scope="session")
def application():
    return pytest.importorskip(
        "Testing.standins.application", reason="needs slicer-core and Qt's system libraries", exc_type=ImportError
    ).Application()


@pytest.fixture
def slicer(application, tmp_path, monkeypatch):
    monkeypatch.setenv("LIVERACM_HOME", str(tmp_path / "Dömäin 用户"))
    application.questions, application.answer = [], True
    module = importlib.import_module("slicer")
    monkeypatch.setattr(module, "dicomDatabase", None, raising=False)
    yield module
    module.mrmlScene.Clear()
    application.wait_until(lambda: True)


@pytest.fixture
def extension(slicer):
    return importlib.import_module("LiverACM")


@pytest.fixture
def process(extension):
    return importlib.import_module("LiverACMSlicer.process")


@pytest.fixture
def launcher(process, tmp_path_factory, monkeypatch):
    """The next worker starts through a stand-in for PythonSlicer."""
    if sys.platform == "win32":
        pytest.skip("the stand-in launcher is a shell script")
    write_launcher(folder := tmp_path_factory.mktemp("launcher"))
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    process.stop_worker()
    yield folder / "PythonSlicer"
    process.stop_worker()


@pytest.fixture
def logic(extension):
    return extension.LiverACMLogic()


@pytest.fixture
def ct_node(application, slicer, small_ct, tmp_path):
    ct = sitk.DICOMOrient(small_ct, "RAS")
    ct.SetMetaData("PatientName", PLANTED_NAME)
    sitk.WriteImage(ct, tmp_path / "ct.nrrd")
    node = application.load_volume(tmp_path / "ct.nrrd", PLANTED_NAME)
    (tmp_path / "ct.nrrd").unlink()
    return node


@pytest.fixture
def panel(application, extension):
    opened = application.open_panel(extension.LiverACMWidget)
    yield opened
    with pytest.MonkeyPatch.context() as patch:  # a new worker for each test would take most of its time
        if opened.job is None:
            patch.setattr("LiverACMSlicer.widget.stop_worker", lambda: None)
        application.close_panel(opened)


@pytest.fixture
def click(application, panel):
    """Click Segment Liver and wait; gives the result then shown."""

    def run():
        panel.ui.segmentButton.click()
        application.wait_until(lambda: panel.job is None)
        return panel.review.node

    return run
