import numpy as np
import pytest

from LiverACMLib import segment
from LiverACMLib.learning.trees import Stumps
from LiverACMLib.model import Model, load_model, save_model
from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.stages.liver.liver_model import Switches
from LiverACMLib.training.liver_paper import PaperRecipe
from LiverACMLib.training.liver_trainer import train_liver
from Testing.phantoms import dice, torso


@pytest.mark.parametrize("switches", [Switches(), Switches("off", "mean"), Switches("without prior")])
def test_the_papers_recipe_trains_saves_and_segments(phantom_cases, tmp_path, switches):
    recipe = PaperRecipe(atlases=2, samples=4000, rounds=12, switches=switches)
    with using_threads():
        save_model(Model(train_liver(phantom_cases[:4], recipe, 0, lambda step: None)), tmp_path / "paper")
    model = load_model(tmp_path / "paper").liver
    assert (model.locate, model.outline, model.surface, model.switches) == ((), (), (), switches)
    assert [type(step.classifier) for space in model.spaces for step in space.steps] == [Stumps] * 8
    ct, labels = torso(seed=99)
    assert dice(segment(ct, model=Model(model)).labels, labels) > 0.9


def test_its_features_are_the_published_ones():
    first, *later = PaperRecipe().sequence(np.random.default_rng(0), atlas=0)
    for group in first.probes:
        for offsets in group.offsets, group.less if group.less is not None else group.offsets:
            assert (np.abs(offsets) / 3 + np.array(group.box) / 2 <= 3.5).all()  # inside the 7 × 7 × 7 patch
    context = [(group.box, len(group.offsets)) for group in later[0].probes if group.source == "context"]
    assert context == [((1, 1, 1), 1 + 26 * 23), ((3, 3, 3), 1 + 26 * 23)]  # the rays share radius 0
