import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import InputError, segment
from LiverACMLib.cli import main
from LiverACMLib.learning.maps import whole_scan_maps
from LiverACMLib.learning.score import Score
from LiverACMLib.learning.trees import Trees
from LiverACMLib.model import Model, load_model, save_model
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.overlap import dice_of_maps
from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.scan.resample import resample
from LiverACMLib.stages.organs.pipeline import outline_organs
from LiverACMLib.stages.organs.supervoxels import Supervoxels
from LiverACMLib.structures import LIVER, SPLEEN, all_organs, named
from LiverACMLib.training import teaching
from LiverACMLib.training.augmentation.augmented_scan import AugmentedScan
from LiverACMLib.training.cases import all_cases, load_case
from LiverACMLib.training.lessons import lesson_of_organs
from LiverACMLib.training.network_trainer import train_out_of_fold
from LiverACMLib.training.organ_paper import PaperOrganRecipe
from LiverACMLib.training.organ_trainer import train_organs
from LiverACMLib.training.recipes import ORGAN_RECIPES, RECIPES
from Testing.phantoms import TINY, TINY_ORGANS, dice, trunk, volume, write_cases


def load_trunk(folder):
    return load_case(folder, all_organs())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every scan shows both kidneys and the spleen, but no scan has them all drawn."""
    folder = write_cases(tmp_path_factory.mktemp("trunks"), [f"Doe^Jane{n}" for n in range(8)], trunk)
    for number, path in enumerate(sorted(folder.glob("*/labels.nii.gz"))):
        sitk.WriteImage(sitk.ChangeLabel(sitk.ReadImage(path), {2: 0} if number % 2 else {3: 0, 4: 0}), path)
    return folder


@pytest.fixture(scope="module")
def cases(folder):
    return [load_trunk(case) for case in all_cases(folder)]


def test_the_command_learns_each_organ_from_the_scans_that_have_it_drawn(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(RECIPES, "default", TINY)
    monkeypatch.setitem(ORGAN_RECIPES, "default", TINY_ORGANS)
    assert main(["train", str(folder), "-o", str(tmp_path / "mine"), "--organs", "all"]) == 0
    printed = capsys.readouterr()
    assert printed.out.count("on 4 scans left out") == 3
    assert "Jane" not in printed.out + printed.err

    ct, labels = trunk(99)
    result = segment(ct, organs="all", model=tmp_path / "mine")
    assert list(result.volumes_ml) == ["liver", "spleen", "right kidney", "left kidney"]
    assert min(dice(result.labels, labels, label) for label in (1, 2, 3, 4)) > 0.85
    assert dice(result.labels, segment(ct, model=tmp_path / "mine").labels) == 1


def test_the_papers_recipe_is_trees_on_supervoxels_and_repeats_exactly(cases, tmp_path):
    recipe = PaperOrganRecipe(samples=20_000, rounds=30)
    for threads in 1, 2:
        with using_threads(threads):
            save_model(Model(organs=train_organs(cases, recipe, 0, lambda step: None)), tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    organs = load_model(tmp_path / "1").organs
    assert (organs.network, organs.refiners) == (None, ())
    assert [type(step.classifier) for step in organs.levels] == [Trees] * 4
    assert [step.descriptors for step in organs.levels] == [177, 181, 181, 181]
    ct, labels = trunk(99)
    (liver,) = outline_organs(
        scan := OrientedScan(ct), whole_scan_maps(scan), organs, [LIVER], lambda stage: None
    ).values()
    truth = resample(OrientedScan(labels == 1).volume, liver.probability.grid, window=(0, 1))
    assert dice_of_maps(liver.probability, truth) > 0.8


def test_the_network_repeats_exactly_with_any_number_of_threads(cases):
    scans, trained = list(map(AugmentedScan, cases)), []
    bodies = {scan: scan.sample(scan.grid.with_spacing(3.0)) for scan in scans}
    lessons = [lesson_of_organs(scan, ct, np.zeros(3), all_organs()[:4]) for scan, ct in bodies.items()]
    for threads in 1, 3:
        with using_threads(threads):
            plan, random = replace(TINY_ORGANS.network, updates=15), np.random.default_rng(0)
            network, unaware_of = train_out_of_fold(plan, lessons, [1] * 4, random, lambda step: None)
        trained.append(b"".join(layer.weights.tobytes() for layer in network.layers))
    assert trained[0] == trained[1]
    # Each half must have both kinds of scan, or its network could not learn every organ.
    assert len({(unaware_of[case.patient], case.known) for case in cases}) == 4


def test_an_organ_needs_two_patients(cases):
    with pytest.raises(InputError, match="No organ but the liver is labelled in two patients"):
        train_organs(cases[:2], TINY_ORGANS, 0, lambda step: None)


def test_a_stomach_may_be_full_of_gas_but_a_spleen_may_not(tmp_path):
    (case,) = all_cases(write_cases(tmp_path, "a"))
    ct, labels = map(sitk.ReadImage, (case.ct, case.labels))
    sitk.WriteImage(sitk.Mask(ct, labels != SPLEEN.value, -1000), case.ct)
    with pytest.raises(InputError, match="not the spleen, as it covers much air"):
        load_trunk(case)
    sitk.WriteImage(sitk.ChangeLabel(labels, {SPLEEN.value: named("stomach").value}), case.labels)
    assert named("stomach") in load_trunk(case).organs


def test_an_empty_label_is_unknown_unless_the_case_says_that_it_was_annotated(tmp_path):
    (case,) = all_cases(write_cases(tmp_path, "a"))
    assert load_trunk(case).known == {LIVER, SPLEEN}
    (case.path / "case.json").write_text(json.dumps({"annotated": [1, 3], "model_labelled": [3]}))
    kidney = named("right kidney")
    loaded = load_trunk(all_cases(tmp_path)[0])
    assert (loaded.known, set(loaded.organs), loaded.model_labelled) == ({LIVER, kidney}, {LIVER}, {kidney})


def test_what_a_partly_labelled_scan_teaches():
    classes = volume(np.array([[[0, 1, 2, 2 + 8]]], np.uint8))  # background, liver, spleen, and the spleen's fringe
    singles = Supervoxels(volume(np.arange(4, dtype=np.int32).reshape(1, 1, 4)), np.zeros((3, 4)), np.ones(4, int))
    liver, spleen, kidney = teaching.targets(singles, classes, [True, True] + [False] * 6).T[:3]
    assert np.array_equal([liver, spleen, kidney], [[0, 1, 0, 0], [0, 0, 1, np.nan], [np.nan, 0, 0, np.nan]], True)


def test_only_a_model_made_label_gets_a_fringe(cases):
    scan = AugmentedScan(replace(cases[0], model_labelled=frozenset({SPLEEN})))
    numbers = teaching.true_classes(scan, all_organs(), scan.grid.with_spacing(3.0)).voxels
    assert np.unique(numbers).tolist() == [0, 1, 2, 2 + len(all_organs())]


def test_sampling_follows_the_confidence_of_the_level_before():
    inherited = np.zeros((8, 4), np.uint8)
    inherited[1] = 0, 128, 204, 255
    assert teaching.by_confidence(np.zeros((4, 8)), inherited) == pytest.approx([1, 0, 0.8, 1])


@pytest.mark.parametrize(
    ("jaccard", "scans", "experimental"),
    [(48, 15, True), (48, 1000, True), (96, 2, True), (96, 4, False), (85, 16, False), (85, 5, True), (0, 0, True)],
)
def test_an_organ_is_experimental_if_its_score_is_low_for_its_number_of_scans(jaccard, scans, experimental):
    assert Score(jaccard, scans).experimental is experimental
