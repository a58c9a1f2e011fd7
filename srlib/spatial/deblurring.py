"""The one deblurring step that follows every method that only fuses."""

import numpy as np

from srlib._arrays import Array
from srlib.model import Camera, Result
from srlib.model.warps import convolve
from srlib.problem import Problem
from srlib.solvers import History
from srlib.spatial import _samples


def deblur(
    problem: Problem,
    z: Array,
    *,
    noise: float | Array | None = None,
    gain: float | Array = 1.0,
) -> Array:
    r"""Recover :math:`x` from a fused picture :math:`z \approx H x` by a Wiener filter.

    .. math:: \hat X = \frac{B^* P}{|B|^2 P + \sigma_z^2}\, Z, \qquad B = G \tilde H,

    where :math:`P` is the scene's power, from ``problem.spectrum``. The mean passes
    unchanged.

    Parameters
    ----------
    problem : Problem
    z : array
        On the camera's canvas, as the result is.
    noise : float or array, optional
        Standard deviation :math:`\sigma_z` of the error in ``z``: one number, or one
        for each frequency of the canvas, laid out as by ``fftn``. The default,
        :math:`\sigma \sqrt{M^d / n}`, is what evenly spread frames would leave.
    gain : float or array
        Transfer function :math:`G` of any blur that fusion added, in the same layout.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate
    >>> from srlib.spatial.deblurring import deblur
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, psf=0.3, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion, psf=0.3)
    >>> x = problem.camera.extend(shot.truth)
    >>> metrics.rmse(x, deblur(problem, problem.camera.blur(x)), border=16) < 1
    True
    """
    camera, z = problem.camera, np.asarray(z)
    if z.shape != camera.image_shape:
        raise ValueError(
            f"z must have the canvas's shape {camera.image_shape}, not {z.shape}"
        )
    if noise is None:
        noise = problem.noise / np.sqrt(density(camera))
    if not np.all(np.asarray(noise) >= 0):
        raise ValueError("noise must be 0 or more")
    variance = problem.aliases.gather(np.broadcast_to(np.square(noise), z.shape))
    return _filter(problem, z, variance, gain)


def finish(
    problem: Problem, history: History, sharpen: bool, gain: float | Array = 1.0
) -> Result:
    """End a fusion whose latest picture is ``z``, by deblurring it if asked to.

    A misplaced sample errs by its offset times the picture's slope, and the offsets
    repeat from one frame pixel to the next. So besides noise, ``z`` holds aliases of
    its own slope. Their strength is read from how much worse than the noise it fits the
    frames, with a floor for what that misses. The constants were fitted on pictures
    that the benchmarks do not use.
    """
    if sharpen:
        z, points, aliases = history.x, _samples.points(problem), problem.aliases
        level, undo = z.mean(), np.conj(gain) / np.maximum(np.abs(gain) ** 2, 0.4)
        simulated = level + points.predict(convolve(_fade(points, z - level), undo))
        misfit = np.sum(points.weigh(problem.frames - simulated) ** 2, dtype=float)
        excess = misfit / np.sum(points.weights**2, dtype=float) - problem.noise**2
        power = abs(aliases.gather(problem.camera.otf)) ** 2
        power *= problem.spectrum.power(aliases) * np.sum(aliases.frequencies**2, 0)
        folded = power.sum(axis=0) - power
        strength = max(0.8 * excess / (folded.mean() or 1), 0.015)
        variance = problem.noise**2 / density(points) + strength * folded
        history(_filter(problem, z, variance, gain))
    return problem.result(history)


def density(camera: Camera) -> float:
    """Frame pixels for each output pixel, each counted by its weight squared."""
    return float(np.sum(camera.weights**2, dtype=float)) / float(
        np.prod(camera.shape) * camera.factor ** len(camera.shape)
    )


def _filter(problem: Problem, z: Array, variance: Array, gain: float | Array) -> Array:
    """The Wiener filter, for an error whose variance is given as blocks."""
    camera, aliases, level = problem.camera, problem.aliases, z.mean()
    blur, power = aliases.gather(gain * camera.otf), problem.spectrum.power(aliases)
    total = (abs(blur) ** 2 + 1e-12) * power + variance
    wiener = blur.conj() * power / np.where(total > 0, total, 1)
    blocks = aliases.split(_fade(camera, z - level))
    return level + aliases.merge(wiener.astype(blocks.dtype) * blocks)


def _fade(camera: Camera, z: Array) -> Array:
    """Fade the outer half of the margin to zero, so that the seam cannot ring."""
    for axis, part in enumerate(camera.window):
        if part.start:
            place = np.arange(z.shape[axis]) + 0.5
            rise = np.minimum(place, place[::-1]) / (camera.factor * part.start / 2)
            edge = np.sin(np.pi / 2 * rise.clip(0, 1), dtype=np.float32) ** 2
            z = z * edge.reshape(-1, *[1] * (z.ndim - 1 - axis))
    return z
