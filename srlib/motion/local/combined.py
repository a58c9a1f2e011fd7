"""The general choice: a smooth mesh, overruled by features where things move apart."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib.model import Motion
from srlib.motion.local.features import follow
from srlib.motion.local.matching import Match, Pair, estimate
from srlib.motion.local.mesh import mesh_solver

TORN = 0.15  # a misfit, as a displacement in pixels, that aliasing seldom leaves


def combined_flow(
    frames: Any, *, reference: int = 0, mask: ArrayLike | None = None
) -> Motion:
    """Local motion for a scene of which nothing is known.

    The flow is that of :func:`deformable_mesh`, the most accurate on smooth motion.
    Where it fits badly, as on and around a moving object, :func:`feature_flow` and the
    dominant shift are tried too, and one that does clearly better takes over. This
    mixture is ours.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import combined_flow
    >>> ripple = simulate.random_flow(2, (64, 64), rng=0)
    >>> shot = simulate.burst(datasets.photograph("gravel", 144), 2, ripple)
    >>> bool(abs(combined_flow(shot.frames).flow - ripple.flow).mean() < 0.1)
    True
    """
    fit_mesh = mesh_solver()

    def solve(levels: list[Pair]) -> Match:
        pair, smooth = levels[-1], fit_mesh(levels).flow
        gap = np.nan_to_num(abs(pair.frame - pair.predict(smooth)))
        gap = ndimage.uniform_filter(gap, 5)
        torn = gap > 2 * np.median(gap) + TORN
        if not torn.any():
            return Match(smooth)
        near = ndimage.maximum_filter(torn, 25)
        pieces = pair.prefer(pair.dominant, follow(pair, where=near).flow)
        return Match(pair.prefer(smooth, pieces))

    return estimate(frames, reference, mask, solve)
