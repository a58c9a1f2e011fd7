"""Bringing every frame to the reference's light."""

import numpy as np
from scipy import ndimage

from srlib._arrays import Array
from srlib.model import Motion
from srlib.model.overlap import inpaint
from srlib.motion import match_exposure
from srlib.motion.pyramid import mend, read, smooth

STRIDE = 4  # frame pixels between the points at which shading is measured


def even_exposure(
    values: Array, good: Array, motion: Motion, reference: int
) -> tuple[Array, Array]:
    """The frames at the reference's exposure, and a weight for each.

    Differences under 1% of the contrast are left alone, since the estimate itself can
    be that far out. A darker frame is noisier once brightened, so it counts for less.
    """
    found = match_exposure(values, motion, reference=reference, mask=good)
    seen = values[reference][good[reference]] if good[reference].any() else values[good]
    level, contrast = seen.mean(dtype=float), seen.std(dtype=float)
    gains, offsets = found.gains, found.offsets
    change = np.hypot((gains - 1) * contrast, (gains - 1) * level + offsets)
    if change.max() <= 0.01 * contrast:
        return values, np.ones(len(values))
    each = (slice(None), *[None] * (values.ndim - 1))
    return (values - offsets[each]) / gains[each], np.sqrt(gains)


def even_shading(values: Array, good: Array, motion: Motion, reference: int) -> Array:
    """Frames of one exposure, less slow differences from the reference, such as haze.

    Haze misleads a match of contrast, so the gains are matched again on fine detail.
    """
    if min(good.shape[1:]) < 8 * STRIDE:
        return values
    planes = values.reshape(*good.shape, -1)
    # A look at a few points of one channel rules it out in most bursts.
    middle, stride = planes[..., planes.shape[-1] // 2], max(good.shape[1:]) // 16
    glance = _gaps(middle, good, motion, reference, stride)
    agreement = np.nan_to_num(np.sign(glance[:, 1:] * glance[:, :-1])).mean(axis=(1, 2))
    hazy = np.flatnonzero(agreement > 0.3)
    if not len(hazy) or not _clear(middle.astype(float), good, motion, reference, hazy):
        return values
    detail = inpaint(middle.astype(float), good)
    level = detail.mean()
    detail -= ndimage.gaussian_filter(detail, 3, axes=(1, 2))
    gains = match_exposure(detail, motion, reference=reference, mask=good).gains
    planes = planes.astype(float)
    planes[hazy] = level + (planes[hazy] - level) / gains[hazy, None, None, None]
    for plane in np.moveaxis(planes, -1, 0):
        _clear(plane, good, motion, reference, hazy)
    return planes.reshape(values.shape)


def _clear(
    frames: Array, good: Array, motion: Motion, reference: int, which: Array
) -> bool:
    """Take the slow differences off some frames, in place, and say if there were any.

    A difference is a median over some 20 pixels, so a small moving object is no part
    of it. It counts only if it covers most of the picture, well above chance.
    """
    contrast, found = frames[reference].std(where=good[reference]), False
    for k, gap in zip(which, _gaps(frames, good, motion, reference, STRIDE)[which]):
        known = np.isfinite(gap)
        if known.mean() < 0.5:
            continue
        slow = ndimage.median_filter(inpaint(gap[None], known[None])[0], 5)
        size, chance = (np.median(abs(a[known])) for a in (slow, gap - slow))
        if size > 1.5 * chance + 0.003 * contrast:
            slow, found = ndimage.gaussian_filter(slow, 0.8), True
            at = motion.positions(k, good.shape[1:]) / STRIDE - 1
            frames[k] -= ndimage.map_coordinates(slow, at, order=1, mode="nearest")
    return found


def _gaps(
    frames: Array, good: Array, motion: Motion, reference: int, stride: int
) -> Array:
    """Each smoothed frame minus the reference, on a coarse grid of the reference."""
    places = np.mgrid[tuple(slice(stride, size - 3, stride) for size in good.shape[1:])]
    seen = motion.seen(places.reshape(2, -1), good.shape[1:])
    level = frames.mean(where=good, dtype=float)
    samples = np.empty((len(frames), places[0].size), np.float32)
    for k, at in enumerate(seen):
        frame = np.where(good[k], frames[k] - level, np.nan).astype(np.float32)
        samples[k] = read(smooth(mend(frame[None]), 1)[0], at)
    return (samples - samples[reference]).reshape(-1, *places.shape[1:])
