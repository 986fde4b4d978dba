from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, from_labels
from LiverACMLib.findings import Reason
from LiverACMLib.structures import LIVER
from Testing.phantoms import voxels_of, with_voxels


def segmentation(layers, *names):
    """As Slicer saves one: cropped, in RAS order, with a layer for each segment."""
    box = np.s_[3:-40, 5:-5, 1:]
    image = sitk.Compose([sitk.DICOMOrient(layer[box], "RAS") for layer in layers])
    for number, name in enumerate(names):
        for key, value in {"ID": f"Segment_{number}", "Name": name, "Layer": number, "LabelValue": 1}.items():
            image.SetMetaData(f"Segment{number}_{key}", str(value))
    return image


@pytest.fixture(scope="module")
def liver(small_result):
    labels = voxels_of(small_result.labels)
    labels[:1] = labels[:, :5] = labels[:, -5:] = labels[..., :3] = labels[..., -40:] = 0
    return with_voxels(small_result.labels, labels)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha", ".seg.nrrd"])
@pytest.mark.usefixtures("scans")
def test_our_own_files_come_back_whole_and_an_edit_is_known(small_ct, small_organs, tmp_path, suffix):
    small_organs.save(path := tmp_path / f"organs{suffix}")
    again = from_labels(small_ct, path)
    assert sitk.Hash(again.labels) == sitk.Hash(small_organs.labels)
    assert (again.edited, again.mean_hu) == ([], small_organs.mean_hu)
    # The pancreas's tip just meets the scan's edge, where the model's soft map is more cautious than its labels.
    assert {*again.partial, "pancreas"} == set(small_organs.partial)
    assert again.volumes_ml.items() <= small_organs.volumes_ml.items()
    assert "pancreas" in again.experimental

    image = sitk.ReadImage(path)
    image[np.argwhere(voxels_of(image) == 2)[0, ::-1].tolist()] = 0
    edited = from_labels(small_ct, image).edited
    assert edited == (list(again.volumes_ml) if suffix == ".nii.gz" else ["spleen"])


def test_a_result_that_needed_review_still_does(small_ct, small_result, tmp_path):
    doubted = replace(small_result, causes=(Reason("uncertain", "It is uncertain.", (LIVER,)),))
    doubted.save(tmp_path / "liver.nii.gz")
    assert [reason.kind for reason in from_labels(small_ct, tmp_path / "liver.nii.gz").causes] == ["earlier"]


def test_any_form_of_one_mask_gives_one_result(small_ct, liver, tmp_path):
    sitk.WriteImage(liver, tmp_path / "liver.nii")
    forms = [
        liver * 255,
        sitk.Cast(sitk.DICOMOrient(liver, "SAR"), sitk.sitkFloat32),
        nibabel.load(tmp_path / "liver.nii"),
    ]
    for form in *forms, segmentation([liver], "Segment_1"):
        result = from_labels(small_ct, form)
        assert sitk.Hash(result.labels) == sitk.Hash(liver)
        assert (result.status, result.edited, result.confidence) == ("ok", ["liver"], 0)
    assert np.array_equal(voxels_of(result.probability) >= 0.5, voxels_of(liver))


@pytest.mark.usefixtures("scans")
def test_drawn_labels_get_the_checks_that_a_models_do(small_ct, liver):
    assert from_labels(small_ct[:, :, 30:], liver[:, :, 30:]).partial == ["liver"]
    assert "label 2 is not the spleen" in from_labels(small_ct, liver * 2).reasons[0]


@pytest.mark.parametrize(("name", "counted"), [("Tumor 1", True), ("Segment_2", False)])
def test_a_segment_cut_out_of_the_liver_never_shrinks_it_in_silence(small_ct, liver, name, counted):
    piece = voxels_of(liver)
    piece[:, :, 55:] = 0
    piece = with_voxels(liver, piece)
    result = from_labels(small_ct, segmentation([liver - piece, piece], "Liver", name))
    assert (sitk.Hash(result.labels) == sitk.Hash(liver)) is counted
    assert "tumour" in " ".join(result.notes if counted else result.reasons)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda liver: liver[:, :, 1:], "differ in size"),
        (lambda liver: liver * 40, "value 40, which is no organ"),
        (lambda liver: liver + sitk.BinaryErode(liver, [8, 8, 8]), r"label 2 \(spleen\) lies inside the liver"),
        (voxels_of, "CopyInformation"),
    ],
)
def test_labels_that_do_not_fit_are_refused(small_ct, liver, spoil, cause):
    with pytest.raises(InputError, match=cause):
        from_labels(small_ct, spoil(liver))
