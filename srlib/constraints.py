"""Closed convex sets of pictures, each with its projection.

A set's ``project(x)`` returns the member nearest to ``x``, and leaves ``x`` alone.
Equation numbers are Borman and Stevenson's. Methods work on the camera's canvas, so a
set that holds a picture or a map needs one of that shape (:meth:`Camera.extend`).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array, as_finite, check_size
from srlib.penalties import FIRST, Differences


class ConvexSet(Protocol):
    """Anything that can be projected on to.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> class ZeroMean:
    ...     def project(self, x):
    ...         return x - x.mean()
    >>> constraints.sweep(np.array([1.0, 5]), [ZeroMean()])
    array([-2.,  2.])
    """

    def project(self, x: Array) -> Array:
        """The member of the set that is nearest to ``x``."""


@dataclass(frozen=True, eq=False)
class Amplitude:
    """Pictures whose every value lies from ``low`` to ``high``: equation (56).

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> constraints.Amplitude(low=0).project(np.array([-1.0, 300]))
    array([  0., 300.])
    """

    low: float = -np.inf
    high: float = np.inf

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise ValueError(f"low must not exceed high: got {self.low}, {self.high}")

    def project(self, x: Array) -> Array:
        return np.clip(x, float(self.low), float(self.high))


@dataclass(frozen=True, eq=False)
class Reference:
    r"""Pictures with :math:`\|x - x_R\| \le` ``radius``: equation (58).

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> constraints.Reference([1, 1], 5).project(np.array([7.0, 9]))
    array([4., 5.])
    """

    picture: ArrayLike = field(repr=False)
    radius: float

    def __post_init__(self) -> None:
        check_size(self.radius, "radius")
        as_finite(self.picture, "the reference picture")

    def project(self, x: Array) -> Array:
        away = x - _like(self.picture, x, "the reference picture")
        distance = float(np.sqrt(np.square(away, dtype=float).sum()))
        return x - away * float(1 - self.radius / max(distance, self.radius))


class Energy(Reference):
    r"""Pictures with :math:`\|x\| \le` ``radius``: equation (57).

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> constraints.Energy(5).project(np.array([6.0, 8]))
    array([3., 4.])
    """

    def __init__(self, radius: float) -> None:
        super().__init__(0.0, radius)


@dataclass(frozen=True, eq=False)
class Support:
    """Pictures that equal ``background`` wherever ``inside`` is false: equation (59).

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> constraints.Support([True, False]).project(np.array([3.0, 4]))
    array([3., 0.])
    """

    inside: ArrayLike = field(repr=False)
    background: float = 0.0

    def __post_init__(self) -> None:
        as_finite(self.background, "background")

    def project(self, x: Array) -> Array:
        return np.where(_like(self.inside, x, "the support"), x, float(self.background))


@dataclass(frozen=True, eq=False)
class Roughness:
    r"""Smooth pictures: those with :math:`\|L x\| \le` ``radius``.

    The projection is the filter :math:`1 / (1 + \mu |\tilde L|^2)`, with the least
    :math:`\mu \ge 0` that meets the bound.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> constraints.Roughness(2).project(np.array([0.0, 4, 0, 4])).round(6)
    array([1.5, 2.5, 1.5, 2.5])
    """

    radius: float
    differences: Differences = field(default=FIRST, repr=False)

    def __post_init__(self) -> None:
        check_size(self.radius, "radius")

    def project(self, x: Array) -> Array:
        point = np.eye(1, x.size, dtype=x.dtype).reshape(x.shape)
        L = self.differences
        gain = fft.fftn(L.adjoint(L.forward(point))).real.clip(0)
        spectrum, mu = fft.fftn(x, norm="ortho"), 0.0
        power = gain * np.square(abs(spectrum) / float(self.radius))
        for _ in range(100):  # Newton's method on 1 / size, which is nearly linear
            keep = 1 / (1 + mu * gain)
            left = power * keep**2
            size = float(left.sum(dtype=float)) ** 0.5
            if size <= 1 + 100 * np.finfo(gain.dtype).eps:
                break
            mu += (size - 1) * size**2 / float((left * gain * keep).sum(dtype=float))
        return fft.ifftn(keep * spectrum, norm="ortho").real if mu else x.copy()


@dataclass(frozen=True, eq=False)
class Bands:
    r"""Pictures that agree with some readings: :math:`|y_i - a_i^T x| \le \delta_i`.

    This is equation (63), with its edges included so that the set is closed; a width of
    zero gives the hyperplane (53) and its projection (54). The footprints :math:`a_i`
    may not overlap. Projecting on to each band in turn is then the same as projecting
    on to all at once.

    Attributes
    ----------
    places : (m, t) array
        Where each footprint lies, as indices into the flattened picture.
    taps : (m, t) or (1, t) array
        Its values there.
    readings, widths : float or (m,) array
        :math:`y_i` and :math:`\delta_i`.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> pairs = constraints.Bands([[0, 1], [2, 3]], [[0.5, 0.5]], [5, 1], widths=1)
    >>> pairs.project(np.array([0.0, 2, 0, 3]))
    array([3., 5., 0., 3.])
    """

    places: ArrayLike = field(repr=False)
    taps: ArrayLike = field(repr=False)
    readings: ArrayLike = field(repr=False)
    widths: ArrayLike = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        places = np.asarray(self.places)
        if places.ndim != 2 or np.ndim(self.taps) != 2:
            raise ValueError("places and taps must have one row for each reading")
        if not (np.asarray(self.widths) >= 0).all():
            raise ValueError("a band's width must be 0 or more")
        if not np.any(self.taps, axis=1).all():
            raise ValueError("a footprint must have a tap that is not zero")
        seen = np.zeros(places.max() + 1, bool)
        seen[places] = True
        if np.count_nonzero(seen) < places.size:
            raise ValueError("the footprints overlap; give each its own Bands")

    def project(self, x: Array) -> Array:
        flat, places = x.flatten(), np.asarray(self.places)
        taps, widths = np.asarray(self.taps, x.dtype), np.asarray(self.widths)
        patches = flat.take(places)
        misfit = self.readings - np.vecdot(taps, patches)
        excess = misfit - misfit.clip(-widths, widths)
        patches += (excess / np.vecdot(taps, taps)).astype(x.dtype)[:, None] * taps
        flat[places] = patches
        return flat.reshape(x.shape)


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    r"""Vectors with :math:`\|B x - b\| \le` ``radius``, for a small dense :math:`B`.

    Where :math:`B` has a null space the set is a cylinder, of infinite volume.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> oval = constraints.Ellipsoid(np.diag([1.0, 2]), np.array([3.0, 0]), 2)
    >>> oval.centre, oval.project(np.array([3.0, 5])).round(6)
    (array([3., 0.]), array([3., 1.]))
    """

    matrix: Array = field(repr=False)
    target: Array = field(repr=False)
    radius: float

    def __post_init__(self) -> None:
        check_size(self.radius, "radius")
        if np.ndim(self.matrix) != 2 or np.shape(self.target) != (len(self.matrix),):
            raise ValueError("target must have one value for each row of the matrix")

    @property
    def centre(self) -> Array:
        """The least-squares solution of :math:`B x = b`."""
        return np.linalg.lstsq(self.matrix, self.target)[0]

    @property
    def log_volume(self) -> float:
        """Logarithm of the volume, in unit balls; minus infinity if it is empty."""
        room = self.radius**2 * (1 - self.level(self.centre))
        if room <= 0:
            return -np.inf
        log_determinant = np.linalg.slogdet(self.matrix.T @ self.matrix)[1]
        return float(self.matrix.shape[1] * np.log(room) - log_determinant) / 2

    def level(self, x: Array) -> float:
        """Squared misfit over squared radius, which is at most 1 inside the set."""
        misfit = self.matrix @ x.ravel() - self.target
        return float(misfit @ misfit) / self.radius**2

    def project(self, x: Array) -> Array:
        from scipy.optimize import brentq

        if self.level(x) <= 1:
            return x.copy()
        left, sizes, right = np.linalg.svd(self.matrix, full_matrices=False)
        misfit = left.T @ (self.target - self.matrix @ x.ravel())

        def pulled(log_weight: float) -> Array:
            shares = sizes / (sizes**2 + sizes[0] ** 2 * np.exp(log_weight))
            return x + (right.T @ (shares * misfit)).reshape(x.shape)

        if self.level(pulled(-50)) > 1:
            raise ValueError("the ellipsoid is empty: its radius is too small")
        return pulled(brentq(lambda t: self.level(pulled(t)) - 1, -50, 50))


def enclose(
    ellipsoids: Sequence[Ellipsoid], *, shares: ArrayLike | None = None
) -> Ellipsoid:
    """One ellipsoid that holds every point common to several.

    Each level is at most 1 at such a point, and so is any weighted mean of the levels.
    ``shares`` are the weights, by default those that give the least volume.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> discs = [constraints.Ellipsoid(np.eye(2), np.array([a, 1]), 2) for a in (1, 4)]
    >>> constraints.enclose(discs).centre.round(3)
    array([2.5, 1. ])
    """
    from scipy.optimize import minimize

    if not ellipsoids:
        raise ValueError("there are no ellipsoids")
    if shares is None:

        def size(logs: Array) -> float:
            log_volume = enclose(ellipsoids, shares=np.exp(logs)).log_volume
            if log_volume == -np.inf:
                raise ValueError("the ellipsoids have no point in common")
            if log_volume == np.inf:
                raise ValueError("the ellipsoids leave some direction unbounded")
            return log_volume

        bounds = [(-12, 12)] * len(ellipsoids)
        shares = np.exp(minimize(size, np.zeros(len(bounds)), bounds=bounds).x)
    shares = as_finite(shares, "shares")
    if shares.shape != (len(ellipsoids),) or shares.min() < 0 or not shares.any():
        raise ValueError("give each ellipsoid a share of 0 or more, and not all 0")
    scales = np.sqrt(shares / shares.sum()) / [e.radius for e in ellipsoids]
    return Ellipsoid(
        np.vstack([scale * e.matrix for scale, e in zip(scales, ellipsoids)]),
        np.concatenate([scale * e.target for scale, e in zip(scales, ellipsoids)]),
        1.0,
    )


def sweep(x: Array, sets: Iterable[ConvexSet], *, relaxation: float = 1.0) -> Array:
    """Project on to each set in turn: one round of equation (55).

    Each step goes ``relaxation`` times as far as the projection, which must be more
    than 0 and less than 2.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import constraints
    >>> sets = [constraints.Amplitude(low=0), constraints.Energy(2)]
    >>> constraints.sweep(np.array([-3.0, 4]), sets)
    array([0., 2.])
    """
    if not 0 < relaxation < 2:
        raise ValueError(f"relaxation must be above 0 and below 2, not {relaxation}")
    x = np.array(x, np.float32 if np.asarray(x).dtype == np.float32 else float)
    for each in sets:
        nearest = each.project(x)
        x = nearest if relaxation == 1 else x + float(relaxation) * (nearest - x)
    return x


def _like(values: ArrayLike, x: Array, name: str) -> Array:
    array = np.asarray(values, np.result_type(x, np.float32))
    if array.ndim and array.shape != x.shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but the picture has {x.shape}; "
            "to put it on the canvas, see Camera.extend"
        )
    return array
