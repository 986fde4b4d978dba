import json

import numpy as np
import SimpleITK as sitk

from LiverACMLib.model import load_model
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.overlap import dice
from LiverACMLib.scan.resample import resample
from LiverACMLib.structures import LIVER
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.phases import carried_cases
from Testing.phantoms import torso, voxels_of, with_voxels


def test_the_portal_result_follows_a_breath_into_the_unenhanced_phase(tmp_path, phantom_model):
    portal, labels = torso(99)
    breath = sitk.TranslationTransform(3, (0, 3.5, 12))
    moved = sitk.Resample(portal, breath, useNearestNeighborExtrapolator=True)
    hu = voxels_of(moved)
    unenhanced = with_voxels(moved, np.where(hu < 200, np.minimum(hu, hu // 2 + 20), hu))
    for name, ct, patient in ("portal", portal, "a"), ("unenhanced", unenhanced, "a"), ("arterial", portal, "b"):
        (tmp_path / name).mkdir()
        sitk.WriteImage(ct, tmp_path / name / "ct.nii.gz")
        (tmp_path / name / "case.json").write_text(json.dumps({"patient": patient, "phase": name}))

    (case,) = carried_cases(all_cases(tmp_path), load_model(phantom_model).liver)
    assert (case.patient, case.model_labelled) == ("a", {LIVER})
    truth = OrientedScan(sitk.Resample(labels == 1, breath, sitk.sitkNearestNeighbor))
    assert (
        dice(case.organs[LIVER].voxels > 127, resample(truth.volume, case.organs[LIVER].grid, (0, 1)).voxels > 127)
        > 0.95
    )
