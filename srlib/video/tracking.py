"""The frames around each frame of a stream, and their motion."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from srlib._arrays import Array, check_count
from srlib.model import Motion
from srlib.motion.registration import GLOBAL
from srlib.video._inputs import placed, try_register
from srlib.video.cuts import shots


@dataclass(frozen=True, eq=False)
class Window:
    """One frame of a clip with its neighbours.

    Attributes
    ----------
    frames : array
        Consecutive frames of one shot, as floats with NaN for bad pixels.
    motion : Motion
        Relative to the reference.
    reference : int
        Which of ``frames`` the window is for.

    Examples
    --------
    >>> from srlib import datasets, simulate, video
    >>> shot = simulate.burst(datasets.photograph("gravel", 96), 2, 3, rng=0)
    >>> first, middle, last = video.windows(shot.frames, radius=1)
    >>> middle.reference, middle.motion.shifts[middle.reference]
    (1, array([0., 0.]))
    """

    frames: Array = field(repr=False)
    motion: Motion = field(repr=False)
    reference: int


def windows(
    frames: Iterable[Any], *, radius: int = 3, model: str = "auto"
) -> Iterator[Window]:
    """Yield a registered window for each frame, shortened at cuts and at the ends.

    A stretch of ``4 * radius + 1`` frames is registered once, and its motion serves the
    ``2 * radius + 1`` windows inside it. So a frame is registered about twice, and no
    error builds up along the clip. If the stretch leaves a frame unplaced, as in a fast
    pan, each window that holds that frame is registered afresh.

    Parameters
    ----------
    frames : iterable of (h, w) or (h, w, 3) arrays
    radius : int
        How many frames to take on each side.
    model : str
        A global model of :func:`~srlib.register`.

    Examples
    --------
    >>> from srlib import datasets, simulate, video
    >>> shot = simulate.burst(datasets.photograph("gravel", 96), 2, 5, rng=0)
    >>> [len(window.frames) for window in video.windows(shot.frames, radius=1)]
    [2, 3, 3, 3, 2]
    """
    radius = check_count(radius, "radius", 0)
    if model not in GLOBAL:
        raise ValueError(f"motion must be one of {', '.join(GLOBAL)}, not {model!r}")
    return (window for shot in shots(frames) for window in _slide(shot, radius, model))


def _slide(shot: Iterator[Array], radius: int, model: str) -> Iterator[Window]:
    held: list[Array] = []
    first, size = 0, 2 * radius + 1  # held[first] is the next frame to get a window
    while True:
        held += islice(shot, first + size + radius - len(held))
        stop = min(first + size, len(held))
        if first == stop:
            return
        stretch = np.array(held)
        shared = try_register(stretch, model=model, reference=(first + stop) // 2)
        for k in range(first, stop):
            start = max(k - radius, 0)
            part = slice(start, k + radius + 1)
            near, reference = stretch[part], k - start
            if shared and placed(shared)[part].all():
                motion = shared.select(part).relative_to(reference, near.shape[1:3])
                yield Window(near, motion, reference)
            elif own := try_register(near, model=model, reference=reference):
                yield Window(near, own, reference)
            else:
                yield Window(stretch[k : k + 1], Motion(np.zeros((1, 2))), 0)
        first = min(stop, radius)
        del held[: stop - first]
