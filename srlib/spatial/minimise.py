r"""Minimising a data term plus a penalty, :math:`\|W y - A x\|^2 + \lambda\, U(x)`.

Both loops turn the cost into a series of quadratic ones with the same matrix, which
:meth:`~srlib.solvers.QuadraticSolver.fuse` solves with two FFTs each. They yield
pictures on the canvas for as long as they are asked.
"""

from collections.abc import Callable, Iterator
from itertools import count, islice

import numpy as np

from srlib._arrays import Array, check_count, check_size
from srlib.model import Result
from srlib.penalties import Absolute, Penalty
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver
from srlib.spatial.strength import matching_weight, typical_difference

RENEW = 3  # steps between refills of the frames' missing pixels


def map_estimate(
    problem: Problem,
    penalty: Penalty,
    *,
    weight: float | None = None,
    start: Array | None = None,
    steps: int = 15,
    callback: Callback = None,
) -> Result:
    r"""The most probable picture under Gaussian noise and any penalty.

    This is equation (34) of Borman and Stevenson (1998), with the prior of their (36).

    Parameters
    ----------
    problem : Problem
    penalty : Penalty
    weight : float, optional
        :math:`\lambda`. By default it follows from the frames' noise and spectrum.
    start : array, optional
        A picture on the canvas. Given enough steps, it matters only if the penalty is
        not convex.
    steps : int
    callback : callable, optional
        Called with ``x``, on the canvas, after each step.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, penalties, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> penalty = penalties.Penalty(penalties.Huber(5), isotropic=True)
    >>> result = spatial.map_estimate(Problem(shot.frames, 2, shot.motion), penalty)
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    weight = matching_weight(problem, penalty) if weight is None else weight
    loop = admm if isinstance(penalty.potential, Absolute) else half_quadratic
    x = first_picture(problem, start)
    pictures = loop(problem, penalty, check_size(weight, "weight"), x)
    return run(problem, x, pictures, steps, callback)


def half_quadratic(
    problem: Problem, penalty: Penalty, weight: float, x: Array
) -> Iterator[Array]:
    r"""Descend from ``x`` under a potential that curves no more than :math:`t^2` does.

    Such a penalty lies below the quadratic :math:`\|L x\|^2` tilted to touch it at the
    present picture. Each step minimises the cost with that quadratic in its place.
    """
    L, ahead = penalty.differences, x
    solver = QuadraticSolver(problem.camera, weight * L.gain(problem.aliases))
    for step in count():
        edges = L.adjoint(L.forward(ahead)) - penalty.gradient(ahead) / 2
        if step == 0:
            new = solver.solve(problem.frames, x, weight * edges, steps=problem.passes)
        else:
            if step % RENEW == 1:
                fit = solver.fuse(problem.frames, x)
            new = fit(weight * edges)
        x, ahead = new, new + step / (step + 3) * (new - x)  # with momentum
        yield x


def admm(
    problem: Problem,
    penalty: Penalty,
    weight: float,
    x: Array,
    loss: Callable[[Array], Array] | None = None,
    frames: Array | None = None,
) -> Iterator[Array]:
    r"""The alternating direction method of multipliers, for any convex penalty.

    The differences get a copy :math:`u`, which the penalty shrinks. The picture is then
    fitted to the frames and to :math:`u`, and :math:`b` adds up what still divides
    them. To replace the squared residual by another data term :math:`E`, give its
    proximal map: ``loss(v)`` is the :math:`r` of least :math:`\|r - v\|^2 + E(r)`.
    That term measures the misfit to ``frames``, by default the problem's own.
    """
    camera, L = problem.camera, penalty.differences
    frames = problem.frames if frames is None else frames
    typical = np.array(0.3 * typical_difference(problem, L))
    rho = weight * float(penalty.potential.weight(typical))
    solver = QuadraticSolver(camera, rho * L.gain(problem.aliases))
    u = penalty.shrink(L.forward(x), weight / rho)
    x = solver.solve(problem.frames, x, rho * L.adjoint(u), steps=problem.passes)
    b, a = np.zeros_like(u), np.zeros_like(frames)
    for step in count():
        yield x
        b += 1.7 * L.forward(x) - 0.7 * u  # over-relaxed
        u = penalty.shrink(b, weight / rho)
        b -= u
        if loss:
            a += camera.weights * (frames - camera.predict(x))
            r = loss(a)
            a -= r
            shift = (a - r) / np.where(camera.weights > 0, camera.weights, 1)
            fit = solver.fuse(frames + shift, x)
        elif step % RENEW == 0:
            fit = solver.fuse(frames, x)
        x = fit(rho * L.adjoint(u - b))


def run(
    problem: Problem,
    start: Array,
    pictures: Iterator[Array],
    steps: int,
    callback: Callback,
) -> Result:
    """Take ``steps`` of a loop's pictures, and return the last as a result."""
    history = History(start, callback)
    history.follow(islice(pictures, check_count(steps, "steps")))
    return problem.result(history)


def coverage(problem: Problem) -> Array:
    """How strongly the frames see each pixel: a safe divisor for a gradient step.

    It is the row sums of :math:`A^T A`, raised in the margin, and raised again if the
    blur has a gain above 1, as a very small detector's does.
    """
    camera = problem.camera
    seen = camera.adjoint(camera.weights.astype(problem.frames.dtype))
    return np.maximum(seen, seen.max() / 4) * float(abs(camera.otf).max()) ** 2


def first_picture(problem: Problem, start: Array | None) -> Array:
    """The caller's start, checked and in the frames' type, or else the problem's."""
    if start is None:
        return problem.start
    shape = problem.camera.image_shape
    if np.shape(start) != shape or not np.isfinite(start).all():
        raise ValueError(
            f"start must be a finite picture on the canvas, {shape}, "
            "as Camera.extend makes"
        )
    return np.array(start, problem.frames.dtype)
