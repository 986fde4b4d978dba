import importlib

import pytest
import SimpleITK as sitk


@pytest.fixture(scope="session")
def application():
    return pytest.importorskip(
        "Testing.standins.application", reason="needs slicer-core and Qt's system libraries", exc_type=ImportError
    ).Application()


@pytest.fixture
def slicer(application):
    module = importlib.import_module("slicer")
    yield module
    module.mrmlScene.Clear()


@pytest.fixture
def extension(slicer):
    return importlib.import_module("LiverACM")


@pytest.fixture
def ct_node(slicer, small_ct, tmp_path):
    sitk.WriteImage(sitk.DICOMOrient(small_ct, "RAS"), tmp_path / "ct.nrrd")
    return slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / "ct.nrrd"), "CT")
