import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.stages.organs.crf import Potts, certain, minimise
from LiverACMLib.stages.organs.fusion import fuse, label_costs
from LiverACMLib.stages.organs.hierarchy import Level

SEEDS = st.integers(0, 10_000)


def random_field(seed, nodes, labels):
    random = np.random.default_rng(seed)
    pairs = np.array(list(itertools.combinations(range(nodes), 2))).T
    edges = random.permuted(pairs[:, random.random(pairs.shape[1]) < 0.4], axis=0)
    costs = random.exponential(1, (nodes, labels)) * random.choice([1, 5], (nodes, 1))
    return Potts(costs.round(2), edges, random.uniform(0, 1.2, edges.shape[1]).round(2))


def brute_force(field, choices=None):
    nodes, labels = field.costs.shape
    every = np.array(list(itertools.product(*(choices or [range(labels)] * nodes))))
    split = every[:, field.edges[0]] != every[:, field.edges[1]]
    energies = field.costs[np.arange(nodes), every].sum(axis=1) + split @ field.weights
    return every[energies.argmin()], energies.min()


@given(SEEDS)
def test_two_labels_are_solved_exactly(seed):
    field = random_field(seed, 11, 2)
    assert field.energy(minimise(field)) == pytest.approx(brute_force(field)[1])


@given(SEEDS)
def test_no_expansion_betters_the_answer(seed):
    field = random_field(seed, 9, 5)
    labels = minimise(field)
    for label in range(5):
        assert brute_force(field, [(own, label) for own in labels])[1] == pytest.approx(field.energy(labels))


def test_it_nearly_always_finds_the_very_best_where_the_cheapest_labels_seldom_are():
    fields = [random_field(seed, 7, 4) for seed in range(60)]
    best = np.array([brute_force(field)[1] for field in fields])
    assert np.isclose([field.energy(minimise(field)) for field in fields], best).mean() >= 0.95
    assert np.isclose([field.energy(field.costs.argmin(axis=1)) for field in fields], best).mean() < 0.4


@given(SEEDS)
def test_fixing_the_certain_nodes_loses_nothing(seed):
    field = random_field(seed, 7, 3)
    choices = [[costs.argmin()] if sure else range(3) for costs, sure in zip(field.costs, certain(field), strict=True)]
    assert brute_force(field, choices)[1] == pytest.approx(brute_force(field)[1])


def level(spleen, edges=(), parents=None):
    probabilities = np.zeros((8, len(spleen)), np.uint8)
    probabilities[1] = spleen
    edges, parents = np.array(edges, np.int32).reshape(-1, 2).T, np.array(parents or [-1] * len(spleen))
    return Level(edges, np.zeros(edges.shape[1]), parents, np.zeros(np.sum(parents >= 0)), probabilities)


def test_a_doubtful_supervoxel_follows_its_parent_or_its_neighbours():
    levels = [level([250, 2]), level([120, 135, 120, 250], edges=[(2, 3)], parents=[0, 1, -1, 0])]
    assert fuse(levels, 0).tolist() == [0, 2, 0, 2]
    assert fuse(levels, 0.5).tolist() == [2, 0, 2, 2]


def test_costs_are_minus_the_logarithm_of_a_distribution():
    shares = np.exp(-label_costs(level([191]).probabilities))[0]
    assert (shares.sum(), shares[0], shares[2]) == pytest.approx((1, 0.25, 0.75), abs=0.01)
