"""Filters that keep one sharp picture, move it on, and correct it with each frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array, as_finite, check_count, check_memory, check_size
from srlib.model import Camera, optics
from srlib.problem import Problem
from srlib.resize import bicubic
from srlib.solvers import QuadraticSolver
from srlib.video._inputs import checked
from srlib.video._links import link


@dataclass(frozen=True, eq=False)
class Belief:
    """A Gaussian belief about a sharp frame, with its pixels in one vector.

    Attributes
    ----------
    mean : (N,) array
    covariance : (N, N) array

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import video
    >>> one, prior = np.eye(1), video.Belief(np.zeros(1), np.eye(1))
    >>> (after,) = video.exact_kalman([[6]], one, [], prior=prior, change=one, noise=1)
    >>> after.mean, after.covariance
    (array([3.]), array([[0.5]]))
    """

    mean: Array = field(repr=False)
    covariance: Array = field(repr=False)


def exact_kalman(
    frames: Iterable[ArrayLike],
    camera: ArrayLike,
    warps: Iterable[ArrayLike],
    *,
    prior: Belief,
    change: ArrayLike,
    noise: float,
) -> Iterator[Belief]:
    r"""The Kalman filter with dense matrices, for scenes of a few hundred pixels.

    The model (section 3.8 of the review) is :math:`x_k = G_k x_{k-1} + w_k` and
    :math:`y_k = B x_k + e_k`. Each belief is the exact posterior of :math:`x_k`, given
    frames 0 to :math:`k`.

    Parameters
    ----------
    frames : iterable of arrays
    camera : (m, N) array
        :math:`B`, such as :meth:`srlib.Camera.matrix` gives for one frame.
    warps : iterable of (N, N) arrays
        :math:`G_1, G_2, \dots`, one fewer than the frames.
    prior : Belief
        About :math:`x_0`, before any frame is seen.
    change : (N, N) array
        The covariance of :math:`w_k`.
    noise : float
        The standard deviation of :math:`e_k`.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import video
    >>> one, prior = np.eye(1), video.Belief(np.zeros(1), np.eye(1))
    >>> beliefs = video.exact_kalman(
    ...     [[6], [6]], one, [one], prior=prior, change=0 * one, noise=1
    ... )
    >>> [belief.mean.round(6).item() for belief in beliefs]
    [3.0, 4.0]
    """
    check_size(noise, "noise")
    B, Q, moves = as_finite(camera, "camera"), as_finite(change, "change"), iter(warps)
    x, C = prior.mean, prior.covariance
    if not Q.shape == np.shape(C) == (len(x),) * 2 or B.shape[1:] != (len(x),):
        raise ValueError(f"camera, change and prior must all be for {len(x)} pixels")
    for k, frame in enumerate(frames):
        if k:
            G = np.asarray(next(moves, ()))
            if G.shape != Q.shape:
                raise ValueError(f"frame {k} needs a warp of shape {Q.shape}")
            x, C = G @ x, G @ C @ G.T + Q
        gain = np.linalg.solve(B @ C @ B.T + noise**2 * np.eye(len(B)), B @ C).T
        x = x + gain @ (as_finite(frame, "a frame").ravel() - B @ x)
        C = C - gain @ B @ C
        yield Belief(x, C)


def kalman(
    frames: Iterable[Any],
    factor: int = 2,
    *,
    psf: optics.Psf = 0,
    noise: float | None = None,
    change: float = 0.01,
) -> Iterator[Array]:
    r"""Yield sharp frames from a Kalman filter that keeps one variance a frequency.

    This simplifies :func:`exact_kalman` by dropping the covariances between
    frequencies. The approximation is ours, not the reduced-order model of Patti, Tekalp
    and Sezan. The variances :math:`C` relax towards the scene's power :math:`P` as
    :math:`C \leftarrow (1 - q) C + q P`, and each frame then lowers them. Where the
    motion fails, the prediction is replaced by the new frame's own Wiener estimate.
    A cut restarts the filter. No later frame is used.

    Parameters
    ----------
    frames : iterable of (h, w) arrays
        Grey, with no bad pixels.
    factor : int
    psf : float or array
        As for :class:`~srlib.Camera`.
    noise : float, optional
        By default it is estimated, roughly, from the first frame of each shot.
    change : float
        :math:`q`: the share of the scene's power that is new in each frame.

    Examples
    --------
    >>> from srlib import datasets, simulate, video
    >>> shot = simulate.burst(datasets.photograph("gravel", 80), 2, 2, noise=1, rng=0)
    >>> [image.shape for image in video.kalman(shot.frames, 2, noise=1)]
    [(64, 64), (64, 64)]
    """
    if not 0 < change <= 1:
        raise ValueError(f"change must be above 0 and at most 1, not {change}")
    x = doubt = np.zeros(0)
    for frame, camera, warp in _follow(frames, factor, psf):
        if warp is None:
            problem = Problem(frame[None], factor, [[0, 0]], psf=psf, noise=noise)
            power = 1 / np.maximum(problem.stiffness, 1e-6)  # over the noise's
            solver = alone = QuadraticSolver(camera, 1 / power)
        fresh = camera.extend(bicubic(frame, factor))
        fresh = alone.fuse(frame[None], fresh)(0 * fresh)
        if warp is None:
            x = fresh
        else:
            x = _predict(warp, x, fresh)
            solver = QuadraticSolver(camera, 1 / (doubt + change * (power - doubt)))
            x = x + solver.precondition(camera.adjoint(frame - camera.predict(x)))
        doubt = solver.variance.clip(1e-9)
        yield np.array(camera.crop(x))


def lms(
    frames: Iterable[Any],
    factor: int = 2,
    *,
    psf: optics.Psf = 0,
    weight: float = 0.02,
    steps: int = 2,
) -> Iterator[Array]:
    r"""Yield sharp frames from Elad and Feuer's least-mean-squares filter.

    The last picture is moved on, and takes a few gradient steps towards the new frame:

    .. math:: x \leftarrow x + \frac{M^2 B^T (y_k - B x) + \lambda \nabla^2 x}
              {1 + 8 \lambda} .

    There is no covariance, and no estimate of the noise. The review (section 3.8) gives
    no equations, so the step size and the smoothness term are ours. Where the motion
    fails, and after a cut, the picture restarts from the enlarged frame.

    Parameters
    ----------
    frames : iterable of (h, w) arrays
        Grey, with no bad pixels.
    factor : int
    psf : float or array
    weight : float
        :math:`\lambda`. Raise it for noisy frames.
    steps : int
        Gradient steps for each frame.

    Examples
    --------
    >>> from srlib import datasets, simulate, video
    >>> shot = simulate.burst(datasets.photograph("gravel", 80), 2, 2, noise=1, rng=0)
    >>> [image.shape for image in video.lms(shot.frames, 2)]
    [(64, 64), (64, 64)]
    """
    check_size(weight, "weight", zero=True)
    x, steps = np.zeros(0), check_count(steps, "steps")
    for frame, camera, warp in _follow(frames, factor, psf):
        fresh = camera.extend(bicubic(frame, factor))
        x = fresh if warp is None else _predict(warp, x, fresh)
        for _ in range(steps):
            pull = factor**2 * camera.adjoint(frame - camera.predict(x))
            x = x + (pull + weight * ndimage.laplace(x)) / (1 + 8 * weight)
        yield np.array(camera.crop(x))


def _follow(
    frames: Iterable[Any], factor: int, psf: optics.Psf
) -> Iterator[tuple[Array, Camera, Camera | None]]:
    """Each frame, its camera, and the warp that leads to it unless it starts a shot."""
    check_memory((), factor)
    camera = last = None
    for frame in checked(frames, plain=True):
        camera = camera or Camera(frame.shape, factor, [[0, 0]], psf=psf)
        yield frame, camera, None if last is None else link(last, frame, camera)
        last = frame


def _predict(warp: Camera, x: Array, fresh: Array) -> Array:
    """The last picture moved on, or ``fresh`` where the motion cannot be trusted."""
    return fresh + warp.weights[0] * (warp.predict(x)[0] - fresh)
