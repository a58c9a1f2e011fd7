"""The periodic frequency methods, against the simulator and against dense matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from srlib import Camera, bounds, datasets, frequency, simulate
from srlib.model import Aliases

CASES = [((12,), 2), ((7,), 3), ((5,), 1), ((6, 5), 2), ((5, 4), 3), ((3, 3), 4)]
each_case = pytest.mark.parametrize(("shape", "factor"), CASES)


def shoot(shape, factor, n=None, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    z = datasets.band_limited(rng.normal(100, 40, np.multiply(shape, factor)))
    n = n or factor ** len(shape) + 3
    burst = simulate.periodic_burst(z, factor, n, noise=noise, rng=rng)
    return z, burst.frames, burst.motion.shifts


def feed(running, frames, shifts, weights=None):
    for k, (frame, shift) in enumerate(zip(frames, shifts)):
        running.add(frame, shift, weight=1 if weights is None else weights[k])
    return running


def dense(shape, factor, shifts, **blur):
    blur = blur or {"fill": None}
    return Camera(shape, factor, shifts, periodic=True, **blur).matrix()


def solutions(frames, shifts, factor):
    aliases = Aliases(frames.shape[1:], factor)
    yield frequency.remove_aliases(frames, shifts, factor)
    yield frequency.merge_channels(frames, shifts, factor)
    yield frequency.restore_aliases(frames, shifts, factor, fill=None)
    yield feed(frequency.RecursiveLeastSquares(aliases), frames, shifts).image


@each_case
def test_noise_free_frames_are_recovered(shape, factor):
    z, frames, shifts = shoot(shape, factor)
    aliases = Aliases(shape, factor)
    total = frequency.RecursiveTotalLeastSquares(aliases, ratio=0.01)
    regularised = frequency.RegularisedRecursion(aliases, 1e-3, fill=None)
    feed(regularised, frames, shifts)
    for _ in range(100):
        regularised.recentre()
    for image in [
        *solutions(frames, shifts, factor),
        frequency.remove_aliases_total(frames, shifts, factor, ratio=0.01),
        feed(total, frames, shifts).image,
        regularised.image,
    ]:
        assert_allclose(image, z, rtol=0, atol=1e-9)


@each_case
def test_blurred_frames_are_recovered(shape, factor):
    x, _, shifts = shoot(shape, factor)
    blur = {"psf": 0.15, "fill": 0.3}
    frames = Camera(shape, factor, shifts, periodic=True, **blur).forward(x)
    found = frequency.restore_aliases(frames, shifts, factor, **blur)
    assert_allclose(found, x, rtol=0, atol=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from([(5,), (3, 5)]), st.integers(1, 14), st.integers(0, 99))
def test_all_give_the_dense_least_squares_solution(shape, n, seed):
    _, frames, shifts = shoot(shape, 3, n, noise=5, seed=seed)
    expected = np.linalg.lstsq(dense(shape, 3, shifts), frames.ravel(), 1e-10)[0]
    for image in solutions(frames, shifts, 3):
        assert_allclose(image.ravel(), expected, atol=1e-9 * abs(expected).max())


def test_a_cutoff_is_a_truncated_svd():
    _, frames, shifts = shoot((5, 3), 3, noise=5)
    matrix = dense((5, 3), 3, shifts, psf=0.3)
    inverse = np.linalg.pinv(matrix, rtol=0.1 / np.linalg.norm(matrix, 2))
    found = frequency.restore_aliases(frames, shifts, 3, psf=0.3, cutoff=0.1)
    assert_allclose(found.ravel(), inverse @ frames.ravel(), atol=1e-9)


def test_filters_are_the_closed_form_of_periodic_nonuniform_sampling():
    places, size = np.array([0, 0.2, 0.7]), 7
    t = np.arange(3 * size) / 3
    samples = (places[:, None] + np.arange(size)).ravel()
    filters = frequency.synthesis_filters((size,), -places, 3)
    for place, taps in zip(places, filters):
        others = samples[samples != place, None]
        lagrange = np.sin(np.pi * (t - others) / size)
        lagrange /= np.sin(np.pi * (place - others) / size)
        assert_allclose(taps, lagrange.prod(axis=0), atol=1e-12)


@pytest.mark.parametrize(
    ("shifts", "factor", "rank"),
    [
        ([0, 0.001, 0.5], 3, 3),
        ([0, 1, 2.5, -0.5], 3, 2),
        ([[0, 0], [0, 0.3], [0.6, 0.1], [0.6, 0.9]], 2, 4),
        ([[0, 0], [0, 0.3], [0, 0.6], [0.5, 0.1]], 2, 3),
        ([[s, s] for s in np.arange(9) / 9], 3, 5),
    ],
)
def test_solvability(shifts, factor, rank):
    found, shape = frequency.solvability(shifts, factor), (3,) * np.ndim(shifts)
    assert found.rank == rank and found.solvable == (rank == factor ** len(shape))
    assert_allclose(found.noise_gain, bounds.known_motion(shifts, factor, 1))


@each_case
@pytest.mark.parametrize("half", [False, True])
def test_the_recursions_equal_their_batch_forms_after_every_frame(shape, factor, half):
    _, frames, shifts = shoot(shape, factor, noise=5)
    shifts[1] = 1  # a frame that repeats the first one's samples
    if half and any(factor * size % 2 == 0 for size in shape):
        shape, factor = (5, 7)[: len(shape)], 3  # the two differ at the Nyquist bins
        _, frames, shifts = shoot(shape, factor, noise=5, seed=len(frames))
    aliases = Aliases(shape, factor, half=half)
    plain = frequency.RecursiveLeastSquares(aliases)
    total = frequency.RecursiveTotalLeastSquares(aliases, ratio=0.002)
    for k in range(len(frames)):
        seen = frames[: k + 1], shifts[: k + 1], factor
        for running, batch in [
            (plain, frequency.remove_aliases(*seen)),
            (total, frequency.remove_aliases_total(*seen, ratio=0.002)),
        ]:
            running.add(frames[k], shifts[k])
            assert_allclose(running.image, batch, atol=1e-9 * abs(batch).max(), rtol=0)


@pytest.mark.parametrize("memory", [1, 0.8])
def test_weights_and_memory_give_weighted_least_squares(memory):
    _, frames, shifts = shoot((3, 5), 3, 14, noise=5)
    weights = np.arange(14) % 4
    running = frequency.RecursiveLeastSquares(Aliases((3, 5), 3), memory=memory)
    w = np.repeat(weights * memory ** (np.arange(14)[::-1] / 2), 15)
    matrix = w[:, None] * dense((3, 5), 3, shifts)
    expected = np.linalg.lstsq(matrix, w * frames.ravel())[0]
    found = feed(running, frames, shifts, weights).image
    assert_allclose(found.ravel(), expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(7,), (3, 5)])
def test_the_regularised_recursion_is_iterated_tikhonov(shape):
    guess, frames, shifts = shoot(shape, 3, 6, noise=5)
    weights, aliases = np.linspace(0.5, 2, 6), Aliases(shape, 3)
    running = frequency.RegularisedRecursion(aliases, 0.1, psf=0.3, guess=guess)
    feed(running, frames, shifts, weights)
    w, x = np.repeat(weights, frames[0].size), guess.ravel()
    A = w[:, None] * dense(shape, 3, shifts, psf=0.3)
    for _ in range(3):
        pull = A.T @ (w * frames.ravel()) + 0.1 * x
        x = np.linalg.solve(A.T @ A + 0.1 * np.eye(len(x)), pull)
        assert_allclose(running.image.ravel(), x, rtol=0, atol=1e-9)
        running.recentre()


def test_total_least_squares_is_the_last_singular_vector():
    _, frames, shifts = shoot((5,), 3, 8, noise=10)
    f, ratio = np.fft.fftfreq(15, 1 / 3), 0.02
    spectrum = np.zeros(15, complex)
    for u, Y in enumerate(np.fft.fft(frames, norm="ortho").T):
        mix = np.exp(-2j * np.pi * shifts * f[u::5]) / 3**0.5
        null = np.linalg.svd(np.column_stack([mix, ratio * Y]))[2][-1].conj()
        spectrum[u::5] = -null[:-1] / (ratio * null[-1])
    found = frequency.remove_aliases_total(frames, shifts, 3, ratio=ratio)
    assert_allclose(found, np.fft.ifft(spectrum, norm="ortho").real, atol=1e-9)
    plain = frequency.remove_aliases(frames, shifts, 3)
    assert abs(found - plain).max() > 1
    assert_allclose(frequency.remove_aliases_total(frames, shifts, 3, ratio=0), plain)


def test_bad_input_is_refused():
    aliases, frames = Aliases((4,), 2), np.ones((2, 4))
    running = frequency.RecursiveLeastSquares(aliases)
    for message, call in {
        "need shifts": lambda: frequency.merge_channels(frames, [0], 2),
        "factor": lambda: frequency.solvability([0], 0),
        "size": lambda: frequency.synthesis_filters((0,), [0], 2),
        "cutoff": lambda: frequency.restore_aliases(frames, [0, 1], 2, cutoff=-1),
        "ratio": lambda: frequency.remove_aliases_total(frames, [0, 1], 2, ratio=-1),
        "memory": lambda: frequency.RecursiveLeastSquares(aliases, memory=0),
        "above 0": lambda: frequency.RegularisedRecursion(aliases, 0),
        "guess": lambda: frequency.RegularisedRecursion(aliases, 1, guess=[1]),
        "a frame must": lambda: running.add(np.ones(5), 0),
        "finite": lambda: running.add([1, 2, np.nan, 4], 0),
        "masked": lambda: running.add(np.ma.masked_equal([1, 2, 3, 4], 2), 0),
        "weight": lambda: running.add(np.ones(4), 0, weight=-1),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    assert not running.image.any()
