"""Whatever series can be read gives DICOM results that dciodvfy passes, and that dcmqi and rt-utils read rightly."""

import shutil
import subprocess
import sysconfig

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib import InputError
from LiverACMLib.export.dicom_seg import write_seg
from LiverACMLib.export.rtstruct import write_rtstruct
from LiverACMLib.export.sheets import sheets_of
from LiverACMLib.scan.source import read_source
from Testing.dicoms import altered, miniature, multi_frame, saved, spoiled, tilted
from Testing.phantoms import result_with, voxels_of

DCMQI = shutil.which("segimage2itkimage", path=sysconfig.get_path("scripts"))
pytestmark = [
    pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dciodvfy, from dicom3tools"),
    pytest.mark.skipif(not DCMQI, reason="needs dcmqi"),
    pytest.mark.filterwarnings("ignore::UserWarning:pydicom"),
]

OPTIONAL = """PatientName PatientID PatientSex PatientBirthDate PatientAge PatientWeight PatientSize StudyDate StudyTime
StudyID StudyDescription AccessionNumber ReferringPhysicianName SeriesNumber SeriesDate SeriesTime AcquisitionTime
AcquisitionNumber InstanceNumber SliceThickness SpacingBetweenSlices ImageType Manufacturer BodyPartExamined
PatientIdentityRemoved DeidentificationMethod LossyImageCompression PositionReferenceIndicator""".split()  # noqa: SIM905
UIDS = "FrameOfReferenceUID", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"
TEXTS = None, "", "0", "01", "-5", "nan", "Male", "ANONYMIZED", "00000000", "20231345", "12:00:00", "256199", "x" * 70
TEXTS += "a\\b", "a^b^c^d^e^f", "a\tb"


@pytest.fixture(scope="module")
def few(slices):
    return miniature(slices[:12])


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Saves a series, and gives it a liver with a hole and a left kidney, or nothing."""

    def label(datasets, found=True):
        folder = tmp_path_factory.mktemp("case")
        source = read_source(saved(datasets, folder / "ct"))
        voxels = np.zeros(source.image.GetSize()[::-1], np.uint8)
        if found:
            voxels[1:-2, 2:13, 1:11], voxels[3:6, 5:10, 3:8], voxels[[2, -1], 14:, 9:13] = 1, 0, 4
        labels = sitk.GetImageFromArray(voxels)
        labels.CopyInformation(source.image)
        return result_with(source, labels), source.stack, folder

    return label


def errors_in(path):
    report = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace", check=False).stderr
    assert {"Segmentation", "RTStructureSet"} & set(report.splitlines()), report
    return [line for line in report.splitlines() if "Error" in line]


def assert_good_seg(result, stack, folder):
    write_seg(result, sheets_of(result), stack, folder / "seg.dcm")
    assert errors_in(folder / "seg.dcm") == []
    command = [DCMQI, "--inputDICOM", folder / "seg.dcm", "--outputDirectory", folder]
    subprocess.run(command, check=True, capture_output=True)
    for label in 1, 4:
        theirs = sitk.ReadImage(folder / f"{label}.nrrd")
        assert theirs.GetSpacing() == pytest.approx(result.labels.GetSpacing(), rel=1e-4)
        placed = sitk.Resample(theirs, result.labels, interpolator=sitk.sitkNearestNeighbor)
        assert np.array_equal(voxels_of(placed) > 0, voxels_of(result.labels) == label)


def assert_good_rtstruct(result, stack, folder):
    write_rtstruct(result, sheets_of(result), stack, folder / "rs.dcm")
    assert errors_in(folder / "rs.dcm") == []


FORMS = {
    "a repeated slice": lambda few: few + altered(few[4:5]),
    "rounded cosines": lambda few: few[:5] + altered(few[5:], ImageOrientationPatient=[1, 1e-6, 0, -1e-6, 1, 0]),
    "turned": lambda few: altered(few, ImageOrientationPatient=[0.6, 0.8, 0, 0.8, -0.6, 0]),
    "missing slices": lambda few: few[:4] + few[6:],
    "tilted": lambda few: tilted(few, 60),
    "a stale spacing": lambda few: spoiled(few, {"SpacingBetweenSlices": "5", "SliceThickness": None}),
    "a long text in Latin-1": lambda few: altered(
        few, SpecificCharacterSet="ISO_IR 100", PatientName="Zoë", StudyDescription="é" * 60
    ),
    "two multi-frame files": lambda few: multi_frame(few[:6]) + multi_frame(few[6:]),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_series(labelled, few, form):
    case = labelled(FORMS[form](few))
    assert_good_seg(*case)
    assert_good_rtstruct(*case)


@given(st.fixed_dictionaries({}, optional=dict.fromkeys(OPTIONAL, st.sampled_from(TEXTS))))
def test_spoiled_optional_attributes(labelled, few, values):
    result, stack, folder = labelled(spoiled(few[:8], values))
    write_seg(result, sheets_of(result), stack, folder / "seg.dcm")
    assert errors_in(folder / "seg.dcm") == []
    assert_good_rtstruct(result, stack, folder)


def test_what_is_valid_of_the_patient_is_kept(labelled, few):
    result, stack, folder = labelled(spoiled(few, {"PatientSex": "Male", "StudyTime": "12:00:00"}))
    assert_good_seg(result, stack, folder)
    seg = pydicom.dcmread(folder / "seg.dcm")
    for name in "PatientID", "PatientName", "StudyDate", "StudyInstanceUID", "FrameOfReferenceUID":
        assert seg[name].value == few[0][name].value
    assert (seg.PatientSex, seg.StudyTime) == ("", "")


@pytest.mark.parametrize("name", UIDS)
def test_only_a_structure_set_needs_every_uid(labelled, few, name):
    result, stack, folder = labelled(spoiled(few, {name: None}))
    assert_good_seg(result, stack, folder)
    with pytest.raises(InputError, match=name):
        write_rtstruct(result, sheets_of(result), stack, folder / "rs.dcm")


@pytest.mark.parametrize("name", UIDS)
def test_a_word_in_place_of_a_uid_is_kept_out_of_a_seg(labelled, few, name):
    assert_good_seg(*labelled(spoiled(few, {name: "ANONYMIZED"})))


def test_a_uid_with_a_leading_zero_still_links_to_the_scan(labelled, few):
    result, stack, folder = labelled(spoiled(few, {"StudyInstanceUID": "1.02.3"}))
    write_seg(result, sheets_of(result), stack, folder / "seg.dcm")
    assert pydicom.dcmread(folder / "seg.dcm").StudyInstanceUID == "1.02.3"


def test_a_seg_of_nothing(labelled, few):
    assert_good_seg(*labelled(few, found=False))


@pytest.mark.parametrize(("found", "names"), [(True, ["Liver", "Left kidney"]), (False, ["Liver"])])
def test_rt_utils_reads_every_region(labelled, slices, found, names):
    rt_utils = pytest.importorskip("rt_utils", reason="needs rt-utils")
    result, stack, folder = labelled(slices[:12], found)
    write_rtstruct(result, sheets_of(result), stack, folder / "rs.dcm")
    structures = rt_utils.RTStructBuilder.create_from(str(folder / "ct"), str(folder / "rs.dcm"))
    masks = {name: structures.get_roi_mask_by_name(name) for name in structures.get_roi_names()}
    assert list(masks) == names
    liver = masks["Liver"].transpose(2, 0, 1)
    assert liver[voxels_of(result.labels) == 1].all()
    assert (liver.any(), liver[4, 7, 5]) == (found, False)  # the hole stays open
