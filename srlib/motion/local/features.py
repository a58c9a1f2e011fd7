"""Motion measured only at corners, where it can be measured well."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, check_count
from srlib.model import Motion
from srlib.model.overlap import inpaint
from srlib.motion.local.matching import Match, Pair, estimate
from srlib.motion.local.patches import refine, search

SIZE, RADIUS = 9, 12
SLACK = 0.3  # a match is dropped if it leaves the misfit of a shift this large


def feature_flow(
    frames: Any,
    *,
    reference: int = 0,
    mask: ArrayLike | None = None,
    size: int = SIZE,
    radius: int = RADIUS,
) -> Motion:
    """Measure the motion only at corners, and trust it only near them.

    Section 4 of the review argues that motion should be accurate rather than dense.
    Corners come from scikit-image's Shi-Tomasi detector. The patch round each is
    matched to a fraction of a pixel, and dropped if it fits badly. Other pixels borrow
    from the nearest corners, with a reliability that ends two patches away.

    Parameters
    ----------
    frames, reference, mask
        As for :func:`reliability`.
    size : int
        Side of a patch.
    radius : int
        How far to search round the dominant shift.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import feature_flow
    >>> ripple = simulate.random_flow(2, (64, 64), rng=0)
    >>> shot = simulate.burst(datasets.photograph("gravel", 144), 2, ripple)
    >>> bool(abs(feature_flow(shot.frames).flow - ripple.flow).mean() < 0.1)
    True
    """
    size, radius = check_count(size, "size", 3), check_count(radius, "radius")
    return estimate(frames, reference, mask, lambda p: follow(p[-1], size, radius))


def follow(
    pair: Pair, size: int = SIZE, radius: int = RADIUS, where: Array | bool = True
) -> Match:
    """Find a frame's corners in the reference, and spread their shifts around."""
    from scipy.spatial import KDTree

    points = _corners(pair, size, where)
    corners, starts = points - size // 2, pair.dominant[:, 0] + 0 * points
    tracks = refine(
        pair, corners, search(pair, corners, starts[None], size, radius), size
    )
    kept = tracks.slack < SLACK
    if not kept.any():
        return Match(pair.dominant + 0 * pair.grid, 0)
    ranks = list(range(1, min(4, int(kept.sum())) + 1))
    distance, index = KDTree(points.T[kept]).query(np.moveaxis(pair.grid, 0, -1), ranks)
    nearby = tracks.shifts[:, kept][:, index]
    weights = np.exp(-(distance**2 - distance[..., :1] ** 2) / (size / 2) ** 2)
    weights *= np.hypot(*(nearby - nearby[..., :1])) < 1  # not across an outline
    flow = np.sum(weights * nearby, axis=-1) / weights.sum(axis=-1)
    return Match(flow, np.clip(2 - distance[..., 0] / size, 0, 1))


def _corners(pair: Pair, size: int, where: Array | bool) -> Array:
    """``(2, m)`` places where the frame has slopes in two directions."""
    from skimage.feature import corner_shi_tomasi, peak_local_max

    known = np.isfinite(pair.frame)
    strength = corner_shi_tomasi(inpaint(pair.frame[None], known[None])[0], size / 6)
    apart = max(size // 4, 1)
    # Sobel's kernel has a gain of 8, so this asks for a tenth of the usual slope.
    return peak_local_max(
        strength * (known & where), apart, threshold_abs=0.64, exclude_border=3
    ).T
