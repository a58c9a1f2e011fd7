"""How bright each frame is beside the reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, as_burst, check_reference
from srlib.model import Motion
from srlib.motion.gradient import carry, translations
from srlib.motion.pyramid import median, mend, read, smooth, to_grey


@dataclass(frozen=True, eq=False)
class Exposure:
    """Frame ``k`` is about ``gains[k] * reference + offsets[k]``, once aligned.

    Examples
    --------
    >>> from srlib import Motion, datasets
    >>> from srlib.motion import match_exposure
    >>> frame = datasets.photograph("coffee", 64)
    >>> match_exposure([frame, frame / 2], Motion([[0, 0], [0, 0]])).gains.round(2)
    array([1. , 0.5])
    """

    gains: Array
    offsets: Array


def match_exposure(
    frames: Any, motion: Motion, *, reference: int = 0, mask: ArrayLike | None = None
) -> Exposure:
    """Each frame's gain and offset against the reference, for a known motion.

    The gain is a ratio of contrasts, taken after heavy smoothing and without outliers,
    so noise, aliasing and a moving object barely affect it. Colour frames get one pair
    for all channels. A frame with no contrast, overlap or reliability gets gain 1.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion import match_exposure
    >>> shot = simulate.burst(datasets.photograph("coffee", 200), 2, 2, rng=0)
    >>> frames = [shot.frames[0], 1.5 * shot.frames[1] - 20]
    >>> found = match_exposure(frames, shot.motion)
    >>> found.gains.round(2), found.offsets.round()
    (array([1. , 1.5]), array([  0., -20.]))
    """
    values, good = as_burst(frames, mask)
    n, reference = len(values), check_reference(reference, len(values))
    if len(motion) != n:
        raise ValueError(f"there are {n} frames, but the motion is for {len(motion)}")
    grey = to_grey(values, good, 256**2)
    images = smooth(mend(grey.images), 3)
    stride = max(1, int((images[0].size / 2000) ** 0.5))
    points = np.indices(images.shape[1:])[:, ::stride, ::stride].reshape(2, -1)
    full = carry(grey.enlarge[None], points)[0]
    if motion.flow is not None:
        seen = full - motion.flow[:, :, *full.astype(int)]
    else:
        maps = (
            translations(-motion.shifts) if motion.matrices is None else motion.matrices
        )
        seen = carry(maps, full)
    seen = (seen - grey.enlarge[0, 2]) / grey.binning
    own = [read(image, points) for image in images]
    pair = np.array([own, read(images[reference], seen.swapaxes(0, 1))], float)
    known = np.isfinite(pair).all(axis=0)
    if motion.reliability is not None:
        known &= (
            np.broadcast_to(motion.reliability, good.shape)[:, *full.astype(int)] > 0
        )
    pair, weights = np.where(known, pair, 0), known * 1.0
    for _ in range(6):
        weights /= weights.sum(axis=1, keepdims=True) + 1e-30
        means = np.vecdot(weights, pair)
        centred = pair - means[..., None]
        spreads = np.sqrt(np.vecdot(weights, centred**2))
        spreads[:, (spreads < 1e-6).any(axis=0)] = 1
        gains = spreads[0] / spreads[1]
        size = np.where(known, abs(centred[0] - gains[:, None] * centred[1]), np.nan)
        weights = np.fmax(1 - (size / (7 * median(size)[:, None] + 1e-6)) ** 2, 0) ** 2
    levels = grey.unit * means + [grey.means, np.full(n, grey.means[reference])]
    return Exposure(gains, (levels[0] - gains * levels[1]) * known.any(axis=1))
