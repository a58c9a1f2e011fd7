"""The part of the scene that the frames share, cut out so that it is periodic."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from srlib._arrays import Array


@dataclass(frozen=True)
class Overlap:
    """One patch of scene, and where it lies in each frame that sees all of it.

    Attributes
    ----------
    members : (m,) array
        Indices of those frames.
    corners : (m, d) array
        The patch's first pixel in each.
    whole : (m, d) array
        Their shifts, rounded. What remains after :meth:`cut` is within half a pixel.
    shape : tuple of int
    """

    members: Array
    corners: Array
    whole: Array
    shape: tuple[int, ...]

    def cut(self, frames: Array) -> Array:
        """The patch from each member frame."""
        return cut([frames[k] for k in self.members], self.corners, self.shape)


def cut(frames: Iterable[Array], corners: Array, shape: tuple[int, ...]) -> Array:
    """A patch of one shape from each frame, starting at that frame's own corner."""
    pairs = zip(frames, corners)
    return np.array([frame[tuple(map(slice, at, at + shape))] for frame, at in pairs])


def busiest(frame: Array, shape: tuple[int, ...], trust: Array | float = 1) -> Array:
    """The corner of the patch of this shape that holds most trusted fine detail."""
    busy = ndimage.uniform_filter(
        trust * abs(ndimage.laplace(frame)), shape, mode="constant"
    )
    centre = np.array(np.unravel_index(busy.argmax(), busy.shape))
    return (centre - np.array(shape) // 2).clip(0, np.subtract(frame.shape, shape))


def find_overlap(good: Array, shifts: Array, largest: int = 512) -> Overlap:
    """A central patch of good pixels, at most ``largest`` a side, common to the frames.

    Frames join in order of their distance from the reference, and are left out if they
    would shrink the patch below a third of the frame on either axis. Bad borders are
    trimmed; bad pixels inside the patch remain.
    """
    size, whole = np.array(good.shape[1:]), np.rint(shifts).astype(int)
    members: list[int] = []
    start, stop = -np.inf * size, np.inf * size
    for k in np.argsort(abs(shifts).max(axis=1), kind="stable"):
        if good[k].any():
            box = np.array([_extent(good[k], axis) for axis in range(len(size))]).T
            low, high = (
                np.maximum(start, box[0] - whole[k]),
                np.minimum(stop, box[1] - whole[k]),
            )
            if not members or (high - low >= size / 3).all():
                members, start, stop = [*members, k], low, high
    shape = [fft.prev_fast_len(int(min(side, largest))) for side in stop - start]
    corner, kept = ((start + stop - shape) // 2).astype(int), np.sort(members)
    return Overlap(kept, corner + whole[kept], whole[kept], tuple(shape))


def inpaint(frames: Array, good: Array) -> Array:
    """Frames with each bad pixel replaced by a local mean of good ones."""
    filled = np.where(good, frames, 0)
    for frame, known in zip(filled, good):
        if known.any() and not known.all():
            total = ndimage.gaussian_filter(frame, 0.6)
            share = ndimage.gaussian_filter(known.astype(frame.dtype), 0.6)
            nearest = ndimage.distance_transform_edt(
                share < 0.05, return_distances=False, return_indices=True
            )
            frame[~known] = (total / share.clip(0.05))[tuple(nearest[:, ~known])]
    return filled


def _extent(good: Array, axis: int) -> tuple[int, int]:
    """Start and stop, along an axis, of the lines that are not mostly bad."""
    share = np.moveaxis(good, axis, 0).reshape(good.shape[axis], -1).mean(axis=1)
    lines = np.flatnonzero(share >= share.max() / 2)
    return int(lines[0]), int(lines[-1]) + 1
