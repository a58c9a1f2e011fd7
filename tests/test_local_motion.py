"""Local estimators, against flows with a formula and against the simulator."""

import warnings
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import srlib
from srlib import datasets, metrics, simulate
from srlib.motion import local

each_estimator = pytest.mark.parametrize("name", local.ESTIMATORS)
DENSE = [name for name in local.ESTIMATORS if name != "layers"]


def waves(y, x):
    rng = np.random.default_rng(0)
    fy, fx, phase = rng.uniform(-0.8, 0.8, (3, 30, 1, 1))
    return np.cos(fy * y + fx * x + 4 * phase).sum(axis=0)


@cache
def bent():
    """Two frames of a scene with a formula, and the flow between them."""
    y, x = np.indices((51, 66))
    flow = np.array([1.3 + 0.6 * np.sin(x / 14), -2.2 + 0.6 * np.cos(y / 12)])
    return np.array([waves(y, x), waves(y - flow[0], x - flow[1])]), flow


@cache
def rippling():
    ripple = simulate.random_flow(6, (56, 56), rng=1)
    scene = datasets.photograph("camera")[::2, ::2][30:158, 70:198]
    return simulate.burst(scene, 2, ripple, psf=0.3, noise=2, rng=1)


@cache
def crossing():
    shake = simulate.random_shifts(6, rng=3)
    disc = np.clip(28 - np.hypot(*np.ogrid[-66:78, -52:92]), 0, 1)
    path = shake + np.outer(range(6), [0.4, 1.3])
    wall = simulate.Sheet(datasets.photograph("gravel", 144), shake)
    ball = simulate.Sheet(
        datasets.photograph("astronaut")[::3, ::3][:144, :144], path, disc
    )
    return simulate.layered_burst([wall, ball], 2, psf=0.3, noise=2, rng=3)


@cache
def found(name, scene):
    return local.ESTIMATORS[name](scene().frames)


def misses(motion, shot):
    return np.linalg.norm(motion.flow - shot.motion.flow, axis=1)[1:]


def resolve(shot, motion):
    warnings.filterwarnings("ignore", ".*cannot help")  # of the rigid baselines
    return srlib.super_resolve(shot.frames, 2, motion=motion).image


@pytest.mark.parametrize("name", DENSE)
def test_it_recovers_a_flow_with_a_formula(name):
    frames, flow = bent()
    motion = local.ESTIMATORS[name](frames)
    error = np.linalg.norm(motion.flow[1] - flow, axis=0)[6:-6, 6:-6]
    assert error.mean() < (0.03 if name in ("mesh", "flow") else 0.11)
    assert motion.reliability[1, 6:-6, 6:-6].mean() > 0.9


@pytest.mark.parametrize("name", DENSE)
def test_the_flow_lives_on_the_frame_and_not_on_the_reference(name):
    y, x = np.indices((64, 64))
    flow = np.array([0 * y, 9 + 0.04 * (x - 32)])  # on the other grid, 0.37 different
    motion = local.ESTIMATORS[name]([waves(y, x - flow[1]), waves(y, x)], reference=-1)
    assert abs(np.mean((motion.flow[0] - flow)[1, 6:-6, 20:-6])) < 0.04
    assert not motion.flow[1].any() and (motion.reliability[1] == 1).all()


@pytest.mark.parametrize("name", DENSE)
def test_it_sharpens_a_rippling_scene(name):
    shot = rippling()
    images = [
        srlib.bicubic(shot.frames[0], 2),
        resolve(shot, srlib.Motion(shot.motion.shifts)),
    ]
    rival = max(metrics.psnr(shot.truth, image) for image in images)
    assert metrics.psnr(shot.truth, resolve(shot, found(name, rippling))) > rival + 2.5


@each_estimator
def test_it_sharpens_a_crossing_without_ghosts(name):
    shot, motion = crossing(), found(name, crossing)
    image, enlarged = resolve(shot, motion), srlib.bicubic(shot.frames[0], 2)
    assert metrics.psnr(shot.truth, image) > metrics.psnr(shot.truth, enlarged) + 2
    swept = (
        (shot.labels[1:].any(axis=0) & (shot.labels[0] == 0)).repeat(2, 0).repeat(2, 1)
    )
    ours, plain = (metrics.rmse(shot.truth[swept], x[swept]) for x in (image, enlarged))
    # Horn and Schunck's flow smears the ball's motion over the wall beside it, by too
    # little to be noticed. A ghost would more than double the error.
    assert ours < (1.2 if name == "horn-schunck" else 1) * plain
    trust, error = motion.reliability[1:], misses(motion, shot)
    assert trust[~shot.visible[1:]].mean() < 0.15
    assert trust[shot.visible[1:] & (error < 0.1)].mean() > 0.85


def test_a_global_shift_leaves_ghosts_on_the_same_crossing():
    shot = crossing()
    image = resolve(shot, srlib.Motion(shot.motion.shifts))
    best = resolve(shot, found("flow", crossing))
    assert metrics.rmse(shot.truth, image) > 2 * metrics.rmse(shot.truth, best)


def test_the_huber_penalty_keeps_the_flow_sharper_at_an_outline():
    shot = crossing()
    square, huber = (
        misses(found(name, crossing), shot)[shot.visible[1:]].mean()
        for name in ("horn-schunck", "huber-flow")
    )
    assert huber < 0.8 * square


def test_runners_up_settle_a_repeating_pattern():
    y, x = np.indices((48, 64))
    frames = [
        np.cos(2 * np.pi * (x - s) / 6) + np.cos(y - s) + 0.05 * waves(y - s, x - s)
        for s in (0, 1)
    ]
    frames += np.random.default_rng(0).normal(0, 0.35, (2, 48, 64))
    one, several = (
        (abs(local.candidate_sets(frames, keep=keep).flow[1] - 1) > 2).mean()
        for keep in (1, 8)
    )
    assert one > 0.05 and several < one / 2


def test_features_are_not_trusted_far_from_any_corner():
    y, x = np.indices((40, 96))
    frames = [waves(y, x - s) * np.clip(8 + (s - x) / 4, 0, 1) for s in (0, 1.5)]
    trust = local.feature_flow(frames).reliability[1]
    assert trust[8:-8, 8:24].min() > 0.9 and not trust[:, 60:].any()


@each_estimator
def test_value_scale_colour_and_bad_pixels_change_little(name):
    frames, estimator = bent()[0], local.ESTIMATORS[name]
    plain = estimator(frames)
    scaled = estimator(np.stack([1e-6 * frames + 0.01] * 3, axis=-1))
    assert abs(scaled.flow - plain.flow).mean() < 0.01
    assert abs(scaled.reliability - plain.reliability).mean() < 0.02
    spoilt, mask = frames.copy(), np.ones(frames.shape, bool)
    spoilt[0, ::9, ::7], spoilt[1, 20:26, 30:36], mask[1, 20:26, 30:36] = np.nan, 1e9, 0
    before, holed = spoilt.copy(), estimator(spoilt, mask=mask)
    assert np.median(abs(holed.flow[1] - plain.flow[1])) < 0.1
    assert not holed.reliability[1, 20:26, 30:36].any()
    assert np.array_equal(spoilt, before, equal_nan=True)


@each_estimator
@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    st.tuples(st.integers(1, 3), st.integers(8, 35), st.integers(8, 35)),
    st.sampled_from(["flat", "noise", "same", "missing"]),
)
def test_any_burst_gives_a_usable_motion(name, shape, kind):
    frames = np.random.default_rng(0).normal(size=shape) * (kind != "flat")
    frames[1:] = {"same": frames[0], "missing": np.nan}.get(kind, frames[1:])
    motion = local.ESTIMATORS[name](frames)
    assert motion.flow.shape == (shape[0], 2, *shape[1:]) and not motion.flow[0].any()
    assert motion.reliability.shape == shape and (motion.reliability[0] == 1).all()
    assert 0 <= motion.reliability.min() <= motion.reliability.max() <= 1
    assert kind not in ("flat", "same") or abs(motion.flow).max() < 0.05


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("blocks", {"size": 1}, "size"),
        ("candidates", {"keep": 0}, "keep"),
        ("horn-schunck", {"smoothness": 0}, "smoothness"),
        ("huber-flow", {"threshold": np.nan}, "threshold"),
        ("features", {"radius": 1.5}, "radius"),
        ("mesh", {"stiffness": "firm"}, "stiffness"),
        ("layers", {"model": "wobbly"}, "model"),
        ("flow", {"reference": 2}, "reference"),
        ("flow", {"mask": np.indices((2, 51, 66))[0]}, "no good pixel"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        local.ESTIMATORS[name](bent()[0], **options)
