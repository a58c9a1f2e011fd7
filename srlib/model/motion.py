"""How each frame lies on the reference."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, Shape, as_finite
from srlib.model.overlap import cut


@dataclass(frozen=True, eq=False)
class Motion:
    """The motion of every frame in a burst, in frame pixels.

    ``Motion(shifts)`` is a translation: frame ``k`` looks like
    ``scipy.ndimage.shift(reference, shifts[k])``. Build the other models with
    :meth:`from_matrices` and :meth:`from_flow`.

    Attributes
    ----------
    shifts : (n, d) array
        ``(dy, dx)`` for each frame; a flat list means 1-D signals. Other models give
        their shift at the frame's centre (matrices) or their median shift (flow).
    shift_errors : (n, d) array or None
        Standard errors, where the motion was estimated.
    matrices : (n, d + 1, d + 1) array or None
        Maps from a frame's ``(y, x, 1)`` to the reference's.
    flow : (n, d, h, w) array or None
        A shift for every frame pixel.
    reliability : (n, h, w) or (n, 1, 1) array or None
        How far to trust the motion at each frame pixel, from 0 to 1. A
        :class:`~srlib.model.Camera` multiplies its weights by it.

    Examples
    --------
    >>> from srlib import Motion
    >>> Motion([0, 0.25]).positions(1, (4,))
    array([[-0.25,  0.75,  1.75,  2.75]])
    """

    shifts: Array
    shift_errors: Array | None = None
    matrices: Array | None = field(default=None, repr=False)
    flow: Array | None = field(default=None, repr=False)
    reliability: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        shifts = as_finite(self.shifts, "shifts")
        shifts = shifts[:, None] if shifts.ndim == 1 else shifts
        if shifts.ndim != 2 or shifts.shape[1] > 2 or shifts.size == 0:
            raise ValueError(
                f"shifts must have one (dy, dx) row a frame, not shape {shifts.shape}"
            )
        object.__setattr__(self, "shifts", shifts)

    @classmethod
    def from_matrices(cls, matrices: ArrayLike, shape: Shape) -> Self:
        """Affine or projective motion of frames of the given ``shape``.

        Each matrix maps a frame's ``(y, x, 1)`` to the reference's, with the origin
        at the centre of pixel 0.
        """
        maps, d = as_finite(matrices, "matrices"), len(shape)
        if maps.ndim != 3 or maps.shape[1:] != (d + 1, d + 1):
            raise ValueError(
                f"matrices must have shape (n, {d + 1}, {d + 1}), not {maps.shape}"
            )
        corners = np.indices((2,) * d).reshape(d, -1).T * (np.array(shape) - 1)
        depth = maps[:, d, :d] @ corners.T + maps[:, d, d:]
        if (depth * maps[:, d, d:] <= 0).any():
            raise ValueError("a projective matrix sends part of its frame to infinity")
        maps /= maps[:, d:, d:]
        centre = np.append((np.array(shape) - 1) / 2, 1)
        seen = maps @ centre
        return cls(centre[:d] - seen[:, :d] / seen[:, d:], matrices=maps)

    @classmethod
    def from_flow(cls, flow: ArrayLike) -> Self:
        """Dense motion: ``flow[k, :, y, x]`` is the shift at one pixel of frame ``k``.

        That pixel sees the reference at ``(y, x) - flow[k, :, y, x]``, so a constant
        flow is the same as a shift.
        """
        field = as_finite(flow, "flow")
        if field.ndim not in (3, 4) or field.shape[1] != field.ndim - 2:
            raise ValueError(f"flow must have shape (n, 2, h, w), not {field.shape}")
        return cls(np.median(field.reshape(*field.shape[:2], -1), axis=2), flow=field)

    def __len__(self) -> int:
        return len(self.shifts)

    @property
    def model(self) -> str:
        """``"translation"``, ``"affine"``, ``"projective"`` or ``"dense"``."""
        if self.matrices is not None:
            return "projective" if self.matrices[:, -1, :-1].any() else "affine"
        return "translation" if self.flow is None else "dense"

    def positions(self, k: int, shape: Shape) -> Array:
        """Where frame ``k``'s pixel centres lie on the reference: ``(d, *shape)``."""
        if self.matrices is not None:
            seen = np.tensordot(self.matrices[k], _homogeneous(shape), axes=1)
            return seen[:-1] / seen[-1]
        if self.flow is None:
            return np.indices(shape) - self.shifts[k].reshape(-1, *[1] * len(shape))
        if self.flow.shape[2:] != tuple(shape):
            raise ValueError(
                f"the flow is for frames of shape {self.flow.shape[2:]}, not {shape}"
            )
        return np.indices(shape) - self.flow[k]

    def seen(self, places: Array, shape: Shape) -> Array:
        """Where each frame sees the reference's ``(d, m)`` places: ``(n, d, m)``.

        For a flow this is approximate, and good where the flow is smooth.
        """
        if self.matrices is not None:
            seen = np.linalg.inv(self.matrices) @ np.vstack(
                [places, places[:1] * 0 + 1]
            )
            return seen[:, :-1] / seen[:, -1:]
        if self.flow is None:
            return places + self.shifts[..., None]
        nearest = np.rint(places).astype(int).clip(0, np.array(shape)[:, None] - 1)
        return places + self.flow[:, :, *nearest]

    def select(self, frames: slice) -> Motion:
        """The motion of some of the frames, still measured from the same reference."""
        parts = vars(self).items()
        return Motion(
            **{name: rows[frames] for name, rows in parts if rows is not None}
        )

    def relative_to(self, k: int, shape: Shape) -> Motion:
        """The same motion, with frame ``k`` as the reference."""
        if self.flow is not None:
            if self.flow[k].any():
                raise ValueError(f"the flow of the reference, frame {k}, must be zero")
            return self
        if self.matrices is None:
            return replace(self, shifts=self.shifts - self.shifts[k])
        moved = Motion.from_matrices(
            np.linalg.solve(self.matrices[k], self.matrices), shape
        )
        return replace(self, shifts=moved.shifts, matrices=moved.matrices)

    def corners(self, origin: Array, shape: Shape, frame: Shape) -> Array:
        """Where, in each frame, to cut the patch that best covers the reference's.

        The reference's patch starts at ``origin`` and has this ``shape``.
        """
        origins = np.tile(origin, (len(self), 1))
        drift = np.rint(self.cropped(origins, origin, shape).shifts).astype(int)
        return (origins + drift).clip(0, np.subtract(frame, shape))

    def cropped(self, corners: Array, origin: Array, shape: Shape) -> Motion:
        """The motion of patches of this ``shape``, cut from each frame at its corner.

        The reference's own patch starts at ``origin``. The reliability is left out.
        """
        offsets = corners - origin
        if self.flow is not None:
            flow = cut(np.moveaxis(self.flow, 1, -1), corners, shape)
            return Motion.from_flow(
                np.moveaxis(flow, -1, 1)
                - offsets.reshape(*offsets.shape, *[1] * len(shape))
            )
        if self.matrices is None:
            return Motion(self.shifts - offsets, self.shift_errors)
        matrices = self.matrices.copy()
        matrices[:, :, -1] += np.einsum("kij,kj->ki", matrices[:, :, :-1], corners)
        matrices[:, :-1] -= origin[:, None] * matrices[:, -1:]
        return Motion.from_matrices(matrices, shape)

    def jacobian(self, k: int, shape: Shape) -> Array:
        """Derivative of :meth:`positions` by each parameter: ``(p, d, *shape)``.

        The parameters are the shift's components (each pixel's own, for a flow), or
        the matrix's free entries row by row: six if affine and eight if projective.
        """
        d = len(shape)
        unit = np.eye(d).reshape(d, d, *[1] * d)
        if self.matrices is None:
            return np.broadcast_to(-unit, (d, d, *shape))
        points = _homogeneous(shape)
        points /= np.tensordot(self.matrices[k, -1], points, axes=1)
        rows = [axis * point for axis in unit for point in points]
        if self.model == "projective":
            rows += [-self.positions(k, shape) * point for point in points[:-1]]
        return np.array(rows)


def _homogeneous(shape: Shape) -> Array:
    return np.concatenate([np.indices(shape), np.ones((1, *shape))])
