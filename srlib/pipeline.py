"""From frames to a picture, with every choice taken from the data."""

import warnings
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from srlib._arrays import as_burst, check_memory, check_reference, check_size
from srlib.choices import Blur, choose_motion
from srlib.diagnostics import Diagnostics
from srlib.job import Job
from srlib.methods import Method, look_up
from srlib.model import Motion, Result, optics
from srlib.trials import prefer_translation, weigh_frames


def super_resolve(
    frames: Any,
    factor: int = 2,
    *,
    method: str | Method = "auto",
    psf: optics.Psf | None = None,
    motion: str | Motion = "auto",
    reference: int = 0,
    mask: ArrayLike | None = None,
    noise: float | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Result:
    """Make one sharp picture from a burst of coarse frames.

    The frames are registered and brought to the reference's exposure. Their noise and
    the scene's spectrum are measured, and set the strength of the reconstruction.

    Parameters
    ----------
    frames : (n, h, w) or (n, h, w, 3) array
        On any value scale. Masked and non-finite pixels are left out.
    factor : int
        Output pixels per frame pixel on each axis, from 1 to 8.
    method : str or callable
        A key of :data:`METHODS`, or a function that takes a :class:`Problem` and a
        ``callback``, and returns a :class:`Result`.
    psf : float or array, optional
        Blur of the optics alone: a Gaussian's standard deviation in frame pixels, or
        an odd-sized kernel on the output grid. By default it is estimated, with
        caution: at most 0.25, and none for frames that the camera has processed.
    motion : str or Motion
        A model for :func:`register`, or motion that is already known. ``"auto"``
        takes the simplest model that fits, and leaves out whatever moves differently.
    reference : int
        The frame whose field of view the picture covers.
    mask : (n, h, w) or (h, w) array, optional
        True where a pixel is good.
    noise : float, optional
        Standard deviation of a frame pixel, in place of the estimate. A larger value
        gives a smoother picture.
    executor : concurrent.futures.Executor, optional
        Runs the tiles of frames too large for one piece. The default is a thread for
        each core, and the picture does not depend on the choice.
    progress : bool
        Show a progress bar on standard error.

    Returns
    -------
    Result
        Its image has shape ``(h * factor, w * factor)``, then 3 if in colour. It is in
        the frames' units and is not clipped. Its ``verdict``, ``uncertainty`` and
        ``diagnostics`` say how far to trust it.

    Warns
    -----
    UserWarning
        If frames are dropped, or if the default method finds no detail to recover.

    Examples
    --------
    >>> import srlib
    >>> scene = srlib.datasets.photograph("coffee", 144)
    >>> shot = srlib.simulate.burst(scene, 2, 9, psf=0.3, noise=2, rng=0)
    >>> srlib.super_resolve(shot.frames, 2).image.shape
    (128, 128)
    """
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    check_memory(getattr(frames, "shape", ()), factor, tiled=True)
    values, good = as_burst(frames, mask)
    check_memory(values.shape, factor, tiled=True)
    reference = check_reference(reference, len(values))
    chosen = look_up(method)
    optics.kernel(0 if psf is None else psf, factor)  # refuse a bad one before the work
    noise = None if noise is None else check_size(noise, "noise", zero=True)

    style = "{desc:<14} {percentage:3.0f}%|{bar:30}| {elapsed}"
    bar = tqdm(desc="registering", total=1000, disable=not progress, bar_format=style)
    # The matrix products here are small: extra BLAS threads only get in the way.
    with bar, threadpool_limits(1, "blas"):
        job = Job(
            values=values.copy(),  # the checks may be asked for much later
            good=good,
            factor=factor,
            method=chosen,
            blur=None if psf is None else Blur(psf),
            motion=choose_motion(motion, values, good, factor, reference),
            reference=reference,
            noise=noise,
            robust=isinstance(motion, str) and motion == "auto",
        )
        job = weigh_frames(prefer_translation(job)) if job.robust else job
        bar.set_description_str("reconstructing", refresh=False)
        bar.update(200)
        result = job.run(executor, lambda share: bar.update(799 * share))
        checks = Diagnostics(job, result)
        if method == "auto" and factor > 1 and checks.verdict.factor == 1:
            warnings.warn(str(checks.verdict), stacklevel=2)
        bar.update(bar.total - bar.n)
    return replace(result, diagnostics=checks)
