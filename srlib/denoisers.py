"""Removing white noise from one picture: the prior of plug-and-play methods."""

import numpy as np
from scipy import fft

from srlib._arrays import Array, check_size


def sliding_dct(
    image: Array, threshold: float, *, size: int = 8, turn: int = 0
) -> Array:
    r"""Shrink the small DCT coefficients of overlapping blocks of a periodic picture.

    A coefficient :math:`c` is multiplied by :math:`c^4 / (c^4 + t^4)`, a threshold at
    :math:`t` with a rounded corner. Where blocks overlap, those that keep fewer
    coefficients count for more, which stops edges from ringing. A block's mean is kept.

    Parameters
    ----------
    image : (h, w) array
    threshold : float
        In the picture's units; about 2.5 times the noise's standard deviation.
    size : int
        Side of a block: a multiple of 4.
    turn : int
        Eight of the possible block grids are used. Change this between calls to use
        others.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import denoisers
    >>> noisy = np.random.default_rng(0).normal(size=(64, 64))
    >>> bool(denoisers.sliding_dct(noisy, 2.5).std() < 0.25)
    True
    """
    image = image if image.dtype.kind == "f" else image.astype(float)
    if check_size(threshold, "threshold", zero=True) == 0:
        return image.copy()
    dct = fft.dct(np.eye(size, dtype=image.dtype), norm="ortho", axis=0)
    h, w = (-(-side // size) * size + size for side in image.shape)
    pads = [(size, whole - side) for whole, side in zip((h, w), image.shape)]
    padded = np.pad(image / image.dtype.type(threshold), pads, mode="wrap")
    total, count = np.zeros_like(padded), np.zeros_like(padded)

    def bands(rows: Array) -> Array:
        return rows.reshape(-1, size, rows.shape[1])

    for i in range(2):
        # Both transforms run down the columns, of the picture and of its transpose,
        # where they are plain matrix products. Four grids share the first.
        top = (i * size // 2 + 3 * turn) % size
        half = (dct @ bands(padded[top : top + h])).reshape(h, -1).T.copy()
        shrunk, votes = (
            np.zeros_like(half),
            np.zeros((len(half), h // size), half.dtype),
        )
        for j in range(4):
            left = (j * size // 4 + i + turn // 2) % size
            coefficients = dct @ bands(half[left : left + w])
            keep = np.square(np.square(coefficients))
            keep /= keep + 1
            keep[:, 0, ::size] = 1
            kept = keep.sum(axis=1).reshape(-1, size) @ np.ones(size, half.dtype)
            vote = kept.reshape(-1, 1, h // size) ** -2
            coefficients *= keep
            coefficients *= vote.repeat(size, axis=2)
            bands(shrunk[left : left + w])[:] += dct.T @ coefficients
            bands(votes[left : left + w])[:] += vote
        bands(total[top : top + h])[:] += dct.T @ bands(shrunk.T)
        bands(count[top : top + h])[:] += votes.T[:, None]
    inside = tuple(slice(size, size + side) for side in image.shape)
    return total[inside] / count[inside] * image.dtype.type(threshold)
