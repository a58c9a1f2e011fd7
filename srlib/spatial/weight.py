"""Choosing a penalty's weight by trial, without the truth."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, Seed, as_finite
from srlib.penalties import Penalty, Quadratic
from srlib.problem import Problem
from srlib.solvers import History
from srlib.spatial.minimise import map_estimate
from srlib.spatial.strength import matching_weight

RULES = ("discrepancy", "l-curve", "gcv", "held-out")


@dataclass(frozen=True, eq=False)
class WeightChoice:
    """The weight that a rule chose, and the trials behind it.

    Attributes
    ----------
    weight : float
    weights : array
        Those tried, in rising order.
    scores : array
        The rule's score for each. The lowest wins.
    misfits, roughness : array
        The root-mean-square residual and the penalty's value: the axes of an L-curve.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 64), 2, 9, noise=3, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion)
    >>> choice = spatial.choose_weight(problem, "discrepancy", weights=[0.01, 0.1, 1])
    >>> choice.misfits.argsort(), choice.roughness.argsort()
    (array([0, 1, 2]), array([2, 1, 0]))
    """

    weight: float
    weights: Array = field(repr=False)
    scores: Array = field(repr=False)
    misfits: Array = field(repr=False)
    roughness: Array = field(repr=False)


def choose_weight(
    problem: Problem,
    rule: str = "gcv",
    *,
    penalty: Penalty | None = None,
    weights: ArrayLike | None = None,
    steps: int = 15,
    rng: Seed = 0,
) -> WeightChoice:
    r"""Run :func:`map_estimate` at several weights, and pick one by a rule.

    ``"discrepancy"``
        The residual should be as large as ``problem.noise`` (Morozov).
    ``"l-curve"``
        The sharpest bend of log roughness against log misfit (Hansen).
    ``"gcv"``
        Generalised cross-validation (Golub, Heath and Wahba): the least misfit, once
        divided by the share of the noise that the fit leaves in the residual. That
        share is measured by adding a little random noise to the frames.
    ``"held-out"``
        Every fourth frame is left out, and should be predicted as well as possible.

    Parameters
    ----------
    problem : Problem
    rule : str
    penalty : Penalty, optional
        By default, that of :func:`tikhonov`.
    weights : array, optional
        Three or more to try. By default, 17 within a factor of 100 of the usual one.
    steps : int
        Of each solve.
    rng : seed or Generator
        For the added noise.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 64), 2, 9, noise=3, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion)
    >>> spatial.choose_weight(problem, "gcv", weights=[0.0003, 0.03, 3])
    WeightChoice(weight=0.03)
    """
    if rule not in RULES:
        raise ValueError(f"no rule {rule!r}; choose from {', '.join(RULES)}")
    prior = penalty or Penalty(Quadratic())
    if weights is None:
        weights = matching_weight(problem, prior) * np.geomspace(0.01, 100, 17)
    tried = np.unique(as_finite(weights, "weights"))
    if len(tried) < 3 or tried[0] <= 0:
        raise ValueError("weights must hold at least three different positive numbers")

    def solve(problem: Problem, weight: float) -> Array:
        last = History(problem.start)
        map_estimate(problem, prior, weight=weight, steps=steps, callback=last)
        return last.x

    used, noise, fitted = problem.camera.weights > 0, problem.noise, problem
    if rule == "held-out":
        held = _held_out(problem)
        fitted = problem.variant(weights=problem.camera.weights * ~held, noise=noise)
        used &= held & _inside(problem)
    elif rule == "gcv":
        nudge = np.random.default_rng(rng).normal(0, noise / 10, used.shape) * used
        frames = problem.frames + nudge / np.where(used, problem.camera.weights, 1)
        nudged = problem.variant(
            frames=frames.astype(problem.frames.dtype), noise=noise
        )
    misfits, roughness, left = np.ones((3, len(tried)))
    for i, weight in enumerate(tried):
        x = solve(fitted, weight)
        residual = problem.residual(x)
        misfits[i], roughness[i] = np.sqrt(np.mean(residual[used] ** 2)), prior.value(x)
        if rule == "gcv":
            change = nudged.residual(solve(nudged, weight)) - residual
            left[i] = max(np.vdot(nudge, change) / np.vdot(nudge, nudge), 1e-6)
    if rule == "discrepancy":
        scores = abs(misfits / noise - 1)
    else:
        scores = -_bend(misfits, roughness) if rule == "l-curve" else misfits / left
    return WeightChoice(
        float(tried[scores.argmin()]), tried, scores, misfits, roughness
    )


def _held_out(problem: Problem) -> Array:
    """Every fourth frame that has good pixels, from the second on."""
    weights = problem.camera.weights
    live = np.flatnonzero(weights.reshape(len(weights), -1).any(axis=1))
    if len(live) < 2:
        raise ValueError("holding a frame out needs at least two frames")
    held = np.zeros(weights.shape, bool)
    held[live[1::4]] = True
    return held


def _inside(problem: Problem) -> Array:
    """Frame pixels in the reference's field, which other frames are sure to see."""
    motion, shape = problem.camera.motion, problem.camera.shape
    places = np.array([motion.positions(k, shape) for k in range(len(motion))])
    places = np.moveaxis(places, 1, -1)
    return np.asarray(((places >= 0) & (places <= np.subtract(shape, 1))).all(axis=-1))


def _bend(misfits: Array, roughness: Array) -> Array:
    """Signed curvature of the L-curve at each of its points."""
    across, up = (np.gradient(np.log(v.clip(1e-300))) for v in (misfits**2, roughness))
    turn = across * np.gradient(up) - up * np.gradient(across)
    return turn / (np.hypot(across, up) ** 3 + 1e-12)
