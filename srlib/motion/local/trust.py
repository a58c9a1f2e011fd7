"""How far to trust a motion at each pixel."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array, Shape, as_burst, check_reference
from srlib.model import Motion
from srlib.model.overlap import inpaint
from srlib.motion.pyramid import finest, median, smooth

# The difference that aliasing can leave, as a share of the local fine detail: before
# smoothing, and after. Aliases lie mostly near the Nyquist frequency.
RAW, SMOOTHED = 0.7, 0.12
SLIGHT = 0.015  # a difference that is always allowed, as a share of the contrast
SURE, NEVER = 2.0, 4.0  # standard deviations at which trust is 1, and 0
TEAR = 0.8  # change of flow, in pixels per pixel, at which trust is 0


def reliability(
    frames: Any, motion: Motion, *, reference: int = 0, mask: ArrayLike | None = None
) -> Array:
    r"""How well a motion explains each frame pixel, from 0 to 1.

    This is a soft form of the validity map of Eren, Sezan and Tekalp (section 3.6.1
    of the review); the test itself is ours. Each frame is compared with the reference,
    warped by the motion. Their difference :math:`r` is smoothed, which removes most
    aliasing and little of a mismatch, and is then measured against what noise and the
    remaining aliasing would leave:

    .. math:: t^2 = \frac{(G * r)^2}{\sigma_G^2 + \alpha^2 a^2 + \epsilon^2} .

    Here :math:`a` is the local fine detail that both pictures have, and
    :math:`\epsilon` is 1.5% of their contrast. Reliability falls from 1 at
    :math:`t = 2` to 0 at :math:`t = 4`. A looser test on :math:`r` itself catches
    specks, and distrust spreads by one pixel, as blur does.

    It is also 0 where a pixel is bad, where it looks outside the reference, and where
    a flow tears. Where the reference is bad there is nothing to disagree with. An
    error too small to show is trusted: a fraction of a pixel in fine texture, or any
    amount in a blank area. Patterns finer than a frame pixel can alias to low
    frequencies and lose some trust. A change of exposure is not allowed for, since the
    camera model has none.

    Parameters
    ----------
    frames : (n, h, w) or (n, h, w, 3) array
    motion : Motion
        Of any model. Its own reliability is not used.
    reference : int
    mask : (h, w) or (n, h, w) array, optional
        True where a pixel is good.

    Returns
    -------
    (n, h, w) array
        All ones for the reference.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import reliability
    >>> shot = simulate.burst(datasets.siemens_star(128), 2, 3, noise=2, rng=0)
    >>> shot.frames[1, 10:20, 10:20] = 128  # something flies past
    >>> reliability(shot.frames, shot.motion)[1, [15, 35], [15, 35]]
    array([0., 1.], dtype=float32)
    """
    values, good = as_burst(frames, mask)
    reference, shape = check_reference(reference, len(values)), good.shape[1:]
    if not isinstance(motion, Motion) or motion.shifts.shape != (len(values), 2):
        raise ValueError(f"motion must be a 2-D Motion of all {len(values)} frames")
    motion = motion.relative_to(reference, shape)
    first, trust = planes(values[reference], good[reference]), np.ones(good.shape, "f4")
    for k in set(range(len(values))) - {reference}:
        places = motion.positions(k, shape)
        trust[k] = agreement(planes(values[k], good[k]), look_up(first, places))
        trust[k] *= good[k] & _inside(places, shape)
        if motion.flow is not None:
            slopes = np.array(np.gradient(motion.flow[k], axis=(1, 2)))
            strain = ndimage.maximum_filter(np.sqrt(np.sum(slopes**2, axis=(0, 1))), 3)
            trust[k] *= np.clip(2 - 2 * strain / TEAR, 0, 1)
    return trust


def with_reliability(
    frames: Any, motion: Motion, *, reference: int = 0, mask: ArrayLike | None = None
) -> Motion:
    """The same motion, carrying its :func:`reliability` times any that it had.

    Use it to keep moving things out of a reconstruction with global motion.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import with_reliability
    >>> shot = simulate.burst(datasets.siemens_star(64), 2, 3, rng=0)
    >>> with_reliability(shot.frames, shot.motion).reliability.shape
    (3, 24, 24)
    """
    trust = reliability(frames, motion, reference=reference, mask=mask)
    if motion.reliability is not None:
        trust *= motion.reliability
    return replace(motion, reliability=trust)


def agreement(a: Array, b: Array) -> Array:
    """From 1 where two ``(c, h, w)`` pictures could show the same thing, down to 0."""
    known = np.isfinite(a + b)
    if not known.any():
        return np.ones(a.shape[1:], np.float32)
    level, spread = a[known].mean(), max(a[known].std(), b[known].std())
    unit = spread or abs(a - b)[known].max() or 1
    a, b = (inpaint(((x - level) / unit).astype(np.float32), known) for x in (a, b))
    gap = np.where(known, a - b, 0)
    fine = [smooth((x - smooth(x, 1)) ** 2, 4) for x in (a, b)]
    detail = np.minimum(np.sqrt(fine[0] * fine[1]), 2 * np.minimum(*fine))
    # Texture inflates one measure of the noise, and wrong motion the other. Clipped
    # areas have no noise at all, and must not speak for the rest.
    grain = abs(finest(np.where(known, a, np.nan)))
    grain[grain < 1e-6] = np.nan
    size = np.where(np.isnan(grain), np.nan, abs(gap[:, 1:-1, 1:-1]))
    noise = np.minimum(2**0.5 * median(grain), median(size)) / 0.6745
    variance = noise[:, None, None] ** 2
    raw = gap**2 / (variance + RAW**2 * detail + SLIGHT**2)
    soft = smooth(gap) ** 2 / (0.1 * variance + SMOOTHED**2 * detail + SLIGHT**2)
    score = np.sqrt(smooth(np.maximum(raw, soft), 1).max(axis=0))
    return np.clip((NEVER - ndimage.maximum_filter(score, 3)) / (NEVER - SURE), 0, 1)


def planes(frame: Array, good: Array) -> Array:
    """A frame's channels as ``(c, h, w)`` floats, with NaN for bad pixels."""
    channels = np.moveaxis(frame.reshape(*good.shape, -1), -1, 0)
    return np.where(good, channels.astype(float), np.nan)


def look_up(picture: Array, places: Array) -> Array:
    """Interpolate ``(c, h, w)`` planes; NaN if the nearest pixel is bad or absent."""
    good, read = np.isfinite(picture), ndimage.map_coordinates
    filled = inpaint(picture, good)
    # The prefilter is approximate at the borders, and would turn a pedestal to ripples.
    means = filled.mean(axis=(1, 2), keepdims=True)
    seen = means + np.array([read(p, places, mode="reflect") for p in filled - means])
    known = _inside(places, picture.shape[1:])
    if not good.all():
        known &= read(good[0], places, order=0, mode="nearest")
    return np.where(known, seen, np.nan)


def _inside(places: Array, shape: Shape) -> Array:
    half = np.reshape(shape, (2, 1, 1)) / 2
    return (abs(places + 0.5 - half) <= half).all(axis=0)
