"""Priors that smooth away noise but charge little for an edge.

Thresholds are in the frames' units. Their defaults, and those of the weights, are
multiples of what the best Gaussian prior implies. The multiples were fitted over
factors 2 to 4, 4 to 25 frames and noise 0.5 to 8, on pictures that the benchmarks do
not use. The other options are those of :func:`~srlib.spatial.map_estimate`.
"""

from collections.abc import Iterator

import numpy as np

from srlib._arrays import Array, check_count, check_reference, check_size
from srlib.model import Result
from srlib.penalties import NEIGHBOURS, SECOND, Absolute, Huber, Penalty, Power
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver
from srlib.spatial.minimise import admm, first_picture, map_estimate, run
from srlib.spatial.strength import matching_weight, typical_difference


def total_variation(
    problem: Problem,
    *,
    weight: float | None = None,
    start: Array | None = None,
    steps: int = 12,
    callback: Callback = None,
) -> Result:
    r"""Minimise :math:`\|W y - A x\|^2 + \lambda \sum |\nabla x|` by ADMM.

    This is Rudin, Osher and Fatemi's penalty: the length of the gradient at each pixel,
    here from the differences to all four neighbours. It is the limit of Huber's, on
    those differences, as the threshold falls to zero.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.total_variation(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3.5
    True
    """
    penalty = Penalty(Absolute(), NEIGHBOURS, isotropic=True)
    weight = matching_weight(problem, penalty, 1.0) if weight is None else weight
    return map_estimate(
        problem, penalty, weight=weight, start=start, steps=steps, callback=callback
    )


def huber(
    problem: Problem,
    *,
    threshold: float | None = None,
    weight: float | None = None,
    centre: int | None = None,
    start: Array | None = None,
    steps: int = 15,
    callback: Callback = None,
) -> Result:
    """Schultz and Stevenson's estimate: Huber's penalty on four second differences.

    With ``centre``, the index of a frame, it is their estimator for video, rebuilt
    from the account by Borman and Stevenson (1998). That frame is matched exactly,
    noise and all, and the squared residual of frame ``k`` is divided by
    ``abs(k - centre)``. They reach the minimum by gradient projection, and we by ADMM.
    Without ``centre`` all frames count alike, which is better unless the frames are
    nearly free of noise.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=1, rng=0)
    >>> image = spatial.huber(Problem(shot.frames, 2, shot.motion), centre=0).image
    >>> means = image.reshape(40, 2, 40, 2).mean(axis=(1, 3))
    >>> bool(abs(means - shot.frames[0]).max() < 1e-3)
    True
    """
    if threshold is None:
        threshold = 0.12 * typical_difference(problem, SECOND)
    penalty = Penalty(Huber(threshold), SECOND)
    weight = matching_weight(problem, penalty, 0.45) if weight is None else weight
    if centre is None:
        return map_estimate(
            problem, penalty, weight=weight, start=start, steps=steps, callback=callback
        )
    count, first = len(problem.frames), first_picture(problem, start)
    gaps = abs(np.arange(count) - check_reference(centre, count))
    gaps = gaps.reshape(-1, *[1] * first.ndim).astype(first.dtype)
    only = problem.camera.weights * (gaps == 0)
    if not only.any():
        raise ValueError(f"the centre, frame {centre}, has no good pixel")
    # A slight pull towards x makes each solve a projection on to the constraint.
    nearest = QuadraticSolver(problem.variant(weights=only).camera, 1e-5)

    def pictures(weight: float, steps: int) -> Iterator[Array]:
        loop = admm(problem, penalty, weight, first, lambda v: v * gaps / (1 + gaps))
        yield from (next(loop) for _ in range(steps - 1))
        x = next(loop)
        for _ in range(4):
            x = nearest.solve(problem.frames, x, 1e-5 * x, steps=10)
        yield x

    loop = pictures(check_size(weight, "weight"), check_count(steps, "steps"))
    return run(problem, first, loop, steps, callback)


def generalised_gaussian(
    problem: Problem,
    *,
    exponent: float = 1.2,
    weight: float | None = None,
    start: Array | None = None,
    steps: int = 15,
    callback: Callback = None,
) -> Result:
    """The generalised Gaussian prior: the gradient's length to a power from 1 to 2.

    Section 3.9 of Borman and Stevenson names it. Ours has its corner rounded (see
    :class:`~srlib.penalties.Power`). At exponent 2 it is :func:`tikhonov`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.generalised_gaussian(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3.5
    True
    """
    if not 1 <= exponent <= 2:
        raise ValueError(f"exponent must be from 1 to 2, not {exponent}")
    corner = 0.15 * typical_difference(problem)
    penalty = Penalty(Power(exponent, corner), NEIGHBOURS, isotropic=True)
    weight = matching_weight(problem, penalty, 1.0) if weight is None else weight
    return map_estimate(
        problem, penalty, weight=weight, start=start, steps=steps, callback=callback
    )


def non_convex(
    problem: Problem,
    *,
    exponent: float = 0,
    threshold: float | None = None,
    weight: float | None = None,
    start: Array | None = None,
    steps: int = 15,
    callback: Callback = None,
) -> Result:
    """Penalties that level off, after Lorette, Shekarforoush and Zerubia.

    Section 3.5.1 of Borman and Stevenson does not name their three penalties, so this
    is simplified to one family, :class:`~srlib.penalties.Power`: exponent 0 is the
    Lorentzian, and -2 is Geman and McClure's. The result is a local minimum, and so
    depends on ``start``.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.non_convex(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3.5
    True
    """
    if threshold is None:
        threshold = 2.5 * typical_difference(problem)
    penalty = Penalty(Power(exponent, threshold), NEIGHBOURS, isotropic=True)
    weight = matching_weight(problem, penalty, 2.0) if weight is None else weight
    return map_estimate(
        problem, penalty, weight=weight, start=start, steps=steps, callback=callback
    )
