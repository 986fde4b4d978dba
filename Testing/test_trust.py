"""Hard scans give the right liver or say that they may not."""

import numpy as np
import pytest
import SimpleITK as sitk

from LiverACMLib import evaluate, segment
from Testing.phantoms import dice, image_of, voxels_of
from Testing.tools.degradations import DEGRADATIONS, slab


@pytest.fixture
def spoiled(portal, portal_result):
    """The result for a spoiled scan, and its Dice against what the clean scan gave."""

    def run(kind):
        ct, liver = DEGRADATIONS[kind](portal, portal_result.labels)
        result = segment(ct)
        return result, dice(result.labels, liver)

    return run


def test_a_whole_portal_liver_is_ok(portal_result):
    assert (portal_result.status, portal_result.reasons, portal_result.partial) == ("ok", [], [])
    assert portal_result.model.startswith("bundled liver model")
    assert 1 <= len(portal_result.uncertain_places) <= 5


def test_the_arterial_phase_agrees_with_the_portal(scans, portal_result):
    volume_ml = segment(scans / "hcc007-arterial.nii.gz").volumes_ml["liver"]
    assert volume_ml == pytest.approx(portal_result.volumes_ml["liver"], rel=0.07)


@pytest.mark.parametrize("kind", ["40 HU noise", "8 mm slices", "tight crop"])
def test_a_poorer_scan_gives_the_same_liver(spoiled, kind):
    result, agreement = spoiled(kind)
    assert agreement > 0.93
    assert not result.partial


@pytest.mark.parametrize(("kind", "side"), [("top third", "bottom"), ("bottom third", "top")])
def test_a_cut_liver_is_called_partial_everywhere(spoiled, kind, side):
    result, agreement = spoiled(kind)
    assert agreement > 0.9
    assert (result.status, result.summary()["partial"]) == ("review", ["liver"])
    assert f"cuts off the {side}" in " ".join(result.reasons)
    assert "partial" in result.headline()


def test_a_liver_that_people_labelled_is_matched(scans):
    """The model learned from this scan, so this guards against breakage and measures nothing."""
    result = segment(scans / "msd001-ct.nii.gz")
    scores = evaluate(result, scans / "msd001-labels.nii.gz")["liver"]
    assert scores["dice"] > 0.955
    assert abs(scores["rvd"]) < 4
    assert result.reasons == ["The scan cuts off the top of the liver, so its volume is partial."]


@pytest.mark.parametrize("kind", ["hepatectomy", "ascites", "metal", "child"])
@pytest.mark.usefixtures("scans")
def test_an_unusual_liver_is_right_or_its_outline_is_doubted(spoiled, kind):
    result, agreement = spoiled(kind)
    kinds = {reason.kind for reason in result.causes}
    assert kinds <= {"uncertain", "odd shape"}
    assert agreement > (0.7 if kinds else 0.9)


@pytest.mark.parametrize(
    ("kind", "words"),
    [("upside down", "upside down"), ("front to back", "front to back"), ("mirrored", "situs inversus")],
)
def test_a_flipped_header_is_seen_through_and_named(spoiled, kind, words):
    result, agreement = spoiled(kind)
    assert (agreement, result.status) == (1, "review")
    assert words in result.reasons[0]


@pytest.mark.parametrize(("kind", "side"), [("circle", "right side"), ("blank bottom", "bottom")])
def test_where_a_scan_has_no_data_is_an_edge(spoiled, kind, side):
    result, agreement = spoiled(kind)
    assert agreement > 0.93
    assert (result.status, result.partial) == ("review", ["liver"])
    assert f"cuts off the {side}" in " ".join(result.reasons)


def test_the_liver_is_kept_on_both_sides_of_blank_slices(spoiled):
    result, agreement = spoiled("blank slab")
    assert agreement > 0.95
    assert (result.status, result.partial) == ("review", ["liver"])
    assert "Blank slices leave a gap" in " ".join(result.reasons)


@pytest.mark.parametrize(
    "kind", ["slices doubled", "slices halved", "pixels doubled", "pixels halved", "columns doubled", "rows halved"]
)
def test_a_wrong_spacing_is_named(spoiled, kind):
    result, _ = spoiled(kind)
    assert result.status == "review"
    assert "voxel spacing of" in " ".join(result.reasons)


def test_two_scans_in_one_file_are_named(spoiled):
    result, _ = spoiled("stacked")
    assert result.status == "review"
    assert "stacked in one file" in " ".join(result.reasons)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.7, 0.7, 1)])
def test_a_placeholder_spacing_is_named(portal, spacing):
    result = segment(image_of(voxels_of(portal), spacing))
    assert result.status == "review"
    assert "placeholder" in " ".join(result.reasons)


def test_a_planning_scan_with_true_1_mm_pixels_is_ok(portal):
    origin = np.subtract(portal.GetOrigin(), (76, 76, 0)).tolist()
    ct = sitk.Resample(portal, (512, 512, 62), outputOrigin=origin, outputSpacing=(1, 1, 3), defaultPixelValue=-1000)
    assert segment(ct).status == "ok"


def test_a_scan_truly_resampled_to_1_mm_is_ok(portal):
    size = np.multiply(portal.GetSize(), portal.GetSpacing()).astype(int).tolist()
    ct = sitk.Resample(portal, size, outputOrigin=portal.GetOrigin(), outputSpacing=(1, 1, 1), defaultPixelValue=-1000)
    assert segment(ct).status == "ok"


def test_a_whole_abdomen_in_which_no_liver_is_found_is_not_called_absent(scans, monkeypatch):
    monkeypatch.setattr("LiverACMLib.stages.liver.pipeline.located_liver", lambda *arguments: None)
    result = segment(scans / "example-ct.nii.gz")
    assert (result.status, [reason.kind for reason in result.causes]) == ("review", ["missing"])


def test_a_pelvis_has_no_liver(scans):
    result = segment(sitk.ReadImage(scans / "example-ct.nii.gz")[:, :, :55])
    assert (result.status, voxels_of(result.labels).any()) == ("absent", False)


@pytest.mark.parametrize("name", ["head-dicom.zip", "limb02-dicom.zip"])
def test_a_head_or_a_limb_has_no_organ(scans, name):
    result = segment(scans / name, organs="all")
    assert (result.status, voxels_of(result.labels).any()) == ("absent", False)


def test_a_chest_with_only_the_dome_has_a_partial_liver(portal, portal_result):
    ct, liver = slab(portal, portal_result.labels, low=0.82, high=None)
    result = segment(ct)
    assert (result.status, result.partial) == ("review", ["liver"])
    assert dice(result.labels, liver) > 0.9


@pytest.mark.parametrize("hu", [0, 60, 120])
def test_a_test_cylinder_has_no_liver(hu):
    y, x = np.ogrid[-64:64, -64:64]
    voxels = np.where(np.hypot(y, x) < 40, hu, -1000) + np.random.default_rng(0).normal(0, 8, (60, 128, 128))
    assert segment(image_of(voxels.astype(np.int16), (3, 3, 3))).status == "absent"
