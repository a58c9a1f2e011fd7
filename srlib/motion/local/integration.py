"""Temporal integration: holding one motion still, and averaging the frames.

As in :mod:`srlib.motion.gradient`, matrices map the reference to each frame.
"""

from dataclasses import dataclass, field

import numpy as np

from srlib._arrays import Array, Shape
from srlib.model import Motion
from srlib.motion.gradient import GENERATORS, carry
from srlib.motion.local.trust import look_up


@dataclass(frozen=True, eq=False)
class Layer:
    """A part of the scene that moves as one.

    Attributes
    ----------
    motion : Motion
        A global motion. An opaque layer's has a reliability that is 0 off the layer,
        so :func:`~srlib.super_resolve` can use it to sharpen that layer alone.
    support : (h, w) array
        True at the reference's pixels that belong to the layer.
    picture : (h, w) or (h, w, 3) array
        The mean of the frames, with this motion undone. It is NaN where no frame has
        a good pixel.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import segment
    >>> shot = simulate.burst(datasets.photograph("gravel", 128), 2, [[0, 0], [1.5, 2]])
    >>> layer = segment(shot.frames).layers[0]
    >>> layer.support.shape, layer.motion.shifts[1].round(1)
    ((56, 56), array([1.5, 2. ]))
    """

    motion: Motion
    support: Array = field(repr=False)
    picture: Array = field(repr=False)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A scene as layers.

    Attributes
    ----------
    layers : tuple of Layer
        The dominant one first.
    motion : Motion
        One motion for the whole burst, with its reliability.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import segment
    >>> shot = simulate.burst(datasets.photograph("gravel", 128), 2, [[0, 0], [1.5, 2]])
    >>> len(segment(shot.frames).layers)
    1
    """

    layers: tuple[Layer, ...]
    motion: Motion


def check_model(model: str) -> None:
    """Say so if ``model`` is not the name of a global motion."""
    if not isinstance(model, str) or model not in GENERATORS:
        raise ValueError(f"model must be one of {', '.join(GENERATORS)}, not {model!r}")


def as_motion(matrices: Array, shape: Shape) -> Motion:
    """The matrices as a :class:`~srlib.Motion`, whose own run the other way."""
    inverses = np.linalg.inv(matrices)
    if abs(matrices[:, 2, :2]).max() < 1e-12:
        inverses[:, 2, :2] = 0
    return Motion.from_matrices(inverses, shape)


def align(pictures: Array, matrices: Array) -> Array:
    """Each of the ``(n, c, h, w)`` pictures, read where its matrix sends the grid."""
    grid = np.indices(pictures.shape[2:])
    places = (carry(m[None], grid.reshape(2, -1)).reshape(grid.shape) for m in matrices)
    return np.array([look_up(*pair) for pair in zip(pictures, places)])


def integrate(aligned: Array, votes: Array | float = 1.0) -> Array:
    """The ``(c, h, w)`` mean of aligned pictures, weighted by ``(n, h, w)`` votes."""
    weights = votes * np.isfinite(aligned[:, 0])
    total = weights.sum(axis=0)
    mean = np.einsum("nyx,ncyx->cyx", weights, np.nan_to_num(aligned))
    return mean / np.where(total > 0, total, np.nan)
