"""How much of a burst is scene and how much is noise, frequency by frequency."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from srlib._arrays import Array
from srlib.model.aliases import Aliases

FLOOR = 3e-8  # too low to matter unless the scene has almost no fine detail
CELLS = 16  # per axis of a frame's spectrum; the fit sees one covariance for each
# A weak prior on (log level, exponent, softness squared, log noise variance). It
# matters only where the frames are too few to tell aliases from noise.
TYPICAL, DOUBT = np.array([0, 2.5, 0, 0]), np.array([np.inf, 0.5, 0.3, np.inf])


@dataclass(frozen=True)
class Spectrum:
    r"""A scene's power spectrum, and the white noise on its frames.

    At :math:`f` cycles per frame pixel, a bin of the scene's orthonormal DFT has the
    mean power ``level * f**-exponent * exp(-(2 * pi * softness * f)**2)``. So
    ``softness`` is the width, in frame pixels, of any Gaussian blur beyond the one
    that the fit was told of. ``noise`` is a standard deviation.

    The law is fitted to middle and high frequencies, and can miss coarse features such
    as a gradient. So that they are never smoothed away, the power is kept above a steep
    floor, in proportion to the square of the frames' standard deviation, ``contrast``.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate
    >>> shot = simulate.burst(datasets.power_law((128, 128), 2, rng=0), 2, 9, rng=0)
    >>> round(Problem(shot.frames, 2, shot.motion).spectrum.exponent)
    2
    """

    level: float
    exponent: float
    softness: float
    noise: float
    contrast: float = 0.0

    def power(self, aliases: Aliases) -> Array:
        """The scene's power at each entry of the blocks of ``aliases``."""
        f = np.maximum(_radius(aliases), 0.25 / max(aliases.shape))
        fall = np.minimum((2 * np.pi * self.softness * f) ** 2, 30)
        law = self.level * f**-self.exponent * np.exp(-fall)
        return np.maximum(law, FLOOR * self.contrast**2 * len(f) / (f * f) ** 3)

    def stiffness(self, aliases: Aliases, noise: float) -> Array:
        """Noise power over scene power: a Wiener filter's penalty, as blocks.

        It is zero at zero frequency, so that a picture's mean is never shrunk.
        """
        ratio = 1 / (self.power(aliases) / noise**2 + 1e-6)
        return ratio * aliases.frequencies.any(axis=0)


def taper(shape: tuple[int, ...], shifts: Array, ramp: float = 8) -> Array:
    """For each frame, a window that moves with its shift: ``(n, *shape)``.

    Frames times these windows are shifted copies of one *periodic* scene, namely the
    real scene times the unshifted window. Shifts must be within half a pixel.
    """
    d, edges = len(shape), []
    for axis, size in enumerate(shape):
        place = np.arange(size) + 0.5 - shifts[:, axis, None]
        rise = np.minimum(place, size - place) / min(ramp, size / 2)
        edge = np.sin(np.pi / 2 * rise.clip(0, 1)).astype(np.float32) ** 2
        edges.append(np.expand_dims(edge, [1 + a for a in range(d) if a != axis]))
    return reduce(np.multiply, edges)


def fit_spectrum(
    aligned: Array,
    aliases: Aliases,
    shifts: Array,
    gain: Array,
    noise: float | None = None,
) -> Spectrum:
    r"""Maximum-likelihood spectrum and noise of periodic (or tapered) frames.

    The frames' values at one frequency are taken as Gaussian, with covariance
    :math:`a \operatorname{diag}(|\tilde H|^2 P)\, a^* + \sigma^2 I`. With more frames
    than aliases, the noise is what no scene could explain. With fewer, it is told from
    the aliases by the shape of the spectrum.

    Parameters
    ----------
    aligned : (n, frequencies) array
        From :meth:`Aliases.align`. Divide tapered frames by the taper's RMS first.
    aliases : Aliases
    shifts : (n, d) array
    gain : array
        The known blur, as blocks.
    noise : float, optional
        The noise's standard deviation, if it is known.
    """
    basis, strengths, mixes = np.linalg.svd(aliases.steering(shifts), False)
    steering, rank = strengths[:, None] * mixes, len(strengths)
    radius = _radius(aliases)
    used = np.flatnonzero(radius.min(axis=0) >= 1 / CELLS)  # not the steep middle
    data = aligned.take(used, axis=1).astype(complex)
    scale = float(np.sqrt(np.vdot(data, data).real / max(data.size, 1)))
    if scale == 0:
        return Spectrum(0.0, float(TYPICAL[1]), 0.0, noise or 0.0)
    data *= 1 / scale
    seen = basis.conj().T @ data
    spare = (len(aligned) - rank) * len(used)  # values that hold nothing but noise
    unexplained = max(data.size - np.vdot(seen, seen).real, 0)

    corner = aliases.factor * (aliases.frequencies[:, 0, used] + 0.5) * CELLS + 1e-6
    cell = np.ravel_multi_index(corner.astype(int), (CELLS,) * len(corner), "clip")
    order = np.argsort(cell, kind="stable")
    _, first, count = np.unique(cell[order], return_index=True, return_counts=True)
    parts = np.split(seen[:, order], first[1:], axis=1)
    observed = np.array([part @ part.conj().T / part.shape[1] for part in parts])
    f, passed = (
        (np.add.reduceat(values[:, used[order]], first, axis=1) / count).T
        for values in (radius, abs(gain) ** 2)
    )
    terms = np.array([np.ones_like(f), -np.log(f), -((2 * np.pi * f) ** 2)])

    total = np.einsum("cii->c", observed).real
    shape = (passed * f ** -TYPICAL[1]) @ np.sum(abs(steering) ** 2, axis=0)
    guess = unexplained / spare if spare else np.quantile(total, 0.1) / (2 * rank)
    guess = guess if noise is None else (noise / scale) ** 2
    floor = np.log(1e-9)  # of the noise variance: single precision sees no further
    theta = np.array(
        [np.log(np.mean(total / shape)), TYPICAL[1], 0, np.log(guess + 1e-9)]
    )
    for _ in range(30):  # Fisher scoring
        power = passed * np.exp(np.tensordot(theta[:3], terms, 1))
        slopes = (steering * (terms * power)[..., None, :]) @ steering.conj().T
        # Rounding is noise too. Without it, clean soft frames give a singular matrix.
        rounding = 1e-11 * power.sum(axis=1)[:, None, None] * np.eye(rank)
        white = np.broadcast_to(np.exp(theta[3]) * np.eye(rank), slopes[:1].shape)
        inverse = np.linalg.inv(slopes[0] + white[0] + rounding)
        slopes = inverse @ np.concatenate([slopes, white])
        weighted = (count[:, None, None] * slopes.swapaxes(-1, -2)).reshape(4, -1)
        score = (weighted @ (inverse @ observed - np.eye(rank)).ravel()).real
        fisher = (weighted @ slopes.reshape(4, -1).T).real + np.diag(DOUBT**-2 + 1e-3)
        score -= (theta - TYPICAL) / DOUBT**2
        score[3] += unexplained / np.exp(theta[3]) - spare
        fisher[3, 3] += spare
        # Hold a parameter still while it presses against its limit.
        low = np.array([-np.inf, 0, 0, floor])
        step, free = np.zeros(4), (theta > low) | (score > 0)
        free[3] &= noise is None
        for _ in range(2):
            step[free] = np.linalg.solve(fisher[np.ix_(free, free)], score[free])
            free &= (theta > low) | (step > 0)
            step *= free
        change = max(
            abs(np.tensordot(step[:3], terms, 1))[power > 0.01 * np.exp(theta[3])].max(
                initial=0
            ),
            abs(step[3]),
        )
        theta = np.maximum(theta + step / max(1, change / 1.5), low)
        if change < 0.03:
            break
    return Spectrum(
        level=float(np.exp(theta[0]) * scale**2),
        exponent=float(theta[1]),
        softness=float(np.sqrt(theta[2])),
        noise=float(np.exp(theta[3] / 2) * scale),
    )


def _radius(aliases: Aliases) -> Array:
    """Distance of each entry from zero frequency, in cycles per frame pixel."""
    return aliases.factor * np.sqrt(np.sum(aliases.frequencies**2, axis=0))
