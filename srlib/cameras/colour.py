"""Colour that was recorded with less detail than the brightness."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import as_burst, as_finite, check_memory, check_reference
from srlib.cameras._inputs import as_lens
from srlib.choices import choose_motion
from srlib.model import Motion, Result, optics
from srlib.problem import Problem
from srlib.solvers import Callback
from srlib.spatial.fast import plug_and_play, wiener

LUMA = np.array([0.299, 0.587, 0.114])
# From RGB to luma and the blue and red differences, as in JPEG and analogue video.
YCC = np.array([LUMA, ([0, 0, 1] - LUMA) / 1.772, ([1, 0, 0] - LUMA) / 1.402])


def resolve_smeared(
    frames: Any,
    factor: int,
    width: ArrayLike,
    *,
    psf: optics.Psf | None = None,
    motion: str | Motion = "auto",
    reference: int = 0,
    mask: ArrayLike | None = None,
    callback: Callback = None,
) -> Result:
    """Make one sharp picture from RGB frames whose chroma has an extra blur.

    Luma gets the default method. Each chroma gets a Wiener solve with the extra blur in
    its camera. The blur has smoothed the chroma's noise as well, which hides it from
    the noise estimate, so we assume at least the noise of the luma.

    Parameters
    ----------
    frames : (n, h, w, 3) array
    factor : int
    width : (2,) array
        Standard deviations of the extra Gaussian blur, down and across, in frame
        pixels. Tape blurs along its lines only, so its first entry is 0.
    psf, motion, reference, mask
        As for :func:`srlib.super_resolve`, but the default blur is a Gaussian of 0.25.
    callback : callable, optional
        Called after each step.

    Examples
    --------
    >>> from srlib import cameras, datasets, metrics, simulate
    >>> scene = datasets.photograph("coffee", 96, colour=True)
    >>> shot = simulate.burst(scene, 2, 9, psf=0.3, noise=2, rng=0)
    >>> frames = cameras.effects.smear_chroma(shot.frames, 1.5)
    >>> result = cameras.resolve_smeared(frames, 2, (0, 1.5), psf=0.3)
    >>> metrics.rmse(shot.truth, result.image) < 6
    True
    """
    from scipy.signal import convolve

    (values, good), widths = as_burst(frames, mask), as_finite(width, "width")
    if values.ndim != 4:
        raise ValueError(f"frames must have shape (n, h, w, 3), not {values.shape}")
    if widths.shape != (2,):
        raise ValueError(f"width must be (down, across), not {width!r}")
    check_memory(values.shape, factor)
    reference = check_reference(reference, len(values))
    motion = choose_motion(motion, values, good, factor, reference)
    lens = as_lens(psf, factor)
    smear = convolve(lens, np.outer(*(optics.gaussian(w, factor, 1) for w in widths)))
    luma, *chromas = np.moveaxis(np.where(good[..., None], values, 0) @ YCC.T, -1, 0)
    first = plug_and_play(
        Problem(luma, factor, motion, weights=good, psf=lens), callback=callback
    )
    images = [first.image]
    for chroma in chromas:
        options: dict[str, Any] = {"weights": good, "psf": smear}
        noise = max(Problem(chroma, factor, motion, **options).noise, first.noise)
        problem = Problem(chroma, factor, motion, noise=noise, **options)
        images.append(wiener(problem, callback=callback).image)
    image = np.stack(images, axis=-1) @ np.linalg.inv(YCC).T
    return Result(image, motion, first.noise, first.history)
