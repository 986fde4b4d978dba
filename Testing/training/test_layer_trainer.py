import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, from_labels
from LiverACMLib.cli import main
from LiverACMLib.training.layer_trainer import LayerRecipe
from LiverACMLib.training.network_trainer import NetworkPlan
from LiverACMLib.training.recipes import LAYER_RECIPES
from LiverACMLib.training.segment_trainer import SegmentRecipe
from Testing.phantoms import dice, torso, voxels_of, with_voxels, write_cases

TINY_LAYERS = LayerRecipe(
    NetworkPlan(250, channels=(16, 16), rate=0.025, is_fine=True, sizes=((24, 32, 32),), chances=(1,)),
    SegmentRecipe(24, 40_000, 500, 1),
)


def layered(seed):
    """The torso, with a liver that planes divide and a dark ball in it."""
    ct, labels = torso(seed)
    hu, liver = voxels_of(ct), voxels_of(labels) == 1
    up, back, left = ((np.indices(hu.shape).T - np.argwhere(liver).mean(axis=0)) * ct.GetSpacing()[::-1]).T
    right = np.where(back < 0, np.where(up > 0, 8, 5), np.where(up > 0, 7, 6))
    segments = np.select([np.hypot(back - 45, left) < 25, left < -5, left < 18, up > 0], [1, right, 4, 2], 3) * liver
    lesions = np.linalg.norm([up - seed % 3 * 8, back, left + 15], axis=0) < 15
    hu[lesions] -= 55
    layers = {"segments": segments, "lesions": lesions}
    return with_voxels(ct, hu), labels, {name: with_voxels(ct, own.astype(np.uint8)) for name, own in layers.items()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(LAYER_RECIPES, "default", TINY_LAYERS)
    write_cases(tmp_path / "cases", "abcd", lambda seed: layered(seed)[:2])
    (tmp_path / "shapes").mkdir()
    for seed, name in enumerate("abcd"):
        for layer, image in layered(seed)[2].items():
            sitk.WriteImage(image, f"cases/{name}/{layer}.nii.gz")
        sitk.WriteImage(layered(seed + 10)[2]["segments"], f"shapes/{seed}.nii.gz")
    return tmp_path


def test_the_command_learns_the_layers_that_a_folder_has(folder, capsys):
    assert main(["train", "cases", "-o", "mine", "--layers", "all", "--shapes", "shapes"]) == 0
    assert "on 8 scans left out" in capsys.readouterr().out
    ct, labels, true = layered(99)
    result = from_labels(ct, labels, layers="all", model=folder / "mine")
    assert list(result.layers) == ["segments", "lesions"]
    assert np.mean([dice(result.layers["segments"], true["segments"], number) for number in range(1, 9)]) > 0.75
    assert dice(result.layers["lesions"], true["lesions"]) > 0.7
    assert "Not all veins were found" in " ".join(result.plan("right").warnings)
    with pytest.raises(InputError, match="not trained on veins"):
        from_labels(ct, labels, layers="veins", model=folder / "mine")


def test_a_layer_without_labels_or_with_strange_ones_is_refused(folder, capsys):
    assert main(["train", "cases", "-o", "mine", "--layers", "veins"]) == 2
    assert "Fewer than two patients have a <case>/veins.nii.gz" in capsys.readouterr().err
    sitk.WriteImage(layered(0)[2]["segments"] * 2, folder / "cases/a/segments.nii.gz")
    assert main(["train", "cases", "-o", "mine", "--layers", "segments"]) == 2
    assert "holds the value 10" in capsys.readouterr().err
