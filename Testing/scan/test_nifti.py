"""Inputs are written, and outputs read back, by nibabel."""

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from LiverACMLib.cli import main
from LiverACMLib.export.label_maps import note_on, write_label_map, write_on_scan
from LiverACMLib.export.sheets import sheets_of
from LiverACMLib.scan.source import read_source
from Testing.phantoms import geometry, noise, result_with, voxels_of

nibabel = pytest.importorskip("nibabel", reason="needs nibabel")

VOXELS = noise((10, 12, 14)).astype(np.int16)
AFFINE = np.array([[-0.6, 0.8, 0, 10], [0.8, 0.6, 0, -20], [0, 0, 1, 30], [0, 0, 0, 1]]) * [0.7, 0.9, 2.5, 1]
MOVED = AFFINE + np.outer([30, -20, 70, 0], [0, 0, 0, 1])


def saved(path, kind=nibabel.Nifti1Image, qform=(AFFINE, 1), sform=(AFFINE, 1), order="<", **fields):
    image = kind(VOXELS.T, None, kind.header_class(endianness=order), dtype=np.int16)
    image.header.set_sform(*sform)
    image.header.set_qform(*qform)
    nibabel.save(image, path)
    if fields:  # nibabel would mend them
        header = image.header
        header["vox_offset"] = header.single_vox_offset
        for name, value in fields.items():
            header[name] = value
        path.write_bytes(header.binaryblock + path.read_bytes()[len(header.binaryblock) :])
    return path


FORMS = {
    "two.nii": nibabel.Nifti2Image,
    "two.nii.gz": nibabel.Nifti2Image,
    "pair.hdr": nibabel.Nifti1Pair,
    "pair.img": nibabel.Nifti1Pair,
    "PAIR.HDR": nibabel.Nifti1Pair,
    "pair.img.gz": nibabel.Nifti1Pair,
    "two.hdr.gz": nibabel.Nifti2Pair,
}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("name", FORMS)
def test_nifti_2_and_pairs_read_as_a_plain_file_does(tmp_path, name, order):
    plain, other = read_source(saved(tmp_path / "a.nii")), read_source(saved(tmp_path / name, FORMS[name], order=order))
    assert np.array_equal(voxels_of(other.image), VOXELS)
    assert geometry(other.image) == pytest.approx(geometry(plain.image))
    assert other.provenance == plain.provenance


def test_the_scaling_of_nifti_2_is_applied(tmp_path):
    path = saved(tmp_path / "a.nii", nibabel.Nifti2Image, scl_slope=2, scl_inter=-1024)
    assert np.array_equal(voxels_of(read_source(path).image), 2 * VOXELS - 1024)


def test_a_pair_with_cut_or_missing_voxels_is_refused(tmp_path):
    path, voxels = saved(tmp_path / "a.hdr", nibabel.Nifti1Pair), tmp_path / "a.img"
    voxels.write_bytes(voxels.read_bytes()[:-2])
    with pytest.raises(InputError, match="cut short"):
        read_source(path)
    voxels.unlink()
    with pytest.raises(InputError, match="only a header"):
        read_source(path)


def test_analyze_is_refused(tmp_path):
    nibabel.save(nibabel.AnalyzeImage(VOXELS, np.eye(4)), tmp_path / "a.hdr")
    with pytest.raises(InputError, match="Analyze"):
        read_source(tmp_path / "a.hdr")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(("step", "sform_code"), [(np.nan, 0), (np.inf, 0), (0, 0), (-2.5, 1), (1, 1), (5, 2)])
def test_a_spacing_that_is_no_length_or_not_the_sforms_is_refused(tmp_path, kind, step, sform_code):
    path = saved(tmp_path / "a.nii", kind, sform=(AFFINE, sform_code), pixdim=[-1, 0.7, 0.9, step, 1, 1, 1, 1])
    with pytest.raises(InputError, match=f"voxel spacing.* 0.7 x 0.9 x {step}"):
        read_source(path)


@pytest.mark.parametrize(("unit", "mm"), [(1, 1000), (3, 0.001)])
def test_metres_and_microns_are_converted(tmp_path, unit, mm):
    scaled = AFFINE / [[mm], [mm], [mm], [1]], 1
    image = read_source(saved(tmp_path / "a.nii", qform=scaled, sform=scaled, xyzt_units=unit)).image
    assert image.GetSpacing() == pytest.approx((0.7, 0.9, 2.5))


@pytest.mark.parametrize(
    ("qform", "sform", "doubted"),
    [
        ((AFFINE, 0), (AFFINE, 0), True),
        ((AFFINE, 1), (AFFINE * [-1, 1, 1, 1], 2), True),
        ((AFFINE, 1), (MOVED, 2), False),
        ((AFFINE, 0), (MOVED, 2), False),
    ],
)
def test_left_and_right_are_doubted_where_the_header_leaves_them_open(tmp_path, qform, sform, doubted):
    doubts = read_source(saved(tmp_path / "a.nii", qform=qform, sform=sform)).provenance.doubts
    assert ["left and right" in doubt for doubt in doubts] == [True] * doubted


@pytest.mark.parametrize("codes", [(1, 2), (1, 1), (0, 4), (2, 0), (0, 0)])
@pytest.mark.parametrize(("name", "order"), [("mask.nii", "<"), ("mask.nii.gz", ">")])
def test_outputs_lie_on_the_scan_in_nibabel_and_itk_alike(tmp_path, codes, name, order):
    path = saved(tmp_path / "ct.nii", qform=(AFFINE, codes[0]), sform=(MOVED, codes[1]), order=order, descrip="Doe")
    source, ct = read_source(path), nibabel.load(path)
    result = result_with(source, source.image > 100)
    probability = sitk.Cast(source.image, sitk.sitkFloat32) * 0.001
    write_label_map(result, sheet := sheets_of(result)[0], tmp_path / name)
    write_on_scan(result, probability, tmp_path / f"p-{name}", note_on(result, sheet))
    for output, image in (tmp_path / name, result.labels), (tmp_path / f"p-{name}", probability):
        written = nibabel.load(output)
        assert np.array_equal(np.asarray(written.dataobj).T, voxels_of(image))
        assert np.array_equal(written.get_qform(), ct.get_qform())
        assert np.array_equal(written.get_sform(), ct.get_sform())
        assert (written.header["qform_code"], written.header["sform_code"]) == codes
        assert written.header["descrip"].item().startswith(b"LiverACM: automatic, not reviewed")
        assert geometry(sitk.ReadImage(output)) == pytest.approx(geometry(sitk.ReadImage(path)))


def test_the_command_keeps_both_transforms(small_ct, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sitk.WriteImage(small_ct, "plain.nii")
    ct = nibabel.load("plain.nii")
    ct.set_sform(ct.affine + (MOVED - AFFINE), 2)
    nibabel.save(ct, "ct.nii")
    assert main(["segment", "ct.nii", "-o", "mask.nii.gz", "--probability", "p.nii.gz"]) == 0
    for written in map(nibabel.load, ["mask.nii.gz", "p.nii.gz"]):
        assert np.array_equal(written.get_qform(), ct.get_qform())
        assert np.array_equal(written.get_sform(), ct.get_sform())
