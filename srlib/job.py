"""One burst with its settings, reconstructed colour by colour and tile by tile."""

import os
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from srlib._arrays import TILE, Array, Shape
from srlib.choices import Blur, choose_blur
from srlib.fallback import guarded
from srlib.lighting import even_exposure, even_shading
from srlib.methods import METHODS, Method
from srlib.model import Motion, Result
from srlib.model.overlap import busiest, cut, inpaint
from srlib.motion.registration import originals
from srlib.outliers import exclude_outliers, spikes
from srlib.problem import Problem
from srlib.tiles import Tile, cover

type Advance = Callable[[float], object]

# Brightness and two colour differences, orthonormal so that white noise stays white.
# Most detail is in the first, so the other two can be smoothed much harder.
OPPONENT = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
GREY = OPPONENT[0]


@dataclass(frozen=True, eq=False)
class Job:
    """Checked frames and settings: all that another process needs to do the work."""

    values: Array
    good: Array
    factor: int
    method: Method
    blur: Blur | None
    motion: Motion
    reference: int
    robust: bool
    noise: float | None = None
    weights: Array | None = None  # one a frame, once the job is screened

    def run(self, executor: Executor | None, advance: Advance) -> Result:
        """Reconstruct, and tell ``advance`` of each share of the work that is done."""
        h, w = self.good.shape[1:]
        tiles = cover((h, w), self.factor, TILE // max(self.factor, 2))
        if len(tiles) == 1:
            return self.solve(advance)
        # One blur for all the tiles, or their sharpness would differ.
        blur = self.blur or self._choose_blur(tiles)
        job = replace(self, blur=blur)
        image = np.zeros((self.factor * h, self.factor * w, *self.values.shape[3:]))
        noises, histories, cores = [], [], os.process_cpu_count() or 1
        threads = ThreadPoolExecutor(min(cores, 8))
        parts = (job.part(tile.origin, tile.shape) for tile in tiles)
        with nullcontext(executor) if executor else threads as pool:
            # The base class's map, since Dask's takes no buffer: few tiles in memory.
            results = Executor.map(pool, Job.solve, parts, buffersize=4 * cores)
            for tile, result in zip(tiles, results):
                tile.paste(result.image, image, self.factor)
                noises.append(result.noise)
                histories.append(result.history)
                advance(1 / len(tiles))
        noise = float(np.median(noises))
        return Result(image, self.motion, noise, _rms(histories), blur.psf, blur.fill)

    def screened(self) -> Job:
        """The job with its exposures matched, and no weight on what would spoil it."""
        if self.weights is not None:
            return self
        good, motion, reference = self.good, self.motion, self.reference
        values, weights = even_exposure(self.values, good, motion, reference)
        if self.robust and len(values) > 1:
            good = good & ~spikes(values, good, motion)
            values = even_shading(values, good, motion, reference)
            # Weights for single pixels mean that this has been done before.
            if motion.reliability is None or motion.reliability[0].size == 1:
                motion = exclude_outliers(values, good, motion, self.factor, reference)
        weights[self.repeats()] = 0
        return replace(self, values=values, good=good, motion=motion, weights=weights)

    def repeats(self) -> Array:
        """Which frames are exact copies of another, in the same place.

        Video often repeats a frame. The copy holds nothing new, and would make its
        noise look like scene.
        """
        first = originals(self.values, self.good, self.reference)
        same = abs(self.motion.shifts - self.motion.shifts[first]).max(axis=1) < 0.01
        return same & (first != np.arange(len(first)))

    def problem(self, colour: Array = GREY, blur: Blur | None = None) -> Plane:
        """One mixture of the channels, posed for a method."""
        frames, unit = mix_channels(self.values, self.good, colour)
        each = np.ones(len(frames)) if self.weights is None else self.weights
        blur = blur or Blur(0)
        problem = Problem(
            frames,
            self.factor,
            self.motion,
            weights=self.good * each[:, None, None].astype(np.float32),
            psf=blur.psf,
            fill=blur.fill,
            noise=self.noise and self.noise / unit,
        )
        return Plane(problem, unit)

    def solve(self, advance: Advance = abs) -> Result:
        """Reconstruct in one piece."""
        if not self.good.any():  # a tile that no frame saw
            shape = (
                *(self.factor * np.array(self.good.shape[1:])),
                *self.values.shape[3:],
            )
            return Result(np.zeros(shape), self.motion, 0.0, np.zeros(0))
        job, default = self.screened(), self.method is METHODS["auto"]
        grey = self.values.ndim == 3
        colours = np.eye(1) if grey else OPPONENT if default else np.eye(3)
        blur = self.blur or choose_blur([job.problem().problem])
        method = self.method
        if default and self.robust:
            method = partial(guarded, reference=self.reference, blind=not blur.given)
        results, units = [], []
        for colour in colours:
            plane = job.problem(colour, blur)
            left = 1 / len(colours)

            def step(x: Array) -> None:
                nonlocal left  # of a number of steps that only the method knows
                advance(left / 8)
                left -= left / 8

            result = method(plane.problem, callback=step)
            results.append(result)
            units.append(plane.unit)
            advance(left)
        planes = np.stack([result.image for result in results], axis=-1) * units
        return Result(
            image=planes[..., 0] if grey else planes @ colours,
            motion=results[0].motion,
            noise=float(_rms([[unit * r.noise] for unit, r in zip(units, results)])[0]),
            history=_rms([unit * r.history for unit, r in zip(units, results)]),
            psf=blur.psf,
            fill=blur.fill,
        )

    def part(self, origin: Array, shape: Shape) -> Job:
        """The job for a rectangle: from each frame, the patch that looks at it."""
        corners = self.motion.corners(origin, shape, self.good.shape[1:])
        motion = self.motion.cropped(corners, origin, shape)
        trust = self.motion.reliability
        if trust is not None and trust[0].size > 1:
            trust = cut(np.broadcast_to(trust, self.good.shape), corners, shape)
        motion = replace(motion, reliability=trust)
        values, good = (cut(a, corners, shape) for a in (self.values, self.good))
        return replace(self, values=values, good=good, motion=motion)

    def busiest(self, side: int) -> tuple[Array, Job]:
        """Corner and job of the most detailed patch, at most ``side`` square."""
        shape = tuple(min(size, side) for size in self.good.shape[1:])
        k = self.reference
        if not self.good[k].any():
            k = int(self.good.any(axis=(1, 2)).argmax())
        frame, _ = mix_channels(self.values[k][None], self.good[k][None], GREY)
        trust = self.motion.reliability
        trust = np.ones(1) if trust is None else trust.mean(axis=0) ** 4
        origin = busiest(inpaint(frame, self.good[k][None])[0], shape, trust)
        return origin, self.part(origin, shape)

    def _choose_blur(self, tiles: list[Tile]) -> Blur:
        parts = (self.part(t.origin, t.shape) for t in tiles[:: len(tiles) // 5 + 1])
        middles = (part.busiest(160) for part in parts if part.good.any())
        problems = [part.problem().problem for _, part in middles]
        return choose_blur(problems) if problems else Blur(0)


@dataclass(frozen=True, eq=False)
class Plane:
    """A problem at about unit contrast, and what one of its units is in the frames'."""

    problem: Problem
    unit: float


def mix_channels(values: Array, good: Array, colour: Array) -> tuple[Array, float]:
    """One mixture of the channels, scaled to about unit contrast, and that scale."""
    mixed, colour = np.zeros(good.shape), colour if values.ndim == 4 else np.ones(1)
    channels = np.moveaxis(values.reshape(*good.shape, -1), -1, 0)
    for channel, share in zip(channels, colour):
        mixed += share * np.where(good, channel, 0)
    level, contrast = abs(mixed.mean(where=good)), float(mixed.std(where=good))
    mixed /= contrast or level or 1
    # Single precision is twice as fast, but would lose faint detail on a high pedestal.
    kind = np.float32 if level < 300 * contrast else float
    return mixed.astype(kind, copy=False), contrast or level or 1


def _rms(rows: list) -> Array:
    """Root mean square across rows, of which the short ones end in zeros."""
    table = np.array(list(zip_longest(*rows, fillvalue=0.0))).reshape(-1, len(rows))
    return np.sqrt(np.mean(table**2, axis=1))
