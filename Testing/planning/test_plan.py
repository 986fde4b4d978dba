"""Plans on a block of liver, where every figure can be worked by hand, and on a real one."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib import InputError, from_labels, segment
from LiverACMLib.cli import main
from LiverACMLib.planning.standards import Body
from LiverACMLib.planning.wording import NO_VERDICT, about_range
from Testing.browser import printed
from Testing.phantoms import image_of, voxels_of


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    """160 x 100 x 100 mm, in slabs of 200 mL from the patient's right to left. Voxels are 2 mm."""
    folder, (segments, veins, lesions) = tmp_path_factory.mktemp("block"), np.zeros((3, 70, 70, 100), np.uint8)
    segments[10:60, 10:60, 10:90] = np.repeat([7, 6, 8, 5, 4, 1, 3, 2], 10)
    lesions[20:30, 20:30, 35:45], lesions[40:45, 20:25, 80:85] = 1, 2  # 8 mL, 10 mm from segment IV; 1 mL in II
    veins[2:36, 33:38, 53:58] = veins[33:36, 34:37, 15:85] = 1  # the trunk enters IV from below, and runs both ways
    hu = np.where(segments, 100, np.random.default_rng(0).normal(-60, 40, segments.shape)).astype(np.int16)
    files = {"ct": hu, "l": segments.clip(max=1), "l-segments": segments, "l-veins": veins, "l-lesions": lesions}
    for name, voxels in files.items():
        sitk.WriteImage(image_of(voxels, (2, 2, 2)), folder / f"{name}.nii")
    return from_labels(folder / "ct.nii", folder / "l.nii")


def test_the_figures_of_a_right_hepatectomy(block):
    plan = block.plan("right", height_cm=170, weight_kg=70, recipient_kg=80)
    assert (plan.remnant.total_ml, plan.remnant_ml, plan.resected_ml) == (800, 799, 792)
    assert plan.resection.without_lesions_or_veins_ml == pytest.approx(792 - 35 * 9 * 0.008, abs=0.05)
    assert plan.remnant_percent == 50.2  # 799 / 1591
    # Mosteller: √(170 × 70 / 3600) = 1.8181 m². Du Bois: 0.007184 × 41.407 × 6.0837 = 1.8097 m².
    assert plan.standard_liver_ml == pytest.approx({"Vauthey": 1510.1, "Urata": 1280.4}, abs=0.1)
    assert plan.remnant_percent_of_standard == {"Vauthey": 52.9, "Urata": 62.4}
    assert (plan.remnant_to_weight_percent, plan.graft_to_recipient_percent) == (1.14, 0.99)
    assert [(one.fate, one.margin_mm) for one in plan.lesions] == [
        ("removed", pytest.approx(10, abs=0.3)),
        ("stays", None),
    ]
    assert plan.warnings[0] == "Lesion 2 would stay in the remnant."
    assert plan.cut_off_ml == {"portal vein": 0}
    assert "donor" in plan.summary()["limits"][0]["text"]


@pytest.mark.parametrize("remove", [[5, 6, 7, 8], "8, 7,6,5", "V,VI,VII,VIII", "Right", np.arange(5, 9)])
def test_an_operation_can_be_named_in_several_ways(block, remove):
    assert block.plan(remove).summary() == block.plan("right").summary()


def test_a_cut_that_parts_the_remnant_from_its_portal_branch_says_so(block):
    plan = block.plan("right-anterior")
    assert plan.cut_off_ml["portal vein"] == pytest.approx(400, rel=0.15)
    assert any("in segment VI, VII, may lose its portal branch" in warning for warning in plan.warnings)


def test_a_plane_cuts_through_a_lesion_and_removes_the_side_of_its_normal(block):
    plan = block.plan(plane=((79, 0, 0), (-3, 0, 0)))
    assert (plan.resection.total_ml, plan.resected_ml, plan.lesions[0].fate) == (600, 596, "cut through")
    assert block.plan(plane=((103, 0, 0), (-1, 0, 0))).least_margin_mm == pytest.approx(14, abs=0.3)
    halves = block.ground.between_halves()
    assert block.plan(plane=(halves.point, halves.normal)).remnant_ml == 799


@given(st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda normal: np.linalg.norm(normal) > 0.1))
def test_any_plane_gives_the_volumes_of_its_label_map_and_a_range_round_them(block, normal):
    plan = block.plan(plane=((100.31, 70.73, 69.17), normal))
    counts = np.bincount(voxels_of(plan.labels).ravel())[1:] * 0.008
    assert (plan.remnant.total_ml, plan.resection.total_ml) == pytest.approx(counts, abs=0.5)
    assert plan.remnant_percent_range[0] < plan.remnant_percent < plan.remnant_percent_range[1]


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({}, "give one of these"),
        ({"remove": "middle"}, "cannot be removed"),
        ({"remove": "5-8"}, "cannot be removed"),
        ({"remove": [9]}, "cannot be removed"),
        ({"remove": range(1, 9)}, "whole liver"),
        ({"plane": ((0, 0, 0), (0, 0, 0))}, "not zero"),
        ({"plane": ((-50, 0, 0), (1, 0, 0))}, "none of the liver, or all"),
        ({"remove": "left", "height_cm": 1.7, "weight_kg": 70}, "height of 1.7 cm is impossible"),
        ({"remove": "left", "height_cm": 70, "weight_kg": 170}, "swapped"),
        ({"remove": "left", "weight_kg": float("nan")}, "impossible"),
        ({"remove": "left", "recipient_kg": 0}, "impossible"),
        ({"remove": "left", "height_cm": 170}, "give both"),
    ],
)
def test_what_cannot_be_planned_is_refused(block, options, fault):
    with pytest.raises(InputError, match=fault):
        block.plan(**options)


def test_only_a_range_of_segments_is_said_to_be_tested(block):
    assert "nine of ten" in about_range(block.plan("right").summary())
    assert "not tested" in about_range(block.plan(plane=(block.lesions[0].lps_mm, (1, 0, 0))).summary())


def test_a_formula_for_adults_is_not_used_on_a_child():
    assert Body(100, 15).standard_liver_ml == pytest.approx({"Urata": 454.4}, abs=0.1)


def test_a_partial_liver_gives_no_percentage(scans, tmp_path):
    plan = segment(scans / "msd001-ct.nii.gz").plan("right", height_cm=170, weight_kg=70)
    assert (plan.remnant_percent, plan.remnant_percent_range, plan.remnant_to_weight_percent) == (None, None, None)
    assert set(plan.remnant_percent_of_standard.values()) == {None}
    plan.save(tmp_path / "plan.html")
    assert "no percentage is given" in (tmp_path / "plan.html").read_text(encoding="utf-8")


def test_a_plan_says_what_a_person_has_confirmed(small_result, small_layers):
    assert small_result.mark_reviewed().plan("right").confirmed == {
        "liver": True,
        "boundaries": False,
        "lesions": False,
    }
    assert all(small_layers.mark_reviewed().plan("right").confirmed.values())


def test_the_command_never_shows_a_remnant_without_its_range(small_ct, small_layers, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sitk.WriteImage(small_ct, "ct.nii")
    outputs = [
        "-o",
        "plan.nii.gz",
        "-o",
        "plan.stl",
        "-o",
        "plan.seg.nrrd",
        "--summary",
        "s.json",
        "--report",
        "r.html",
    ]
    assert main(["plan", "ct.nii", "--remove", "right", "--height-cm", "170", "--weight-kg", "70", *outputs]) == 0
    plan = small_layers.plan("right")
    low, high = plan.remnant_percent_range
    assert f"remnant {plan.remnant_percent:.0f} % (range {low:.0f}–{high:.0f})" in capsys.readouterr().out
    assert json.loads(Path("s.json").read_bytes())["plan"]["remnant_percent_range"] == [low, high]
    assert np.array_equal(voxels_of(sitk.ReadImage("plan.nii.gz")), voxels_of(plan.labels))
    assert Path("plan-remnant.stl").stat().st_size > 100_000
    words = re.sub("<[^>]*>", "", Path("r.html").read_text(encoding="utf-8"))
    assert set(re.findall(r"[\w ]*safe", words)) <= {NO_VERDICT[:-1], " " + NO_VERDICT[:-1]}
    assert main(["plan", "ct.nii", "--remove", "2,3", "--labels", "plan.seg.nrrd"]) == 0
    assert main(["plan", "ct.nii", "--remove", "2,3", "--labels", "plan.nii.gz"]) == 2
    assert "of the liver's plan" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_prints_on_two_sheets(small_layers, tmp_path):
    small_layers.plan("left", height_cm=170, weight_kg=70, recipient_kg=60).save(tmp_path / "r.html", title="<b>")
    assert len(re.findall(rb"/Type /Page\b", printed(tmp_path / "r.html"))) == 2
    assert "<h1>&lt;b&gt;" in (tmp_path / "r.html").read_text(encoding="utf-8")
