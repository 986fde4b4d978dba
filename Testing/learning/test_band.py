import numpy as np

from LiverACMLib.learning.autocontext import Step, run
from LiverACMLib.learning.band import BandLabelling, skim
from LiverACMLib.learning.maps import Maps
from LiverACMLib.learning.perceptron import Perceptron
from LiverACMLib.learning.probes import Probes
from LiverACMLib.scan.filters import blur
from Testing.phantoms import ball


def test_skimming_draws_the_edge_that_asking_every_voxel_draws():
    threshold = Perceptron((np.full((1, 1), 0.03),), (np.full((1, 1), -0.03 * 128),))
    steps = [Step(1.5, (Probes("ct", 1.5, 0, np.zeros((1, 3), np.float32)),), 0, threshold)]
    ct, volumes = blur(ball(30), 2), []
    for go in run, skim:
        band = BandLabelling(ball(26), Maps(ct=ct), lambda maps, _: maps.get("context", 1.5, 8).voxels > 0, np.eye(3))
        go(steps, band)
        volumes.append(band.probability.millilitres)
    assert np.allclose(volumes, 4 / 3 * np.pi * 3**3, rtol=0.02)
