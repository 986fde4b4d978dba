import functools
import json
import re

import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, segment
from LiverACMLib.cli import main
from LiverACMLib.training import adaptation
from LiverACMLib.training.adaptation import Agreement, Comparison, Trial
from Testing.phantoms import dice, torso, write_cases


@pytest.fixture(autouse=True)
def _small_recipe(monkeypatch):
    smaller = functools.partial(adaptation.AdaptingRecipe, copies=8, samples=20_000)
    monkeypatch.setattr(adaptation, "AdaptingRecipe", smaller)


def slimmer(labels):
    """A site that draws its livers a voxel further in."""
    return sitk.BinaryErode(labels == 1, [1, 1, 1], sitk.sitkCross)


def test_a_model_adapts_to_a_sites_way_of_drawing_and_says_so(tmp_path, phantom_model, capsys, monkeypatch):
    for path in write_cases(tmp_path / "site", "abcd").glob("*/labels.nii.gz"):
        sitk.WriteImage(slimmer(sitk.ReadImage(path)), path)
    (tmp_path / "site/d/case.json").write_text(json.dumps({"labelled_by": "model"}))
    seen, adapt = [], adaptation.Adapter.adapted_to
    monkeypatch.setattr(
        adaptation.Adapter,
        "adapted_to",
        lambda self, patients, report: seen.append("".join(sorted(patients))) or adapt(self, patients, report),
    )
    assert main(["train", str(tmp_path / "site"), "-o", str(tmp_path / "new"), "--start-from", str(phantom_model)]) == 0

    assert seen == ["bcd", "acd", "abd", "abcd"]
    *table, advice = capsys.readouterr().out.splitlines()[2:]
    assert [line.split()[0] for line in table] == ["a", "b", "c", "mean"]
    before, after = map(float, re.findall(r"([+-][\d.]+) %", table[-1]))
    assert before > 10 > abs(after)
    assert "adapted model is better" in advice
    ct, labels = torso(99)
    unseen = [dice(segment(ct, model=model).labels, slimmer(labels)) for model in (phantom_model, tmp_path / "new")]
    assert unseen[1] > unseen[0] + 0.01
    assert list(map(float, re.findall(r"0\.\d{3}\b", advice))) == pytest.approx(unseen, abs=0.03)


def test_without_a_gain_the_file_holds_the_model_that_was_given(tmp_path, phantom_model):
    for case in write_cases(tmp_path / "site", "abc").iterdir():
        sitk.WriteImage(segment(case / "ct.nii.gz", model=phantom_model).labels, case / "labels.nii.gz")
    comparison = adaptation.adapt_folder(tmp_path / "site", tmp_path / "new", lambda step: None, phantom_model)
    assert "keep the one you have" in comparison.verdict()
    assert (tmp_path / "new").read_bytes() == phantom_model.read_bytes()


def test_model_labelled_cases_do_not_count_as_patients_to_score(tmp_path, phantom_model):
    (write_cases(tmp_path / "site", "abc") / "c/case.json").write_text(json.dumps({"model_labelled": [1]}))
    with pytest.raises(InputError, match="that people drew or corrected, and found 2"):
        adaptation.adapt_folder(tmp_path / "site", tmp_path / "new", lambda step: None, phantom_model)


@pytest.mark.parametrize(
    ("gains", "better"), [([0.001] * 5, False), ([0.1, 0, -0.002, 0.001, 0], False), ([0.02, 0, 0.01, 0.01, 0], True)]
)
def test_a_gain_must_hold_without_its_best_patient(gains, better):
    trials = (Trial(str(n), str(n), Agreement(0.85, 0), Agreement(0.85 + gain, 0)) for n, gain in enumerate(gains))
    assert Comparison(tuple(trials)).adapted_is_better is better
