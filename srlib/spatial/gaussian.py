"""Gaussian priors, under which the estimate is linear in the frames."""

from collections.abc import Iterator

import numpy as np

from srlib._arrays import Array, check_count, check_size
from srlib.model import Result
from srlib.penalties import FIRST, LAPLACIAN, Differences
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver
from srlib.spatial.minimise import coverage, first_picture, run
from srlib.spatial.strength import predicted_weight


def tikhonov(
    problem: Problem,
    *,
    weight: float | None = None,
    differences: Differences = FIRST,
    start: Array | None = None,
    steps: int | None = None,
    callback: Callback = None,
) -> Result:
    r"""Minimise :math:`\|W y - A x\|^2 + \lambda \|L x\|^2` by conjugate gradients.

    This is the regularisation of section 3.9 of Borman and Stevenson (1998). It is
    equivalent to :func:`map_estimate` with a quadratic potential.

    Parameters
    ----------
    problem : Problem
    weight : float, optional
        :math:`\lambda`; by default, :func:`predicted_weight`.
    differences : Differences
        :math:`L`.
    start : array, optional
        A picture on the canvas.
    steps : int, optional
        By default, ``problem.passes``.
    callback : callable, optional

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.tikhonov(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    steps = problem.passes if steps is None else check_count(steps, "steps")
    history = History(first_picture(problem, start), callback)
    solver = QuadraticSolver(problem.camera, _stiffness(problem, differences, weight))
    solver.solve(problem.frames, history.x, steps=steps, callback=history)
    return problem.result(history)


def gauss_markov(
    problem: Problem,
    *,
    weight: float | None = None,
    start: Array | None = None,
    steps: int | None = None,
    callback: Callback = None,
) -> Result:
    """Hardie, Barnard and Armstrong's MAP estimate under a Gauss-Markov prior.

    Each pixel is expected to be near the mean of its four neighbours (section 3.5.1 of
    Borman and Stevenson). It is :func:`tikhonov` with ``differences=LAPLACIAN``, so our
    conjugate gradients are preconditioned.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.gauss_markov(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    return tikhonov(
        problem,
        weight=weight,
        differences=LAPLACIAN,
        start=start,
        steps=steps,
        callback=callback,
    )


def gauss_markov_jacobi(
    problem: Problem,
    *,
    weight: float | None = None,
    start: Array | None = None,
    steps: int = 80,
    callback: Callback = None,
) -> Result:
    """Cheeseman, Kanefsky, Kraft and Stutz's route to the same estimate.

    Jacobi's method corrects every pixel at once, each by its own share of the gradient
    (section 3.5.1 of Borman and Stevenson). Dividing by the matrix's diagonal would
    overshoot, because footprints overlap, so we divide by a bound on the row's sum.
    It converges to :func:`gauss_markov`, slowly.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.gauss_markov_jacobi(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    aliases, first = problem.aliases, first_picture(problem, start)
    stiffness = _stiffness(problem, LAPLACIAN, weight).astype(first.dtype)
    sums = coverage(problem) + stiffness.max()

    def sweeps(x: Array) -> Iterator[Array]:
        while True:
            slope = problem.gradient(x) + aliases.merge(stiffness * aliases.split(x))
            x = x - 1.5 * slope / sums
            yield x

    return run(problem, first, sweeps(first), steps, callback)


def adaptive_tikhonov(
    problem: Problem, *, steps: int = 5, callback: Callback = None
) -> Result:
    """Tikhonov's method with weights that follow the residual of each frame.

    After Hong, Kang and Katsaggelos (section 3.9 of Borman and Stevenson), and
    simplified, as the review gives no formula. After each solve, a frame whose misfit
    is above the median has its weight cut to match, and the penalty's weight is renewed
    from the noise and spectrum of the frames so weighted.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> shot.frames[4] = shot.frames[4].T  # one frame of something else
    >>> result = spatial.adaptive_tikhonov(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    given, history = problem.camera.weights, History(problem.start, callback)
    counts = np.count_nonzero(given.reshape(len(given), -1), axis=1)
    weighted = problem
    for step in range(check_count(steps, "steps")):
        if step:
            residual = problem.residual(history.x).reshape(len(given), -1)
            misfits = np.linalg.norm(residual, axis=1) / np.sqrt(counts.clip(1))
            usual = max(np.median(misfits[counts > 0]), weighted.noise / 2)
            trust = (usual / misfits.clip(usual)).reshape(-1, *[1] * history.x.ndim)
            weighted = problem.variant(weights=given * trust)
        solver = QuadraticSolver(weighted.camera, _stiffness(weighted, FIRST, None))
        history(solver.solve(problem.frames, history.x, steps=weighted.passes))
    return weighted.result(history)


def _stiffness(problem: Problem, L: Differences, weight: float | None) -> Array:
    weight = predicted_weight(problem, L) if weight is None else weight
    return check_size(weight, "weight") * L.gain(problem.aliases)
