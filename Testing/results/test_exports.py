"""Each output is read back by a library that did not write it, and compared with the mask in physical space."""

import gdcm
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image, ImageDraw

from LiverACMLib import segment
from LiverACMLib.cli import main
from Testing.dicoms import PLANTED_NAME, altered, multi_frame, saved, tilted
from Testing.phantoms import voxels_of

FORMS = {
    "plain": list,
    "tilted": tilted,
    "multi-frame": multi_frame,
    "with gaps": lambda slices: slices[:30] + slices[32:],
}


def export(source, path, *options):
    assert main(["segment", str(source), "-o", str(path), *options]) == 0
    return path


def read_with_gdcm(path):
    """Nested dicts, by keyword, of raw bytes."""

    def as_dict(dataset):
        found, elements = {}, dataset.GetDES().begin()
        while not elements.equal(dataset.GetDES().end()):
            element = elements.next()
            name = pydicom.datadict.keyword_for_tag((element.GetTag().GetGroup(), element.GetTag().GetElement()))
            if name.endswith("Sequence") and not element.IsEmpty():
                items = element.GetValueAsSQ()
                found[name] = [
                    as_dict(items.GetItem(n + 1).GetNestedDataSet()) for n in range(items.GetNumberOfItems())
                ]
            elif element.GetByteValue():
                found[name] = element.GetByteValue().GetBuffer().encode("utf-8", "surrogateescape")
        return found

    reader = gdcm.Reader()
    reader.SetFileName(str(path))
    assert reader.Read()
    return as_dict(reader.GetFile().GetDataSet())


def numbers(text):
    return np.array(text.strip(b"\0 ").split(b"\\"), float)


def mask_at(labels, position, spacing):
    """The mask on a 256 × 256 axial slice that starts at `position`."""
    plane = sitk.Resample(
        labels, (256, 256, 1), sitk.Transform(), sitk.sitkNearestNeighbor, position, (spacing, spacing, 1)
    )
    return voxels_of(plane)[0]


@pytest.mark.parametrize("form", FORMS)
def test_dicom_seg(slices, tmp_path, form):
    datasets = FORMS[form](slices)
    labels = segment(saved(datasets, tmp_path / "ct")).labels
    seg = read_with_gdcm(export(tmp_path / "ct", tmp_path / "seg.dcm"))
    frames = seg["PerFrameFunctionalGroupsSequence"]
    pixels = np.unpackbits(np.frombuffer(seg["PixelData"], np.uint8), bitorder="little").reshape(-1, 256, 256)
    for frame, found in zip(frames, pixels, strict=True):
        position = numbers(frame["PlanePositionSequence"][0]["ImagePositionPatient"])
        assert np.array_equal(found, mask_at(labels, position, slices[0].PixelSpacing[0]))
        source = frame["DerivationImageSequence"][0]["SourceImageSequence"][0]["ReferencedSOPInstanceUID"]
        assert source.strip(b"\0").decode() in {dataset.SOPInstanceUID for dataset in datasets}
    assert len(frames) == voxels_of(labels).any(axis=(1, 2)).sum() - 2 * (form == "with gaps")
    assert seg["ReferencedSeriesSequence"][0]["SeriesInstanceUID"].strip(b"\0").decode() == slices[0].SeriesInstanceUID
    assert seg["PatientName"].decode().strip() == PLANTED_NAME
    assert b"automatic, not reviewed; status" in seg["SegmentSequence"][0]["SegmentLabel"]


@pytest.mark.parametrize("form", ["plain", "tilted", "multi-frame"])
def test_rtstruct(slices, tmp_path, form):
    labels = segment(saved(FORMS[form](slices), tmp_path / "ct")).labels
    structures = read_with_gdcm(export(tmp_path / "ct", tmp_path / "rs.dcm", "--rtstruct"))
    drawn = np.zeros(labels.GetSize()[::-1], bool)
    for contour in structures["ROIContourSequence"][0]["ContourSequence"]:
        points = numbers(contour["ContourData"]).reshape(-1, 3)
        indices = np.array([labels.TransformPhysicalPointToContinuousIndex(point) for point in points])
        fine = Image.new("1", (7 * labels.GetWidth(), 7 * labels.GetHeight()))
        ImageDraw.Draw(fine).polygon((7 * indices[:, :2] + 3.5).ravel().tolist(), 1)
        drawn[round(indices[0, 2])] ^= np.asarray(fine)[3::7, 3::7]
    assert np.array_equal(drawn, voxels_of(labels))
    assert structures["ApprovalStatus"].strip() == b"UNAPPROVED"
    assert structures["FrameOfReferenceUID"].strip(b"\0").decode() == slices[0].FrameOfReferenceUID


@pytest.mark.parametrize("options", [[], ["--rtstruct"]])
def test_dicom_results_of_an_anonymised_latin_1_scan_without_a_liver(slices, tmp_path, options):
    air = altered(slices[:12], PixelData=bytes(2 * 256 * 256), SpecificCharacterSet="ISO_IR 100", SeriesDescription="")
    for dataset in air:
        dataset.PatientName = "Müller"
        del dataset.PatientBirthDate, dataset.AccessionNumber
    found = read_with_gdcm(export(saved(air, tmp_path / "ct"), tmp_path / "out.dcm", *options))
    assert (found["PatientName"].decode().strip(), b"status absent" in found["SeriesDescription"]) == ("Müller", True)


def test_a_result_cannot_replace_a_slice_and_needs_dicom_to_refer_to(slices, scans, tmp_path, capsys):
    (saved(slices, tmp_path) / "IM0").rename(tmp_path / "IM0.dcm")
    assert main(["segment", str(tmp_path), "-o", str(tmp_path / "IM0.dcm"), "--overwrite"]) == 2
    assert main(["segment", str(scans / "example-ct.nii.gz"), "-o", str(tmp_path / "new.dcm")]) == 2
    assert "must refer to a DICOM series" in capsys.readouterr().err


@pytest.mark.parametrize("orientation", ["LPS", "RSP"])
def test_stl(small_ct, small_result, tmp_path, orientation):
    vtk = pytest.importorskip("vtk", reason="VTK comes with slicer-core")
    sitk.WriteImage(sitk.DICOMOrient(small_ct, orientation), tmp_path / "ct.nrrd")
    reader, mass, edges = vtk.vtkSTLReader(), vtk.vtkMassProperties(), vtk.vtkFeatureEdges()
    reader.SetFileName(str(export(tmp_path / "ct.nrrd", tmp_path / "liver.stl")))
    edges.FeatureEdgesOff()
    for stage in mass, edges:
        stage.SetInputConnection(reader.GetOutputPort())
        stage.Update()
    assert edges.GetOutput().GetNumberOfCells() == 0  # closed
    assert mass.GetVolumeZ() / 1000 == pytest.approx(small_result.volumes_ml["liver"], rel=0.01)  # and facing out
    shape = sitk.LabelShapeStatisticsImageFilter()
    shape.Execute(small_result.labels)
    corner = small_result.labels.TransformIndexToPhysicalPoint(shape.GetBoundingBox(1)[:3])
    assert reader.GetOutput().GetBounds()[::2] == pytest.approx(corner, abs=3)
    assert "automatic, not reviewed" in reader.GetHeader()


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_a_label_map_carries_its_status_and_no_name(series_folder, series_result, tmp_path, name):
    content = export(series_folder, tmp_path / name).read_bytes()
    assert f"automatic, not reviewed; status {series_result.status}".encode() in content
    assert "Plänted".encode() not in content
