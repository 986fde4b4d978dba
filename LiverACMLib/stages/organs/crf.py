"""Minimise a Potts energy on any graph: fix the nodes that are certain, then alpha-expansion by SciPy's max-flow."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

_STEPS = 10_000  # SciPy's capacities are whole numbers: so many stand for a cost of one


@dataclass(frozen=True, eq=False)
class Potts:
    """`costs` (nodes, labels) of each label, plus the weight of each edge (2, n) whose two ends differ."""

    costs: np.ndarray
    edges: np.ndarray
    weights: np.ndarray

    def energy(self, labels: np.ndarray) -> float:
        split = labels[self.edges[0]] != labels[self.edges[1]]
        return float(self.costs[np.arange(len(labels)), labels].sum(dtype=float) + self.weights[split].sum(dtype=float))


def minimise(field: Potts) -> np.ndarray:
    """Labels that no expansion of one label can better (Boykov et al., 2001); the best of all if there are two."""
    labels, undecided = np.zeros(len(field.costs), np.uint8), np.arange(len(field.costs))
    while (sure := certain(field)).any():
        labels[undecided] = field.costs.argmin(axis=1)
        field, undecided = _given(field, sure), undecided[~sure]
    labels[undecided] = _expand(field)
    return labels


def certain(field: Potts) -> np.ndarray:
    """The nodes whose best label leads by at least all their edges' weight: no neighbours could change their mind."""
    cheapest = np.partition(field.costs, 1, axis=1)
    pull = np.bincount(field.edges.ravel(), np.tile(field.weights, 2), len(field.costs))
    return cheapest[:, 1] - cheapest[:, 0] >= pull


def _given(field: Potts, fixed: np.ndarray) -> Potts:
    """The field of the other nodes, with the edges to the fixed ones turned into costs."""
    costs, best = field.costs.astype(float), field.costs.argmin(axis=1)
    for own, other in field.edges, field.edges[::-1]:
        leaning = fixed[other] & ~fixed[own]
        np.subtract.at(costs, (own[leaning], best[other[leaning]]), field.weights[leaning])
    free = ~fixed[field.edges].any(axis=0)
    return Potts(costs[~fixed], (np.cumsum(~fixed) - 1)[field.edges[:, free]], field.weights[free])


def _expand(field: Potts) -> np.ndarray:
    labels = field.costs.argmin(axis=1)
    energy, count = field.energy(labels), field.costs.shape[1]
    label = failures = 0
    while failures < count and len(labels):
        trial = np.where(_switching(field, labels, label), label, labels)
        if (lower := field.energy(trial)) < energy - 1e-9:
            labels, energy, failures = trial, lower, 0
        label, failures = (label + 1) % count, failures + 1
    return labels


def _switching(field: Potts, labels: np.ndarray, label: int) -> np.ndarray:
    """The nodes that the best expansion gives to `label`, by the graph of Kolmogorov and Zabih (2004)."""
    nodes, (first, second) = np.arange(len(labels)), field.edges
    neither = field.weights * (labels[first] != labels[second])
    only_second, only_first = field.weights * (labels[first] != label), field.weights * (labels[second] != label)
    switch = field.costs[:, label] - field.costs[nodes, labels]
    switch = switch + np.bincount(first, only_first - neither, len(nodes)) - np.bincount(second, only_first, len(nodes))
    source, sink = len(nodes), len(nodes) + 1
    tails = np.concatenate([first, np.where(switch > 0, source, nodes)])
    heads = np.concatenate([second, np.where(switch > 0, nodes, sink)])
    capacities = np.rint(_STEPS * np.concatenate([only_second + only_first - neither, np.abs(switch)])).astype(np.int32)
    graph = sparse.csr_array((capacities, (tails.astype(np.int32), heads.astype(np.int32))), shape=(sink + 1, sink + 1))
    spare = graph - csgraph.maximum_flow(graph, source, sink).flow
    staying = csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)
    return ~np.isin(nodes, staying)
