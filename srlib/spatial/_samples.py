"""A burst seen as scattered point samples of the blurred picture ``z``."""

from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from srlib._arrays import Array, Shape
from srlib.model import Camera
from srlib.problem import Problem


def points(problem: Problem, **changes: Any) -> Camera:
    """The problem's camera with no blur at all, so that it reads ``z``."""
    return problem.variant(psf=0, fill=None, **changes).camera


def places(camera: Camera) -> Array:
    """Where each frame pixel reads ``z``, in pixels of the canvas: ``(d, pixels)``."""
    shape, origin = camera.shape, [[part.start] for part in camera.window]
    seen = [camera.motion.positions(k, shape) for k in range(len(camera.motion))]
    return camera.factor * (np.stack(seen, axis=1).reshape(len(shape), -1) + origin)


def cells(places: Array, shape: Shape) -> Array:
    """Flat index of the pixel nearest to each place, on a periodic grid."""
    return np.ravel_multi_index(
        tuple(np.floor(places + 0.5).astype(int)), shape, "wrap"
    )


def drops(places: Array, shape: Shape, width: float) -> sparse.csc_array:
    """Matrix that shares each sample among the pixels under a square of this width."""
    count, reach = places.shape[1], np.arange(np.ceil(width) + 1, dtype=np.int32)
    shares, rows = np.ones((1, count), np.float32), np.zeros((1, count), np.int32)
    for place, size in zip(places, shape):
        first, left = np.divmod(place - width / 2 + 0.5, 1)
        covered = (reach[:, None] + 1 - left).astype(np.float32) / max(width, 1e-9)
        along = np.diff(covered.clip(max=1), axis=0, prepend=np.float32(0))
        near = (first.astype(np.int32) + reach[:, None]) % size
        shares = (shares[:, None] * along).reshape(-1, count)
        rows = (rows[:, None] * size + near).reshape(-1, count)
    starts = np.arange(count + 1) * len(rows)
    return sparse.csc_array(
        (shares.T.ravel(), rows.T.ravel(), starts), (prod(shape), count)
    )


def frequencies(camera: Camera) -> tuple[Array, ...]:
    """The canvas's frequencies on each axis, in cycles per pixel, as an open grid."""
    return np.ix_(*map(np.fft.fftfreq, camera.image_shape))
