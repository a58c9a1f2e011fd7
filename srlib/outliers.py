"""Finding what moves differently from the rest, so that it leaves no ghost."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from srlib._arrays import Array
from srlib.model import Motion
from srlib.model.overlap import inpaint
from srlib.motion import local
from srlib.motion.pyramid import smooth
from srlib.motion.spikes import transients
from srlib.problem import Problem
from srlib.solvers import QuadraticSolver


def exclude_outliers(
    values: Array, good: Array, motion: Motion, factor: int, reference: int
) -> Motion:
    """Take the weight off whatever does not move as a global ``motion`` says.

    A pixel loses weight only if two tests agree: it differs from the reference, *and*
    a trial reconstruction cannot explain it. Strong aliasing fails only the first,
    and is the very thing that must be kept. If much of the picture fails both, or the
    frames look bent, the scene is not rigid. Dense motion then takes over, provided
    that it explains more.
    """
    grey, factor = _grey(values, good), min(factor, 3)
    trust = _trust(grey, motion, factor, reference)
    kept = 1.0 if trust is None else float(trust.mean())
    rigid = _weighted(motion, trust)
    bent = _bent(grey, motion, reference)
    if kept >= 0.8 and not bent:
        return rigid
    dense = local.combined_flow(values, reference=reference, mask=good)
    assert dense.reliability is not None
    share, dense = dense.reliability.mean(), _weighted(dense, motion.reliability)
    if (
        kept < 0.8
        and share > local.reliability(grey, motion, reference=reference).mean() + 0.1
    ):
        return dense
    if not bent or share < kept - 0.15:
        return rigid
    noises = [Problem(grey, factor, each).noise for each in (dense, rigid)]
    return dense if noises[0] < 0.85 * noises[1] else rigid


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


def _weighted(motion: Motion, trust: Array | None) -> Motion:
    """The motion with its reliability multiplied by ``trust``."""
    if trust is None:
        return motion
    known = motion.reliability
    return replace(motion, reliability=trust if known is None else trust * known)


def _trust(grey: Array, motion: Motion, factor: int, reference: int) -> Array | None:
    """A weight for each pixel, or ``None`` if they all move as they should."""
    if not _disagree(grey, motion, reference):
        return None
    trial = Problem(grey, factor, motion)
    solver = QuadraticSolver(trial.camera, trial.stiffness)
    x = solver.solve(trial.frames, trial.start, steps=trial.passes)
    residual = trial.residual(x)
    trouble = _unexplained(trial, residual, reference)
    if not trouble.any():
        return None
    # A spike on an edge shows only now. In the reference it would shut the others out.
    size, ring = abs(residual), np.arange(9).reshape(1, 3, 3) != 4
    lone = size > 3 * ndimage.maximum_filter(size, footprint=ring) + 5 * np.median(size)
    grey = np.where(lone, inpaint(trial.frames, ~lone), grey)
    alike = local.reliability(grey, motion, reference=reference)
    return np.where(trouble, alike, np.float32(1)) * ~lone


def _bent(grey: Array, motion: Motion, reference: int, side: int = 12) -> bool:
    """A quick look: would a shift of its own explain much of a typical block's misfit?

    Warm air or a flexing subject spoils the fit everywhere, so nothing stands out.
    """
    others = np.delete(np.arange(len(grey)), reference)[:: len(grey) // 5 + 1]
    h, w = np.array(grey.shape[1:]) // side
    if h * w < 4 or not len(others):
        return False
    seen = np.array([_view(grey[reference], motion, k) for k in others.tolist()])
    slopes = np.gradient(smooth(seen), axis=(1, 2))
    terms = np.array([*slopes, smooth(grey[others] - seen)])[
        ..., : side * h, : side * w
    ]
    terms = np.where(np.isfinite(terms).all(axis=0), terms, 0)
    blocks = terms.reshape(3, -1, side, w, side).transpose(1, 3, 0, 2, 4)
    blocks = blocks.reshape(-1, 3, side**2).astype(float)
    sums = blocks @ blocks.mT + 1e-9 * np.eye(3)
    pull, steep = sums[:, :2, 2], sums[:, 0, 0] + sums[:, 1, 1]
    explained = np.vecdot(
        pull, np.linalg.solve(sums[:, :2, :2], pull[..., None])[..., 0]
    )
    busy = steep >= np.median(steep)
    share, squared = np.median((explained / [sums[:, 2, 2], steep])[:, busy], axis=1)
    return bool(share > 0.2 and squared > 0.05**2)


def _view(first: Array, motion: Motion, k: int) -> Array:
    """The reference, roughly as frame ``k`` would see it."""
    places = motion.positions(k, first.shape)
    return ndimage.map_coordinates(first, places, order=1, cval=np.nan)


def _disagree(grey: Array, motion: Motion, reference: int) -> bool:
    """A quick look: is any frame's smoothed difference from the reference large?

    Smoothing comes last, so that something just entering the view is seen too.
    """
    gaps = np.delete(grey, reference, axis=0)
    for gap, k in zip(gaps, np.delete(np.arange(len(grey)), reference).tolist()):
        gap -= _view(grey[reference], motion, k)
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
