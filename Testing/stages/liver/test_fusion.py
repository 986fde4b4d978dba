import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.stages.liver.fusion import choquet, densities, sugeno_lambda

density_lists = st.lists(st.floats(0.02, 0.98), min_size=2, max_size=6).map(np.array)


@pytest.mark.parametrize(
    ("density", "lam", "values", "integral"),
    [
        # Additive: the weighted mean.
        ([0.5, 0.3, 0.2], 0, [0.9, 0.5, 0.1], 0.45 + 0.15 + 0.02),
        # 0.6 + 0.5 + 0.3λ = 1. Both reach 0.2; the second alone goes on to 0.8.
        ([0.6, 0.5], -1 / 3, [0.2, 0.8], 0.2 + 0.6 * 0.5),
        # (1 + λ/7)³ = 1 + λ at λ = 7, so any two measure 2/7 + 7/49 = 3/7.
        ([1 / 7] * 3, 7, [0.7, 0.0, 0.35], 0.35 * 3 / 7 + 0.35 / 7),
        ([1 / 7] * 3, 7, [0.7, 0.7, 0.14], 0.14 + 0.56 * 3 / 7),
        ([0.9], 0, [0.4], 0.4),
    ],
)
def test_cases_worked_by_hand(density, lam, values, integral):
    assert sugeno_lambda(np.array(density)) == pytest.approx(lam, abs=1e-9)
    assert choquet(np.c_[values], np.array(density)) == pytest.approx([integral])


@given(density_lists)
def test_it_matches_the_sorted_sum(density):
    lam, values = sugeno_lambda(density), np.random.default_rng(0).random(len(density))
    assert lam > -1
    measure = expected = 0
    for source in np.argsort(-values):
        gain = density[source] * (1 + lam * measure)
        measure, expected = measure + gain, expected + gain * values[source]
    assert measure == pytest.approx(1, abs=1e-4)
    assert choquet(np.c_[values], density) == pytest.approx([expected], abs=1e-4)


def test_accuracy_and_fit_both_raise_a_density():
    plain, accurate, fitting = densities(np.array([0.9, 0.95, 0.9]), np.array([0.8, 0.8, 0.9]))
    assert plain < min(accurate, fitting)
