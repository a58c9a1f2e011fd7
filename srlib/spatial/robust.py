"""A data term that outliers cannot dominate."""

import numpy as np

from srlib._arrays import Array, check_size
from srlib.model import Result
from srlib.penalties import Absolute, Penalty, bilateral
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver
from srlib.spatial.minimise import admm, first_picture, run
from srlib.spatial.strength import matching_weight


def bilateral_tv(
    problem: Problem,
    *,
    weight: float | None = None,
    reach: int = 2,
    decay: float = 0.5,
    start: Array | None = None,
    steps: int = 15,
    callback: Callback = None,
) -> Result:
    r"""Farsiu, Robinson, Elad and Milanfar's robust estimate.

    .. math:: \hat x = \arg\min \|W y - A x\|_1
              + \lambda \sum_{l, m} \alpha^{|l| + |m|} \|x - S_{l,m}\, x\|_1

    :math:`S_{l,m}` shifts by whole pixels, and each pair of pixels counts once. The
    cost is theirs; they use steepest descent, and we use ADMM.

    Parameters
    ----------
    problem : Problem
    weight : float, optional
        :math:`\lambda`. The default, like the default start and the result's noise,
        comes from the frames with their outliers replaced.
    reach : int
        The largest :math:`|l|` and :math:`|m|`.
    decay : float
        :math:`\alpha`.
    start : array, optional
    steps : int
    callback : callable, optional

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 16, noise=2, rng=0)
    >>> shot.frames[3, 10:20, 10:20] = 255
    >>> result = spatial.bilateral_tv(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3.5
    True
    """
    penalty = Penalty(Absolute(), bilateral(reach, decay))
    clean, x = without_outliers(problem)
    # Scaled by 2 * noise, the absolute residual pulls about as hard as the squared one.
    scale = 2 * clean.noise
    if weight is None:
        weight = matching_weight(clean, penalty, 0.4) / scale
    x = x if start is None else first_picture(problem, start)

    def loss(v: Array) -> Array:
        return v * Absolute().keep(abs(v), scale)

    weight = scale * check_size(weight, "weight")
    pictures = admm(clean, penalty, weight, x, loss, problem.frames)
    return run(clean, x, pictures, steps, callback)


def without_outliers(problem: Problem) -> tuple[Problem, Array]:
    """The problem with wild pixels replaced by predictions, and its Wiener picture.

    Outliers inflate the estimated noise, and a prior matched to that would smooth far
    too much. A pixel is wild if its residual is over four robust standard deviations.
    """
    clean, x, used = problem, problem.start, problem.camera.weights > 0
    for _ in range(6):
        solver = QuadraticSolver(clean.camera, clean.stiffness)
        x = solver.solve(clean.frames, x, steps=clean.passes)
        sizes = abs(problem.residual(x))
        wild = sizes > 4 * max(1.48 * float(np.median(sizes[used])), clean.noise / 2)
        left = clean.residual(x)
        if np.sum(left[wild] ** 2) <= 0.02 * np.sum(left**2):
            break
        frames = np.where(wild, problem.camera.predict(x), problem.frames)
        clean = problem.variant(frames=frames)
    return clean, x
