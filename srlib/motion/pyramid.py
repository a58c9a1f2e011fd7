"""Frames made ready for matching: grey, of bounded size, smoothed, on a pyramid.

From here on a bad pixel is a NaN, so that whatever is computed from it is NaN too.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array, as_burst

LARGEST = 600**2  # pixels; larger frames are binned


@dataclass(frozen=True, eq=False)
class Grey:
    """Grey frames in single precision: ``(values - means) / unit``, binned."""

    images: Array
    means: Array
    unit: float
    binning: int

    @property
    def enlarge(self) -> Array:
        """The matrix from a binned pixel's ``(y, x, 1)`` to the frame's."""
        b = self.binning
        return np.array([[b, 0, (b - 1) / 2], [0, b, (b - 1) / 2], [0, 0, 1]])


def to_grey(values: Array, good: Array, largest: float = LARGEST) -> Grey:
    """Average the channels and bin, a frame at a time, then take out level and unit."""
    n, h, w = good.shape
    b = max(1, min(int(np.ceil((h * w / largest) ** 0.5)), h // 32, w // 32))
    images, means, sizes = np.empty((n, h // b, w // b), np.float32), *np.zeros((2, n))
    for k, (frame, known) in enumerate(zip(values, good)):
        share = frame[0, 0].size * b * b
        if not known.all():
            frame = np.where(known if frame.ndim == 2 else known[..., None], frame, 0)
            count = _bin(known, b)
            share = np.where(count > 0, count * frame[0, 0].size, np.nan)
        image = _bin(frame, b) / share
        present = image if known.all() else image[np.isfinite(image)]
        if present.size:
            some = np.sort(present.ravel()[:: present.size // 2000 | 1])
            means[k], tail = some[len(some) // 2], len(some) // 50
            sizes[k] = max(some[-1 - tail] - some[tail], 1e-6 * np.ptp(present))
        images[k] = (image - means[k]) / (sizes[k] or 1)
    unit = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
    images *= (sizes / unit).astype(np.float32)[:, None, None]
    return Grey(images, means, unit, b)


def grey_pair(reference: ArrayLike, frame: ArrayLike) -> Array:
    """Two checked pictures as one grey stack, at their full size."""
    values, good = as_burst([reference, frame])
    if not good.any(axis=(1, 2)).all():
        raise ValueError("every pixel of one picture is masked or not finite")
    grey = to_grey(values, good, np.inf)
    grey.images[1] += (grey.means[1] - grey.means[0]) / grey.unit
    return grey.images


def noise_levels(images: Array) -> Array:
    """Each frame's white noise, judged by its finest detail: an overestimate."""
    return median(abs(finest(images, 3))) / 0.6745


def finest(images: Array, stride: int = 1) -> Array:
    """Second differences along both axes, scaled so that white noise keeps its size."""
    for _ in range(2):
        before, here, after = (images[:, i : i - 2 or None : stride] for i in range(3))
        images = (before - 2 * here + after).swapaxes(1, 2)
    return images / 6


def median(values: Array) -> Array:
    """Median of all but the first axis, ignoring NaNs; 0 if there is nothing else."""
    ordered = np.sort(values.reshape(len(values), -1))
    middle = np.isfinite(ordered).sum(axis=1) // 2
    return np.nan_to_num(ordered[np.arange(len(ordered)), middle])


def smooth(images: Array, passes: int = 2) -> Array:
    """Binomial filter on the last two axes; each pass adds 1/2 to its variance."""
    out = np.pad(images, [(0, 0), (passes,) * 2, (passes,) * 2], mode="edge")
    for _ in range(2 * passes):
        out = out[:, 1:] + out[:, :-1]
        out = out[:, :, 1:] + out[:, :, :-1]
    return out / 16**passes


def mend(images: Array) -> Array:
    """Fill scattered bad pixels from their neighbours. Larger holes stay NaN."""
    bad = np.isnan(images)
    if not bad.any():
        return images
    mended = np.where(bad, 0, images)
    share = smooth((~bad).astype(np.float32))
    least = 0.4 * (~bad).mean(axis=(1, 2), keepdims=True) ** 4 + 1e-3
    share[share < least] = np.nan
    mended[bad] = smooth(mended)[bad] / share[bad]
    return mended


def pyramid(images: Array, top: int = 64) -> list[Array]:
    """Smoothed frames, halved until they hold at most ``top**2`` pixels.

    Pixel ``i`` of level ``l`` lies at ``i * 2**l`` in the frame.
    """
    levels = [np.stack([smooth(mend(image[None]))[0] for image in images])]
    while levels[-1][0].size > top**2 and min(levels[-1].shape[1:]) >= 32:
        levels.append(smooth(mend(levels[-1][:, ::2, ::2])))
    return levels


def noise_slope(level: int) -> float:
    """RMS slope, per pixel of a level, that smoothing leaves of unit white noise."""
    variance = (4 ** (level + 1) - 1) / 3  # of the smoothing, in frame pixels
    return 2**level / (variance * (4 * np.pi) ** 0.5)


def margin(image: Array) -> int:
    """Width of the rim that smoothing has spoilt, or what a tiny frame can spare."""
    return min(3, min(image.shape[-2:]) // 8)


def read(image: Array, places: Array) -> Array:
    """A smoothed image at ``(2, ...)`` places; NaN on its rim and beyond.

    The samples serve as cubic B-spline coefficients. That smooths a little more, by
    the same amount at every sub-pixel position, and needs no prefilter.
    """
    values = ndimage.map_coordinates(image, places, prefilter=False, mode="nearest")
    rim = margin(image) - 0.5
    for place, size in zip(places, image.shape):
        values[~((place >= rim) & (place <= size - 1 - rim))] = np.nan
    return values


def _bin(frame: Array, b: int) -> Array:
    """Sums over b x b blocks and over the channels, in double precision."""
    if b == 1 and frame.ndim == 2:
        return frame.astype(float)
    h, w = frame.shape[0] // b, frame.shape[1] // b
    rows = frame[: h * b, : w * b].reshape(h, b, -1).sum(axis=1, dtype=float)
    return rows.reshape(h, w, -1) @ np.ones(rows.shape[1] // w)
