"""Haralick's 13 texture features of each supervoxel, as their mean and deviation over 13 directions."""

import numpy as np

from ...scan.parallel import in_slabs, kernel

GREYS = 16
DIRECTIONS = np.indices((3, 3, 3)).reshape(3, -1).T[14:] - 1
# In the order of Haralick et al. (1973): energy, contrast, correlation, variance, inverse difference moment, sum
# average, sum variance, sum entropy, entropy, difference variance, difference entropy, two measures of information.
FEATURES = 13


def cooccurrence(image: np.ndarray, numbers: np.ndarray, members: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(n, 26). Both volumes are padded; `members[starts[k] : starts[k + 1]]` are the flat indices of supervoxel k."""
    counts = np.arange(2 * np.diff(starts).max(initial=0) + 1)
    steps = DIRECTIONS @ np.array([image.shape[1] * image.shape[2], image.shape[2], 1])
    out = np.empty((len(starts) - 1, 2 * FEATURES), np.float32)
    greys, n_log_n = image.ravel() // (256 // GREYS), counts * np.log(np.maximum(counts, 1))
    in_slabs(_describe, len(out), greys, numbers.ravel(), members, starts, steps, n_log_n, out)
    return out


@kernel
def _describe(
    start: int, stop: int, greys: np.ndarray, numbers: np.ndarray, members: np.ndarray, starts: np.ndarray,
    steps: np.ndarray, n_log_n: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    pairs, margins = np.empty((len(steps), GREYS, GREYS), np.int32), np.empty((3, 2 * GREYS), np.int32)
    values = np.empty((len(steps), FEATURES))
    for number in range(start, stop):
        pairs.fill(0)
        low, high = GREYS, 0
        for index in members[starts[number] : starts[number + 1]]:
            grey = greys[index]
            low, high = min(low, grey), max(high, grey)
            for way in range(len(steps)):
                other = np.uint32(index + steps[way])
                pairs[way, grey, greys[other]] += numbers[other] == number
        ways = 0
        for way in range(len(steps)):
            ways += _haralick(pairs[way], low, high + 1, n_log_n, margins, values[ways])
        for feature in range(FEATURES):
            mean = square = 0.0
            for way in range(ways):
                mean += values[way, feature] / ways
                square += values[way, feature] ** 2 / ways
            out[number, feature], out[number, FEATURES + feature] = mean, np.sqrt(max(square - mean**2, 0))


@kernel
def _haralick(
    pairs: np.ndarray, low: int, high: int, n_log_n: np.ndarray, margins: np.ndarray, out: np.ndarray
) -> bool:
    """Of the matrix made symmetric, whose greys lie in `range(low, high)`; False if it is empty."""
    margins.fill(0)
    total, squares, joint = 0, 0, 0.0
    for i in range(low, high):
        for j in range(low, high):
            count = pairs[i, j] + pairs[j, i]
            total, squares, joint = total + count, squares + count * count, joint + n_log_n[np.uint32(count)]
            margins[0, np.uint32(i)] += count
            margins[1, np.uint32(i + j)] += count
            margins[2, np.uint32(abs(i - j))] += count
    if total == 0:
        return False
    _, variance, entropy = _moments(margins[0], low, high, total, n_log_n)
    out[5], out[6], out[7] = _moments(margins[1], 2 * low, 2 * high - 1, total, n_log_n)
    apart, out[9], out[10] = _moments(margins[2], 0, high - low, total, n_log_n)
    out[0], out[1], out[3], out[8] = squares / total**2, out[9] + apart**2, variance, (n_log_n[total] - joint) / total
    out[2] = 1 - out[1] / (2 * variance) if variance > 1e-9 else 1
    out[4] = 0
    for difference in range(high - low):
        out[4] += margins[2, difference] / ((1 + difference**2) * total)
    information = max(2 * entropy - out[8], 0)
    out[11], out[12] = -information / entropy if entropy > 1e-9 else 0, np.sqrt(1 - np.exp(-2 * information))
    return True


@kernel
def _moments(counts: np.ndarray, low: int, high: int, total: int, n_log_n: np.ndarray) -> tuple[float, float, float]:
    """The mean, variance and entropy of a histogram."""
    first, second, logs = 0, 0, 0.0
    for value in range(low, high):
        first += value * counts[value]
        second += value * value * counts[value]
        logs += n_log_n[np.uint32(counts[value])]
    return first / total, (second * total - first * first) / total**2, (n_log_n[total] - logs) / total
