"""The probes that both methods read. Each call draws its shells anew, so no two classifiers see quite the same."""

import numpy as np

from ..learning.probes import Probes, neighbours, profiles, shells


def in_the_body(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        Probes("body", 6.0, 0, shells(random, [0, 6, 12, 18], 10)),
        Probes("body", 6.0, 1, shells(random, [24, 33, 45], 14)),
        Probes("body", 12.0, 1, shells(random, [0, 60, 80, 105, 140], 14)),
        Probes("body_texture", 6.0, 0, shells(random, [0, 8], 6)),
        Probes("body_texture", 6.0, 1, shells(random, [0, 18, 36, 60], 10)),
    )


def in_the_box(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        Probes("contrast", 3.0, 0, neighbours(3.0, 2)),
        Probes("contrast", 3.0, 0, profiles([-15, -12, -9, -6, -3, 3, 6, 9, 12, 15]), steered=True),
        Probes("contrast", 3.0, 1, shells(random, [0, 7, 12, 20], 10)),
        Probes("contrast", 3.0, 1, profiles([-30, -20, 20, 30]), steered=True),
        Probes("likeness", 3.0, 1, shells(random, [0, 7], 6)),
        Probes("likeness", 6.0, 1, shells(random, [0, 15, 30], 8)),
        Probes("texture", 3.0, 0, shells(random, [0, 7], 6)),
        Probes("texture", 3.0, 0, profiles([-18, -12, -6, 6, 12, 18]), steered=True),
        Probes("context", 3.0, 1, shells(random, [0, 6, 12], 8)),
        Probes("context", 3.0, 1, profiles([-18, -12, -6, 6, 12, 18]), steered=True),
        Probes("context", 6.0, 1, shells(random, [0, 20, 32], 10)),
        Probes("reach", 3.0, 0, neighbours(3.0, 1)),
        Probes("joined", 3.0, 0, neighbours(3.0, 1)),
        Probes("joined", 3.0, 1, shells(random, [0, 10], 6)),
        Probes("prior", 6.0, 0, shells(random, [0], 1)),
    )


def along_the_outline(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        *in_the_box(random),
        Probes("fused", 3.0, 1, profiles([-6, 0, 6]), steered=True),
        Probes("contrast", 3.0, 0, profiles([-6, -3, 0, 3, 6], aside_mm=5), steered=True),
        Probes("context", 3.0, 0, neighbours(3.0, 1)),
    )


def across_the_surface(random: np.random.Generator) -> tuple[Probes, ...]:
    return (
        Probes("fine", 1.5, 0, neighbours(1.5, 2)),
        Probes("fine", 1.5, 0, profiles([-6, -4.5, -3, -1.5, 1.5, 3, 4.5, 6]), steered=True),
        Probes("fine", 1.5, 1, profiles([-9, -6, -3, -1.5, 0, 1.5, 3, 6, 9]), steered=True),
        Probes("fine", 1.5, 1, profiles([-4.5, -2, 0, 2, 4.5], aside_mm=4), steered=True),
        Probes("contrast", 3.0, 1, profiles([-15, -9, 9, 15]), steered=True),
        Probes("likeness", 3.0, 1, profiles([-9, -4.5, 0, 4.5, 9]), steered=True),
        Probes("reach", 3.0, 1, profiles([-3, 0, 3]), steered=True),
        Probes("outline", 3.0, 1, profiles([-9, -4.5, -2, 2, 4.5, 9]), steered=True),
        Probes("context", 1.5, 0, neighbours(1.5, 1)),
        Probes("context", 1.5, 1, profiles([-5, -2.5, 0, 2.5, 5]), steered=True),
        Probes("context", 1.5, 1, profiles([-2, 2], aside_mm=5), steered=True),
        Probes("outline", 3.0, 1, shells(random, [0, 7, 14], 8)),
    )
