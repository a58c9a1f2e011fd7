"""Frames that each have a blur of their own, as when the camera shakes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array
from srlib.cameras._inputs import as_grey
from srlib.cameras.views import View, measure_noise, restore
from srlib.choices import choose_motion
from srlib.job import mix_channels
from srlib.model import Camera, Motion, Result, optics
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver


def resolve_blurred(
    frames: Any,
    factor: int,
    kernels: Sequence[optics.Psf],
    *,
    motion: str | Motion = "auto",
    mask: ArrayLike | None = None,
    callback: Callback = None,
) -> Result:
    r"""Make one sharp picture from grey frames, given each frame's own blur.

    The model is :math:`y_k = D F_k H_k x`. With kernels from :func:`streak` it is the
    aperture-time model of Patti, Sezan and Tekalp for a steady translation, solved here
    by plug-and-play steps and not by their projections.

    Parameters
    ----------
    frames : (n, h, w) array
    factor : int
    kernels : sequence
        A ``psf`` for each frame: a Gaussian's width, or a kernel on the output grid.
    motion, mask
        As for :func:`srlib.super_resolve`. Frame 0 is the reference.
    callback : callable, optional
        Called after each step.

    Examples
    --------
    >>> from srlib import cameras, datasets, metrics, simulate
    >>> scene, shifts = datasets.photograph("coffee", 96), simulate.grid_shifts(2)
    >>> paths = [[0, 3], [3, 0], [2, 2], [2, -2]]
    >>> shot = cameras.effects.streaked_burst(scene, 2, shifts, paths, noise=1, rng=0)
    >>> kernels = [cameras.streak(path, 2) for path in paths]
    >>> result = cameras.resolve_blurred(shot.frames, 2, kernels, motion=shot.motion)
    >>> metrics.rmse(shot.truth, result.image) < 5
    True
    """
    values, good = as_grey(frames, factor, mask)
    if len(kernels) != len(values):
        raise ValueError(f"there are {len(values)} frames, but {len(kernels)} kernels")
    blurs = [optics.kernel(kernel, factor) for kernel in kernels]
    motion = choose_motion(motion, values, good, factor, 0)
    y, unit = mix_channels(values, good, np.ones(1))
    reach = max(max(blur.shape) for blur in blurs) // 2
    margin = -(-reach // factor) + 6
    mean = _mean_blur(blurs, reach)
    like = Problem(y, factor, motion, weights=good, psf=mean, margin=margin)
    views = []
    for k, blur in enumerate(blurs):
        one = np.s_[k : k + 1]
        moved = motion.select(one)
        camera = Camera(
            y.shape[1:], factor, moved, psf=blur, weights=good[one], margin=margin
        )
        views.append(View(camera, like.frames[one]))

    def wiener(noise: float) -> list[QuadraticSolver]:
        return [
            QuadraticSolver(like.camera, like.spectrum.stiffness(like.aliases, noise))
        ]

    # One blur for all takes the frames' differences for noise, so measure it again.
    start = like.start[None]
    noise = measure_noise(views, wiener, start, like.noise)
    history = restore(views, wiener(noise), start, noise, callback=callback)
    image = unit * like.camera.crop(history.x[0]).astype(float)
    return Result(image, motion, unit * noise, unit * np.array(history.changes))


def _mean_blur(kernels: list[Array], reach: int) -> Array:
    """One kernel that passes, at each frequency, the mean power that these do."""
    side = 4 * reach + 1
    power = np.mean([abs(fft.fft2(k, (side, side))) ** 2 for k in kernels], axis=0)
    kernel = fft.fftshift(fft.ifft2(np.sqrt(power)).real)
    return kernel[reach : side - reach, reach : side - reach]
