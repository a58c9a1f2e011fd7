"""Analogue tape, whose lines each start a little early or late."""

from dataclasses import replace

import numpy as np

from srlib._arrays import check_count
from srlib.model import Motion
from srlib.problem import Problem
from srlib.solvers import QuadraticSolver


def line_jitter(problem: Problem, *, rounds: int = 5) -> Motion:
    r"""Add to a problem's motion the sideways slip of every line of every frame.

    Each round solves for the picture, and then takes one Gauss-Newton step for each
    line. With residuals :math:`r` and slopes :math:`g` along it, its slip :math:`j`
    becomes

    .. math:: \frac{g^T (r + g j)}{g^T g + \sigma^2 / \tau^2},

    where :math:`\tau` is the slips' typical size, so a blank line stays put. A slip
    that all frames share at one row of the scene cannot be told from the scene. Slips
    should be no more than about a frame pixel.

    Returns
    -------
    Motion
        A flow, for a new :class:`~srlib.Problem`. The reference has slips too.

    Examples
    --------
    >>> from srlib import Problem, cameras, datasets, simulate
    >>> scene, shifts = datasets.photograph("gravel", 96), simulate.grid_shifts(3)
    >>> from srlib.cameras import effects
    >>> shot = effects.jittered_burst(scene, 2, shifts, 0.3, shape=(40, 40), rng=0)
    >>> found = cameras.line_jitter(Problem(shot.frames, 2, shifts))
    >>> bool((found.flow - shot.motion.flow)[:, 1].std() < 0.12)
    True
    """
    base, level = problem.camera, problem.start.mean()
    frames = problem.frames - level  # or rounding errors would pass for slopes
    if len(base.shape) != 2:
        raise ValueError("line jitter needs frames with lines, not 1-D signals")
    places = [base.motion.positions(k, base.shape) for k in range(len(frames))]
    steady = np.indices(base.shape) - np.array(places)
    slips, size = np.zeros((*frames.shape[:2], 1)), 0.5
    camera, x, noise, motion = base, problem.start - level, problem.noise, base.motion
    for _ in range(check_count(rounds, "rounds")):
        # A soft picture, as a sharp one would copy the slips and so hide them.
        stiffness = problem.spectrum.stiffness(camera.aliases, 3 * noise)
        x = QuadraticSolver(camera, stiffness).solve(frames, x, steps=4)
        misfit = camera.weigh(frames - camera.predict(x))
        slope = -camera.weights * camera.warp.slopes(x)[:, 1]
        pull = np.sum(slope * (misfit + slope * slips), axis=2, keepdims=True)
        grip = np.sum(slope**2, axis=2, keepdims=True) + (noise / size) ** 2
        slips = pull / grip
        slips -= slips[0].mean()  # the picture stays on the reference
        size = float(np.sqrt(np.mean(slips**2 + noise**2 / grip)))
        noise = max(float(misfit.std()), 0.1 * problem.noise)
        motion = Motion.from_flow(steady + np.stack([0 * slips, slips], axis=1))
        camera = problem.variant(motion=motion).camera
    return replace(motion, reliability=base.motion.reliability)
