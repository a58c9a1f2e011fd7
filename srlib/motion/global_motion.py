"""One motion for each whole frame: the stages, in order."""

from collections.abc import Callable
from functools import partial

import numpy as np

from srlib._arrays import Array
from srlib.model import Motion
from srlib.model.overlap import cut
from srlib.motion.choice import choose_model
from srlib.motion.gradient import translations
from srlib.motion.joint import refine_jointly
from srlib.motion.pairwise import Fits, Pairwise
from srlib.motion.pattern import Pattern, find_pattern
from srlib.motion.pyramid import to_grey
from srlib.motion.spikes import suspects

PATCH = 384  # side of the piece of a large frame that is matched at full resolution


def global_motion(
    values: Array,
    good: Array,
    reference: int,
    factor: int,
    *,
    model: str,
    joint: bool = True,
) -> Motion:
    """Register distinct frames. One that matches nothing gets infinite errors."""
    grey = to_grey(values, good)
    shape, bad = good.shape[1:], suspects(grey.images)
    for last in (False, True):  # again if some spikes turn out to be stars
        images = np.where(bad, np.nan, grey.images)
        if pattern := find_pattern(images, reference):
            images -= pattern.picture
        pairs = Pairwise(images, reference)
        fits = pairs.fit("translation" if model == "auto" else model)
        if last or not bad.any():
            break
        rough = Motion(pairs.shifts(fits.matrices))
        before, bad = bad, suspects(grey.images, rough)
        if np.count_nonzero(before & ~bad) <= 1e-4 * bad.size:
            break
    if model == "auto" and (model := choose_model(pairs, fits)) != "translation":
        fits = pairs.fit(model)
    if model == "translation" and grey.binning == 1 and joint:
        _sharpen(pairs, fits, factor)
    else:
        pairs.polish(fits, np.flatnonzero(fits.matched), model)
    fits.errors = np.maximum(fits.errors, fits.doubt)
    if pattern:
        _reconcile(pairs, fits, pattern, model)
    if model == "projective":  # a frame that reaches the horizon has been lost
        reach = np.linalg.inv(fits.matrices)[:, 2]
        fall = (-reach[:, :2] / reach[:, 2:]).clip(0) @ images.shape[1:]
        fits.matched &= fall < 0.9
    errors = fits.errors.clip(None, pairs.size) * grey.binning
    errors[reference], errors[~fits.matched] = 0, np.inf
    fits.matrices[~fits.matched] = np.eye(3)
    if model != "translation":
        matrices = grey.enlarge @ np.linalg.inv(grey.enlarge @ fits.matrices)
        matrices[reference] = np.eye(3)
        if model != "projective":
            matrices[:, 2] = 0, 0, 1
        motion = Motion.from_matrices(matrices, shape)
        return Motion(motion.shifts, errors, motion.matrices)
    shifts = pairs.shifts(fits.matrices)
    along = np.linalg.trace(fits.blind).round() == 1  # a lone edge: do not slide on it
    shifts[along] -= np.vecdot(fits.blind, shifts[:, None])[along]
    motion = Motion(shifts * grey.binning, errors)
    if grey.binning > 1:
        centre = (pairs.richest(fits, PATCH // grey.binning) + 0.5) * grey.binning
        again = partial(
            global_motion, reference=reference, factor=factor, model=model, joint=joint
        )
        return _close_up(values, good, again, motion, centre, grey.binning)
    return motion


def _sharpen(pairs: Pairwise, fits: Fits, factor: int) -> None:
    """Refine translations jointly, and pairwise where that cannot do better."""
    worst = fits.errors.max(axis=1)
    worst[~fits.matched] = np.inf
    usual = np.median(np.delete(worst, pairs.reference).clip(None, 1))
    team = np.flatnonzero(worst <= min(0.5, 8 * usual))
    shifts, errors = pairs.shifts(fits.matrices), np.full(fits.errors.shape, np.inf)
    shifts[team], errors[team] = refine_jointly(
        pairs.images[team] / fits.gains[team, None, None].astype(np.float32),
        shifts[team],
        int(np.searchsorted(team, pairs.reference)),
        factor,
        pairs.moving(fits, team),
    )
    # Two or three frames say little about aliases, so the prior decides. The pairwise
    # fit, which smooths them away, then errs differently and is worth averaging in.
    weak = ~(errors.sum(axis=1) < 1.2 * fits.errors.sum(axis=1)) | (len(team) < 4)
    pairs.polish(fits, np.flatnonzero(weak & fits.matched), "translation")
    ratio = (errors.sum(axis=1) / (fits.errors.sum(axis=1) + 1e-12)) ** 2
    share = np.where(weak, 1 / (1 + ratio), 1)[:, None]
    fits.matrices = translations(
        share * shifts + (1 - share) * pairs.shifts(fits.matrices)
    )
    fits.errors = np.where(weak[:, None], np.minimum(errors, fits.errors), errors)


def _reconcile(pairs: Pairwise, fits: Fits, pattern: Pattern, model: str) -> None:
    """Where the cleaned frames disagree with the pattern's own fit, go by that fit."""
    apart = abs(pairs.shifts(fits.matrices) - pattern.shifts)
    astray = (apart > 2 * pattern.errors + 0.05) | (
        fits.errors > 2 * pattern.errors + 0.1
    )
    astray = (astray.any(axis=1) | ~fits.matched) & (pattern.errors.max(axis=1) < 0.5)
    astray &= model == "translation"
    fits.matrices[astray] = translations(pattern.shifts[astray])
    fits.errors[astray], fits.blind[astray], fits.matched[astray] = 0, 0, True
    fits.errors = np.maximum(fits.errors, pattern.errors)


def _close_up(
    values: Array,
    good: Array,
    estimate: Callable[[Array, Array], Motion],
    rough: Motion,
    centre: Array,
    binning: int,
) -> Motion:
    """Correct the shifts of binned frames on one patch at full resolution."""
    assert rough.shift_errors is not None
    size = np.array(good.shape[1:])
    side = np.minimum(size, PATCH)
    corners = np.rint(centre - side / 2 + rough.shifts).astype(int).clip(0, size - side)
    shape = tuple(side)
    fine = estimate(cut(values, corners, shape), cut(good, corners, shape))
    assert fine.shift_errors is not None
    shifts = fine.shifts + corners - corners[rough.shift_errors.sum(axis=1).argmin()]
    near = abs(shifts - rough.shifts) < 4 * rough.shift_errors + 0.1 * binning
    better = (near & (fine.shift_errors < rough.shift_errors)).all(
        axis=1, keepdims=True
    )
    return Motion(
        np.where(better, shifts, rough.shifts),
        np.where(better, fine.shift_errors, rough.shift_errors),
    )
