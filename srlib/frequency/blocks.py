"""Alias removal under local motion, one block of the picture at a time."""

from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np

from srlib._arrays import Array, Shape, check_count
from srlib.frequency.alias_removal import dealias
from srlib.model import Result
from srlib.model.overlap import cut, inpaint
from srlib.problem import Problem
from srlib.solvers import Callback, History


def overlapping_blocks(
    problem: Problem, *, block: int = 16, callback: Callback = None
) -> Result:
    """Su and Kim's method: treat the motion of each block as a translation.

    Each block of the reference is followed into the other frames and solved by
    :func:`dealias`, and the results are faded into one another, as described in section
    2.3 of Borman and Stevenson (1998). Ours is simplified. It estimates no motion: a
    block's shift is the median of the given motion over it, of whatever model. What the
    median misses counts as extra noise, and pixels far from it lose their weight.

    Parameters
    ----------
    problem : Problem
    block : int
        Side of a block in frame pixels, at least 8. Neighbours overlap by a third or
        more. Smaller blocks follow the motion better, and take longer.
    callback : callable, optional
        Called once, with ``x`` on the canvas.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import Motion, Problem, datasets, frequency, metrics, simulate
    >>> shifts = simulate.random_shifts(9, rng=0)[:, :, None, None]
    >>> shear = Motion.from_flow(shifts * np.linspace(0.8, 1, 32) * np.ones((32, 1)))
    >>> shot = simulate.burst(datasets.photograph("coffee", 80), 2, shear)
    >>> result = frequency.overlapping_blocks(Problem(shot.frames, 2, shear))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    camera, M = problem.camera, problem.camera.factor
    shape = tuple(min(check_count(block, "block", 8), size) for size in camera.shape)
    grid, frames = np.indices(camera.shape), range(len(camera.motion))
    flow = np.array([grid - camera.motion.positions(k, camera.shape) for k in frames])
    fade = reduce(np.multiply.outer, [np.hanning(M * side + 2)[1:-1] for side in shape])
    total, cover = np.zeros((2, *np.multiply(M, camera.shape)))
    starts = (
        np.linspace(0, size - side, -(3 * (side - size) // (2 * side)) + 1).round()
        for size, side in zip(camera.shape, shape)
    )
    for corner in np.array(list(product(*starts)), int):
        if part := _block(problem, np.moveaxis(flow, 1, -1), corner, shape):
            place = tuple(map(slice, M * corner, M * (corner + shape)))
            total[place] += fade * dealias(part, steps=1).image
            cover[place] += fade
    image = inpaint((total / np.where(cover, cover, 1))[None], cover[None] > 0)[0]
    history = History(problem.start, callback)
    history(camera.extend(image.astype(problem.frames.dtype)))
    return problem.result(history)


def _block(
    problem: Problem, flow: Array, corner: Array, shape: Shape
) -> Problem | None:
    """One block as a problem of pure translation; ``None`` if no frame sees it."""
    camera, (n, *_, d) = problem.camera, flow.shape
    shifts, spare = np.zeros((n, d)), np.subtract(camera.shape, shape)
    for _ in range(3):  # the flow belongs to the frame's pixels, so follow the block
        corners = (corner + np.rint(shifts).astype(int)).clip(0, spare)
        local = cut(flow, corners, shape).reshape(n, -1, d)
        shifts = np.median(local, axis=1)
    frames, weights = (cut(a, corners, shape) for a in (problem.frames, camera.weights))
    slope = np.sqrt(np.mean([np.diff(frames, axis=1 + a).var() for a in range(d)]))
    missed = np.linalg.norm(local - shifts[:, None], axis=-1).reshape(frames.shape)
    smear = slope * missed * weights
    noise = float(np.hypot(problem.noise, np.median(smear)))
    weights = weights * noise / np.maximum(np.hypot(problem.noise, smear), noise)
    shifts -= corners - corner
    if not weights[(abs(shifts) <= 4).all(axis=1)].any():  # within the margin
        return None
    blur = {"psf": camera.psf, "fill": camera.fill}
    part = Problem(frames, camera.factor, shifts, weights=weights, noise=noise, **blur)
    part.spectrum = replace(problem.spectrum, noise=noise)  # too small to fit its own
    return part
