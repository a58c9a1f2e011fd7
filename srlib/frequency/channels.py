"""Generalised sampling: frames that differ by any filter, and not only by a shift."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array, as_finite, as_signals, check_count
from srlib.frequency.padding import truncated_inverse
from srlib.model import Aliases
from srlib.model.schur import TOLERANCE


def generalised_sampling(frames: ArrayLike, kernels: ArrayLike, factor: int) -> Array:
    r"""The periodic picture ``x`` from frames that each have a filter of their own.

    .. math:: y_k = D\, (h_k * x)

    This is the sampling theorem of Papoulis and Brown, equation (14) of Borman and
    Stevenson (1998), of which :func:`merge_channels` is the case of shifts. The frames
    need not move: different blurs, or a signal and its slope, can tell the aliases
    apart too. Each frame frequency is solved by least squares, and patterns that no
    channel passes are left at zero.

    Parameters
    ----------
    frames : (n, w) or (n, h, w) array
    kernels : (n, factor * w) or (n, factor * h, factor * w) array
        Each channel's response :math:`h_k` to a 1 in pixel 0, on the output grid and
        wrapping round from its origin. They are not normalised.
    factor : int

    Examples
    --------
    Every second sample of a signal, and the step up to each of those samples:

    >>> from srlib import frequency
    >>> kernels = [[1, 0, 0, 0], [1, -1, 0, 0]]
    >>> frequency.generalised_sampling([[1, 4], [-7, 2]], kernels, 2).round(6)
    array([1., 2., 4., 8.])
    """
    frames, kernels = as_signals(frames), as_finite(kernels, "kernels")
    aliases = Aliases(frames.shape[1:], check_count(factor, "factor"))
    if kernels.shape != (wanted := (len(frames), *aliases.image_shape)):
        raise ValueError(f"kernels must have shape {wanted}, not {kernels.shape}")
    gains = np.array([aliases.gather(fft.fftn(kernel)) for kernel in kernels])
    mixes = np.moveaxis(gains, -1, 0) / gains.shape[1] ** 0.5  # a matrix a frequency
    inverse = truncated_inverse(mixes, TOLERANCE * float(abs(mixes).max()))
    spectra = aliases.align(frames, np.zeros((len(frames), frames.ndim - 1)))
    return aliases.merge(np.einsum("umk,ku->mu", inverse, spectra))
