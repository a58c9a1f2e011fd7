"""Two ways to blur a periodic canvas and sample it where the frames look.

Both give ``sample(x)``, its adjoint ``spread(frames)``, and ``slopes(x)``: the
derivative of each sample by its position on the reference, ``(n, d, *frame)``.
"""

from functools import cached_property
from math import prod

import numpy as np
from scipy import fft, sparse

from srlib._arrays import Array, Shape
from srlib.model.aliases import Aliases
from srlib.model.motion import Motion


class FourierWarp:
    """Translation by phase ramps: exact for a band-limited picture."""

    def __init__(
        self, otf: Array, aliases: Aliases, motion: Motion, window: tuple[slice, ...]
    ) -> None:
        self.aliases, self.gain = aliases, aliases.gather(otf)
        self.shifts, self.window = motion.shifts, (slice(None), *window)
        self.steering = self.aliases.steering(motion.shifts)

    def sample(self, x: Array) -> Array:
        return self._frames(self.aliases.split(x), self.gain)

    def spread(self, frames: Array) -> Array:
        padded = np.zeros((len(frames), *self.aliases.shape), frames.dtype)
        padded[self.window] = frames
        aligned = self.aliases.align(padded, self.shifts)
        blocks = self.steering.conj().T.astype(aligned.dtype) @ aligned
        return self.aliases.merge(blocks * self.gain.conj().astype(aligned.dtype))

    def slopes(self, x: Array) -> Array:
        blocks = self.aliases.split(x)
        ramps = 2j * np.pi * self.aliases.factor * self.aliases.frequencies
        return np.stack([self._frames(blocks, r * self.gain) for r in ramps], axis=1)

    def _frames(self, blocks: Array, gain: Array) -> Array:
        kind = blocks.dtype
        aligned = self.steering.astype(kind) @ (blocks * gain.astype(kind))
        return self.aliases.render(aligned, self.shifts)[self.window]


class SplineWarp:
    """Any motion: blur once, then read a cubic spline at each frame pixel's place."""

    def __init__(
        self, otf: Array, aliases: Aliases, motion: Motion, window: tuple[slice, ...]
    ) -> None:
        self.factor, self.motion, self.canvas = aliases.factor, motion, otf.shape
        self.origin = np.array([[part.start] for part in window])
        self.shape = tuple(part.stop - part.start for part in window)
        # One filter blurs, and turns the samples into spline coefficients.
        axes = np.ix_(*[fft.fftfreq(size) for size in otf.shape])
        self.gain = _half(otf / prod((2 + np.cos(2 * np.pi * f)) / 3 for f in axes))

    def sample(self, x: Array) -> Array:
        spline = _filter(x, self.gain).ravel()
        frames = np.array([reader @ spline for reader in self._readers], x.dtype)
        return frames.reshape(-1, *self.shape)

    def spread(self, frames: Array) -> Array:
        total = np.zeros(prod(self.canvas), frames.dtype)
        for reader, frame in zip(self._readers, frames):
            total += reader.T @ frame.ravel()
        return _filter(total.reshape(self.canvas), self.gain.conj())

    def slopes(self, x: Array) -> Array:
        spline, n, d = _filter(x, self.gain).ravel(), len(self.motion), x.ndim
        slopes = [self._reader(k, axis) @ spline for k, axis in np.ndindex(n, d)]
        return self.factor * np.array(slopes, x.dtype).reshape(n, d, *self.shape)

    @cached_property
    def _readers(self) -> list[sparse.csr_array]:
        return [self._reader(k) for k in range(len(self.motion))]

    def _reader(self, k: int, slope_axis: int | None = None) -> sparse.csr_array:
        places = self.motion.positions(k, self.shape).reshape(len(self.shape), -1)
        places = self.factor * (places + self.origin)
        return spline_matrix(places, self.canvas, slope_axis)


# Row p holds the coefficients of t**p in the four cubic B-splines around a point.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def spline_matrix(
    places: Array, shape: Shape, slope_axis: int | None = None
) -> sparse.csr_array:
    """Matrix that reads a periodic cubic spline, or one slope, at ``(d, m)`` places."""
    m = places.shape[1]
    # NumPy is quickest with the long axis last, so the taps are transposed at the end.
    taps, columns = np.ones((1, m), np.float32), np.zeros((1, m), np.int32)
    for axis, (place, size) in enumerate(zip(places, shape)):
        whole = np.floor(place)
        t = (place - whole).astype(np.float32)
        basis = _CUBIC[1:] * [[1], [2], [3]] if axis == slope_axis else _CUBIC
        powers = [np.ones_like(t), t, t * t, t * t * t][: len(basis)]
        along = basis.T.astype(np.float32) @ powers
        wrapped = np.arange(-1, size + 2, dtype=np.int32) % size
        near = wrapped[whole.astype(np.intp) % size + np.arange(4)[:, None]]
        taps = (taps[:, None] * along).reshape(-1, m)
        columns = (columns[:, None] * size + near).reshape(-1, m)
    taps, columns = taps.T, columns.T
    starts = np.arange(0, taps.size + 1, taps.shape[1], dtype=np.int32)
    return sparse.csr_array((taps.ravel(), columns.ravel(), starts), (m, prod(shape)))


def convolve(x: Array, otf: Array) -> Array:
    """Periodic convolution with the filter whose ``fftn`` is ``otf``."""
    return _filter(x, _half(np.broadcast_to(otf, x.shape)))


def _half(otf: Array) -> Array:
    """The same filter for real pictures, laid out as ``rfftn`` does."""
    opposite = np.roll(np.flip(otf), 1, tuple(range(otf.ndim))).conj()
    return (otf / 2 + opposite / 2)[..., : otf.shape[-1] // 2 + 1]


def _filter(x: Array, half: Array) -> Array:
    spectrum = fft.rfftn(x)
    spectrum *= half
    return fft.irfftn(spectrum, x.shape, overwrite_x=True)
