"""Pairwise registration from the phases that aliasing has harmed least."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array, as_signals
from srlib.model import Motion


def masked_phase(
    frames: ArrayLike,
    *,
    radius: float = 0.6,
    keep: float = 0.25,
    periodic: bool = False,
) -> Motion:
    """Register each frame to the first by fitting a plane to their phase difference.

    This is the method of Stone, Orchard, Chang and Martucci, as described in section
    IV-F of Robinson and Milanfar (2006): mask the frequencies that aliasing is likely
    to have spoilt, and fit the rest by least squares. The description gives no
    settings, so the two masks' sizes, the window and the search for whole pixels are
    our own choices.

    Parameters
    ----------
    frames : (n, w) or (n, h, w) array
    radius : float
        Use frequencies up to this share of the frames' Nyquist frequency.
    keep : float
        Of those, use this share: the ones whose weaker copy is strongest.
    periodic : bool
        Whether the frames wrap round. If not, they are tapered by a Blackman window.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.stone import masked_phase
    >>> z = datasets.power_law((128, 128), 3, rng=0)
    >>> frames = simulate.periodic_burst(z, 2, [[0, 0], [3.3, -1.6]]).frames
    >>> masked_phase(frames, periodic=True).shifts[1].round(1)
    array([ 3.3, -1.6])
    """
    if not (0 < radius <= 1 and 0 < keep <= 1):
        raise ValueError(f"radius and keep must lie in (0, 1], not {radius} and {keep}")
    frames = as_signals(frames)
    frames /= abs(frames).max() or 1
    shape, axes = np.array(frames.shape[1:]), tuple(range(frames.ndim - 1))
    f = np.stack(np.meshgrid(*map(fft.fftfreq, shape), indexing="ij"), axis=-1)
    distance = np.linalg.norm(f, axis=-1)
    low = (distance > 0) & (distance <= radius / 2) & (abs(f) < 0.5).all(axis=-1)
    if not low.any() or np.linalg.matrix_rank(f[low]) < len(shape):
        raise ValueError(
            f"frames of shape {frames.shape[1:]} are too small to register"
        )
    count = max(round(keep * low.sum()), 4 * len(shape))
    window = np.ones(shape)
    for taper in () if periodic else np.ix_(*map(np.blackman, shape)):
        window *= taper

    def transform(frame: Array) -> Array:
        return fft.fftn(window * (frame - np.average(frame, weights=window)))

    reference, shifts = transform(frames[0]), np.zeros((len(frames), len(shape)))
    for k in range(1, len(frames)):
        cross = transform(frames[k]) * reference.conj()
        match = fft.ifftn(cross / np.sqrt(abs(cross) + 1e-30)).real
        peak = np.array(np.unravel_index(match.argmax(), match.shape))
        whole = (peak + shape // 2) % shape - shape // 2
        ours, theirs = transform(np.roll(frames[k], -whole, axes))[low], reference[low]
        best = np.argsort(-np.minimum(abs(ours), abs(theirs)))[:count]
        phase = np.angle(ours[best] * theirs[best].conj())
        shifts[k] = whole + np.linalg.lstsq(-2 * np.pi * f[low][best], phase)[0]
    return Motion(shifts)
