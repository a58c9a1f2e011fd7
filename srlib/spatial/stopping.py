"""Where an iteration with no prior should start, and when it should stop."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from srlib._arrays import Array, check_count
from srlib.model import Camera
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver
from srlib.spatial.minimise import first_picture

SMOOTHING = 0.4  # frame pixels


def smooth_start(problem: Problem) -> Array:
    """``problem.start``, blurred by a Gaussian of 0.4 frame pixels.

    With a sharp lens and bunched shifts, ``problem.start`` shows the outlines of the
    frame pixels. The frames cannot see those steps, so a method with no prior would
    never remove them.

    Examples
    --------
    >>> from srlib import Problem
    >>> from srlib.spatial.stopping import smooth_start
    >>> problem = Problem([[0, 0, 9, 9]], 2, [0], periodic=True)
    >>> smooth_start(problem)[2:6].round()
    array([0., 2., 7., 9.])
    """
    camera = problem.camera
    mode = "wrap" if camera.periodic else "nearest"
    return ndimage.gaussian_filter(problem.start, SMOOTHING * camera.factor, mode=mode)


def discrepancy(problem: Problem) -> float:
    r"""The norm of ``problem.residual(x)`` below which ``x`` is fitting the noise.

    The true picture would leave :math:`\sigma \sqrt m` in :math:`m` frame pixels, but
    stopping there gives a soft picture, since even the best estimate absorbs some
    noise. This is :math:`\sigma \sqrt{m - q}`, the Wiener estimate's expected residual,
    where :math:`q` counts the patterns that the frames show above the noise.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate
    >>> from srlib.spatial.stopping import discrepancy
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 16, noise=2, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion, noise=2)
    >>> round(discrepancy(problem) / shot.frames.size**0.5, 1)
    1.9
    """
    camera = problem.camera
    unseen = problem.stiffness * QuadraticSolver(camera, problem.stiffness).variance
    seen = np.average(1 - unseen.mean(axis=0), weights=problem.aliases.multiplicity)
    patterns = seen * np.prod(camera.shape) * len(unseen)
    pixels = np.sum((camera.weights / camera.weights.max()) ** 2, dtype=float)
    return problem.noise * float(np.sqrt(max(pixels - patterns, 0.01 * pixels)))


def iterate(
    problem: Problem,
    x: Array,
    update: Callable[[Array, Array], Array],
    *,
    steps: int,
    stop: bool = True,
    camera: Camera | None = None,
    callback: Callback = None,
) -> History:
    """Repeat ``x = update(x, residual)``, at least once and at most ``steps`` times.

    If ``stop`` is true, it ends once the weighted residual has fallen to the
    :func:`discrepancy`. Frames are simulated by ``camera``, by default the problem's.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate
    >>> from srlib.spatial.stopping import iterate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 4, noise=9, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion)
    >>> def update(x, residual):
    ...     return x + problem.camera.adjoint(residual)
    >>> len(iterate(problem, problem.start, update, steps=99).changes) < 9
    True
    """
    camera, x = camera or problem.camera, first_picture(problem, x)
    history, enough = History(x, callback), discrepancy(problem) if stop else -1
    for step in range(check_count(steps, "steps")):
        residual = camera.weights * (problem.frames - camera.predict(history.x))
        if step and np.sum(residual**2, dtype=float) ** 0.5 <= enough:
            break
        history(update(history.x, residual))
    return history
