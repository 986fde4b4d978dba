"""The library as a notebook uses it."""

import io
import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from LiverACMLib import InputError, segment
from Testing.phantoms import voxels_of


def test_a_nibabel_image_gives_what_its_file_does(small_ct, small_result, tmp_path):
    sitk.WriteImage(small_ct, tmp_path / "ct.nii.gz")
    loaded = nibabel.load(tmp_path / "ct.nii.gz")
    for image in loaded, nibabel.as_closest_canonical(loaded), nibabel.Nifti2Image(loaded.get_fdata(), loaded.affine):
        result = segment(image)
        assert (result.volumes_ml, result.status) == (small_result.volumes_ml, "ok")
        result.save(tmp_path / "liver.nii.gz", overwrite=True)
        mask = nibabel.load(tmp_path / "liver.nii.gz")
        assert mask.affine == pytest.approx(image.affine, abs=1e-4)
        assert image.get_fdata()[mask.get_fdata() == 1].mean() == pytest.approx(result.mean_hu["liver"], abs=0.051)


def test_a_bare_array_is_refused_with_code_that_works(small_ct):
    with pytest.raises(InputError, match="no voxel spacing") as refusal:
        segment(voxels_of(small_ct))
    names = {"SimpleITK": sitk, "array": voxels_of(small_ct)}
    exec(str(refusal.value).partition(": ")[2], names)
    assert names["image"].GetSpacing() == (0.7, 0.7, 2.5)


def test_save_writes_by_suffix_and_replaces_nothing_unasked(small_result, tmp_path):
    for name in "a.json", "a.html", "a.seg.nrrd":
        small_result.save(str(tmp_path / name))
    assert json.loads((tmp_path / "a.json").read_text()) == json.loads(json.dumps(small_result.summary()))
    assert sitk.Hash(sitk.ReadImage(tmp_path / "a.seg.nrrd")) == sitk.Hash(small_result.labels)
    for name, cause in ("a.html", "already exists"), ("a.pdf", "not a format"), ("a.dcm", "must refer to a DICOM"):
        with pytest.raises(InputError, match=cause):
            small_result.save(tmp_path / name)


def test_save_never_replaces_the_scan(small_ct, tmp_path):
    sitk.WriteImage(small_ct, tmp_path / "ct.nii")
    with pytest.raises(InputError, match="also an input"):
        segment(tmp_path / "ct.nii").save(tmp_path / "ct.nii", overwrite=True)


def test_a_notebook_shows_a_picture_with_the_outline(small_result):
    picture = np.asarray(Image.open(io.BytesIO(small_result._repr_png_())))
    assert (picture == (255, 140, 70)).all(axis=2).sum() > 500
