"""How close one picture is to another.

No metric guesses a value range: PSNR and SSIM use the truth's own unless given one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array, as_finite, check_count


def rmse(truth: ArrayLike, image: ArrayLike, *, border: int = 0) -> float:
    """Root-mean-square error, leaving out ``border`` pixels at every edge.

    Examples
    --------
    >>> from srlib import metrics
    >>> metrics.rmse([0, 0, 0, 0], [9, 2, -2, 9], border=1)
    2.0
    """
    truth, image = _pair(truth, image, border)
    return float(np.sqrt(np.mean((truth - image) ** 2)))


def psnr(
    truth: ArrayLike, image: ArrayLike, *, peak: float | None = None, border: int = 0
) -> float:
    """Peak signal-to-noise ratio in decibels: ``20 * log10(peak / rmse)``.

    ``peak`` defaults to the range of the truth. Published figures for 8-bit pictures
    use 255.

    Examples
    --------
    >>> from srlib import metrics
    >>> metrics.psnr([0, 100], [1, 99])
    40.0
    """
    error, peak = rmse(truth, image, border=border), _peak(truth, peak)
    return float(20 * np.log10(peak / error)) if error else np.inf


def ssim(
    truth: ArrayLike, image: ArrayLike, *, peak: float | None = None, border: int = 0
) -> float:
    """Structural similarity, 1 for equal pictures, in Gaussian windows of width 1.5.

    Examples
    --------
    >>> from srlib import datasets, metrics
    >>> star = datasets.siemens_star(32)
    >>> metrics.ssim(star, star)
    1.0
    """
    from skimage.metrics import structural_similarity

    score = structural_similarity(
        *_pair(truth, image, border),
        data_range=_peak(truth, peak),
        channel_axis=-1 if np.ndim(truth) == 3 else None,
        gaussian_weights=True,
        use_sample_covariance=False,
    )
    return float(score)


@dataclass(frozen=True, eq=False)
class RingCorrelation:
    """Agreement of two pictures, frequency by frequency.

    Attributes
    ----------
    frequency : array
        Middle of each ring, in cycles per pixel.
    correlation : array
        From -1 to 1; zero for a ring in which either picture is empty.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import metrics
    >>> rings = metrics.RingCorrelation(np.array([0.1, 0.3]), np.array([1.0, 0]))
    >>> round(rings.cutoff(0.5), 6)
    0.2
    """

    frequency: Array
    correlation: Array

    def cutoff(self, threshold: float = 1 / 7) -> float:
        """The frequency at which the correlation first falls to ``threshold``.

        It is 0.5, the pictures' Nyquist frequency, if it never does.
        """
        below = np.flatnonzero(self.correlation < threshold)
        if below.size == 0:
            return 0.5
        pair = np.maximum(below[0] - np.arange(2), 0)
        return float(np.interp(threshold, self.correlation[pair], self.frequency[pair]))


def ring_correlation(a: ArrayLike, b: ArrayLike, *, rings: int = 32) -> RingCorrelation:
    """Fourier ring correlation of two pictures of one scene.

    Between results from two halves of a burst it measures resolution without a truth.
    Both pictures are tapered first, since their common edges would correlate at every
    frequency. Small pictures get fewer than ``rings`` rings, so that none is empty.

    Examples
    --------
    >>> from srlib import datasets, metrics
    >>> star = datasets.siemens_star(64)
    >>> metrics.ring_correlation(star, 2 * star + 5).correlation.min().round(6).item()
    1.0
    """
    pair = _pair(a, b, 0)
    shape = pair[0].shape[:2]
    rings = min(check_count(rings, "rings"), max(min(shape) // 2, 1))
    taper = np.prod(np.meshgrid(*map(np.hanning, shape), indexing="ij"), axis=0)
    planes = [np.moveaxis(p.reshape(*shape, -1), -1, 0) for p in pair]
    axes = tuple(range(1, len(shape) + 1))
    A, B = (
        fft.fftn(taper * (p - p.mean(axes, keepdims=True)), axes=axes) for p in planes
    )
    radius = np.sqrt(sum(f**2 for f in np.ix_(*map(fft.fftfreq, shape))))
    ring = (2 * rings * radius + 1e-9).astype(int).ravel()

    def total(P: Array, Q: Array) -> Array:
        return np.bincount(ring, (P * Q.conj()).real.sum(axis=0).ravel(), rings)[:rings]

    scale = np.sqrt(total(A, A)) * np.sqrt(total(B, B))
    correlation = np.divide(total(A, B), scale, out=np.zeros(rings), where=scale > 0)
    return RingCorrelation((np.arange(rings) + 0.5) / (2 * rings), correlation)


def _pair(truth: ArrayLike, image: ArrayLike, border: int) -> tuple[Array, Array]:
    a, b = as_finite(truth, "the pictures"), as_finite(image, "the pictures")
    if a.shape != b.shape:
        raise ValueError(f"the pictures differ in shape: {a.shape} and {b.shape}")
    if 2 * check_count(border, "border", 0) >= min(a.shape[:2]):
        raise ValueError(f"a border of {border} leaves nothing of shape {a.shape}")
    inside = tuple(slice(border, size - border) for size in a.shape[:2])
    return a[inside], b[inside]


def _peak(truth: ArrayLike, peak: float | None) -> float:
    peak = float(np.ptp(np.asarray(truth, dtype=float))) if peak is None else peak
    if not peak > 0:
        raise ValueError("peak must be positive; a flat truth needs one to be given")
    return peak
