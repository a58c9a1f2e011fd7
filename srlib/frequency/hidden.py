"""Registration and restoration together, with the picture as hidden data."""

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, as_signals, check_count
from srlib.frequency._inputs import as_periodic
from srlib.model import Aliases, Motion, Result, optics, schur
from srlib.motion.stone import masked_phase
from srlib.solvers import History


def joint_em(
    frames: ArrayLike,
    factor: int,
    *,
    shifts: ArrayLike | None = None,
    psf: optics.Psf = 0,
    fill: float | None = 1.0,
    steps: int = 40,
) -> Result:
    r"""The shifts, noise and spectrum that make periodic frames likeliest, and ``x``.

    Tom and Katsaggelos register, restore and interpolate together, as described in
    section 3.5.2 of Borman and Stevenson (1998). The review gives no equations, so the
    model is ours: a Gaussian scene whose power is :math:`c / f^2`, with one unknown
    :math:`c` for each octave, and nothing at the Nyquist frequency.

    The E step finds the mean :math:`Z` and covariance :math:`C` of the blurred aliases.
    The M step renews the powers and the noise, and takes a Gauss-Newton step on each
    frame's *expected* misfit,

    .. math:: \sum_u |Y_k - a_k Z|^2 + a_k C a_k^* .

    The second term is what sets it apart from :func:`~srlib.spatial.joint_map`. Like
    any method that takes turns, it is slow if there are few frames to spare.

    Parameters
    ----------
    frames : (n, w) or (n, h, w) array
    factor : int
    shifts : (n,) or (n, d) array, optional
        The start; by default from :func:`~srlib.motion.stone.masked_phase`. The first
        frame keeps its shift.
    psf, fill
        As for :class:`~srlib.Camera`. The blur is taken as known.
    steps : int

    Examples
    --------
    >>> from srlib import datasets, frequency, simulate
    >>> z, shifts = datasets.power_law((300,), rng=0), [0, 0.3, -0.4, 0.8, 1.5, 0.1]
    >>> frames = simulate.periodic_burst(z, 2, shifts, noise=1, rng=0).frames
    >>> result = frequency.joint_em(frames, 2, fill=None)
    >>> result.motion.shifts.ravel().round(1), round(result.noise)
    (array([ 0. ,  0.3, -0.4,  0.8,  1.5,  0.1]), 1)
    """
    frames, steps = as_signals(frames), check_count(steps, "steps")
    if np.ptp(frames[0]) == 0:
        raise ValueError("the first frame is flat, so no shift can be measured from it")
    level, scale = float(frames.mean()), float(frames.std())
    start = masked_phase(frames, periodic=True).shifts if shifts is None else shifts
    aliases, frames, found = as_periodic((frames - level) / scale, start, factor)
    gain = aliases.gather(optics.otf(psf, aliases.image_shape, factor, fill))

    squared = np.sum(aliases.frequencies**2, axis=0)
    free = (squared > 0) & (aliases.frequencies > -0.5).all(axis=0)
    law = 1 / squared[free]
    octave = np.unique(np.floor(np.log2(law) / 2 + 1e-9), return_inverse=True)[1]
    power = np.where(squared > 0, 0, 1e3 * squared.size)  # the mean is all but free
    power[free], variance = law * squared.size / law.sum(), 0.1

    history = History(np.full(aliases.image_shape, level))
    for _ in range(steps):
        a, data = aliases.steering(found % 1), aliases.align(frames, found)
        # E step, with each alias in units of its prior standard deviation.
        size = (gain * np.sqrt(power)).T
        normal = size.conj()[:, :, None] * (a.conj().T @ a) * size[:, None] / variance
        doubt = np.linalg.inv(normal + np.eye(len(gain)))
        mean = np.einsum("uml,ul->mu", doubt, size.conj() * (data.T @ a.conj()))
        mean /= variance
        history(level + scale * aliases.merge(np.sqrt(power) * mean))
        # M step.
        Z, C = size.T * mean, np.einsum("um,uml,ul->ml", size, doubt, size.conj())
        ratio = (abs(mean) ** 2 + np.einsum("umm->mu", doubt).real)[free]
        power[free] *= (np.bincount(octave, ratio) / np.bincount(octave))[octave]
        residual = data - a @ Z
        misfit = np.vdot(residual, residual).real + np.vdot(a, a @ C).real
        variance = max(misfit / data.size, 1e-10)
        change = _shift_step(aliases, a, Z, C, residual)
        found = found + change - change[0]  # a shift shared by all changes nothing
    noise = scale * variance**0.5
    return Result(history.x, Motion(found), noise, np.array(history.changes))


def _shift_step(
    aliases: Aliases, a: Array, Z: Array, C: Array, residual: Array
) -> Array:
    """The Gauss-Newton step of each frame on its expected misfit: ``(n, d)``."""
    moves = (a @ schur.slopes(aliases, Z)).swapaxes(0, 1)
    turns = -2j * np.pi * aliases.factor * aliases.frequencies[..., 0] * a[:, None]
    pull = moves @ residual.conj()[..., None] - turns @ C @ a.conj()[..., None]
    curvature = moves @ moves.conj().mT + turns @ C @ turns.conj().mT
    step = np.linalg.pinv(curvature.real, rtol=1e-10) @ pull.real
    return step[..., 0].clip(-0.25, 0.25)  # the slopes hold no further
