import numpy as np
import pytest

from LiverACMLib.training.calibrating import calibrate

SIGNS = np.random.default_rng(0).normal(size=(500, 3))
DICE = 1 - np.exp(0.4 * SIGNS[:, 0] - 0.2 * SIGNS[:, 2] - 3.2)


def test_it_recovers_a_known_relation():
    assert calibrate(SIGNS, DICE, patients=20).expected_dice(SIGNS) == pytest.approx(DICE, abs=0.003)


def test_few_patients_or_few_good_results_give_no_threshold():
    assert calibrate(SIGNS, DICE, patients=20).threshold is not None
    assert calibrate(SIGNS, DICE, patients=9).threshold is None
    assert calibrate(SIGNS, DICE - 0.1, patients=20).threshold is None
