"""Finding what moves differently from the rest, so that it leaves no ghost."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from srlib._arrays import Array
from srlib.model import Motion
from srlib.model.overlap import inpaint
from srlib.motion import local
from srlib.motion.spikes import transients
from srlib.problem import Problem
from srlib.solvers import QuadraticSolver


def exclude_outliers(
    values: Array, good: Array, motion: Motion, factor: int, reference: int
) -> Motion:
    """Take the weight off whatever does not move as a global ``motion`` says.

    A pixel loses weight only if two tests agree: it differs from the reference, *and*
    a trial reconstruction cannot explain it. Strong aliasing fails only the first,
    and is the very thing that must be kept. If much of the picture fails both, the
    scene is not rigid, and dense motion takes over provided that it explains more.
    """
    grey = _grey(values, good)
    if not _disagree(grey, motion, reference):
        return motion
    trial = Problem(grey, min(factor, 3), motion)
    solver = QuadraticSolver(trial.camera, trial.stiffness)
    residual = trial.residual(
        solver.solve(trial.frames, trial.start, steps=trial.passes)
    )
    trouble = _unexplained(trial, residual, reference)
    if not trouble.any():
        return motion
    # A spike on an edge shows only now. In the reference it would shut the others out.
    size, ring = abs(residual), np.arange(9).reshape(1, 3, 3) != 4
    lone = size > 3 * ndimage.maximum_filter(size, footprint=ring) + 5 * np.median(size)
    grey = np.where(lone, inpaint(trial.frames, ~lone), grey)
    alike = local.reliability(grey, motion, reference=reference)
    trust = np.where(trouble, alike, np.float32(1)) * ~lone
    if trust.mean() < 0.8:
        dense = local.combined_flow(values, reference=reference, mask=good)
        assert dense.reliability is not None
        if dense.reliability.mean() > alike.mean() + 0.1:
            return dense
    if motion.reliability is not None:
        trust *= motion.reliability
    return replace(motion, reliability=trust)


def spikes(values: Array, good: Array, motion: Motion) -> Array:
    """Hot pixels and cosmic rays. It takes three frames to outvote one."""
    if len(values) < 3:
        return np.zeros(good.shape, bool)
    return transients(_grey(values, good), motion)


def _grey(values: Array, good: Array) -> Array:
    """Brightness at unit contrast, with NaN for bad pixels."""
    grey = values @ np.full(3, 1 / 3) if values.ndim == 4 else values
    grey = np.where(good, grey - grey[good].mean(), np.nan)
    return (grey / (np.nanstd(grey) or 1)).astype(np.float32)


def _disagree(grey: Array, motion: Motion, reference: int) -> bool:
    """A quick look: is any frame's smoothed difference from the reference large?

    Smoothing comes last, so that something just entering the view is seen too.
    """
    gaps = np.delete(grey, reference, axis=0)
    for gap, k in zip(gaps, np.delete(np.arange(len(grey)), reference).tolist()):
        places = motion.positions(k, grey.shape[1:])
        gap -= ndimage.map_coordinates(grey[reference], places, order=1, cval=np.nan)
    known, taps = np.isfinite(gaps), np.array([1, 4, 7, 8, 7, 4, 1]) / 32
    gaps = ndimage.correlate1d(np.where(known, gaps, 0), taps, 2, mode="mirror")[
        ..., ::2
    ]
    gaps = abs(ndimage.correlate1d(gaps, taps, 1, mode="mirror"))[:, ::2]
    gaps = gaps[known[:, ::2, ::2]]
    return not gaps.size or bool(gaps.max() > 9 * np.median(gaps) + 0.1)


def _unexplained(problem: Problem, residual: Array, reference: int) -> Array:
    """Where the best linear picture misses a frame, or the reference at that place.

    The frames must have unit contrast.
    """
    camera, frames = problem.camera, problem.frames

    def size(misfit: Array) -> Array:
        return np.sqrt(abs(ndimage.uniform_filter(misfit**2, 3, axes=(1, 2))))

    misfit = size(residual)
    detail = size(frames - ndimage.uniform_filter(frames, 3, axes=(1, 2)))
    detail = np.median(ndimage.uniform_filter(detail, 5, axes=(1, 2)), axis=0)
    # The picture settles last in its margin, so be lenient with pixels that look there.
    places = np.array(
        [camera.motion.positions(k, camera.shape) for k in range(len(frames))], "f4"
    )
    beyond = ((places < -1) | (places > np.reshape(camera.shape, (2, 1, 1)))).any(
        axis=1
    )
    usual = np.median(misfit[camera.weights > 0])
    trouble = misfit > (2.5 * usual + 0.4 * detail + 0.03) * np.where(beyond, 3, 1)
    trouble = ndimage.maximum_filter(trouble, 7, axes=(1, 2))
    there = trouble[reference].copy()
    for frame, at in zip(trouble, places):
        frame |= ndimage.map_coordinates(there, at, order=0, mode="nearest")
    return trouble
