"""The shared solves against dense matrices, and the estimates of a Problem."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from test_camera import MODELS, random_motion

from srlib import (
    Camera,
    Motion,
    Problem,
    datasets,
    denoisers,
    metrics,
    simulate,
    spatial,
)
from srlib.model.overlap import cut
from srlib.solvers import QuadraticSolver


def dense_solution(camera, frames, stiffness, pull):
    A = camera.matrix()
    right = A.T @ camera.weigh(frames).ravel() + pull.ravel()
    x = np.linalg.solve(A.T @ A + stiffness * np.eye(pull.size), right)
    return x.reshape(pull.shape)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_the_solver_matches_a_dense_solve(model, periodic):
    rng, shape = np.random.default_rng(0), (5, 6)
    motion, weights = random_motion(model, shape, rng), rng.random((3, *shape))
    options = {"psf": 0.2, "periodic": periodic, "margin": 3}
    camera = Camera(shape, 2, motion, weights=weights * (weights > 0.2), **options)
    frames, pull = rng.normal(size=(3, *shape)), rng.normal(size=camera.image_shape)
    x = QuadraticSolver(camera, 0.1).solve(frames, 0 * pull, pull, steps=60)
    assert_allclose(x, dense_solution(camera, frames, 0.1, pull), atol=1e-7)


@given(factor=st.sampled_from([1, 3]), seed=st.integers(0, 999))
def test_one_fused_step_is_exact_for_periodic_frames(factor, seed):
    rng = np.random.default_rng(seed)
    shifts, weights = rng.uniform(-2, 2, (4, 2)), rng.uniform(0.2, 2, (4, 1, 1))
    camera = Camera((3, 5), factor, shifts, psf=0.2, weights=weights, periodic=True)
    frames = rng.normal(size=(4, 3, 5))
    anywhere, pull = rng.normal(size=(2, *camera.image_shape))
    solver = QuadraticSolver(camera, 0.3)
    expected = dense_solution(camera, frames, 0.3, pull)
    assert_allclose(solver.fuse(frames, anywhere)(pull), expected, atol=1e-4)
    A = camera.matrix()
    covariance = np.linalg.inv(A.T @ A + 0.3 * np.eye(pull.size))
    assert_allclose(solver.variance.mean(), np.diag(covariance).mean(), rtol=1e-5)


def test_fusing_again_converges_on_real_borders():
    rng = np.random.default_rng(0)
    camera = Camera((9,), 2, [0, 0.4, -1.3], weights=rng.random((3, 9)) > 0.2)
    frames, pull = rng.normal(size=(3, 9)), rng.normal(size=camera.image_shape)
    solver, x = QuadraticSolver(camera, 0.5), 0 * pull
    for _ in range(60):
        x = solver.fuse(frames, x)(pull)
    assert_allclose(x, dense_solution(camera, frames, 0.5, pull), atol=1e-6)


@pytest.mark.parametrize("noise", [0.5, 8])
@pytest.mark.parametrize(("factor", "n"), [(2, 16), (2, 3), (3, 5), (4, 20)])
def test_noise_is_found_with_many_frames_or_few(factor, n, noise):
    scene = datasets.photograph("coffee", 256)
    shot = simulate.burst(scene, factor, n, psf=0.3, noise=noise, rng=n)
    found = Problem(shot.frames, factor, shot.motion, psf=0.3).noise
    assert found == pytest.approx(noise, rel=0.15)


@pytest.mark.parametrize("model", MODELS)
def test_noise_is_found_through_holes_and_any_motion(model):
    rng, scene = np.random.default_rng(0), datasets.photograph("chelsea", 160)
    motion = random_motion(model, (60, 60), rng, n=10)
    shot = simulate.burst(scene, 2, motion, shape=(60, 60), noise=3, rng=rng)
    frames = np.where(rng.random(shot.frames.shape) < 0.2, np.nan, shot.frames)
    assert Problem(frames, 2, motion).noise == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("spread", [0, 0.7])
def test_weights_in_any_unit_and_of_any_spread_are_handled(spread):
    rng = np.random.default_rng(0)
    shot = simulate.burst(datasets.photograph("coffee", 160), 2, 12, rng=rng)
    noise = 3 * np.exp(rng.normal(0, spread, shot.frames.shape))
    frames = rng.normal(shot.frames, noise)
    weighted = Problem(frames, 2, shot.motion, weights=1 / noise)
    assert weighted.noise == pytest.approx(1, rel=0.25)
    errors = [
        metrics.rmse(shot.truth, spatial.plug_and_play(problem).image)
        for problem in (weighted, Problem(frames, 2, shot.motion))
    ]
    assert errors[0] < 1.01 * errors[1]


def test_the_fit_recovers_a_known_spectrum_and_blur():
    scene = datasets.power_law((400, 400), 2.0, rng=0)
    shot = simulate.burst(scene, 2, 12, psf=0.5, noise=0.3, rng=0)
    fit = Problem(shot.frames, 2, shot.motion).spectrum
    assert fit.exponent == pytest.approx(2, abs=0.15)
    assert fit.softness == pytest.approx(0.5, abs=0.03)


def test_the_fit_settles_on_soft_frames_with_no_noise():
    page = datasets.printed_page(120)
    shots = [simulate.burst(page, 3, 13, psf=0.6, noise=0, rng=k) for k in range(8)]
    fits = [Problem(shot.frames, 3, shot.motion).spectrum for shot in shots]
    assert np.ptp([fit.softness for fit in fits]) < 0.08  # one scene, one lens


@pytest.mark.parametrize("model", MODELS)
def test_cropped_motion_points_at_the_same_places(model):
    motion = random_motion(model, (20, 24), np.random.default_rng(0))
    corners, origin = np.array([[3, 4], [1, 7], [5, 0]]), np.array([2, 5])
    part = motion.cropped(corners, origin, (8, 9))
    for axis in (0, 1):
        whole = [motion.positions(k, (20, 24))[axis] for k in range(3)]
        places = [part.positions(k, (8, 9))[axis] + origin[axis] for k in range(3)]
        assert_allclose(places, cut(whole, corners, (8, 9)), atol=1e-10)


@pytest.mark.parametrize("size", [4, 8])
def test_the_denoiser_removes_noise_and_keeps_edges(size):
    truth = datasets.siemens_star(75, spokes=5)[:, :70]
    noisy = truth + np.random.default_rng(0).normal(0, 10, truth.shape)
    assert metrics.rmse(truth, denoisers.sliding_dct(noisy, 25, size=size)) < 5.5
    assert_allclose(denoisers.sliding_dct(noisy, 1e-3, size=size), noisy, atol=1e-2)


def test_the_denoiser_takes_integers_and_a_threshold_of_zero():
    picture = np.random.default_rng(0).integers(0, 4, (16, 16), np.uint8)
    wanted = denoisers.sliding_dct(picture.astype(float), 0.9)
    assert np.array_equal(denoisers.sliding_dct(picture, 0.9), wanted)
    assert np.array_equal(denoisers.sliding_dct(picture, 0), picture)


def test_a_variant_keeps_the_canvas_and_counts_reliability_once():
    motion = Motion(np.array([[0, 0], [0.5, 0]]), reliability=np.full((2, 1, 1), 0.5))
    problem = Problem(np.ones((2, 12, 12)), 2, motion, psf=1.5, fill=0.5)
    camera = problem.variant(psf=0).camera
    assert (camera.image_shape, camera.fill) == (problem.camera.image_shape, 0.5)
    assert camera.psf.size == 1
    assert np.all(camera.weights == 0.5)
