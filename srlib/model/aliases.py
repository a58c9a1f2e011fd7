"""Translation in the Fourier domain, where only aliases talk to each other."""

from functools import cached_property, reduce
from math import prod

import numpy as np
from scipy import fft

from srlib._arrays import Array, Shape


class Aliases:
    r"""The output grid's spectrum, sorted into groups that land on one frame frequency.

    Decimating by :math:`M` folds :math:`M^d` output frequencies on to each frame
    frequency :math:`u`. Call their orthonormal DFT coefficients :math:`Z_m(u)`, with
    :math:`m = 0` the most negative frequency on each axis. A frame shifted by
    :math:`s_k` frame pixels then has the DFT

    .. math:: Y_k(u) = e^{-2\pi i f_0(u) \cdot s_k} \sum_m a_k[m]\, Z_m(u), \qquad
              a_k[m] = e^{-2\pi i\, m \cdot s_k} / \sqrt{M^d},

    where :math:`f_0(u)` is the frequency of alias 0 in cycles per frame pixel. Once the
    phase in front is removed, one small matrix :math:`a_k[m]` holds at every :math:`u`.

    "Blocks" below are arrays with a row for each alias and a column for each frame
    frequency. The Nyquist frequency of an even axis counts as :math:`-1/2`.

    Parameters
    ----------
    shape : tuple of int
        Shape of one frame, 1-D or 2-D.
    factor : int
    half : bool
        Keep only the frame frequencies of ``rfftn``. Real pictures need no more, and
        it halves the work.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib.model import Aliases
    >>> aliases, z, shifts = Aliases((3,), 2), np.arange(6.0), np.array([[0], [0.5]])
    >>> aliases.render(aliases.steering(shifts) @ aliases.split(z), shifts).round(6) + 0
    array([[0., 2., 4.],
           [5., 1., 3.]])
    """

    def __init__(self, shape: Shape, factor: int, *, half: bool = False) -> None:
        self.shape, self.factor, self.half = tuple(shape), factor, half
        self.image_shape = tuple(factor * size for size in shape)
        self._axes = tuple(range(-len(shape), 0))
        self._kept = (*shape[:-1], shape[-1] // 2 + 1) if half else self.shape
        self._bins = []  # for each axis, signed DFT bins: (alias, frame frequency)
        for size, kept in zip(shape, self._kept):
            nyquist = factor * size // 2
            lowest = (np.arange(kept) + nyquist) % size - nyquist
            self._bins.append(lowest + size * np.arange(factor)[:, None])

    @cached_property
    def frequencies(self) -> Array:
        """Each entry's frequency in cycles per output pixel: ``(d, *blocks.shape)``."""
        grids = self._grids([b / n for b, n in zip(self._bins, self.image_shape)])
        blocks = np.stack(np.broadcast_arrays(*grids))
        return blocks.reshape(len(grids), -1, prod(self._kept))

    @cached_property
    def multiplicity(self) -> Array:
        """Frame frequencies that each column stands for: 2 if its twin is left out."""
        twinned = 2 * np.arange(self._kept[-1]) % self.shape[-1] != 0
        count = np.float32(1) + (twinned & self.half)
        return np.broadcast_to(count, self._kept).ravel()

    def gather(self, spectrum: Array) -> Array:
        """Sort anything laid out as ``fftn`` lays out the output grid into blocks."""
        return spectrum.ravel().take(self._index)

    def split(self, image: Array) -> Array:
        """Blocks of a picture's orthonormal DFT."""
        return self.gather(fft.fftn(image, norm="ortho"))

    def merge(self, blocks: Array) -> Array:
        """The real picture with these blocks: the inverse and adjoint of `split`."""
        slots = np.append(blocks * (self.multiplicity / 2), blocks.dtype.type(0))
        here, opposite = self._slots
        spectrum = slots.take(here) + slots.take(opposite).conj()
        return fft.irfftn(spectrum, self.image_shape, norm="ortho")

    def steering(self, shifts: Array) -> Array:
        """The matrix :math:`a_k[m]`; shifts ``(..., n, d)`` give ``(..., n, M**d)``."""
        d = len(self.shape)
        m = np.indices((self.factor,) * d).reshape(d, -1)
        return np.exp(-2j * np.pi * shifts @ m) / self.factor ** (d / 2)

    def align(self, frames: Array, shifts: Array) -> Array:
        """Each frame's orthonormal DFT with its own phase removed, one frame a row."""
        transform = fft.rfftn if self.half else fft.fftn
        spectra = transform(frames, axes=self._axes, norm="ortho")
        return self._turn(spectra, -shifts).reshape(len(frames), -1)

    def render(self, aligned: Array, shifts: Array) -> Array:
        """The real frames with these aligned spectra: the inverse of `align`."""
        spectra = self._turn(aligned.reshape(-1, *self._kept).copy(), shifts)
        transform = fft.irfftn if self.half else fft.ifftn
        return transform(spectra, self.shape, norm="ortho", overwrite_x=True).real

    def _turn(self, spectra: Array, shifts: Array) -> Array:
        """Multiply each spectrum, in place, by its shift's phase at alias 0."""
        for axis, (bins, size) in enumerate(zip(self._bins, self.shape)):
            phase = np.exp(-2j * np.pi * np.outer(shifts[:, axis], bins[0] / size))
            others = [1 + a for a in range(len(self.shape)) if a != axis]
            spectra *= np.expand_dims(phase.astype(spectra.dtype), others)
        return spectra

    def _grids(self, per_axis: list[Array]) -> list[Array]:
        """Shape per-axis tables to broadcast over (*aliases, *frame frequencies)."""
        d = len(per_axis)
        return [
            np.expand_dims(table, [a for a in range(2 * d) if a % d != axis])
            for axis, table in enumerate(per_axis)
        ]

    def _flat(self, per_axis: list[Array]) -> Array:
        """Offsets, into a flattened output spectrum, of broadcastable signed bins."""
        strides = [prod(self.image_shape[a + 1 :]) for a in range(len(per_axis))]
        parts = zip(per_axis, self.image_shape, strides)
        return reduce(np.add, [bins % size * stride for bins, size, stride in parts])

    @cached_property
    def _index(self) -> Array:
        return self._flat(self._grids(self._bins)).reshape(-1, prod(self._kept))

    @cached_property
    def _slots(self) -> list[Array]:
        """For each bin of ``rfftn``, where it and its opposite are in the blocks."""
        slot = np.full(prod(self.image_shape), self._index.size)  # absent: a spare zero
        slot[self._index.ravel()] = np.arange(self._index.size)
        kept = (*self.image_shape[:-1], self.image_shape[-1] // 2 + 1)
        bins = np.indices(kept, sparse=True)
        return [slot[self._flat([sign * b for b in bins])] for sign in (1, -1)]


def coverage(shifts: Array) -> Array:
    """How well 2-D shifts cover the pixel: down, across and along both diagonals.

    Each figure is the share of the first alias in that direction that the frames can
    tell from the picture it folds on to. It is 0 if the shifts are all whole pixels,
    and 1 if their fractions are spread evenly.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib.model.aliases import coverage
    >>> coverage(np.array([[0, 0], [0, 0.5]])).round(6)
    array([0., 1., 1., 1.])
    """
    phases = np.exp(2j * np.pi * shifts @ np.array([[1, 0, 1, 1], [0, 1, 1, -1]]))
    return (1 - abs(phases.mean(axis=0)) ** 2).clip(0)
