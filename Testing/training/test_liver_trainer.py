from dataclasses import replace

import pytest

from LiverACMLib import InputError, segment
from LiverACMLib.training.liver_trainer import train_liver
from Testing.phantoms import TINY, dice, torso


def test_a_trained_model_finds_the_liver_of_an_unseen_phantom(phantom_model):
    ct, labels = torso(seed=99)
    assert dice(segment(ct, model=phantom_model).labels, labels) > 0.95


def test_a_model_of_few_patients_always_asks_for_review(phantom_model):
    result = segment(torso(seed=99)[0], model=phantom_model)
    assert result.status == "review"
    assert "unjudged" in {reason.kind for reason in result.causes}
    assert result.model.startswith("custom liver model")


def test_scans_of_one_patient_are_not_enough(phantom_cases):
    with pytest.raises(InputError, match="at least two patients"):
        train_liver([replace(case, patient="same") for case in phantom_cases], TINY, 0, print)
