import json

import numpy as np
import SimpleITK as sitk

from LiverACMLib.scan.overlap import dice
from LiverACMLib.scan.volume import Grid
from LiverACMLib.training.cases import CaseFolder, all_cases
from Testing.phantoms import ellipsoid, image_of, voxels_of
from Testing.tools import crossvalidate_organs, label_by_rule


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
