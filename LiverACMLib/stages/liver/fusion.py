"""Fuse the atlases' answers by the Choquet integral over a Sugeno λ-measure."""

import numpy as np

from ...scan.parallel import in_slabs, kernel

# Sequences that learned from the same scans overlap in what they know. Densities that sum to more than one say so:
# the measure is sub-additive, and a sequence adds less to a group than it is worth alone.
TOTAL_DENSITY = 1.2


def densities(accuracies: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """Each sequence's worth alone, from its out-of-fold Dice and its atlas's fit to this scan."""
    worth = 1 / ((1.01 - accuracies) * (1.01 - fits))
    return np.asarray(np.minimum(TOTAL_DENSITY * worth / worth.sum(), 0.99))


def sugeno_lambda(density: np.ndarray) -> float:
    """The root above -1 of 1 + λ = Π(1 + λ·density) other than 0; it is 0 when the densities sum to one."""
    if len(density) < 2:
        return 0.0
    # The product less one, over λ, is a polynomial that rises from λ = -1 on, so it passes 1 once.
    coefficients = np.poly(-density)[:0:-1]
    coefficients[-1] -= 1
    roots = np.roots(coefficients)
    return float(roots[np.abs(roots.imag) < 1e-9].real.max())


def choquet(values: np.ndarray, density: np.ndarray) -> np.ndarray:
    """The integral (n,) of `values` (sources, n), none of them negative."""
    out = np.empty(values.shape[1])
    in_slabs(_choquet, len(out), np.ascontiguousarray(values, float), density, sugeno_lambda(density), out)
    return out


@kernel
def _choquet(start: int, stop: int, values: np.ndarray, density: np.ndarray, lam: float, out: np.ndarray) -> None:
    """Climb through the values from the lowest, weighing each rise by the measure of the sources that reach it."""
    for i in range(start, stop):
        total = level = 0.0
        while True:
            measure, reaching, lowest = 0.0, 0, np.inf
            for source in range(len(density)):
                if values[source, i] > level:
                    measure += density[source] + lam * density[source] * measure
                    lowest = min(lowest, values[source, i])
                    reaching += 1
            if reaching == 0:
                break
            total += (lowest - level) * (1.0 if reaching == len(density) else measure)
            level = lowest
        out[i] = total
