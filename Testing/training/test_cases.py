import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError
from LiverACMLib.structures import LIVER
from LiverACMLib.training.cases import all_cases, load_case
from Testing.phantoms import torso, voxels_of, with_voxels, write_cases


@pytest.fixture
def case(tmp_path):
    return all_cases(write_cases(tmp_path, ["a"]))[0]


def test_patient_and_annotated_are_honoured_and_optional(tmp_path):
    write_cases(tmp_path, ["a", "b", "c", "d", "e"])
    (tmp_path / "a/case.json").write_text('{"patient": "P", "annotated": [1.0, 2]}')
    (tmp_path / "b/case.json").write_text('{"patient": "P"}', encoding="utf-8-sig")
    (tmp_path / "c/case.json").write_text('{"patient": "Q", "annotated": [2]}')
    (tmp_path / "e/labels.nii.gz").unlink()
    (tmp_path / "e/case.json").write_text('{"phase": "portal"}')
    (tmp_path / "notes.txt").touch()
    assert [(case.path.name, case.patient) for case in all_cases(tmp_path) if case.annotates(LIVER)] == [
        ("a", "P"),
        ("b", "P"),
        ("d", "d"),
    ]


@pytest.mark.parametrize(
    "text", ["{", "[1]", '{"annotated": "1"}', '{"annotated": ["liver"]}', '{"patient": []}', '{"model_labelled": 6}']
)
def test_a_bad_description_is_refused_by_name(case, text):
    (case.path / "case.json").write_text(text)
    with pytest.raises(InputError, match=r"case\.json"):
        all_cases(case.path.parent)


@pytest.mark.parametrize(("name", "given"), [("labels.nii.gz", "label.nii.gz"), ("ct.nii.gz", "image.nrrd")])
def test_a_misnamed_case_is_refused_by_name(case, name, given):
    (case.path / name).rename(case.path / given)
    with pytest.raises(InputError, match=rf"a has no {name}, but .*{given}"):
        all_cases(case.path.parent)


@pytest.mark.parametrize(
    "files", [["imagesTr/a_0000.nii.gz", "labelsTr/a.nii.gz"], ["volume-0.nii"], ["x/a/ct.nii.gz"]]
)
def test_another_layout_is_told_which_is_wanted(tmp_path, files):
    for path in map(tmp_path.joinpath, files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with pytest.raises(InputError, match=r"holds <case>/ct\.nii\.gz and <case>/labels\.nii\.gz"):
        all_cases(tmp_path)


def test_wrong_labels_are_refused_with_their_case(case):
    sitk.WriteImage(sitk.ChangeLabel(torso(0)[1], {1: 2, 2: 1}), case.labels)
    with pytest.raises(InputError, match=r"a.labels\.nii\.gz, label 1 is not the liver, as it lies on the left"):
        load_case(case, [LIVER])


def test_labels_in_another_axis_order_load_the_same(case):
    expected = load_case(case, [LIVER]).organs[LIVER].voxels
    sitk.WriteImage(sitk.DICOMOrient(torso(0)[1], "ASR"), case.labels)
    assert np.array_equal(load_case(case, [LIVER]).organs[LIVER].voxels, expected)


@pytest.mark.parametrize(("spoil", "cause"), [(lambda x: x[:, :, 2:], "differ in size"), (lambda x: x * 0, "no voxel")])
def test_labels_that_do_not_fit_are_refused(case, spoil, cause):
    sitk.WriteImage(spoil(torso(0)[1]), case.labels)
    with pytest.raises(InputError, match=cause):
        load_case(case, [LIVER])


def test_a_vessel_cut_out_of_the_label_is_closed(case):
    whole = load_case(case, [LIVER]).organs[LIVER].voxels.sum()
    images = torso(0)
    ct, labels = map(voxels_of, images)
    vessel = np.s_[25:27, 29:31, 16:36]
    assert labels[vessel].all()
    ct[vessel], labels[vessel] = 190, 0
    sitk.WriteImage(with_voxels(images[0], ct), case.ct)
    sitk.WriteImage(with_voxels(images[1], labels), case.labels)
    assert load_case(case, [LIVER]).organs[LIVER].voxels.sum() / whole == pytest.approx(1, abs=0.001)
