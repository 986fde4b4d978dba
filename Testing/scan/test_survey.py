"""Which series is segmented, and what is said of the others."""

import shutil
import zipfile

import numpy as np
import pytest
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid

from LiverACMLib import InputError
from LiverACMLib.scan.dicom.files import files_in
from LiverACMLib.scan.dicom.survey import survey
from LiverACMLib.scan.source import read_source
from Testing.dicoms import altered, item, miniature, multi_frame, other_series, saved, spoiled
from Testing.phantoms import voxels_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
DERIVED = ["DERIVED", "PRIMARY", "AXIAL"]


@pytest.fixture(scope="module")
def ct(slices):
    return miniature(slices[:40])


def test_a_derived_abdomen_wins_over_a_few_original_slices(ct, tmp_path):
    source = read_source(saved(ct[:10] + other_series(ct, ImageType=[*DERIVED, "VMI"]), tmp_path))
    assert (source.image.GetDepth(), source.provenance.doubts) == (40, ())
    assert "Passed over: series 201, 10 slices" in source.provenance.notes[0]
    assert read_source(tmp_path, "201").image.GetDepth() == 10


@pytest.mark.parametrize(
    "values",
    [
        {"ImageType": [*DERIVED, "VMI"]},
        {"ImageType": ["DERIVED", "SECONDARY", "MPR"], "AcquisitionNumber": 5},
        {"RescaleType": "Z_EFF"},
    ],
)
def test_the_original_wins_over_what_was_computed_from_it_and_says_so(ct, tmp_path, values):
    source = read_source(saved(other_series(ct, **values) + ct, tmp_path))
    assert (source.stack.series.number, source.provenance.image_kind) == ("201", "")
    assert "Passed over: series 7, 40 slices" in source.provenance.notes[0]
    stacks, (passed_over,) = survey(files_in(tmp_path))
    assert ([stack.series.number for stack in stacks], passed_over.is_fault) == (["201"], False)


def test_an_original_map_does_not_hide_a_derived_ct(ct, tmp_path):
    saved(altered(ct, RescaleType="MGML") + other_series(ct, ImageType=DERIVED), tmp_path)
    assert read_source(tmp_path).stack.series.number == "7"


@pytest.mark.parametrize(
    ("original", "values"),
    [
        (np.s_[:25], {}),
        (np.s_[:25], {"ImageType": ["DERIVED", "SECONDARY", "MPR"]}),
        (np.s_[::3], {}),
        (np.s_[:], {"AcquisitionNumber": 3}),
        (np.s_[:10], {"StudyInstanceUID": "1.2.3"}),
    ],
    ids=["longer", "longer reformat", "thinner", "another phase", "another study"],
)
def test_a_derived_series_that_shows_more_is_a_choice_for_the_user(ct, tmp_path, original, values):
    with pytest.raises(InputError, match=r"several CT scans.*series 7, 40 slices, derived"):
        read_source(saved(ct[original] + other_series(ct, **{"ImageType": DERIVED} | values), tmp_path))
    assert len(survey(files_in(tmp_path))[0]) == 2


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"RescaleType": "Z_EFF"}, "atomic numbers"),
        ({"RescaleType": "EDW"}, "electron density"),
        ({"RescaleType": "100ug/cm3"}, "another quantity"),
        ({"RescaleType": "mg/ml"}, "iodine"),
        ({"ImageType": [*DERIVED, "MAT_SPECIFIC"], "RescaleType": "HU"}, "iodine"),
        ({"ImageType": [*DERIVED, "EFF_ATOMIC_NUM"]}, "atomic numbers"),
        ({"ImageType": DERIVED, "SeriesDescription": "Iodine map"}, "iodine"),
        ({"RealWorldValueMappingSequence": item(MeasurementUnitsCodeSequence=item(CodeValue="mg/mL"))}, "iodine"),
    ],
)
def test_a_map_is_refused(ct, tmp_path, values, cause):
    with pytest.raises(InputError, match=f"not in Hounsfield units.*{cause}"):
        read_source(saved(altered(ct[:8], **values), tmp_path))
    stacks, (passed_over,) = survey(files_in(tmp_path))
    assert (stacks, passed_over.is_fault) == ([], True)


def test_the_frames_of_an_enhanced_file_say_what_they_are(ct, tmp_path):
    (whole,) = multi_frame(ct[:10] + ct[:10])
    for groups in whole.PerFrameFunctionalGroupsSequence[:10]:
        groups.CTImageFrameTypeSequence = item(FrameType=[*DERIVED, "NONE", "ELECTRON_DENSITY"])
    source = read_source(saved([whole], tmp_path))
    assert [frame.index for frame in source.stack.frames] == list(range(10, 20))
    whole.SharedFunctionalGroupsSequence[0].PixelValueTransformationSequence[0].RescaleType = "PCT"
    with pytest.raises(InputError, match="not in Hounsfield units"):
        read_source(saved([whole], tmp_path))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ({"RescaleType": "US"}, ""),
        ({"RescaleType": "Hounsfield Unit", "SeriesDescription": "Abdomen with iodine"}, ""),
        ({"RealWorldValueMappingSequence": item(MeasurementUnitsCodeSequence=item(CodeValue="[hnsf'U]"))}, ""),
        ({"ImageType": [*DERIVED, "MAT_REMOVED"], "RescaleType": "HU_MOD"}, "virtual unenhanced"),
        ({"SeriesDescription": "VNC 70 keV"}, "virtual unenhanced"),
        ({"ImageType": [*DERIVED, "VMI"]}, "virtual monoenergetic"),
        ({"MultienergyCTCharacteristicsSequence": item(MonoenergeticEnergyEquivalent=40)}, "virtual monoenergetic"),
    ],
)
def test_an_image_in_hounsfield_units_is_read_and_named(ct, tmp_path, values, kind):
    provenance = read_source(saved(altered(ct[:8], **values), tmp_path)).provenance
    assert provenance.image_kind == kind
    assert [kind in note for note in provenance.notes] == [True] * bool(kind)


@pytest.mark.parametrize("second", [{"AcquisitionNumber": 2}, {"InstanceNumber": lambda index: 100 + index}])
def test_two_passes_that_overlap_by_a_few_slices_are_one_scan(ct, tmp_path, second):
    def brighter(slices, **values):
        return altered(slices, RescaleIntercept=-990, **values)

    joined = read_source(saved(ct[:22] + brighter(ct[17:], **second), tmp_path / "passes"))
    whole = read_source(saved(ct[:22] + brighter(ct[22:]), tmp_path / "whole"))
    assert np.array_equal(voxels_of(joined.image), voxels_of(whole.image))
    assert "5 were passed over" in joined.provenance.notes[0]
    with pytest.raises(InputError, match="several CT scans"):
        read_source(saved(ct[:22] + brighter(ct[17:], AcquisitionTime="113000", **second), tmp_path / "phases"))


FAULTS = {
    "SeriesInstanceUID of its own": lambda ct: altered(ct, SeriesInstanceUID=lambda index: generate_uid()),
    "too short": lambda ct: ct[:5],
    "PixelSpacing is missing, zero or not a number": lambda ct: spoiled(ct, {"PixelSpacing": "nan\\0.7"}),
    "PixelSpacing": lambda ct: spoiled(ct, {"PixelSpacing": "0\\0"}),
    "RescaleSlope": lambda ct: spoiled(ct, {"RescaleSlope": "0"}),
    "RescaleIntercept": lambda ct: spoiled(ct, {"RescaleIntercept": "nan"}),
    "ImagePositionPatient": lambda ct: spoiled(ct, {"ImagePositionPatient": None}),
    "ImageOrientationPatient": lambda ct: altered(ct, ImageOrientationPatient=[0] * 6),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_series_that_cannot_be_used_is_named_once_with_its_cause(ct, tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read_source(saved(FAULTS[cause](ct[:10]), tmp_path))
    stacks, (fault,) = survey(files_in(tmp_path))
    assert (stacks, cause in fault.cause, fault.is_fault) == ([], True, True)


@pytest.mark.parametrize("kept", [140, 400, 900])
def test_cut_files_beside_a_scan_are_cause_for_review(ct, tmp_path, kept):
    saved(ct[:10], tmp_path / "good")
    for path in saved(other_series(ct[:10]), tmp_path / "cut").iterdir():
        path.write_bytes(path.read_bytes()[:kept])
    (doubt,) = read_source(tmp_path).provenance.doubts
    assert "10 images was passed over. It is cut short" in doubt
    assert [fault.file.folder.name for fault in survey(files_in(tmp_path))[1]] == ["cut"]


def test_what_is_no_scan_gives_nothing(ct, scans, tmp_path):
    capture = spoiled(other_series(ct[:2], SOPClassUID=SecondaryCaptureImageStorage), {"ImagePositionPatient": None})
    saved(ct[:8] + other_series(ct[:2], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]) + capture, tmp_path)
    with zipfile.ZipFile(scans / "pancreas-dicom.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if not name.startswith("ct/1")])
    (tmp_path / "notes.txt").write_text("text")
    stacks, passed_over = survey(files_in(tmp_path))
    assert (len(stacks), passed_over, read_source(tmp_path).provenance.notes) == (1, [], ())


def test_each_zip_or_image_file_in_a_zip_is_named(ct, tmp_path):
    inner = shutil.make_archive(tmp_path / "inner", "zip", saved(ct[:8], tmp_path / "ct"))
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as archive:
        for name in "a.zip", "b.zip", "c.nii.gz", "__MACOSX/._a.zip":
            archive.write(inner, name)
    faults = survey(files_in(tmp_path / "outer.zip"))[1]
    assert [fault.file.member for fault in faults if "unpack" in fault.cause] == ["a.zip", "b.zip", "c.nii.gz"]


def test_linked_folders_are_followed_once(tmp_path):
    for name in "root/real", "outside", "unlinked":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "file").touch()
    links = {"root/a": "root/real", "root/b": "outside", "root/c": "outside", "outside/back": "root", "root/up": "."}
    for link, target in (links | {"root/broken": "nothing"}).items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert [file.path for file in files_in(tmp_path / "root")] == [
        tmp_path / "root/b/file",
        tmp_path / "root/real/file",
    ]
