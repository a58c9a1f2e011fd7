"""What the local estimators share: a frame beside its reference, coarse to fine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array, as_burst, check_reference
from srlib.model import Motion
from srlib.motion.global_motion import global_motion
from srlib.motion.local.trust import with_reliability
from srlib.motion.pyramid import median, pyramid, read, to_grey

ALIASING = 0.04  # the misfit that it leaves, as a displacement in pixels


@dataclass(frozen=True, eq=False)
class Constraint:
    """Brightness constancy near a flow: the true flow has ``slopes . flow = target``.

    Both are zero at a pixel that has nothing to be compared with.
    """

    slopes: Array
    target: Array

    def misfit(self, flow: Array) -> Array:
        return np.sum(self.slopes * flow, axis=0) - self.target

    def weights(self, flow: Array) -> Array:
        """Inverse variances, near 1 at a usual slope, and far less for an outlier."""
        size, steep = abs(self.misfit(flow)), np.sum(self.slopes**2, axis=0)
        noise = 1.5 * median(np.where(steep > 0, size, np.nan)[None, ::2, ::2])[0]
        variance = noise**2 + ALIASING**2 * (ndimage.uniform_filter(steep, 3) + 0.25)
        return 0.05**2 / (variance + size**2 / 4)


@dataclass(frozen=True, eq=False)
class Pair:
    """A frame and the reference at one level of a pyramid, with NaN for bad pixels.

    The pictures are smoothed and scaled to a root-mean-square slope of 1, so that a
    difference between them reads as a displacement in pixels.
    """

    reference: Array
    source: Array  # the frame, before it is read
    dominant: Array  # (2, 1, 1): the shift that fits most of the frame

    @cached_property
    def grid(self) -> Array:
        return np.indices(self.source.shape, np.float32)

    @cached_property
    def frame(self) -> Array:
        """The frame, smoothed just as :meth:`predict` smooths the reference."""
        return read(self.source, self.grid)

    def predict(self, flow: Array | int) -> Array:
        """The frame as it would be if this were its flow."""
        return read(self.reference, self.grid - flow)

    def linearise(self, flow: Array) -> Constraint:
        predicted = self.predict(flow)
        slopes = np.array(np.gradient((self.frame + predicted) / 2))
        gap = self.frame - predicted
        target = np.sum(slopes * flow, axis=0) - gap + median(gap[None, ::2, ::2])
        known = np.isfinite(target)
        return Constraint(np.where(known, slopes, 0), np.where(known, target, 0))

    def prefer(self, flow: Array, rival: Array) -> Array:
        """``flow``, but for where ``rival`` explains nearby pixels clearly better."""
        gaps = abs(self.frame - np.array([self.predict(flow), self.predict(rival)]))
        gaps = np.where(np.isfinite(gaps).all(axis=0), np.minimum(gaps, 0.5), 0)
        ours, theirs = ndimage.gaussian_filter(gaps, 3.5, axes=(1, 2))
        return np.where(theirs < 0.85 * ours, rival, flow)


@dataclass(frozen=True, eq=False)
class Match:
    """One frame's flow, and the most reliability that each of its pixels may have."""

    flow: Array
    support: Array | float = 1.0


def estimate(
    frames: Any,
    reference: int,
    mask: ArrayLike | None,
    solve: Callable[[list[Pair]], Match],
) -> Motion:
    """Call ``solve`` on each frame's pyramid, coarsest first, and add reliability."""
    values, good = as_burst(frames, mask)
    n, shape = len(good), good.shape[1:]
    reference = check_reference(reference, n)
    images = to_grey(values, good, np.inf).images
    shifts = dominant_motion(values, good, reference, "translation").shifts
    references = [level[0] for level in pyramid(images[[reference]], 16)]
    units = [_usual_slope(level) for level in references]
    flow, support = np.zeros((n, 2, *shape)), np.ones(good.shape, np.float32)
    for k in np.delete(np.arange(n), reference):
        shift = shifts[k, :, None, None].astype(np.float32)
        sources = [level[0] for level in pyramid(images[[k]], 16)]
        # An object that comes into view moves the frame's mean, but not this median.
        some = np.indices(shape)[:, ::2, ::2]
        gap = median((read(sources[0], some) - read(references[0], some - shift))[None])
        levels = [
            Pair(ours / unit, (theirs - gap) / unit, shift / 2**level)
            for level, (ours, theirs, unit) in enumerate(
                zip(references, sources, units)
            )
        ]
        match = solve(levels[::-1])
        flow[k], support[k] = match.flow, match.support
    motion = replace(Motion.from_flow(flow), reliability=support)
    return with_reliability(values, motion, reference=reference, mask=good)


def dominant_motion(values: Array, good: Array, reference: int, model: str) -> Motion:
    """The global motion that fits most of each frame, or none where nothing fits."""
    if not good[reference].any():
        raise ValueError(f"the reference, frame {reference}, has no good pixel")
    if len(values) == 1:
        return Motion(np.zeros((1, 2)))
    return global_motion(values, good, reference, 1, model=model, joint=False)


def coarse_to_fine(
    levels: list[Pair], improve: Callable[[Pair, Array], Array]
) -> Match:
    """Improve the flow at each level, starting from the level above.

    A coarse level smears an object's motion far over the background, so each level
    first gives back to the dominant motion whatever that explains better.
    """
    flow = improve(levels[0], 0 * levels[0].grid + levels[0].dominant)
    for pair in levels[1:]:
        at = pair.grid / 2
        finer = [ndimage.map_coordinates(f, at, order=1, mode="nearest") for f in flow]
        flow = improve(pair, pair.prefer(2 * np.array(finer), pair.dominant))
    return Match(flow)


def _usual_slope(image: Array) -> float:
    steep = np.square(np.gradient(image)).sum(axis=0)
    return float(np.sqrt(np.nansum(steep) / max(np.isfinite(steep).sum(), 1))) or 1.0
