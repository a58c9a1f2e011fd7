"""The solves and the loop that methods share."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from srlib._arrays import Array
from srlib._descent import descend
from srlib.model import Camera

type Callback = Callable[[Array], object] | None


class QuadraticSolver:
    r"""Minimises :math:`\|W y - A x\|^2 + x^T R x - 2\, b^T x` for a filter :math:`R`.

    If the motion is a translation and the frames fill the canvas, the normal matrix
    :math:`N + R` couples only the aliases of each frame frequency, and is inverted
    exactly, one small block at a time. Real borders and masks make that inverse a good
    preconditioner. For other motion, or weights that vary widely, the
    preconditioner is its diagonal.

    Parameters
    ----------
    camera : Camera
    stiffness : float or array
        The gain of :math:`R`, as blocks of ``camera.aliases``. It must be positive
        wherever the frames are blind.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import Camera, solvers
    >>> camera = Camera((2,), 3, [0, 1 / 3, 2 / 3], fill=None, periodic=True)
    >>> frames = camera.forward(np.arange(6.0))
    >>> solvers.QuadraticSolver(camera, 1.0).solve(frames, np.ones(6)).round(6) + 0
    array([0. , 0.5, 1. , 1.5, 2. , 2.5])
    """

    def __init__(self, camera: Camera, stiffness: float | Array) -> None:
        self.camera, self.aliases = camera, camera.aliases
        self._gain = self.aliases.gather(camera.otf)
        self.stiffness = np.broadcast_to(stiffness, self._gain.shape)
        self._blocked = camera.motion.model == "translation" and not camera.graded
        weights = camera.weights.reshape(len(camera.motion), -1)
        if self._blocked:
            rows = weights.max(axis=1)[:, None] * self.aliases.steering(
                camera.motion.shifts
            )
            self._gram = rows.conj().T @ rows
        else:
            share = np.mean(weights**2, axis=1).sum() / len(self._gain)
            self._gram = float(share) * np.eye(len(self._gain))

    def solve(
        self,
        frames: Array,
        x: Array,
        pull: Array | None = None,
        *,
        steps: int = 20,
        tolerance: float = 0,
        callback: Callback = None,
    ) -> Array:
        """At most ``steps`` of preconditioned conjugate gradients from ``x``.

        ``pull`` is :math:`b`, a picture on the canvas. It stops sooner once the cost's
        gradient has fallen to ``tolerance`` of its first size.
        """
        camera, aliases = self.camera, self.aliases
        stiffness = self.stiffness.astype(x.dtype)

        def penalty(x: Array) -> Array:
            if not any(self.stiffness.strides):  # one number, so no FFT is needed
                return stiffness.flat[0] * x
            return aliases.merge(stiffness * aliases.split(x))

        def normal(v: Array) -> Array:
            return camera.adjoint(camera.forward(v)) + penalty(v)

        slope = camera.adjoint(camera.weigh(frames - camera.predict(x))) - penalty(x)
        slope = slope if pull is None else slope + pull
        return descend(x, slope, normal, self.precondition, steps, callback, tolerance)

    def fuse(self, frames: Array, x: Array) -> Callable[[Array], Array]:
        """Collapse the frames into one picture, and return a quick ``pull -> x``.

        Under translation, frame pixels that are missing (masked, or in the margin) are
        filled in from ``x``. Each call then costs two FFTs and the block solve,
        however many frames there are. Fuse again with a better ``x`` to renew the
        filling. Otherwise each call takes one or two conjugate-gradient steps from the
        last one's answer.
        """
        camera, aliases = self.camera, self.aliases
        if not self._blocked:

            def refine(pull: Array) -> Array:
                nonlocal x
                x = self.solve(frames, x, pull, steps=2, tolerance=0.35)
                return x

            return refine
        blocks, misfit = aliases.split(x), camera.weigh(frames - camera.predict(x))
        slope = aliases.split(camera.adjoint(misfit))
        slope -= self.stiffness.astype(x.dtype) * blocks
        return lambda b: x + aliases.merge(self._invert(slope + aliases.split(b)))

    def precondition(self, x: Array) -> Array:
        """:math:`(N + R)^{-1} x`, as if the frames filled the canvas."""
        return self.aliases.merge(self._invert(self.aliases.split(x)))

    @property
    def variance(self) -> Array:
        """Diagonal of :math:`(N + R)^{-1}`, as blocks.

        If :math:`R` is a Gaussian prior, this is the posterior variance at each
        frequency, in units of the noise's.
        """
        if self._blocked:
            return np.einsum("mmu->mu", self._inverse).real
        return self._inverse

    def _invert(self, blocks: Array) -> Array:
        if self._blocked:
            return np.einsum("mlu,lu->mu", self._inverse, blocks).astype(blocks.dtype)
        return self._inverse.astype(blocks.real.dtype) * blocks

    @cached_property
    def _inverse(self) -> Array:
        gain, (size, count) = self._gain.T, self._gain.shape
        if not self._blocked:
            return 1 / (self._gram[0, 0] * abs(self._gain) ** 2 + self.stiffness)
        inverse, chunk = (
            np.empty((size, size, count), np.complex64),
            2**16 // size**2 + 1,
        )
        for first in range(0, count, chunk):  # a piece at a time, to stay in the cache
            part = slice(first, first + chunk)
            normal = gain[part, :, None].conj() * self._gram * gain[part, None, :]
            np.einsum("umm->mu", normal)[:] += self.stiffness[:, part]
            inverse[..., part] = np.linalg.inv(normal).transpose(1, 2, 0)
        return inverse


class History:
    """Records how far each step moves the picture, and passes it on to a callback.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import solvers
    >>> history = solvers.History(np.zeros(4))
    >>> history.follow(np.full(4, level) for level in (3.0, 4.0))
    >>> history.changes, history.x
    ([3.0, 1.0], array([4., 4., 4., 4.]))
    """

    def __init__(self, start: Array, callback: Callback = None) -> None:
        self.x, self._callback = start, callback
        self.changes: list[float] = []

    def __call__(self, x: Array) -> None:
        """Take note of the next picture, which must be a new array."""
        self.changes.append(float(np.sqrt(np.mean(np.square(x - self.x), dtype=float))))
        self.x = x
        if self._callback:
            self._callback(x)

    def follow(self, pictures: Iterable[Array]) -> None:
        """Take note of each picture in turn."""
        for x in pictures:
            self(x)
