"""Segments, veins and lesions on real scans."""

import json

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from LiverACMLib import InputError, from_labels, segment
from Testing.phantoms import dice, geometry, torso, voxels_of, with_voxels


@pytest.fixture(scope="module")
def found(portal_result):
    return portal_result.with_layers()


def pieces_of(mask):
    return ndimage.label(mask[ndimage.find_objects(mask.view(np.uint8))[0]])[1]


def deepest(image, mask):
    depth = ndimage.distance_transform_edt(mask, image.GetSpacing()[::-1])
    return image.TransformIndexToPhysicalPoint([int(at) for at in np.unravel_index(depth.argmax(), mask.shape)[::-1]])


def value_at(image, point):
    return image[image.TransformPhysicalPointToIndex(point)]


def test_the_segments_are_exactly_the_liver_and_each_is_one_piece(found):
    segments, liver = voxels_of(found.layers["segments"]), voxels_of(found.labels) == 1
    assert geometry(found.layers["segments"]) == geometry(found.labels)
    assert np.array_equal(segments > 0, liver)
    assert sum(pieces_of(segments == number) - 1 for number in range(1, 9)) == pieces_of(liver) - 1
    assert sum(found.segments_ml.values()) == pytest.approx(found.volumes_ml["liver"], abs=0.5)
    assert found.halves_ml["left"] == pytest.approx(found.sections_ml["left lateral"] + found.segments_ml[4], abs=0.2)


def test_the_segments_lie_as_couinaud_has_them(found):
    segments = voxels_of(sitk.DICOMOrient(found.layers["segments"], "LPS"))[:, ::4, ::4]
    up, back, left = np.transpose([[0] * 3, *ndimage.center_of_mass(segments > 0, segments, range(1, 9))])
    assert min(left[2], left[3]) > left[4] > max(left[5:])
    assert up[2] > up[3]
    assert min(up[7], up[8]) > max(up[5], up[6])
    assert (back[7] > back[8], back[6] > back[5], back[1] > back[4]) == (True, True, True)


@pytest.mark.usefixtures("scans")
def test_each_tree_is_one_bright_piece(found, portal):
    veins, hu = voxels_of(found.layers["veins"]), voxels_of(portal)
    for value in 1, 2:
        assert pieces_of(veins == value) == 1
        assert np.median(hu[veins == value]) > np.median(hu[voxels_of(found.labels) == 1]) + 15
    assert found.layer_status["veins"] == "ok"
    assert found.summary()["boundaries"]["caudate lobe"] == "the liver's shape"


@pytest.mark.parametrize("phase", ["arterial", "unenhanced"])
def test_veins_that_cannot_be_seen_are_left_empty(scans, phase):
    result = segment(scans / f"hcc007-{phase}.nii.gz", layers="veins,segments")
    assert not voxels_of(result.layers["veins"]).any()
    assert (result.layer_status["veins"], list(result.layers)) == ("absent", ["segments", "veins"])
    assert "cannot be seen" in result.layer_reasons["veins"][0]
    assert set(result.summary()["boundaries"].values()) == {"the liver's shape"}


@pytest.mark.usefixtures("scans")
def test_embolisation_material_puts_the_veins_in_doubt(small_ct, small_layers):
    hu, index = voxels_of(small_ct), small_ct.TransformPhysicalPointToIndex(small_layers.lesions[0].lps_mm)
    hu[*(slice(at - 6, at + 6, 2) for at in index[::-1])] = 900
    result = from_labels(with_voxels(small_ct, hu), small_layers.labels, layers="veins")
    assert (small_layers.layer_status["veins"], result.layer_status["veins"]) == ("ok", "review")
    assert "embolisation" in result.layer_reasons["veins"][0]


@pytest.mark.usefixtures("scans")
def test_a_large_tumour_is_the_first_lesion_and_puts_the_segments_in_doubt(found):
    first = found.lesions[0]
    assert (450 < first.volume_ml < 900, 95 < first.diameter_mm < 140, 8 in first.segments) == (True, True, True)
    assert value_at(found.layers["lesions"], first.lps_mm) == 1
    assert [one.volume_ml for one in found.lesions] == sorted((one.volume_ml for one in found.lesions), reverse=True)
    assert (found.layer_status["lesions"], found.layer_status["segments"], found.status) == ("review", "review", "ok")
    assert json.loads(json.dumps(found.summary()))["lesions_percent"] == pytest.approx(
        100 * sum(one.volume_ml for one in found.lesions) / found.volumes_ml["liver"], abs=0.1
    )


@pytest.mark.parametrize("change_hu", [-45, 50])
def test_a_ball_is_found_with_about_its_size_and_a_click_removes_and_restores_it(small_ct, small_layers, change_hu):
    own = {name: voxels_of(image) for name, image in small_layers.layers.items()}
    centre = deepest(small_ct, np.isin(own["segments"], (2, 3)) & (own["veins"] == 0))
    index, hu = small_ct.TransformPhysicalPointToIndex(centre)[::-1], voxels_of(small_ct)
    ball = np.linalg.norm((np.indices(hu.shape).T - index) * small_ct.GetSpacing()[::-1], axis=-1).T <= 11
    hu[ball] += change_hu
    result = from_labels(with_voxels(small_ct, hu), small_layers.labels, layers="lesions")
    lesion = result.lesions[value_at(result.layers["lesions"], centre) - 1]
    assert (lesion.volume_ml, lesion.diameter_mm) == pytest.approx((5.6, 22), rel=0.35)
    assert lesion.mean_hu == pytest.approx(hu[voxels_of(result.layers["lesions"]) == lesion.number].mean(), abs=0.5)
    assert set(lesion.segments) <= {2, 3}

    removed = result.corrected(outside=[centre], structure="lesions")
    assert (len(removed.lesions), removed.edited_layers, removed.edited) == (
        len(result.lesions) - 1,
        ["lesions"],
        ["liver"],
    )
    restored = removed.corrected(inside=[centre], structure="lesions").layers["lesions"]
    assert dice(restored == value_at(restored, centre), with_voxels(small_ct, ball.view(np.uint8))) > 0.8


def test_a_click_on_a_lesion_that_the_outline_cut_off_mends_both(small_ct, small_layers):
    liver, hu = voxels_of(small_layers.labels) == 1, voxels_of(small_ct)
    depth = ndimage.distance_transform_edt(liver, spacing := small_ct.GetSpacing()[::-1])
    places = np.argwhere((np.abs(depth - 11) < 1) & (voxels_of(small_layers.layers["segments"]) == 3))
    index = places[places[:, 1].argmin()]
    apart_mm = np.linalg.norm((np.indices(hu.shape).T - index) * spacing, axis=-1).T
    hu[apart_mm <= 11] -= 50
    bitten = with_voxels(small_ct, (liver & (apart_mm > 7)).view(np.uint8))
    result = from_labels(with_voxels(small_ct, hu), bitten, layers="lesions,segments").mark_reviewed()
    centre = small_ct.TransformIndexToPhysicalPoint(index[::-1].tolist())
    after = result.corrected([centre], structure="lesions")
    lesion = after.layers["lesions"] == value_at(after.layers["lesions"], centre)
    assert dice(lesion, with_voxels(small_ct, (apart_mm <= 11).view(np.uint8))) > 0.75
    assert after.volumes_ml["liver"] - result.volumes_ml["liver"] == pytest.approx(1.7, abs=0.9)
    assert (value_at(after.layers["segments"], centre), after.reviewed) == (3, None)
    with pytest.raises(InputError, match="not in the liver"):
        result.corrected([small_ct.GetOrigin()], structure="lesions")


def test_no_candidate_never_reads_as_no_tumour(small_layers):
    none = small_layers.corrected(outside=[one.lps_mm for one in small_layers.lesions], structure="lesions")
    assert (none.lesions, none.layer_status["lesions"]) == ([], "review")
    assert "does not rule out a tumour" in none.layer_reasons["lesions"][0]
    assert "does not rule out a tumour" in none.mark_reviewed().layer_reasons["lesions"][0]


def test_a_click_moves_a_boundary_and_an_earlier_one_still_holds(small_layers):
    segments = voxels_of(small_layers.layers["segments"])
    near = [ndimage.binary_dilation(segments == 4, iterations=6) & (segments == number) for number in (8, 5)]
    first, second = (deepest(small_layers.labels, mask) for mask in near)
    moved = (
        small_layers.mark_reviewed()
        .corrected([first], structure="segment IV")
        .corrected([second], structure="segment_4")
    )
    assert [value_at(moved.layers["segments"], point) for point in (first, second)] == [4, 4]
    assert moved.halves_ml["left"] > small_layers.halves_ml["left"] + 20
    assert np.array_equal(voxels_of(moved.layers["segments"]) > 0, segments > 0)
    assert (moved.summary()["boundaries"]["halves"], moved.edited_layers, moved.reviewed) == (
        "a click",
        ["segments"],
        None,
    )
    with pytest.raises(InputError, match="not in the liver"):
        moved.corrected([small_layers.labels.GetOrigin()], structure="segments")


@pytest.mark.usefixtures("scans")
def test_layers_follow_a_corrected_liver_and_keep_a_persons_work(small_layers):
    tumour, tip = (
        small_layers.lesions[0].lps_mm,
        deepest(small_layers.labels, voxels_of(small_layers.layers["segments"]) == 3),
    )
    result = small_layers.corrected(outside=[tumour], structure="lesions").corrected(outside=[tip])
    assert result.volumes_ml["liver"] < small_layers.volumes_ml["liver"]
    assert np.array_equal(voxels_of(result.layers["segments"]) > 0, voxels_of(result.labels) == 1)
    assert value_at(result.layers["lesions"], tumour) == 0


def test_a_sign_off_is_not_of_layers_that_were_found_after_it(small_result):
    result = small_result.mark_reviewed().with_layers("lesions")
    assert (result.confirmed, result.layer_status) == (["liver"], {"lesions": "review"})
    assert result.mark_reviewed().layer_status == {"lesions": "ok"}


@pytest.mark.parametrize("removed", [(5, 6, 7, 8), (2, 3, 4)])
def test_a_resected_liver_needs_review(scans, removed):
    ct, segments = (sitk.ReadImage(scans / f"msd001-{name}.nii.gz") for name in ("ct", "segments"))
    kept = with_voxels(ct, ((voxels_of(segments) > 0) & ~np.isin(voxels_of(segments), removed)).view(np.uint8))
    assert from_labels(ct, kept, layers="segments").inside.host.is_odd


def test_a_partial_liver_needs_review_and_its_segments_still_fit_the_labels(scans):
    result = segment(scans / "msd001-ct.nii.gz", layers="all")
    assert "does not show the whole liver" in result.layer_reasons["segments"][0]
    true = sitk.ReadImage(scans / "msd001-segments.nii.gz")
    assert np.mean([dice(result.layers["segments"], true, number) for number in range(1, 9)]) > 0.7


def test_the_way_a_file_orders_its_voxels_and_the_threads_change_nothing(small_ct, small_layers):
    turned = segment(sitk.DICOMOrient(small_ct, "SAR"), layers="all", threads=1)
    for name, image in small_layers.layers.items():
        assert np.array_equal(*(voxels_of(sitk.DICOMOrient(one, "LPS")) for one in (image, turned.layers[name])))


def test_without_a_liver_the_layers_are_empty(tmp_path):
    result = segment(torso(0)[0] * 0 - 1000, layers="all")
    assert (set(result.layer_status.values()), result.lesions) == ({"absent"}, [])
    for name in "o.nii.gz", "o.seg.nrrd", "o.stl", "o.html", "o.json":
        result.save(tmp_path / name)
    assert not voxels_of(sitk.ReadImage(tmp_path / "o-veins.nii.gz")).any()
    with pytest.raises(InputError, match="nothing to plan"):
        result.plan("right")


@pytest.mark.parametrize(
    ("options", "fault"),
    [({"layers": "ducts"}, "no layer called 'ducts'"), ({"layers": "all", "organs": "spleen"}, "lie in the liver")],
)
def test_a_request_that_cannot_be_met_is_refused(small_ct, options, fault):
    with pytest.raises(InputError, match=fault):
        segment(small_ct, **options)
