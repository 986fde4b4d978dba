import os
from pathlib import Path

import pytest
import SimpleITK as sitk
from hypothesis import settings

import LiverACMLib
from LiverACMLib.example import example_ct
from LiverACMLib.model import Model, save_model
from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.structures import LIVER
from LiverACMLib.training.cases import all_cases, load_case
from LiverACMLib.training.liver_trainer import train_liver
from Testing.dicoms import real_series, saved, series_of
from Testing.phantoms import TINY, write_cases

SHARED_SCANS = Path(__file__).parents[2] / "shared" / "data" / "scans"
STORED = Path(__file__).with_name("stored")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def scans():
    if not SHARED_SCANS.is_dir():
        pytest.skip("needs the real scans in ../shared/data/scans")
    return SHARED_SCANS


@pytest.fixture(scope="session")
def example():
    """It stands in for the shared scans where they are missing. A test that needs their patients asks for `scans`."""
    try:
        return sitk.Cast(sitk.DICOMOrient(sitk.ReadImage(example_ct()), "LPS"), sitk.sitkInt16)
    except LiverACMLib.InputError as error:
        pytest.skip(f"needs the real scans in ../shared/data/scans, or the example: {error}")


@pytest.fixture(scope="session")
def portal(request):
    """A whole liver at full resolution and in the full range of HU. That of the shared scan has a tumour."""
    if not SHARED_SCANS.is_dir():
        return request.getfixturevalue("example")[:, :, :75]
    return sitk.ReadImage(SHARED_SCANS / "hcc007-portal.nii.gz")


@pytest.fixture(scope="session")
def portal_result(portal):
    return LiverACMLib.segment(portal)


@pytest.fixture(scope="session")
def small_ct(portal):
    """The same at a third of the resolution, and of an odd size, for tests that write files."""
    return sitk.BinShrink(portal, [3, 3, 1])[1:, 4:, :]


@pytest.fixture(scope="session")
def small_result(small_ct):
    return LiverACMLib.segment(small_ct)


@pytest.fixture(scope="session")
def small_organs(small_ct):
    return LiverACMLib.segment(small_ct, organs="all")


@pytest.fixture(scope="session")
def small_layers(small_result):
    return small_result.with_layers()


@pytest.fixture(scope="session")
def phantom_folder(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("phantoms"), [f"Doe^Jane{n}" for n in range(6)])


@pytest.fixture(scope="session")
def phantom_cases(phantom_folder):
    return [load_case(case, [LIVER]) for case in all_cases(phantom_folder)]


@pytest.fixture(scope="session")
def phantom_model(phantom_cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "phantom.npz"
    with using_threads(2):
        save_model(Model(train_liver(phantom_cases, TINY, 0, lambda step: None)), path)
    return path


@pytest.fixture(scope="session")
def slices(request):
    return real_series(SHARED_SCANS) if SHARED_SCANS.is_dir() else series_of(request.getfixturevalue("example"))


@pytest.fixture(scope="session")
def series_folder(slices, tmp_path_factory):
    return saved(slices, tmp_path_factory.mktemp("series") / "Plänted 山田")


@pytest.fixture(scope="session")
def series_result(series_folder):
    return LiverACMLib.segment(series_folder)
