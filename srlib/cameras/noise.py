"""Frames whose noise differs widely from pixel to pixel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib.cameras._inputs import as_grey, as_lens
from srlib.cameras.views import View, restore
from srlib.choices import choose_motion
from srlib.job import mix_channels
from srlib.model import Camera, Motion, Result, optics
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver


def resolve_weighted(
    frames: Any,
    factor: int,
    weights: ArrayLike,
    *,
    psf: optics.Psf | None = None,
    motion: str | Motion = "auto",
    callback: Callback = None,
) -> Result:
    r"""Make one sharp picture from grey frames, given one over each pixel's noise.

    This minimises :math:`\|W (y - D F H x)\|^2` under the usual prior. The default
    method takes short cuts that suit a mask; this one allows weights of any range.

    Parameters
    ----------
    frames : (n, h, w) array
    factor : int
    weights : array
        From :func:`noise_weights`, or broadcast to the frames. Their scale matters.
    psf, motion
        As for :func:`srlib.super_resolve`, but the default blur is a Gaussian of 0.25.
        Frame 0 is the reference.
    callback : callable, optional
        Called after each step.

    Examples
    --------
    >>> from srlib import cameras, datasets, metrics, simulate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, rng=0)
    >>> frames = cameras.effects.expose(shot.frames, gain=0.1, read=1, rng=0)
    >>> weights = cameras.noise_weights(frames, gain=0.1, read=1)
    >>> result = cameras.resolve_weighted(frames, 2, weights, psf=0, motion=shot.motion)
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    values, good = as_grey(frames, factor, None)
    motion = choose_motion(motion, values, good, factor, 0)
    lens = as_lens(psf, factor)
    y, unit = mix_channels(values, good, np.ones(1))
    given = good * np.asarray(weights, float) * unit
    if not given.any():
        raise ValueError("no good pixel has any weight")
    camera = Camera(y.shape[1:], factor, motion, psf=lens, weights=given)
    even = Problem(y, factor, motion, psf=lens, weights=given > 0)
    # The evenly weighted camera that resembles this one, frame by frame.
    count = np.maximum(np.count_nonzero(given, axis=(1, 2)), 1)
    usual = given.sum(axis=(1, 2)) / count
    like = Camera(camera.shape, factor, motion, psf=lens, weights=(good.T * usual).T)
    linear = [QuadraticSolver(like, even.spectrum.stiffness(like.aliases, 1.0))]
    views = [View(camera, even.frames)]
    history = restore(views, linear, even.start[None], 1.0, passes=5, callback=callback)
    image = unit * camera.crop(history.x[0]).astype(float)
    return Result(image, motion, unit / usual.mean(), unit * np.array(history.changes))
