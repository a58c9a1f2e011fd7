"""The Fisher matrix written out in full, for cases small enough to look at."""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, linalg

from srlib._arrays import Array, check_size
from srlib.bounds._inputs import aliases_of, as_image, as_shifts


@dataclass(frozen=True, eq=False)
class Fisher:
    """Blocks of the Fisher information about the pixels of ``z`` and the shifts ``v``.

    ``v`` is in *output* pixels, as in the paper: ``(dy, dx)`` of frame 1, then of
    frame 2, and so on. The blocks are real if every side of the image is odd. An even
    side has a Nyquist frequency, and shifting that makes ``zz`` and ``zv`` complex.

    Attributes
    ----------
    zz, zv, vv : arrays
        The paper's A, B and C.

    Examples
    --------
    >>> from srlib import bounds
    >>> information = bounds.fisher([1, 5, 2], [0, 1 / 3, 1 / 3, 2 / 3], 3, 1)
    >>> information.matrix.shape, information.schur_v.shape
    ((6, 6), (3, 3))
    """

    zz: Array = field(repr=False)
    zv: Array = field(repr=False)
    vv: Array = field(repr=False)

    @property
    def matrix(self) -> Array:
        """The whole matrix, equation (26)."""
        return np.block([[self.zz, self.zv], [self.zv.conj().T, self.vv]])

    @property
    def schur_v(self) -> Array:
        """Information about the shifts when the picture is unknown, equation (28)."""
        return self.vv - self._imitated().real

    @property
    def schur_z(self) -> Array:
        """Information about the picture when the shifts are unknown, equation (27)."""
        imitated = self._imitated()
        vv = self.vv + (imitated - imitated.real)  # shifts are real, even if z is not
        return self.zz - self.zv @ linalg.pinv(vv) @ self.zv.conj().T

    def _imitated(self) -> Array:
        return self.zv.conj().T @ linalg.pinvh(self.zz, rtol=1e-13) @ self.zv


def fisher(image: ArrayLike, shifts: ArrayLike, factor: int, noise: float) -> Fisher:
    """Equations (26) and (59) to (61) of Robinson and Milanfar (2006), on the pixels.

    The arguments are those of :func:`cramer_rao`, with one motion set and an image of
    at most 4096 pixels.

    Examples
    --------
    >>> from srlib import bounds
    >>> bounds.fisher([1, 5, 2], [0, 1 / 3, 1 / 3, 2 / 3], 3, 1).zz.diagonal().round(6)
    array([1., 1., 2.])
    """
    image, noise = as_image(image), check_size(noise, "noise")
    aliases_of(image.shape, factor)
    shifts = as_shifts(shifts, image.ndim, factor)
    if image.size > 4096 or shifts.ndim != 2:
        raise ValueError(
            "the full Fisher matrix is for one motion set and at most 4096 pixels; "
            "cramer_rao takes any number of both"
        )

    def sample(shift: Array, derivative: int | None = None) -> Array:
        """``D F(v)``, or its derivative by one component of ``v``."""
        along = []
        for axis, size in enumerate(image.shape):
            rate = -2j * np.pi * fft.fftfreq(size)
            gain = np.exp(rate * factor * shift[axis]) * rate ** (axis == derivative)
            taps = fft.ifft(gain)
            along.append(linalg.circulant(taps.real if size % 2 else taps)[::factor])
        return reduce(np.kron, along) / noise

    zz, zv, vv = np.zeros((image.size,) * 2), [], []
    for shift in shifts:
        camera = sample(shift)
        moves = np.array([sample(shift, c) @ image.ravel() for c in range(image.ndim)])
        zz = zz + camera.conj().T @ camera
        zv.append(camera.conj().T @ moves.T)
        vv.append((moves.conj() @ moves.T).real)
    d = image.ndim  # the reference's shift is not an unknown
    return Fisher(zz, np.hstack(zv)[:, d:], linalg.block_diag(*vv)[d:, d:])
