"""Each output is read back by a library that did not write it, and compared with the mask in physical space."""

import itertools

import gdcm
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image, ImageDraw

from LiverACMLib import segment
from LiverACMLib.captions import segment_name
from LiverACMLib.cli import main
from LiverACMLib.structures import all_organs
from Testing.dicoms import PLANTED_NAME, altered, multi_frame, saved, tilted
from Testing.phantoms import NAMES, voxels_of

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
    """The mask on the axial slice that starts at `position`."""
    size = (*labels.GetSize()[:2], 1)
    plane = sitk.Resample(labels, size, sitk.Transform(), sitk.sitkNearestNeighbor, position, (spacing, spacing, 1))
    return voxels_of(plane)[0]


@pytest.mark.parametrize("form", FORMS)
def test_dicom_seg(slices, tmp_path, form):
    datasets = FORMS[form](slices)
    labels = segment(saved(datasets, tmp_path / "ct")).labels
    seg = read_with_gdcm(export(tmp_path / "ct", tmp_path / "seg.dcm"))
    frames = seg["PerFrameFunctionalGroupsSequence"]
    bits = np.unpackbits(np.frombuffer(seg["PixelData"], np.uint8), bitorder="little")
    pixels = bits.reshape(-1, labels.GetHeight(), labels.GetWidth())
    for frame, found in zip(frames, pixels, strict=True):
        position = numbers(frame["PlanePositionSequence"][0]["ImagePositionPatient"])
        assert np.array_equal(found, mask_at(labels, position, slices[0].PixelSpacing[0]))
        source = frame["DerivationImageSequence"][0]["SourceImageSequence"][0]["ReferencedSOPInstanceUID"]
        assert source.strip(b"\0").decode() in {dataset.SOPInstanceUID for dataset in datasets}
    assert len(frames) == voxels_of(labels).any(axis=(1, 2)).sum()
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
        drawn[round(indices[0, 2])] |= np.asarray(fine)[3::7, 3::7]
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


@pytest.fixture(scope="module")
def series_organs(series_folder):
    return segment(series_folder, organs="all")


def test_dicom_seg_of_all_organs(series_folder, series_organs, slices, tmp_path):
    seg = read_with_gdcm(export(series_folder, tmp_path / "seg.dcm", "--organs", "all"))
    pixels = np.unpackbits(np.frombuffer(seg["PixelData"], np.uint8), bitorder="little").reshape(-1, 256, 256)
    for frame, found in zip(seg["PerFrameFunctionalGroupsSequence"], pixels, strict=True):
        number = frame["SegmentIdentificationSequence"][0]["ReferencedSegmentNumber"][0]
        position = numbers(frame["PlanePositionSequence"][0]["ImagePositionPatient"])
        assert np.array_equal(found, mask_at(series_organs.labels, position, slices[0].PixelSpacing[0]) == number)
    assert pixels.sum() == np.count_nonzero(voxels_of(series_organs.labels))
    lung = seg["SegmentSequence"][6]
    (kind,) = lung["SegmentedPropertyTypeCodeSequence"]
    (side,) = kind["SegmentedPropertyTypeModifierCodeSequence"]
    assert (kind["CodeValue"].strip(), side["CodeValue"].strip()) == (b"39607008", b"7771000")
    assert lung["SegmentLabel"].strip() == b"Left lung (automatic, not reviewed; experimental; partial)"
    assert f"{series_organs.volumes_ml['left lung']:.0f} mL".encode() in lung["SegmentDescription"]


def test_rtstruct_of_all_organs(series_folder, series_organs, tmp_path):
    structures = read_with_gdcm(export(series_folder, tmp_path / "rs.dcm", "--organs", "all", "--rtstruct"))
    regions, outlines = structures["StructureSetROISequence"], structures["ROIContourSequence"]
    volumes_ml = {region["ROIName"].decode().strip().lower(): float(region["ROIVolume"]) for region in regions}
    assert volumes_ml == {name: volume for name, volume in series_organs.volumes_ml.items() if volume}
    assert all("ContourSequence" in outline for outline in outlines)
    assert b"not found: " in structures["StructureSetDescription"]
    assert numbers(outlines[1]["ROIDisplayColor"]).tolist() == [157, 108, 162]


def test_each_organ_has_a_surface_of_its_own_and_none_is_replaced_unasked(small_ct, small_organs, tmp_path):
    sitk.WriteImage(small_ct, tmp_path / "ct.mha")
    export(tmp_path / "ct.mha", tmp_path / "o.stl", "--organs", "all").unlink()
    for name in "spleen", "left kidney", "bladder":
        content = (tmp_path / f"o-{name.replace(' ', '_')}.stl").read_bytes()
        corners = np.frombuffer(content[84:], [("", "<f4", 3), ("corners", "<f4", (3, 3)), ("", "<u2")])["corners"]
        assert np.linalg.det(corners.astype(float)).sum() / 6000 == pytest.approx(small_organs.volumes_ml[name], 0.03)
        assert content.startswith(name.capitalize().encode())
    assert main(["segment", str(tmp_path / "ct.mha"), "-o", str(tmp_path / "o.stl"), "--organs", "all"]) == 2


def test_every_name_fits_a_dicom_label_and_an_stl_header():
    for status, experimental in itertools.product(("ok", "review", "absent"), (NAMES.values(), ())):
        summary = {"status": status, "partial": NAMES.values(), "experimental": experimental}
        assert max(len(segment_name(summary, organ)) for organ in all_organs()) <= 64
