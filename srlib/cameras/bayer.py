"""Frames from behind a colour filter array: one colour at each pixel."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array, as_burst, as_finite, check_memory, check_reference
from srlib.cameras._inputs import as_lens
from srlib.cameras.views import View, measure_noise, restore
from srlib.choices import choose_motion
from srlib.model import Camera, Motion, Result, optics
from srlib.model.overlap import inpaint
from srlib.outliers import exclude_outliers
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver

PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
TENT = np.outer([1, 2, 1], [1, 2, 1]) / 16


def filters(pattern: str, shape: tuple[int, ...]) -> Array:
    """Which pixels see red, which green and which blue: ``(3, h, w)``, of booleans.

    ``pattern`` names the colours of the top left 2x2 cell, row by row.

    Examples
    --------
    >>> from srlib import cameras
    >>> cameras.filters("GRBG", (2, 4)).argmax(axis=0)
    array([[1, 0, 1, 0],
           [2, 1, 2, 1]])
    """
    if pattern not in PATTERNS:
        raise ValueError(
            f"pattern must be one of {', '.join(PATTERNS)}, not {pattern!r}"
        )
    rows, columns = np.indices(shape) % 2
    letters = np.array(list(pattern))[2 * rows + columns]
    return np.array([letters == colour for colour in "RGB"])


def unpack(planes: Any) -> Array:
    """Weave ``(n, h, w, 4)`` planes into ``(n, 2h, 2w)`` mosaics, keeping any mask.

    The planes are the pixels of each 2x2 cell, row by row.

    Examples
    --------
    >>> from srlib import cameras
    >>> cameras.unpack([[[[1, 2, 3, 4]]]])
    array([[[1, 2],
            [3, 4]]])
    """
    stack = np.asanyarray(planes)
    if stack.ndim != 4 or stack.shape[3] != 4:
        raise ValueError(f"packed planes have shape (n, h, w, 4), not {stack.shape}")
    n, h, w, _ = stack.shape
    return stack.reshape(n, h, w, 2, 2).swapaxes(2, 3).reshape(n, 2 * h, 2 * w)


def demosaic(mosaics: ArrayLike, pattern: str = "RGGB") -> Array:
    """Fill in the missing colours of each ``(h, w)`` mosaic from that mosaic alone.

    Green is interpolated along rows and along columns, corrected by the curvature of
    the colour that was measured, and the smoother direction counts for more. Red and
    blue then follow from their differences with green. Measured values are kept.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import cameras
    >>> cameras.demosaic(np.tile([[9, 5], [5, 1]], (4, 4)))[3, 4].round(6)
    array([9., 5., 1.])
    """
    y = as_finite(mosaics, "mosaics")
    if y.ndim < 2:
        raise ValueError(f"a mosaic has rows and columns, not shape {y.shape}")
    red, green, blue = filters(pattern, y.shape[-2:])
    guesses, roughness = [], []
    for axis in (-2, -1):
        other = ndimage.convolve1d(
            y, np.array([-1, 2, 2, 2, -1]) / 4, axis, mode="mirror"
        )
        tint = np.where(green, y - other, other - y)
        change = abs(ndimage.convolve1d(tint, [1, 0, -1], axis, mode="mirror"))
        roughness.append(ndimage.uniform_filter(change, 5, axes=(-2, -1)) ** 2)
        guesses.append(other)
    total = roughness[0] + roughness[1]
    down = np.divide(roughness[1], total, np.full_like(y, 0.5), where=total > 0)
    g = np.where(green, y, down * guesses[0] + (1 - down) * guesses[1])
    r, b = (g + 4 * _smooth((y - g) * seen) for seen in (red, blue))
    return np.stack([r, g, b], axis=-1)


def resolve_bayer(
    mosaics: Any,
    factor: int = 2,
    *,
    pattern: str = "RGGB",
    psf: optics.Psf | None = None,
    motion: str | Motion = "auto",
    reference: int = 0,
    mask: ArrayLike | None = None,
    callback: Callback = None,
) -> Result:
    r"""Make one sharp colour picture straight from a burst of Bayer mosaics.

    The model is :math:`y_k = \sum_c B_c D F_k H x_c`, where the mask :math:`B_c` keeps
    the pixels of colour :math:`c`, so nothing is interpolated first. The prior treats
    the principal axes of the scene's colours as independent, each with the spectrum of
    green scaled to its own strength. Hence the channels need no white balance.

    Parameters
    ----------
    mosaics : (n, h, w) or (n, h / 2, w / 2, 4) array
        Mosaics, or their planes as for :func:`unpack`, in linear light.
    factor : int
        Output pixels per *mosaic* pixel. At 1 the burst only replaces demosaicing.
    pattern : {"RGGB", "BGGR", "GRBG", "GBRG"}
    psf, motion, reference, mask
        As for :func:`srlib.super_resolve`, in mosaic pixels. The blur is not
        estimated: by default it is a Gaussian of 0.25.
    callback : callable, optional
        Called after each step.

    Returns
    -------
    Result
        Its image has shape ``(h * factor, w * factor, 3)``, in the mosaics' units.

    Examples
    --------
    >>> from srlib import cameras, datasets, metrics, simulate
    >>> scene = datasets.photograph("chelsea", 96, colour=True)
    >>> shot = simulate.burst(scene, 2, 12, psf=0.3, noise=1, rng=0)
    >>> result = cameras.resolve_bayer(cameras.effects.mosaic(shot.frames), 2, psf=0.3)
    >>> metrics.rmse(shot.truth, result.image) < 5
    True
    """
    values, good = _as_mosaics(mosaics, mask)
    n, shape = len(values), values.shape[1:]
    seen = filters(pattern, shape)
    check_memory((3 * n, *shape), factor)
    # Remove each colour's level, and scale to unit contrast, for single precision.
    levels = np.array([values.mean(where=good & b, dtype=float) for b in seen])
    y = np.where(good, values - np.tensordot(levels, seen, 1), 0)
    unit = float(y.std()) or float(abs(levels).max()) or 1.0
    y = (y / unit).astype(np.float32)
    for row, column in np.ndindex(2, 2):
        site = np.s_[:, row::2, column::2]
        y[site] = inpaint(y[site], good[site])

    rough = demosaic(y, pattern).astype(np.float32)
    grey, reference = _smooth(y), check_reference(reference, n)
    robust = isinstance(motion, str) and motion == "auto"
    motion = choose_motion(motion, grey, good, factor, reference)
    if robust and n > 1:
        motion = exclude_outliers(grey, good, motion, factor, reference)
    lens = as_lens(psf, factor)
    planes = [
        Problem(p, factor, motion, weights=good, psf=lens)
        for p in np.moveaxis(rough, -1, 0)
    ]
    soft = np.array([problem.start for problem in planes])
    axes, shares = _principal_colours(
        np.array([planes[0].camera.crop(s) for s in soft])
    )

    views = [
        View(Camera(shape, factor, motion, weights=good & b, psf=lens), y, mixture)
        for b, mixture in zip(seen, axes.T)
    ]
    # Each axis is seen as if by a camera without a mosaic, but with less weight.
    likes = [
        Camera(shape, factor, motion, weights=good * np.sqrt(weight), psf=lens)
        for weight in axes**2 @ [0.25, 0.5, 0.25]
    ]
    green, start = planes[1], np.tensordot(axes, soft, 1).astype(np.float32)
    # Some of green's softness is the demosaicing's and not the scene's.
    prior = replace(green.spectrum, softness=green.spectrum.softness / 2)
    priors = [replace(prior, level=share * prior.level) for share in shares]

    def wiener(noise: float) -> list[QuadraticSolver]:
        pairs = zip(likes, priors)
        return [QuadraticSolver(c, p.stiffness(c.aliases, noise)) for c, p in pairs]

    noise = measure_noise(views, wiener, start, green.noise)
    # With more unknowns than readings, a nearly exact fit would converge too slowly.
    noise = max(noise, 0.005 * min(3 * factor**2 / n, 6))
    history = restore(views, wiener(noise), start, noise, callback=callback)
    image = np.stack([green.camera.crop(x) for x in history.x], axis=-1) @ axes
    changes = unit * np.array(history.changes)
    return Result(unit * image + levels, motion, unit * noise, changes)


def _as_mosaics(mosaics: Any, mask: ArrayLike | None) -> tuple[Array, Array]:
    packed = len(mosaics) > 0 and np.shape(mosaics[0])[2:] == (4,)
    values, good = as_burst(unpack(np.ma.asarray(mosaics)) if packed else mosaics, mask)
    if values.ndim == 4:
        raise ValueError("these frames are already in colour; use super_resolve")
    if min(values.shape[1:]) < 16:
        raise ValueError(f"mosaics must be at least 16x16, not {values.shape[1:]}")
    if not all(good[:, y::2, x::2].any() for y, x in np.ndindex(2, 2)):
        raise ValueError("every pixel at one place in the 2x2 cell is masked")
    return values, good


def _smooth(mosaics: Array) -> Array:
    """A quarter of red and of blue, and half of green, at every pixel alike."""
    return ndimage.convolve(mosaics, TENT, mode="mirror", axes=(-2, -1))


def _principal_colours(planes: Array) -> tuple[Array, Array]:
    """Uncorrelated mixtures of the channels' slopes, and their power over green's."""
    slopes = np.hstack([np.diff(planes, axis=a).reshape(3, -1) for a in (1, 2)])
    covariance = slopes.astype(float) @ slopes.T + 1e-12 * np.eye(3)
    powers, axes = np.linalg.eigh(covariance / covariance[1, 1])
    return axes.T[::-1], np.maximum(powers, 0.003 * powers.max())[::-1]
