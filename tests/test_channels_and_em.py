"""Generalised sampling and joint EM, against dense matrices and SciPy's optimiser."""

import numpy as np
import pytest
from scipy import linalg, optimize

from srlib import Camera, datasets, frequency, metrics, simulate


@pytest.mark.parametrize("n", [2, 7])
@pytest.mark.parametrize(("shape", "factor"), [((5,), 3), ((4,), 2), ((3, 4), 2)])
def test_generalised_sampling_is_dense_least_squares(shape, factor, n):
    rng, size = np.random.default_rng(0), tuple(factor * side for side in shape)
    frames, kernels = rng.normal(size=(n, *shape)), rng.normal(size=(n, *size))
    axes, kept = tuple(range(1, len(size) + 1)), [slice(0, None, factor)] * len(size)
    columns = [np.roll(kernels, at, axes)[:, *kept].ravel() for at in np.ndindex(size)]
    expected = np.linalg.lstsq(np.transpose(columns), frames.ravel())[0]
    found = frequency.generalised_sampling(frames, kernels, factor)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-9)


def test_values_and_slopes_at_half_the_rate_give_the_signal():
    turn = 2 * np.pi * np.arange(14) / 14
    signal = np.cos(5 * turn) + np.sin(2 * turn)  # aliases of each other
    slope = -5 * np.sin(5 * turn) + 2 * np.cos(2 * turn)
    kernels = [np.eye(14)[0], np.fft.irfft(1j * np.arange(8))]
    found = frequency.generalised_sampling([signal[::2], slope[::2]], kernels, 2)
    np.testing.assert_allclose(found, signal, atol=1e-9)


def test_joint_em_reaches_the_maximum_of_the_dense_likelihood():
    N, shifts = 45, np.array([0, 0.2, 0.45, 0.6, 0.8, 0.35])
    blur = {"psf": [1, 6, 1], "fill": None}
    x = datasets.power_law((N,), rng=1)
    y = Camera((15,), 3, shifts, periodic=True, **blur).forward(x).ravel()
    y += np.random.default_rng(0).normal(0, 0.2 * y.std(), y.shape)
    f = np.fft.rfftfreq(N)
    octave, H = np.floor(-np.log2(f[1:])).astype(int) - 1, 6 + 2 * np.cos(2 * np.pi * f)

    def model(theta):
        gains = H / 8 * np.exp(-6j * np.pi * np.outer([0, *theta[:5]], f))
        A = np.vstack([linalg.circulant(h)[::3] for h in np.fft.irfft(gains, N)])
        power = [1e3 * N * y.var(), *np.exp(theta[6:])[octave] / f[1:] ** 2]
        cross = linalg.circulant(np.fft.irfft(power, N)) @ A.T
        return cross, A @ cross + np.exp(2 * theta[5]) * np.eye(len(y))

    def cost(theta):
        K = model(theta)[1]
        return np.linalg.slogdet(K)[1] + centred @ np.linalg.solve(K, centred)

    centred = y - y.mean()
    first = [*shifts[1:], np.log(0.2 * y.std()), *[np.log(y.var() / 100)] * 5]
    best = optimize.minimize(cost, first, jac="3-point", options={"gtol": 1e-4}).x
    cross, K = model(best)
    result = frequency.joint_em(y.reshape(6, 15), 3, shifts=shifts, steps=600, **blur)
    assert abs(best[:5] - shifts[1:]).max() > 0.01  # so the start is not the answer
    np.testing.assert_allclose(result.motion.shifts[1:, 0], best[:5], atol=1e-4)
    assert result.noise == pytest.approx(np.exp(best[5]), rel=1e-3)
    expected = y.mean() + cross @ np.linalg.solve(K, centred)
    np.testing.assert_allclose(result.image, expected, atol=1e-3 * x.std())


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-3, 50)])
def test_joint_em_repairs_the_shifts_of_a_picture(scale, offset):
    z = datasets.power_law((48, 54), 3, rng=0)
    shot = simulate.periodic_burst(z, 2, 12, noise=0.05 * z.std(), rng=1)
    truth, frames = shot.motion.shifts, scale * shot.frames + offset
    rough = np.round(2 * truth) / 2
    result = frequency.joint_em(frames, 2, shifts=rough, fill=None)
    assert abs(result.motion.shifts - truth).max() < 0.03 < abs(rough - truth).mean()
    assert result.noise / scale == pytest.approx(0.05 * z.std(), rel=0.05)
    told = frequency.remove_aliases(shot.frames, truth, 2)
    error = metrics.rmse(z, (result.image - offset) / scale)
    assert error < 1.1 * metrics.rmse(z, told)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="kernels must have shape"):
        frequency.generalised_sampling(np.ones((2, 4)), np.ones((2, 4)), 2)
    with pytest.raises(ValueError, match="flat"):
        frequency.joint_em(np.ones((5, 16)), 2)
    with pytest.raises(ValueError, match="need shifts of shape"):
        frequency.joint_em(np.eye(5), 2, shifts=[0, 0.5])
