import copy
import shutil
import subprocess
import sys
import zipfile

import gdcm
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.fileset import FileSet

from LiverACMLib import InputError, segment
from LiverACMLib.scan.dicom import files
from LiverACMLib.scan.source import read_source
from Testing.dicoms import altered, multi_frame, other_series, saved, set_pixels, tilted
from Testing.phantoms import dice, geometry, voxels_of


@pytest.fixture(scope="module")
def clean(series_folder):
    """As ITK's own series reader sees it."""
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series_folder)))


@pytest.fixture
def assert_clean(clean):
    def check(path, series=None):
        image = read_source(path, series).image
        assert geometry(image) == pytest.approx(geometry(clean), abs=1e-4)
        assert np.array_equal(voxels_of(image), voxels_of(clean))

    return check


def darker(slices, **values):
    return altered(slices, RescaleIntercept=-1030, **values)


def test_a_folder_one_of_its_files_and_its_zip_read_alike(series_folder, assert_clean, tmp_path):
    assert_clean(series_folder)
    assert_clean(next(series_folder.iterdir()))
    shutil.make_archive(tmp_path / "cd", "zip", series_folder.parent)
    assert_clean((tmp_path / "cd.zip").rename(tmp_path / "CD.ZIP"))


def test_the_original_zip_with_its_structure_set_is_read(scans):
    assert read_source(scans / "pancreas-dicom.zip").image.GetSize() == (512, 512, 79)


@pytest.mark.filterwarnings("ignore")
def test_a_cd_with_all_its_clutter(slices, assert_clean, tmp_path):
    disc = FileSet()
    for dataset in altered(slices, StudyID="1"):
        disc.add(dataset)
    disc.write(tmp_path)
    saved(altered(slices[:9], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], AcquisitionNumber=0), tmp_path / "scout")
    saved(other_series(slices[:20], ImageType=["DERIVED", "SECONDARY", "MPR"]), tmp_path / "reformat")
    saved(other_series(slices[:20], Modality="PT"), tmp_path / "pet")
    saved(other_series(slices[:12], ImagePositionPatient=[0, 0, 0]), tmp_path / "bolus tracking")
    (report,) = other_series(slices[:1], Modality="SR")
    del report.Rows, report.PixelData
    saved([report], tmp_path / "dose")
    for name, content in ("autorun.inf", b"[autorun]"), ("empty", b""), ("viewer.exe", b"\x08\x00" + bytes(range(256))):
        (tmp_path / name).write_bytes(content)
    assert_clean(tmp_path / "DICOMDIR")


@pytest.mark.parametrize("syntax", ["JPEGLosslessProcess14_1", "JPEG2000Lossless", "JPEGLSLossless", "RLELossless"])
def test_compressed_slices(series_folder, assert_clean, tmp_path, syntax):
    for index, path in enumerate(series_folder.iterdir()):
        target = shutil.copy(path, tmp_path / str(index))
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(target))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(target))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
    assert pydicom.dcmread(target).file_meta.TransferSyntaxUID.is_compressed
    assert_clean(tmp_path)


def rescaled(slices):
    copies = altered(slices, BitsStored=16, HighBit=15)
    for index, dataset in enumerate(copies):
        set_pixels(dataset, (dataset.pixel_array + 10 * index) * (1 + index % 2))
        dataset.RescaleSlope, dataset.RescaleIntercept = 1 / (1 + index % 2), -1000 - 10 * index
    return copies


def without_preamble(slices):
    copies = copy.deepcopy(slices)
    for dataset in copies:
        dataset.preamble, dataset.file_meta = None, pydicom.dataset.FileMetaDataset()
    return copies


SAME_SCAN = {
    "enhanced multi-frame": multi_frame,
    "rescale by slice": rescaled,
    "no preamble": without_preamble,
    "files copied twice": lambda slices: slices + slices[10:60],
    "slices sent again": lambda slices: slices + altered(slices[30:34], InstanceNumber=lambda index: 100 + index),
    "an acquisition for each turn": lambda slices: altered(slices, AcquisitionNumber=lambda index: index // 4),
    "shuffled instance numbers": lambda slices: altered(slices, InstanceNumber=lambda index: index * 31 % 79),
    "no instance numbers": lambda slices: altered(slices, InstanceNumber=None, AcquisitionNumber=None),
    "a wrong slice thickness": lambda slices: altered(slices, SliceThickness=7),
    "a monitoring slab": lambda slices: slices + darker(slices[40:44], AcquisitionNumber=2),
}


@pytest.mark.parametrize("form", SAME_SCAN)
def test_other_forms_of_the_same_scan(slices, assert_clean, tmp_path, form):
    assert_clean(saved(SAME_SCAN[form](slices), tmp_path))


def test_padding_reads_as_air(slices, series_result, tmp_path):
    padded = altered(slices, BitsStored=16, HighBit=15)
    for dataset in padded:
        set_pixels(dataset, np.where(dataset.pixel_array < 20, 63536, dataset.pixel_array))
        dataset.add_new("PixelPaddingValue", "US", 63536)
    assert sitk.Hash(segment(saved(padded, tmp_path)).labels) == sitk.Hash(series_result.labels)


def test_several_series_are_listed_and_chosen(slices, assert_clean, tmp_path):
    saved(slices + other_series(darker(slices)), tmp_path)
    with pytest.raises(
        InputError, match=f"--series: .*{slices[0].SeriesInstanceUID} .series 201, 79 slices"
    ) as refusal:
        read_source(tmp_path)
    assert "Plänted" not in str(refusal.value)
    assert_clean(tmp_path, slices[0].SeriesInstanceUID)
    assert_clean(tmp_path, "201")
    assert_clean(tmp_path / "IM0")
    with pytest.raises(InputError, match="has no series 9"):
        read_source(tmp_path, "9")


SECOND_PHASE = {
    "numbered": lambda slices: darker(slices, AcquisitionNumber=2),
    "going on": lambda slices: darker(slices, InstanceNumber=lambda index: 80 + index),
    "coming back": lambda slices: darker(slices[::-1], InstanceNumber=lambda index: 80 + index),
    "between the first's slices": lambda slices: darker(
        slices[:40],
        InstanceNumber=lambda index: 80 + index,
        ImagePositionPatient=lambda index: [-275, -178.1, round(slices[index].ImagePositionPatient[2] - 1.5, 3)],
    ),
    "further down, later": lambda slices: darker(
        slices[:20],
        AcquisitionNumber=2,
        AcquisitionTime="113000",
        ImagePositionPatient=lambda index: [-275, -178.1, round(slices[-1].ImagePositionPatient[2] - 3 * index - 3, 3)],
    ),
}


@pytest.mark.parametrize("phase", SECOND_PHASE)
def test_phases_under_one_uid_are_never_mixed(slices, assert_clean, tmp_path, phase):
    second = SECOND_PHASE[phase](slices)
    saved(slices + second, tmp_path)
    for series in None, "201":
        with pytest.raises(InputError, match=r"201/1.*201/2"):
            read_source(tmp_path, series)
    assert_clean(tmp_path, f"{slices[0].SeriesInstanceUID}/1")
    assert read_source(tmp_path, "201/2").image.GetDepth() == len(second)


IRREGULAR = {
    "tilt": tilted,
    "uneven spacing": lambda slices: slices[:30] + slices[30:50:2] + slices[50:],
    "missing slices": lambda slices: [dataset for index, dataset in enumerate(slices) if index not in (22, 35, 36)],
}


@pytest.mark.parametrize("fault", IRREGULAR)
def test_an_irregular_series_gives_the_liver_in_true_patient_space(slices, series_result, tmp_path, fault):
    result = segment(saved(IRREGULAR[fault](slices), tmp_path))
    assert result.volumes_ml["liver"] == pytest.approx(series_result.volumes_ml["liver"], rel=0.02)
    labels = sitk.Resample(result.labels, series_result.labels, interpolator=sitk.sitkNearestNeighbor)
    assert dice(labels, series_result.labels) > 0.97
    assert result.status == series_result.status


def test_a_large_gap_asks_for_review_only_through_the_liver(slices, series_result, tmp_path):
    areas = voxels_of(series_result.labels)[::-1].sum(axis=(1, 2))
    assert not areas[:6].any()
    for start, through in (areas.argmax(), True), (1, False):
        result = segment(saved(slices[:start] + slices[start + 4 :], tmp_path / str(start)))
        assert ("a gap of 15 mm" in " ".join(result.reasons)) == through
        assert result.status == ("review" if through else series_result.status)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda slices: altered(slices, Modality="MR"), "modality MR"),
        (lambda slices: slices[:1], "no DICOM series"),
        (lambda slices: altered(slices, SamplesPerPixel=3), "colour"),
        (lambda slices: slices[1:] + altered(slices[:1], PixelData=bytes(1000)), "cut short"),
        (lambda slices: slices + darker(slices), "mixes acquisitions"),
        (lambda slices: altered(slices, Rows=40000, Columns=40000), "too large"),
    ],
)
def test_refusals(slices, tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        read_source(saved(spoil(slices), tmp_path))


def test_a_cut_or_oversized_zip_is_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(2000))
    monkeypatch.setattr(files, "MAX_ZIP_BYTES", 1000)
    with pytest.raises(InputError, match="too large"):
        read_source(tmp_path / "a.zip")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short"):
        read_source(tmp_path / "a.zip")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with ulimit")
def test_a_huge_series_is_refused_under_a_memory_cap(slices, tmp_path, pytestconfig):
    saved(altered(slices, Rows=40000, Columns=40000), tmp_path / "ct")
    command = [sys.executable, "-m", "LiverACMLib", "segment", tmp_path / "ct", "-o", tmp_path / "o.nii"]
    capped = ["sh", "-c", 'ulimit -v 1000000 && exec "$@"', "sh", *command]
    finished = subprocess.run(capped, capture_output=True, text=True, cwd=pytestconfig.rootpath, check=False)
    assert (finished.returncode, "too large" in finished.stderr) == (2, True)


def test_a_coronal_reformat_gives_the_same_labels(slices, clean, series_result, tmp_path):
    coronal = sitk.DICOMOrient(clean, "LIP")
    planes = altered(
        [copy.deepcopy(slices[0]) for _ in range(coronal.GetDepth())],
        ImageType=["DERIVED", "SECONDARY", "MPR"],
        InstanceNumber=lambda index: index,
        ImageOrientationPatient=[1, 0, 0, 0, 0, -1],
        PixelSpacing=[3, coronal.GetSpacing()[0]],
        ImagePositionPatient=lambda index: np.round(coronal.TransformIndexToPhysicalPoint((0, 0, index)), 8).tolist(),
    )
    for dataset, hu in zip(planes, voxels_of(coronal), strict=True):
        set_pixels(dataset, hu + 1000)
    assert sitk.Hash(sitk.DICOMOrient(segment(saved(planes, tmp_path)).labels, "LPS")) == sitk.Hash(
        series_result.labels
    )
