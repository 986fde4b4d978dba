import functools
import re

import pytest
import SimpleITK as sitk

from LiverACMLib import adaptation, segment
from LiverACMLib.cli import main
from Testing.phantoms import dice, torso, write_cases


def slimmer(labels):
    """A site that draws its livers a voxel further in."""
    return sitk.BinaryErode(labels == 1, [1, 1, 1], sitk.sitkCross)


def test_a_model_adapts_to_a_sites_way_of_drawing_and_says_so(tmp_path, phantom_model, capsys, monkeypatch):
    for path in write_cases(tmp_path / "site", "abc").glob("*/labels.nii.gz"):
        sitk.WriteImage(slimmer(sitk.ReadImage(path)), path)
    smaller = functools.partial(adaptation.AdaptingRecipe, copies=8, surface_copies=8, samples=20_000)
    monkeypatch.setattr(adaptation, "AdaptingRecipe", smaller)
    seen, train = [], adaptation.train_liver
    monkeypatch.setattr(
        adaptation,
        "train_liver",
        lambda cases, *rest: seen.append("".join(c.patient for c in cases)) or train(cases, *rest),
    )
    assert main(["train", str(tmp_path / "site"), "-o", str(tmp_path / "new"), "--start-from", str(phantom_model)]) == 0

    assert seen == ["bc", "ac", "ab", "abc"]
    report = capsys.readouterr().out
    assert "adapted model is better" in report
    ct, labels = torso(99)
    unseen = [dice(segment(ct, model=model).labels, slimmer(labels)) for model in (phantom_model, tmp_path / "new")]
    assert unseen[1] > unseen[0] + 0.01
    assert list(map(float, re.findall(r"0\.\d{3}\b", report.splitlines()[-1]))) == pytest.approx(unseen, abs=0.03)


def test_a_gain_within_chance_is_not_called_better():
    assert "keep the one you have" in adaptation.Comparison(5, 0.960, 0.961).verdict()
