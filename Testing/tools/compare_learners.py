"""Time the two learners of our own beside scikit-learn's, on random bytes of the sizes that training gives them."""

import time
import tracemalloc
import warnings

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.training.adaboost import AdaBoost
from LiverACMLib.training.adamw import BATCH, AdamW

ROUNDS, UPDATES = 5, 2000


def samples(rows, features):
    random = np.random.default_rng(0)
    values = random.integers(0, 256, (rows, features), np.uint8)
    return values, (values[:, :8].sum(axis=1) + random.normal(0, 80, rows) > 1020).astype(np.float32)


def report(name, fit):
    tracemalloc.start()
    started = time.process_time()
    try:
        fit()
        outcome = f"{time.process_time() - started:6.2f} s {tracemalloc.get_traced_memory()[1] / 1e6:6.0f} MB"
    except ValueError as error:
        outcome = f"refused: {str(error).splitlines()[0][:60]}"
    tracemalloc.stop()
    print(f"{name:48}{outcome}")


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    with using_threads(1):
        wide, sides = samples(40_000, 1350)
        AdaBoost(1).fit(wide[:9], sides, np.arange(9), 0)  # compiles
        report(f"{ROUNDS} stumps, ours", lambda: AdaBoost(ROUNDS).fit(wide, sides, np.arange(len(wide)), 0))
        report(f"{ROUNDS} stumps, scikit-learn", lambda: AdaBoostClassifier(n_estimators=ROUNDS).fit(wide, sides))

        long, truth = samples(UPDATES * BATCH, 200)
        rows, theirs = np.arange(len(long)), MLPClassifier((96, 48), batch_size=BATCH, max_iter=1)
        AdamW((96, 48), 1).fit(long, truth, rows[:BATCH], 0)
        for kind, targets in ("0 or 1", truth), ("shares", 0.9 * truth), ("unknowns", np.where(truth, 1, np.nan)):
            report(f"perceptron on {kind}, ours", lambda own=targets: AdamW((96, 48), UPDATES).fit(long, own, rows, 0))
            report(f"perceptron on {kind}, scikit-learn", lambda own=targets: theirs.fit(long / np.float32(255), own))


if __name__ == "__main__":
    main()
