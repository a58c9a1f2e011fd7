"""A whole clip, one window at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

from srlib._arrays import as_burst, check_memory
from srlib.choices import Blur
from srlib.job import Job
from srlib.methods import Method, look_up
from srlib.model import Result, optics
from srlib.video.tracking import Window, windows


def sliding_window(
    frames: Iterable[Any],
    factor: int = 2,
    *,
    radius: int = 3,
    method: str | Method = "auto",
    psf: optics.Psf | None = None,
    motion: str = "auto",
) -> Iterator[Result]:
    """Yield a sharp picture for every frame, from that frame and its neighbours.

    This is the scheme of section 1.4 of the review. Each of the :func:`windows` is
    reconstructed as :func:`~srlib.super_resolve` would do it, so whatever moves on its
    own is left out of the neighbours or followed by local flow. Frames are read at most
    ``3 * radius`` ahead, and memory does not grow with the length of the clip.

    Parameters
    ----------
    frames : iterable of (h, w) or (h, w, 3) arrays
        Such as :func:`srlib.io.stream_video` yields.
    factor : int
    radius : int
        How many frames to use on each side. A cut ends the window.
    method, psf
        As for :func:`~srlib.super_resolve`.
    motion : str
        A global model of :func:`~srlib.register`. Only ``"auto"`` allows for things
        that move differently.

    Examples
    --------
    >>> from srlib import datasets, simulate, video
    >>> shot = simulate.burst(datasets.photograph("gravel", 80), 2, 3, noise=1, rng=0)
    >>> [result.image.shape for result in video.sliding_window(shot.frames, 2)]
    [(64, 64), (64, 64), (64, 64)]
    """
    check_memory((), factor)
    chosen = look_up(method)
    optics.kernel(0 if psf is None else psf, factor)
    blur = None if psf is None else Blur(psf)
    return (
        resolve(window, factor, chosen, blur, robust=motion == "auto")
        for window in windows(frames, radius=radius, model=motion)
    )


def resolve(
    window: Window, factor: int, method: Method, blur: Blur | None, *, robust: bool
) -> Result:
    """Reconstruct one window, on the grid that its motion is measured from."""
    from threadpoolctl import threadpool_limits

    check_memory(window.frames.shape, factor)
    values, good = as_burst(window.frames)
    job = Job(
        values=values,
        good=good,
        factor=factor,
        method=method,
        blur=blur,
        motion=window.motion,
        reference=window.reference,
        robust=robust,
    )
    with threadpool_limits(1, "blas"):
        return job.run(None, abs)
