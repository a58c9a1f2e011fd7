"""Blur: the lens's point-spread function (PSF) and the detector's box.

Sizes are in frame pixels. Kernels are sampled on the output grid, have odd sides, are
centred on their middle tap and sum to one.
"""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, special

from srlib._arrays import Array, Shape, as_finite, check_count

type Psf = float | ArrayLike


def gaussian(sigma: float, factor: int, ndim: int = 2) -> Array:
    """Gaussian PSF with standard deviation ``sigma``, cut off at four of them.

    Examples
    --------
    >>> from srlib.model import optics
    >>> optics.gaussian(0.25, factor=2, ndim=1).round(3)
    array([0.   , 0.106, 0.787, 0.106, 0.   ])
    """
    if not 0 <= sigma < np.inf:
        raise ValueError(f"a Gaussian psf needs a width of 0 or more, not {sigma}")
    width = sigma * check_count(factor, "factor")
    reach = int(4 * width + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (width or 1)) ** 2)
    return reduce(np.multiply.outer, [taps / taps.sum()] * ndim)


def airy(cutoff: float, factor: int, ndim: int = 2, *, rings: int = 8) -> Array:
    """Diffraction pattern of a perfect round lens, out to ``rings`` dark rings.

    ``cutoff`` is the highest frequency that the lens passes, in cycles per frame
    pixel: the pixel pitch divided by the wavelength times the f-number. In 1-D the
    result is the line-spread function.

    Examples
    --------
    >>> from srlib.model import optics
    >>> optics.airy(1.0, factor=2).shape
    (35, 35)
    """
    if not 0 < cutoff < np.inf:
        raise ValueError(f"the cutoff must be positive, not {cutoff}")
    scale = np.pi * cutoff / check_count(factor, "factor")
    edge = special.jn_zeros(1, rings)[-1]
    angle = np.maximum(scale * _radii(int(np.ceil(edge / scale))), 1e-9)
    return _normalised((special.j1(angle) / angle) ** 2 * (angle <= edge), ndim)


def defocus(radius: float, factor: int, ndim: int = 2) -> Array:
    """Uniform disc of an out-of-focus lens; in 1-D, its line-spread function.

    Examples
    --------
    >>> from srlib.model import optics
    >>> optics.defocus(0.5, factor=2).round(2)
    array([[0.02, 0.15, 0.02],
           [0.15, 0.32, 0.15],
           [0.02, 0.15, 0.02]])
    """
    if not 0 <= radius < np.inf:
        raise ValueError(f"the radius must be 0 or more, not {radius}")
    radius *= check_count(factor, "factor")
    side, fine = 2 * int(np.ceil(radius - 0.5)) + 1, 31
    inside = _radii(side * fine // 2) <= radius * fine
    return _normalised(inside.reshape(side, fine, side, fine).mean(axis=(1, 3)), ndim)


def kernel(psf: Psf, factor: int, ndim: int = 2) -> Array:
    """Turn a ``psf`` argument, a Gaussian's width or a kernel, into a checked kernel.

    A kernel is scaled to sum to one, so that the picture keeps the frames' units.

    Examples
    --------
    >>> from srlib.model import optics
    >>> optics.kernel([1, 2, 1], factor=2, ndim=1)
    array([0.25, 0.5 , 0.25])
    """
    taps = as_finite(psf, "psf")
    if taps.ndim == 0:
        return gaussian(float(taps), factor, ndim)
    if taps.ndim != ndim or any(side % 2 == 0 for side in taps.shape):
        raise ValueError(
            f"psf must be a number or a {ndim}-D kernel with odd sides, "
            f"not an array of shape {taps.shape}"
        )
    if taps.sum() <= 0:
        raise ValueError(f"a psf kernel must have a positive sum, not {taps.sum():g}")
    return taps / taps.sum()


def otf(psf: Psf, shape: Shape, factor: int, fill: float | None = 1.0) -> Array:
    r"""Transfer function of :math:`H` on an output grid, laid out as ``fftn`` does.

    The detector averages over a square that covers the share ``fill`` of a frame
    pixel's area. An output pixel is itself an average over its own small square, so a
    detector :math:`b` output pixels wide has, along each axis, the gain

    .. math:: \frac{\operatorname{sinc}(b \nu)}{\operatorname{sinc}(\nu)}\,
              e^{i \pi \nu (M - 1)}

    at :math:`\nu` cycles per output pixel.
    With :math:`b = M` this is exactly the mean of output pixels :math:`j` to
    :math:`j + M - 1`, and the phase is that mean's offset. ``fill=None`` leaves out
    the detector and its offset.

    Examples
    --------
    >>> from srlib.model import optics
    >>> abs(optics.otf(0, (8,), factor=2)).round(2)
    array([1.  , 0.92, 0.71, 0.38, 0.  , 0.38, 0.71, 0.92])
    """
    if fill is not None and not 0 <= fill <= 1:
        raise ValueError(f"fill must lie between 0 and 1, not {fill}")
    gain = kernel(psf, factor, len(shape))
    for size in shape:  # each pass transforms the first axis and moves it to the end
        f = fft.fftfreq(size)
        waves = np.exp(-2j * np.pi * np.outer(np.arange(len(gain)) - len(gain) // 2, f))
        if fill is not None:
            box = np.sinc(factor * fill ** (1 / len(shape)) * f) / np.sinc(f)
            waves *= box * np.exp(1j * np.pi * f * (factor - 1))
        gain = np.tensordot(gain, waves, axes=(0, 0))
    return gain


def _radii(reach: int) -> Array:
    steps = np.arange(-reach, reach + 1)
    return np.hypot(steps[:, None], steps)


def _normalised(spot: Array, ndim: int) -> Array:
    return (spot if ndim == 2 else spot.sum(axis=0)) / spot.sum()
