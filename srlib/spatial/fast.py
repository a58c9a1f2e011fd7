"""The default reconstruction: a Wiener solve, then a few plug-and-play steps."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from srlib._arrays import Array, check_count
from srlib.denoisers import sliding_dct
from srlib.model import Result
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver


def wiener(problem: Problem, *, steps: int = 10, callback: Callback = None) -> Result:
    r"""The best linear estimate for the spectrum and noise that the frames show.

    It minimises :math:`\|W y - A x\|^2 + \sigma^2 \sum |X|^2 / P`, where :math:`P` is
    the scene's power at each frequency.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 9, rng=0)
    >>> result = spatial.wiener(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    history = History(problem.start, callback)
    solver = QuadraticSolver(problem.camera, problem.stiffness)
    solver.solve(problem.frames, problem.start, steps=steps, callback=history)
    return problem.result(history)


def plug_and_play(
    problem: Problem,
    *,
    denoiser: Callable[[Array, float], Array] | None = None,
    steps: int = 8,
    callback: Callback = None,
) -> Result:
    r"""Take turns to denoise the picture and to pull it back to the frames.

    Starting from the Wiener estimate, each step (half-quadratic splitting) is

    .. math:: u = \operatorname{denoise}(x, t), \qquad
              x = \arg\min \|W y - A x\|^2 + \rho \|x - u\|^2 .

    The Wiener filter predicts its own error :math:`\epsilon`, which sets both weights:
    :math:`\rho = 0.8\, \sigma^2 / \epsilon^2`, and :math:`t` falls from
    :math:`2.7 \epsilon` to :math:`1.1 \epsilon`. Those three constants were fitted over
    factors 2 to 4, 4 to 25 frames and noise 0.5 to 10, on pictures that the benchmarks
    do not use. Last, the coarsest features go back to the Wiener estimate's, so that
    flux is kept.

    Parameters
    ----------
    problem : Problem
    denoiser : callable, optional
        ``denoiser(x, t)`` returns ``x`` without detail weaker than about ``t``. The
        default is :func:`~srlib.denoisers.sliding_dct` on 4x4 and 8x8 blocks in turn.
    steps : int
    callback : callable, optional
        Called with ``x``, on the canvas, after each step.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 9, rng=0)
    >>> result = spatial.plug_and_play(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    camera, frames = problem.camera, problem.frames
    history = History(problem.start, callback)
    solver = QuadraticSolver(camera, problem.stiffness)
    # General motion makes a step dear, and the later ones go on with the work.
    rough = 0 if camera.motion.model == "translation" else 0.04
    linear = solver.solve(
        frames, problem.start, steps=problem.passes, tolerance=rough, callback=history
    )
    x, u, variance = linear, linear, float(solver.variance.mean())
    del solver
    rho, error = 0.8 / variance, problem.noise * variance**0.5
    if rho < 0.01:  # so weak a pull would let the Wiener solve's last errors explode
        left = np.sum(problem.residual(x) ** 2) / np.sum(camera.weights**2)
        rho *= max(1, float(left) / problem.noise**2)
    fit = QuadraticSolver(camera, rho).fuse(frames, x)
    for step, t in enumerate(
        error * np.geomspace(2.7, 1.1, check_count(steps, "steps"))
    ):
        size, last = (4, 8)[step % 2], u
        u = denoiser(x, t) if denoiser else sliding_dct(x, t, size=size, turn=step)
        if step == steps - 1:  # a denoiser takes flux from faint specks: put it back
            u = u + ndimage.gaussian_filter(
                linear - u, 1.5 * camera.factor, mode="wrap"
            )
        history(u)
        if step < steps - 1:
            x = fit(rho * (u + (u - last) / 2))  # with momentum
    return problem.result(history)
