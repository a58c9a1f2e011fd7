"""Choices that only a trial reconstruction can settle, made on one detailed patch."""

import warnings
from dataclasses import replace

import numpy as np

from srlib._arrays import Array
from srlib.choices import choose_motion
from srlib.job import Job
from srlib.motion.pyramid import finest, median, smooth
from srlib.solvers import QuadraticSolver


def prefer_translation(job: Job) -> Job:
    """Go back to shifts alone if they explain the frames clearly better.

    Aliasing can bend a fit between two frames enough for a richer model to win, though
    only translations can be refined with the aliases in the model.
    """
    motion, shape = job.motion, job.good.shape[1:]
    if motion.matrices is None:
        return job
    corners = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * (np.array(shape)[:, None] - 1)
    if np.median(np.ptp(motion.seen(corners, shape) - corners, axis=2)) > 0.5:
        return job
    with warnings.catch_warnings(action="ignore"):  # the first fit has said it all
        shifts = choose_motion("translation", job.values, job.good, 2, job.reference)
    origin, part = job.busiest(80)
    plain = replace(job, motion=shifts)
    noises = [
        replace(each, factor=3, noise=None).problem().problem.noise
        for each in (plain.part(origin, part.good.shape[1:]), part)
    ]
    return plain if noises[0] < 0.7 * noises[1] else job


def weigh_frames(job: Job) -> Job:
    """Give each frame a weight in inverse proportion to its misfit, if those differ.

    A frame with over five times the usual misfit is dropped, and a warning names it.
    """
    if len(job.values) < 4:
        return job
    part = replace(job.busiest(80)[1], robust=False, factor=min(job.factor, 3))
    if not _uneven(part):
        return job
    part, shares = part.screened(), np.ones(len(job.values))
    assert part.weights is not None
    for _ in range(3):  # each round sees the bad frames against a better picture
        problem = replace(part, weights=part.weights * shares).problem().problem
        solver = QuadraticSolver(problem.camera, problem.stiffness)
        x = solver.solve(problem.frames, problem.start, steps=problem.passes)
        misfit = np.ma.array(
            problem.frames - problem.camera.predict(x), mask=~part.good
        )
        seen = problem.camera.weights.any(axis=(1, 2)) | (shares == 0)
        size = _level(misfit[:, 3:-3, 3:-3].filled(np.nan)) * part.weights
        ratio = np.nan_to_num(size / (np.nanmedian(size[seen]) + 1e-12), nan=1)
        last, shares = shares, np.where(seen & (ratio > 1.5), 1 / ratio.clip(1), 1)
        shares[shares < 0.2] = 0
        if abs(shares - last).max() < 0.1:
            break
    if shares.min() == 1:
        return job
    if not shares.all():
        warnings.warn(
            f"frames {np.flatnonzero(shares == 0).tolist()} are much noisier or softer "
            "than the others, and are given no weight",
            stacklevel=3,
        )
    if shares[job.reference] < 0.5:
        warnings.warn(
            f"the reference, frame {job.reference}, is unlike the other frames; "
            f"reference={np.where(seen, ratio, np.inf).argmin()} may do better",
            stacklevel=3,
        )
    trust = 1 if job.motion.reliability is None else job.motion.reliability
    motion = replace(job.motion, reliability=trust * shares[:, None, None])
    return replace(job, motion=motion)


def _uneven(job: Job) -> bool:
    """A quick look: does any frame's fine detail stand out, for its contrast?"""
    grey = job.values.mean(axis=-1) if job.values.ndim == 4 else job.values
    grey = np.where(job.good, grey, np.nan)
    if job.motion.reliability is not None:
        grey = grey[job.motion.reliability.any(axis=(1, 2))]
    coarse = smooth(grey, 1)
    detail = _level(finest(grey)), _level(grey - coarse)
    slope = _level(coarse[:, 4:, 4:] - coarse[:, :-4, :-4]) + 1e-30
    ratios = np.array(detail)[:, np.isfinite(slope)] / slope[np.isfinite(slope)] + 1e-9
    if not ratios.size:
        return False
    return bool(np.any(abs(np.log(ratios / median(ratios)[:, None])) > 0.25))


def _level(frames: Array) -> Array:
    """Each frame's mean absolute value, without its NaNs."""
    return np.ma.masked_invalid(abs(frames)).mean(axis=(1, 2)).filled(np.nan)
