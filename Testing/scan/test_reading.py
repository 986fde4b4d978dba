import gzip
import struct

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from LiverACMLib.scan.reading import read_image
from Testing.phantoms import geometry, image_of, noise, voxels_of

VOXELS = noise((20, 30, 40)).astype(np.int16)
SUFFIXES = ".nii", ".nii.gz", ".nrrd", ".mha"


def saved(path, image=None):
    sitk.WriteImage(image_of(VOXELS) if image is None else image, path)
    return path


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".mhd", ".nhdr"])
def test_each_format_is_read_under_a_non_ascii_name(tmp_path, suffix):
    assert np.array_equal(voxels_of(read_image(saved(tmp_path / f"Lébér 肝{suffix}"))), VOXELS)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_upper_case_suffix_is_read(tmp_path, suffix):
    path = saved(tmp_path / f"a{suffix}").rename(tmp_path / f"CT{suffix.upper()}")
    assert np.array_equal(voxels_of(read_image(path)), VOXELS)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.002, 0.5, 0.99])
def test_a_cut_file_is_refused(tmp_path, suffix, kept):
    path = saved(tmp_path / f"ct{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.uint16, np.int32])
def test_a_nifti_file_of_integers_is_read_as_itk_reads_it(tmp_path, kind):
    image = sitk.DICOMOrient(image_of(VOXELS.astype(kind), (0.7, 0.8, 2.5)), "SAR")
    image.SetMetaData("ITK_FileNotes", "Lébér")
    ours, theirs = read_image(saved(tmp_path / "ct.nii.gz", image)), sitk.ReadImage(tmp_path / "ct.nii.gz")
    assert (geometry(ours), sitk.Hash(ours), ours.GetPixelID()) == (
        geometry(theirs),
        sitk.Hash(theirs),
        image.GetPixelID(),
    )
    assert ours.GetMetaData("descrip") == theirs.GetMetaData("descrip")


def test_a_changed_byte_in_a_compressed_file_is_refused(tmp_path):
    path = saved(tmp_path / "ct.nii.gz")
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x10
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


def test_a_file_compressed_in_blocks_is_read(tmp_path):
    content = saved(tmp_path / "plain.nii").read_bytes()
    (tmp_path / "ct.nii.gz").write_bytes(gzip.compress(content[:9000]) + gzip.compress(content[9000:]))
    assert np.array_equal(voxels_of(read_image(tmp_path / "ct.nii.gz")), VOXELS)


def test_the_voxels_never_come_from_an_uncompressed_namesake(tmp_path):
    saved(tmp_path / "ct.nii", image_of(VOXELS * 0))
    assert np.array_equal(voxels_of(read_image(saved(tmp_path / "ct.nii.gz"))), VOXELS)


def test_a_fourth_axis_of_length_one_is_dropped(tmp_path):
    assert np.array_equal(voxels_of(read_image(saved(tmp_path / "ct.nrrd", image_of(VOXELS[None], [1] * 4)))), VOXELS)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (sitk.Image([9, 9], sitk.sitkInt16), "2-D"),
        (sitk.Image([9, 9, 1], sitk.sitkInt16), "2-D"),
        (sitk.Image([9, 9, 9, 2], sitk.sitkInt16), "4-D"),
        (sitk.Image([9, 9, 9], sitk.sitkVectorUInt8, 3), "3 values in each voxel"),
    ],
)
def test_what_is_not_one_scalar_volume_is_refused(tmp_path, image, cause):
    with pytest.raises(InputError, match=cause):
        read_image(saved(tmp_path / "ct.mha", image))


def test_a_huge_scan_is_refused_from_its_header(tmp_path):
    path = saved(tmp_path / "ct.nii")
    header = bytearray(path.read_bytes()[:352])
    struct.pack_into("<3h", header, 42, 2048, 2048, 2048)
    path.write_bytes(header)
    with pytest.raises(InputError, match="too large"):
        read_image(path)


def sheared(path, cosine):
    content = bytearray(saved(path).read_bytes())
    struct.pack_into("<2h", content, 252, 0, 1)  # only the sform counts
    struct.pack_into("<f", content, 304, cosine)
    path.write_bytes(content)
    return path


def test_cosines_a_little_off_square_are_read_and_a_real_shear_is_refused(tmp_path):
    image = read_image(sheared(tmp_path / "a.nii", 0.003))
    assert np.array_equal(voxels_of(image), VOXELS)
    assert image.GetDirection() == pytest.approx(np.eye(3).ravel(), abs=0.004)
    with pytest.raises(InputError, match="right angles"):
        read_image(sheared(tmp_path / "b.nii", 0.25))
