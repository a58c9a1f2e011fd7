"""Sets joined with least squares: sections 3.6.2 and 3.7 of Borman and Stevenson."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from srlib._arrays import Array, check_size
from srlib.constraints import ConvexSet, Reference, Roughness, sweep
from srlib.model import Result
from srlib.penalties import LAPLACIAN, NEIGHBOURS, Absolute, Differences, Penalty
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver
from srlib.spatial.correction import safe_step
from srlib.spatial.gaussian import tikhonov
from srlib.spatial.minimise import admm, first_picture, run
from srlib.spatial.strength import matching_weight, typical_difference

TOTAL_VARIATION = Penalty(Absolute(), NEIGHBOURS, isotropic=True)


def bounding_ellipsoid(
    problem: Problem,
    *,
    misfit: float | None = None,
    roughness: float | None = None,
    share: float | None = None,
    steps: int | None = None,
    callback: Callback = None,
) -> Result:
    r"""The centre of an ellipsoid round the pictures that both fit and are smooth.

    This is Tom and Katsaggelos's estimate, simplified to the two sets
    :math:`\|W y - A x\| \le \epsilon` and :math:`\|L x\| \le E`, with first differences
    :math:`L`. For any share :math:`p`, their common points have

    .. math:: p\, \|W y - A x\|^2 / \epsilon^2 + (1 - p)\, \|L x\|^2 / E^2 \le 1 .

    The centre of that ellipsoid is :func:`tikhonov`'s estimate with
    :math:`\lambda = (1 - p)\, \epsilon^2 / (p E^2)`. For the ellipsoid of least volume
    round any number of small sets, see :func:`srlib.constraints.enclose`.

    Parameters
    ----------
    problem : Problem
    misfit : float, optional
        :math:`\epsilon`; by default, the norm that the noise should have.
    roughness : float, optional
        :math:`E`; by default, what the frames' spectrum predicts for the canvas.
    share : float, optional
        :math:`p`; by default, the frame pixels' share of all pixels, frame and output.
    steps : int, optional
    callback : callable, optional

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.bounding_ellipsoid(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    m, N = np.count_nonzero(problem.camera.weights), problem.start.size
    misfit = problem.noise * m**0.5 if misfit is None else misfit
    roughness = typical_difference(problem) * N**0.5 if roughness is None else roughness
    share = m / (m + N) if share is None else share
    if not 0 < share < 1:
        raise ValueError(f"share must be above 0 and below 1, not {share}")
    ratio = check_size(misfit, "misfit") / check_size(roughness, "roughness")
    weight = (1 - share) / share * ratio**2
    return tikhonov(problem, weight=weight, steps=steps, callback=callback)


def ml_pocs(
    problem: Problem,
    *,
    sets: Sequence[ConvexSet] | None = None,
    start: Array | None = None,
    steps: int = 25,
    callback: Callback = None,
) -> Result:
    r"""Elad and Feuer's hybrid: the best fit to the frames from within convex sets.

    Each step goes down the gradient of :math:`\|W y - A x\|^2`, and then projects on to
    each of the ``sets``; we add momentum. With one set, or with sets that act on each
    pixel alone, the limit is the constrained maximum-likelihood estimate. With others
    it is only near that, and :func:`map_pocs` with a small weight is exact.

    The default set bounds the norm of the Laplacian by 0.9 of the Wiener estimate's, a
    share fitted on pictures that the benchmarks do not use. The other options are those
    of :func:`map_estimate`.

    Examples
    --------
    >>> from srlib import Problem, constraints, datasets, simulate, spatial
    >>> shot = simulate.burst(datasets.siemens_star(96), 2, 9, noise=2, rng=0)
    >>> sets = [constraints.Amplitude(0, 255)]
    >>> result = spatial.ml_pocs(Problem(shot.frames, 2, shot.motion), sets=sets)
    >>> float(result.image.min()), float(result.image.max())
    (0.0, 255.0)
    """
    first, rate = first_picture(problem, start), safe_step(problem.camera)
    if sets is None:
        rough = float(np.linalg.norm(LAPLACIAN.forward(_wiener(problem)[0])))
        sets = [Roughness(max(0.9 * rough, 1e-3 * problem.noise), LAPLACIAN)]

    def pictures(x: Array) -> Iterator[Array]:
        ahead = x
        for step in count():
            new = sweep(ahead - rate * problem.gradient(ahead), sets)
            x, ahead = new, new + step / (step + 3) * (new - x)
            yield x

    return run(problem, first, pictures(first), steps, callback)


def map_pocs(
    problem: Problem,
    *,
    sets: Sequence[ConvexSet] | None = None,
    penalty: Penalty = TOTAL_VARIATION,
    weight: float | None = None,
    start: Array | None = None,
    steps: int = 15,
    callback: Callback = None,
) -> Result:
    r"""Minimise :math:`\|W y - A x\|^2 + \lambda\, U(x)` over the sets' intersection.

    A convex set is a penalty of zero inside and infinity outside, whose proximal map is
    the projection. So the ADMM of :func:`map_estimate` takes any number of ``sets``
    beside any convex ``penalty``, by default total variation. Each picture is swept
    through the sets before it is reported, and so lies in the last of them.

    The default set holds the pictures that differ from the Wiener estimate by no more
    than twice its predicted error: a guard against a penalty that does not suit the
    scene. The other options are those of :func:`map_estimate`.

    Examples
    --------
    >>> from srlib import Problem, constraints, datasets, simulate, spatial
    >>> shot = simulate.burst(datasets.siemens_star(96), 2, 9, noise=2, rng=0)
    >>> sets = [constraints.Amplitude(0, 255)]
    >>> result = spatial.map_pocs(Problem(shot.frames, 2, shot.motion), sets=sets)
    >>> float(result.image.min()), float(result.image.max())
    (0.0, 255.0)
    """
    weight = matching_weight(problem, penalty, 1.0) if weight is None else weight
    if sets is None:
        linear, error = _wiener(problem)
        sets = [Reference(linear, 2 * error)]
    copies = Differences(penalty.differences.stencils + ({(0, 0): 1.0},) * len(sets))
    both = _Constrained(penalty.potential, copies, penalty.isotropic, tuple(sets))
    x = first_picture(problem, start)
    pictures = admm(problem, both, check_size(weight, "weight"), x)
    return run(problem, x, (sweep(each, sets) for each in pictures), steps, callback)


@dataclass(frozen=True)
class _Constrained(Penalty):
    """A penalty whose last filters copy the picture, once for each set."""

    sets: tuple[ConvexSet, ...] = ()

    def shrink(self, d: Array, c: float) -> Array:
        own = len(d) - len(self.sets)
        nearest = [each.project(x) for each, x in zip(self.sets, d[own:])]
        return np.array([*super().shrink(d[:own], c), *nearest])


def _wiener(problem: Problem) -> tuple[Array, float]:
    """The Wiener estimate on the canvas, and the expected norm of its error."""
    solver = QuadraticSolver(problem.camera, problem.stiffness)
    x = solver.solve(problem.frames, problem.start, steps=problem.passes)
    return x, problem.noise * float(x.size * solver.variance.mean()) ** 0.5
