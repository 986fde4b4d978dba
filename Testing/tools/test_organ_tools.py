import json

import numpy as np
import SimpleITK as sitk

from LiverACMLib.scan.overlap import dice
from LiverACMLib.scan.volume import Grid
from LiverACMLib.training.cases import CaseFolder, all_cases
from Testing.phantoms import ellipsoid, image_of, trunk, voxels_of
from Testing.tools import crossvalidate_organs, label_by_model, label_by_rule


def test_the_rules_find_lungs_and_bladder_and_call_them_model_labelled(tmp_path):
    grid = Grid((110, 64, 80), np.full(3, 4.0), np.array([0.0, -126, -158]))
    points = grid.all_points()
    organs = {
        1: ellipsoid(points, [240, 0, -50], [30, 40, 40]),
        6: ellipsoid(points, [400, 0, -65], [110, 60, 42]),
        7: ellipsoid(points, [400, 0, 65], [110, 60, 42]),
        8: ellipsoid(points, [60, -20, 0], [36, 36, 40]),
    }
    hu = np.where(ellipsoid(points, [0, 0, 0], [1e4, 110, 145]), 55, -1000)
    hu[organs[6] | organs[7]], hu[ellipsoid(points, [60, -20, 0], [33, 33, 37])] = -850, 8
    hu[ellipsoid(points, [170, -30, 40], [25, 25, 25])] = -1000  # bowel gas
    (case := tmp_path / "scans/case").mkdir(parents=True)
    for voxels, name in (hu.astype(np.int16), "ct"), (organs[1].astype(np.uint8), "labels"):
        sitk.WriteImage(image_of(voxels.reshape(grid.shape), grid.spacing), case / f"{name}.nii.gz")
    (case / "case.json").write_text(json.dumps({"annotated": [1], "labelled_by": "people"}))

    label_by_rule.main([str(tmp_path / "scans"), str(tmp_path / "out")])
    (made,) = all_cases(tmp_path / "out")
    assert (made.annotated, made.model_labelled) == ((1, 6, 7, 8), (6, 7, 8))
    labels = voxels_of(sitk.ReadImage(made.labels)).ravel()
    assert min(dice(labels == label, mask) for label, mask in organs.items()) > 0.9


def test_a_folds_labels_are_its_own_models_where_they_agree_with_those_that_were_looked_at(tmp_path):
    ct, labels = trunk(0)
    (folder := tmp_path / "scans/case").mkdir(parents=True)
    sitk.WriteImage(ct, folder / "ct.nii.gz")
    sitk.WriteImage(labels == 1, folder / "labels.nii.gz")
    (folder / "case.json").write_text(json.dumps({"annotated": [1]}))
    for name in ".found", ".pictures":
        (tmp_path / name).mkdir()
    for fold in range(3):  # the model of fold 1 overlooks the spleen
        sitk.WriteImage(sitk.ChangeLabel(labels, {2: 0} if fold == 1 else {}), tmp_path / f".found/case-{fold}.nrrd")
    corrections = {"wrong": ["right kidney"], "absent": ["left kidney"]}
    label_by_model.label_case(all_cases(tmp_path / "scans")[0], None, 2, corrections, tmp_path)

    def made(name):
        (case,) = all_cases(tmp_path / name)
        return np.unique(voxels_of(sitk.ReadImage(case.labels))).tolist(), set(case.model_labelled) & {1, 2, 3, 4}

    assert (made("all"), made("fold0"), made("fold1")) == (([0, 1, 2], {2, 4}), ([0, 1, 2], {2, 4}), ([0, 1], {4}))
    assert not (tmp_path / "fold2").exists()


def test_only_what_people_drew_is_scored_and_each_such_patient_has_one_fold(tmp_path):
    cases = [
        CaseFolder(tmp_path / "btcv1", "A", (1, 2, 6), model_labelled=(6,)),
        CaseFolder(tmp_path / "lung1", "B", (6, 7)),
        CaseFolder(tmp_path / "lung2", "A", (6, 7)),
        CaseFolder(tmp_path / "other", "C", (1, 8), model_labelled=(1, 8)),
    ]
    assert [[one.value for one in crossvalidate_organs.scored_organs(case)] for case in cases] == [
        [1, 2],
        [6, 7],
        [6, 7],
        [],
    ]
    assert set(crossvalidate_organs.organ_folds(cases)) == {"A", "B"}
