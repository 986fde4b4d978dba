import numpy as np

from LiverACMLib.learning.autocontext import run
from LiverACMLib.learning.band import BandLabelling
from LiverACMLib.learning.maps import Maps
from LiverACMLib.learning.probes import Probes, neighbours
from LiverACMLib.training.adamw import AdamW
from LiverACMLib.training.sequence_trainer import Example, StepPlan, train_sequence
from Testing.phantoms import volume


def flat(byte):
    return volume(np.full((6, 6, 6), byte, np.uint8), spacing=3.0)


def labelling(byte):
    return BandLabelling(flat(128), Maps(ct=flat(byte)), lambda maps, spacing: np.ones(216, bool), np.eye(3))


def test_training_leaves_each_patient_with_the_answer_of_a_classifier_that_never_saw_them():
    # All of one patient is organ and none of the other, so a classifier that saw only the other is wholly wrong.
    examples = [Example(name, labelling(byte), flat(byte)) for name, byte in [("a", 255), ("b", 0)] * 3]
    plan = StepPlan(3.0, (Probes("ct", 3.0, 0, neighbours(3.0, 0)),), AdamW((8,), 3000))
    steps = train_sequence([plan], examples, 1000, np.random.default_rng(0), lambda step: None)
    assert [example.labelling.probability.voxels.mean() > 128 for example in examples] == [False, True] * 3

    fresh = labelling(255)
    run(steps, fresh)
    assert fresh.probability.voxels.min() > 240
