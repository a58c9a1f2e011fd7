"""The verdict, the screening and the checks, on bursts whose answer is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from srlib import Motion, bicubic, bounds, datasets, metrics, simulate, super_resolve


def burst(motion=12, name="coffee", factor=2, side=64, **options):
    scene = datasets.photograph(name, factor * (side + 8))
    options = {"psf": 0.2, "noise": 2, "rng": 0} | options
    return simulate.burst(scene, factor, motion, **options)


@pytest.fixture(scope="module")
def shot():
    return burst()


@pytest.fixture(scope="module")
def result(shot):
    return super_resolve(shot.frames)


def test_a_good_burst_gets_a_good_verdict(result):
    assert result.verdict.aliased and result.verdict.covered
    assert "support a factor of 2" in str(result.verdict)


def test_the_supported_factor_follows_the_data_and_not_the_request():
    frames = burst(40, "grass", 4, 40, psf=0.1, noise=0.5).frames
    assert [super_resolve(frames, M).verdict.factor for M in (2, 4)] == [4, 4]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"psf": 1.0}, "too soft"),
        ({"motion": np.zeros((12, 2))}, "close to whole pixels"),
        ({"motion": np.outer(range(8), [1, -1])}, "close to whole pixels"),
    ],
)
def test_where_it_cannot_help_it_says_so_and_invents_nothing(options, words):
    shot = burst(noise=5, **options)
    with pytest.warns(UserWarning, match=f"{words}.*cannot help"):
        result = super_resolve(shot.frames)
    assert result.verdict.factor == 1
    assert metrics.rmse(shot.truth, result.image) < metrics.rmse(
        shot.truth, bicubic(shot.frames[0], 2)
    )
    rough = [np.diff(image, 2).std() for image in (result.image, shot.truth)]
    assert rough[0] < 0.7 * rough[1]


def test_identical_frames_are_only_enlarged(shot):
    with pytest.warns(UserWarning, match="only one distinct frame"):
        result = super_resolve(shot.frames[[0, 0, 0]])
    assert_allclose(result.image, bicubic(shot.frames[0], 2), atol=1e-3)
    assert result.diagnostics.held_out is result.diagnostics.ring_correlation is None


@pytest.mark.parametrize(
    ("step", "way"), [([0, 0.37], "vertically"), ([0.37, 0], "horizontally")]
)
def test_a_pan_is_said_to_miss_one_axis(step, way):
    verdict = super_resolve(burst(np.outer(range(8), step)).frames).verdict
    assert verdict.findings["shifts"].endswith(f"{way}.") and verdict.factor == 2


def test_residuals_and_held_out_frames_come_down_to_the_noise(result):
    checks = result.diagnostics
    assert np.nanstd(checks.residuals) == pytest.approx(2, rel=0.15)
    assert 2 < checks.held_out.error < 2.6 < 3 < checks.held_out.bicubic
    assert 0 not in checks.held_out.frames
    assert_allclose(checks.weights, 1)


def test_held_out_frames_expose_wrong_motion(shot):
    rng = np.random.default_rng(0)
    wrong = Motion(shot.motion.shifts + rng.normal(0, 0.3, (12, 2)))
    with pytest.warns(UserWarning, match="cannot help"):
        assert super_resolve(shot.frames, motion=wrong).diagnostics.held_out.error > 5


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_halves_agree_further_for_a_sharper_lens():
    results = [
        super_resolve(burst(20, factor=3, psf=psf).frames, 3) for psf in (0.1, 1)
    ]
    sharp, soft = (3 * r.diagnostics.ring_correlation.cutoff() for r in results)
    assert soft < 0.65 < 0.8 < sharp


def test_the_bound_is_close_to_that_of_the_true_scene(shot, result):
    z = ndimage.uniform_filter(ndimage.gaussian_filter(shot.truth, 0.4), 2)
    true, ours = (
        bounds.cramer_rao(z, shot.motion.shifts, 2, 2),
        result.diagnostics.bound,
    )
    assert ours.rmse == pytest.approx(true.rmse, rel=0.1)
    assert ours.motion_rmse == pytest.approx(true.motion_rmse, rel=0.2)


def test_large_frames_are_checked_where_the_detail_is(monkeypatch, shot):
    monkeypatch.setattr("srlib.diagnostics.PATCH", 24)
    scene = np.full((144, 144), 100.0)
    scene[20:60, 90:130] = datasets.photograph("gravel", 40)
    frames = simulate.burst(scene, 2, 9, noise=1, rng=0).frames
    checks = super_resolve(frames).diagnostics
    rows, columns = checks.region
    assert (
        rows.start <= 7
        and rows.stop >= 25
        and columns.start <= 42 <= 60 <= columns.stop
    )
    assert checks.residuals.shape == (9, 24, 24)
    assert np.nanstd(checks.residuals) < 1.5


@pytest.mark.filterwarnings("ignore:the shifts of frames")
@pytest.mark.parametrize("how", ["noisy", "soft"])
def test_a_much_worse_frame_is_dropped_and_named(shot, result, how):
    frames = shot.frames.copy()
    if how == "noisy":
        frames[7] += np.random.default_rng(0).normal(0, 25, frames[7].shape)
    else:
        frames[7] = ndimage.gaussian_filter(frames[7], 3)
    with pytest.warns(UserWarning, match=r"frames \[7\] are much noisier or softer"):
        spoilt = super_resolve(frames)
    assert spoilt.diagnostics.weights[7] == 0
    errors = [metrics.rmse(shot.truth, each.image) for each in (spoilt, result)]
    assert errors[0] < 1.07 * errors[1]


@pytest.mark.filterwarnings("ignore:.*much noisier")
def test_a_bad_reference_is_pointed_out(shot):
    frames = shot.frames.copy()
    frames[0] += np.random.default_rng(0).normal(0, 20, frames[0].shape)
    with pytest.warns(UserWarning, match="the reference, frame 0, is unlike"):
        image = super_resolve(frames).image
    clean = bicubic(shot.frames[0], 2)
    assert metrics.rmse(shot.truth, image) < 0.8 * metrics.rmse(shot.truth, clean)


def test_hot_pixels_go_but_stars_smaller_than_a_pixel_stay():
    rng, scene = np.random.default_rng(0), 0.3 * datasets.photograph("coffee", 144)
    stars = tuple(rng.integers(16, 128, (2, 12)))
    scene[stars] += 800
    shot = simulate.burst(
        scene, 2, simulate.random_shifts(12, 3, rng=0), noise=1, rng=0
    )
    frames = shot.frames.copy()
    frames[:, 30, 5] += 200  # fixed to the sensor
    frames[0, 5, 40] += 200  # a cosmic ray in the reference
    error = super_resolve(frames, psf=0).image - shot.truth
    assert abs(error[56:66, 6:16]).max() < 15 and abs(error[6:16, 76:86]).max() < 15
    flux = 25 * ndimage.uniform_filter(error, 5)[stars[0] - 8, stars[1] - 8]
    assert abs(flux).max() < 0.15 * 800  # some rings out past the window


def test_haze_that_changes_from_frame_to_frame_is_taken_off(shot, result):
    rng = np.random.default_rng(0)
    haze = ndimage.gaussian_filter(rng.normal(size=shot.frames.shape), 14, axes=(1, 2))
    haze[0] = 0
    image = super_resolve(shot.frames + 12 * haze / haze.std()).image
    errors = [metrics.rmse(shot.truth, x) for x in (image, result.image)]
    assert errors[0] < 1.25 * errors[1]


@pytest.mark.parametrize(
    ("name", "factor", "n", "noise", "psf"),
    [("coffee", 2, 8, 3, 0.3), ("gravel", 3, 12, 1, None), ("rocket", 2, 4, 10, None)],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_uncertainty_matches_repeated_captures(name, factor, n, noise, psf):
    clean = burst(n, name, factor, 40, psf=0.3, noise=0).frames
    noisy = clean + np.random.default_rng(1).normal(0, noise, (16, *clean.shape))
    results = [super_resolve(frames, factor, psf=psf) for frames in noisy]
    spread = np.std([result.image for result in results], axis=0, ddof=1)
    assert np.median(results[0].uncertainty / spread) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("name", ["camera", "rocket"])
def test_scattered_white_pixels_cost_little_more_than_if_they_were_masked(name):
    shot = burst(16, name, side=48)
    hit = np.random.default_rng(1).random(shot.frames.shape) < 0.01
    frames = np.where(hit, 255, shot.frames)
    found, told = (super_resolve(frames, mask=mask).image for mask in (None, ~hit))
    assert metrics.rmse(shot.truth, found) < 1.4 * metrics.rmse(shot.truth, told)
