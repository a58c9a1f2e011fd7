"""Bursts that break common tools: the shifts must be right, or there is a warning."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from srlib import datasets, register, simulate

photograph = cache(datasets.photograph)
Y, X = np.indices((200, 200))


def shoot(scene="coffee", moves=6, side=80, noise=1):
    scene = photograph(scene, 300) if isinstance(scene, str) else scene
    shot = simulate.burst(scene, 2, moves, shape=(side, side), noise=noise, rng=0)
    return shot.frames, shot.motion.shifts


def check(frames, truth, tolerance, **options):
    found = register(frames, **options)
    assert found.shifts == pytest.approx(truth, abs=tolerance)
    assert (abs(found.shifts - truth) <= 5 * found.shift_errors + 1e-3).all()
    assert found.reliability is None
    return found


def star_field(shifts, peak, white, columns, hot):
    rng, t = np.random.default_rng(3), np.arange(96)
    places, sizes = (
        rng.uniform(-15, 110, (2, 50, 1)),
        peak * rng.uniform(0.4, 1, (50, 1)),
    )
    bells = np.exp(-((t - places - shifts[..., None, None]) ** 2) / 3)
    pattern = rng.normal(0, white, (96, 96)) + rng.normal(0, columns, 96)
    pattern += hot * rng.random((96, 96)) * (rng.random((96, 96)) < 0.004)
    frames = (sizes * bells[:, 0]).mT @ bells[:, 1] + pattern + 100
    return frames + rng.normal(0, 2, frames.shape)


def test_smooth_scene():
    check(*shoot(ndimage.gaussian_filter(photograph("coffee", 300), 12)), 0.04)


def test_fine_texture_only():
    grain = np.random.default_rng(0).normal(0, 40, (300, 300))
    moves = simulate.random_shifts(8, 10, rng=0)
    frames, truth = shoot(grain - ndimage.gaussian_filter(grain, 2), moves)
    assert register(frames).shifts == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize(
    "name, reach", [("chelsea", [20.3, -19.6]), ("gravel", [3, 62])]
)
def test_long_drifts(name, reach):
    check(*shoot(name, np.linspace(0, 1, 6)[:, None] * reach), 0.03)


def test_exact_half_pixels():
    check(*shoot(moves=[[0, 0], [0.5, 0.5], [0.5, 0], [-0.5, 1.5], [0, -0.5]]), 0.01)


def test_nan_borders_holes_and_scattered_bad_pixels():
    frames, truth = shoot()
    for k, frame in enumerate(frames):
        frame[: 2 * k + 1] = frame[:, -9 + k :] = np.nan
    mask = np.random.default_rng(0).random(frames.shape) > 0.03
    mask[:, 30:42, 30:45] = False
    frames[~mask] = 1e9
    check(frames, truth, 0.01, mask=mask)


def test_copies_are_no_new_evidence():
    (frames, truth), order = shoot(moves=4), [0, 1, 1, 0, 2, 2, 2, 3]
    found = check(frames[order], truth[order], 0.01)
    assert np.array_equal(found.shift_errors, register(frames).shift_errors[order])


def test_still_single_and_flat_bursts():
    frames, truth = shoot("gravel", np.zeros((4, 2)))
    check(frames, truth, 0.01)
    check(frames[[0, 0, 0, 0]], truth, 0)
    check(frames[:1], truth[:1], 0)
    assert check(np.ones((4, 16, 16)), truth, 0).shift_errors[1:].min() > 1


@pytest.mark.parametrize(
    "drift, white, columns, hot",
    [(0.1, 3, 3, 900), (0.4, 1, 0, 0), (0.4, 60, 0, 0), (1, 0, 15, 0), (2, 5, 5, 300)],
)
def test_fixed_pattern_over_drifting_stars(drift, white, columns, hot):
    truth = np.arange(10)[:, None] * drift * np.array([0.6, -0.8])
    check(star_field(truth, 20, white, columns, hot), truth, 0.2)


def test_a_pattern_alone_is_not_taken_for_a_still_scene():
    with pytest.warns(UserWarning, match="frames .1, 2, 3, 4, 5."):
        register(star_field(np.zeros((6, 2)), 0, 10, 0, 0))


def test_odd_frames_are_named_and_given_no_weight():
    frames, truth = shoot(moves=8)
    frames[2], frames[6] = 0, shoot("chelsea", 1)[0][0]
    frames[4] = np.random.default_rng(0).normal(100, 30, (80, 80))
    with pytest.warns(UserWarning, match=r"frames \[2, 4, 6\]") as caught:
        found = register(frames)
    odd = np.isin(np.arange(8), [2, 4, 6])
    assert len(caught) == 1 and caught[0].filename == __file__
    assert np.array_equal(found.reliability, ~odd[:, None, None])
    assert np.isinf(found.shift_errors[odd]).all() and not found.shifts[odd].any()
    assert found.shifts[~odd] == pytest.approx(truth[~odd], abs=0.01)


@pytest.mark.parametrize("contrast", [0, 1])
def test_an_odd_reference_is_an_error(contrast):
    frames, _ = shoot(moves=4)
    frames[0] = contrast * shoot("gravel", 1)[0][0]
    with pytest.raises(ValueError, match=r"frame 0.*try reference=1"):
        register(frames)


def test_a_lone_edge_leaves_one_axis_open():
    frames, truth = shoot(80 * np.tanh(X - 100.0), 4)
    with pytest.warns(UserWarning, match="uncertain"):
        found = register(frames)
    assert found.shift_errors[1:, 0].min() > 10 > 0.1 > found.shift_errors[:, 1].max()
    assert found.shifts[:, 1] == pytest.approx(truth[:, 1], abs=0.03)


def test_a_repeating_scene_is_reported():
    frames, _ = shoot(40 * np.sin(X / 3) + 40 * np.sin(Y / 3), 4)
    with pytest.warns(UserWarning, match=r"frames \[1, 2, 3\] are uncertain"):
        assert register(frames).shift_errors[1:].max(axis=1).min() > 9


def test_the_background_wins_over_a_bright_moving_object():
    frames, truth = shoot("chelsea", side=100)
    for k, frame in enumerate(frames):
        frame[20:55, 10 + 4 * k : 45 + 4 * k] = 1.5 * photograph("gravel", 70)[::2, ::2]
    assert check(frames, truth, 0.015, model="auto").model == "translation"


def test_stars_smaller_than_a_pixel_are_not_taken_for_hot_pixels():
    rng, sky = np.random.default_rng(0), np.zeros((216, 216))
    sky[*rng.integers(20, 196, (2, 50))] = 10 ** rng.uniform(3.7, 5.3, 50)
    sky = 100 + ndimage.gaussian_filter(sky, 0.8)
    shot = simulate.burst(sky, 3, 12, psf=0.2, noise=10, rng=1)
    shot.frames[:, rng.random((64, 64)) < 0.003] += 2000
    assert abs(register(shot.frames).shifts - shot.motion.shifts).max() < 0.03


@pytest.mark.parametrize(
    ("name", "factor", "n", "spoil"),
    [("text", 3, 5, "noise"), ("astronaut", 4, 16, "noise"), ("gravel", 4, 30, "blur")],
)
def test_a_few_poor_frames_do_not_move_the_others(name, factor, n, spoil):
    scene = photograph(name, 90 * factor)
    shot = simulate.burst(scene, factor, n, psf=0.1, noise=10, rng=0)
    poor = np.arange(n) % 5 == 4
    if spoil == "noise":
        shot.frames[poor] += np.random.default_rng(0).normal(
            0, 60, shot.frames[poor].shape
        )
    else:
        shot.frames[poor] = ndimage.gaussian_filter(shot.frames[poor], (0, 1.5, 1.5))
    found = register(shot.frames, factor=factor)
    miss = abs(found.shifts - shot.motion.shifts)[~poor]
    assert miss.max() < 0.06
    assert (miss <= 5 * found.shift_errors[~poor]).all()
