import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.learning.maps import whole_scan_maps
from LiverACMLib.scan.interpolate import interpolate
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.parallel import using_threads
from LiverACMLib.stages.organs.hierarchy import SIZES_MM
from LiverACMLib.stages.organs.monogenic import edge_cue
from LiverACMLib.stages.organs.prepare import diffused, equalised, prepare
from LiverACMLib.stages.organs.supervoxels import find_supervoxels, touching
from Testing.phantoms import ball, noise, torso, volume


@pytest.mark.parametrize("spacing", [1.5, 3.0])
def test_the_prepared_image_is_isotropic_cropped_and_windowed(spacing):
    scan = OrientedScan(sitk.ConstantPad(torso(0)[0], [0, 0, 0], [0, 40, 0], -1000))
    image = prepare(scan, whole_scan_maps(scan), spacing, (0, 150))
    assert image.grid.spacing == pytest.approx([spacing] * 3)
    assert image.grid.shape[1] * spacing == pytest.approx(230, abs=15)
    fat, liver, spine = interpolate(image, np.array([(94, 60, 138), (104, 105, 90), (94, 172, 138)]).T)[0]
    assert (fat, spine) == (0, 255)
    assert 100 < liver < 255


def test_equalising_spreads_the_window_evenly_whatever_lies_outside_it():
    tissue = np.random.default_rng(0).normal(120, 15, (20, 20, 20)).astype(np.uint8)
    spread = equalised(volume(np.pad(tissue, 9)), 50, 200).voxels
    assert np.quantile(spread[9:-9, 9:-9, 9:-9], [0.25, 0.5, 0.75]) == pytest.approx([64, 128, 191], abs=6)
    assert spread[0].max() == 0


def test_diffusion_removes_noise_and_keeps_an_edge():
    step = np.where(np.arange(20) < 10, 60, 180) + np.random.default_rng(0).normal(0, 6, (20, 20, 20))
    smooth = diffused(volume(step.astype(np.uint8))).voxels
    assert smooth[..., :9].std() < 2
    assert smooth[..., 10].mean() - smooth[..., 9].mean() > 112


@pytest.mark.parametrize("axis", range(3))
def test_the_phase_of_a_wave_is_its_own_at_any_contrast(axis):
    wave = np.cos(2 * np.pi * np.indices((56, 56, 56))[axis] * 3 / 21)
    for contrast in 25, 120:
        cue = edge_cue(volume(np.rint(128 + contrast * wave).astype(np.uint8), 3.0)).voxels
        assert np.abs((cue - 128.0) / 127 - wave)[14:-14, 14:-14, 14:-14].max() < 0.08


@pytest.mark.parametrize(("size_mm", "count"), list(zip(SIZES_MM, [5_000, 10_000, 20_000, 30_000], strict=True)))
def test_a_trunk_has_the_papers_number_and_half_a_trunk_half(size_mm, count):
    for slices, share in (108, 1), (54, 0.5):
        image = volume(noise((slices, 44, 67)) // 32, 5.0)
        assert len(find_supervoxels(image, image, size_mm).sizes) == pytest.approx(share * count, rel=0.06)


def test_the_edge_cue_makes_supervoxels_follow_an_edge_too_faint_for_intensity():
    organ = ball(42, spacing=3.0, side=48)
    image = organ.with_voxels(organ.voxels // 40 + np.uint8(100))

    def misplaced(phase):
        found = find_supervoxels(image, phase, 20.0)
        return (found.shares(organ.with_voxels(organ.voxels // 255), 2).min(axis=1) * found.sizes).sum()

    assert misplaced(edge_cue(image)) < 0.85 * misplaced(image.with_voxels(0 * image.voxels))


@given(st.tuples(*[st.integers(1, 14)] * 3), st.integers(0, 99))
def test_sizes_centres_and_neighbours_are_those_of_the_voxels(shape, seed):
    image = volume(noise(shape, seed), 3.0)
    found = find_supervoxels(image, image, 11.0)
    with using_threads(3):
        assert np.array_equal(find_supervoxels(image, image, 11.0).numbers.voxels, found.numbers.voxels)
    found = found.only(np.arange(len(found.sizes)) % 5 != 1)
    numbers = found.numbers.voxels
    for number, (size, centre) in enumerate(zip(found.sizes, found.centres.T, strict=True)):
        assert size == np.sum(numbers == number)
        assert centre == pytest.approx(np.argwhere(numbers == number).mean(axis=0))
    pairs = {
        (min(a, b), max(a, b))
        for turned in (numbers, numbers.swapaxes(0, 1), numbers.swapaxes(0, 2))
        for a, b in zip(turned[1:].ravel(), turned[:-1].ravel(), strict=True)
        if a != b and min(a, b) >= 0
    }
    assert sorted(map(tuple, touching(found).T)) == sorted(pairs)
    assert np.array_equal(
        found.commonest(found.paint(np.arange(len(found.sizes)) % 3)), np.arange(len(found.sizes)) % 3
    )
