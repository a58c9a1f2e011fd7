"""Estimating the motion together with the picture."""

from dataclasses import replace

import numpy as np

from srlib._arrays import Array, check_count, check_size
from srlib.model import Motion, Result
from srlib.penalties import LAPLACIAN
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver
from srlib.spatial.strength import predicted_weight


def joint_map(
    problem: Problem,
    *,
    weight: float | None = None,
    steps: int = 6,
    callback: Callback = None,
) -> Result:
    """Hardie, Barnard and Armstrong's joint estimate of picture and motion.

    It minimises the cost of :func:`gauss_markov` over both, which is equation (47) of
    Borman and Stevenson (1998), by solving for each in turn. Ours has no prior on the
    motion, and moves each frame by one Gauss-Newton step. The reference moves with the
    rest, and the motion is then measured from it again, which removes the slowest part
    of the error.

    Parameters
    ----------
    problem : Problem
        Its motion is the start: a translation, affine or projective, and right to
        within about a frame pixel. The frame that moves least is the reference.
    weight : float, optional
        By default it is renewed each round, and falls as the motion improves.
    steps : int
        Solves for the picture. The motion is corrected between them.
    callback : callable, optional

    Returns
    -------
    Result
        With the corrected motion.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 16, noise=1, rng=0)
    >>> rough = shot.motion.shifts.round()
    >>> found = spatial.joint_map(Problem(shot.frames, 2, rough)).motion.shifts
    >>> bool(abs(found - shot.motion.shifts).max() < 0.02)
    True
    """
    if problem.camera.motion.model == "dense":
        raise ValueError(
            "joint_map refines a translation, affine or projective motion, not a flow"
        )
    history, gain = History(problem.start, callback), LAPLACIAN.gain(problem.aliases)
    for step in range(check_count(steps, "steps")):
        if step:
            problem = problem.variant(motion=corrected_motion(problem, history.x))
        chosen = predicted_weight(problem, LAPLACIAN) if weight is None else weight
        solver = QuadraticSolver(problem.camera, check_size(chosen, "weight") * gain)
        history(solver.solve(problem.frames, history.x, steps=problem.passes))
    return problem.result(history)


def corrected_motion(problem: Problem, x: Array) -> Motion:
    """The motion after a Gauss-Newton step of each frame towards the picture ``x``."""
    motion, shape = problem.camera.motion, problem.camera.shape
    slopes, residual = problem.camera.motion_derivative(x), problem.residual(x)
    changes = np.zeros(slopes.shape[:2])
    for k, change in enumerate(changes):
        design = slopes[k].reshape(len(change), -1).astype(float)
        moves = motion.jacobian(k, shape).reshape(len(change), -1)
        # Moving the whole frame by a pixel costs as much as one noisy pixel does. That
        # holds a frame still if it shows nothing.
        damping = problem.noise**2 * moves @ moves.T / residual[k].size
        change[:] = np.linalg.solve(
            design @ design.T + damping, design @ residual[k].ravel()
        )
    if motion.matrices is None:
        anchor = int(abs(motion.shifts).sum(axis=1).argmin())
        changes -= changes[anchor]
        return replace(motion, shifts=motion.shifts + changes, shift_errors=None)
    old = motion.matrices
    anchor = int(abs(old - np.eye(len(shape) + 1)).sum(axis=(1, 2)).argmin())
    fixed = old[0].size - len(changes[0])  # entries of the last row
    new = old + np.pad(changes, [(0, 0), (0, fixed)]).reshape(old.shape)
    return Motion.from_matrices(old[anchor] @ np.linalg.solve(new[anchor], new), shape)
