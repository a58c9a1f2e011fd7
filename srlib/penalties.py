r"""Penalties on a picture's roughness: the energies of Markov random fields.

A :class:`Penalty` is :math:`U(x) = \sum \rho(L x)`. The :class:`Differences`
:math:`L` say what counts as rough, and the potential :math:`\rho` sets its price.
Methods minimise :math:`\|W y - A x\|^2 + \lambda\, U(x)`.
"""

from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np

from srlib._arrays import Array, check_count, check_size
from srlib.model import Aliases


@dataclass(frozen=True)
class Differences:
    """Small periodic filters that give zero on a flat picture.

    ``FIRST`` takes each pixel from the next, down and across. ``NEIGHBOURS`` has the
    same sum of squares but looks all four ways, so the gradient's length that it gives
    is the same on both diagonals. ``SECOND`` holds Schultz and Stevenson's second
    differences in four directions. ``LAPLACIAN`` is a pixel less the mean of its four
    neighbours. A 1-D signal counts as a picture of one row.

    Attributes
    ----------
    stencils : tuple of dict
        For each filter, the coefficient of the pixel at each offset ``(dy, dx)``.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import penalties
    >>> penalties.FIRST.forward(np.array([0.0, 1, 4]))[1]
    array([ 1.,  3., -4.])
    """

    stencils: tuple[dict[tuple[int, int], float], ...]

    def forward(self, x: Array) -> Array:
        """:math:`L x`: one picture for each filter."""
        return np.array([_filter(x, stencil, -1) for stencil in self.stencils])

    def adjoint(self, differences: Array) -> Array:
        """:math:`L^T d`."""
        parts = (_filter(d, s, 1) for d, s in zip(differences, self.stencils))
        return sum(parts, np.zeros_like(differences[0]))

    def gain(self, aliases: Aliases) -> Array:
        """The gain of the filter :math:`L^T L`, as blocks of ``aliases``."""
        shape = (1, *aliases.image_shape)[-2:]
        down, across = (2j * np.pi * np.fft.fftfreq(size) for size in shape)
        total = np.zeros(shape)
        for stencil in self.stencils:
            dy, dx = np.array(list(stencil)).T
            rows = np.exp(np.outer(down, dy)) * list(stencil.values())
            total += abs(rows @ np.exp(np.outer(dx, across))) ** 2
        return aliases.gather(total)


FIRST = Differences(tuple({(0, 0): -1, step: 1} for step in [(1, 0), (0, 1)]))
NEIGHBOURS = Differences(
    tuple(
        {(0, 0): -(0.5**0.5), step: 0.5**0.5}
        for step in [(1, 0), (0, 1), (-1, 0), (0, -1)]
    )
)
SECOND = Differences(
    tuple(
        {(-dy, -dx): share, (0, 0): -2 * share, (dy, dx): share}
        for dy, dx, share in [(1, 0, 1), (0, 1, 1), (1, 1, 0.5), (1, -1, 0.5)]
    )
)
LAPLACIAN = Differences(
    ({(0, 0): 1, (1, 0): -0.25, (-1, 0): -0.25, (0, 1): -0.25, (0, -1): -0.25},)
)


def bilateral(reach: int = 2, decay: float = 0.5) -> Differences:
    """Differences to all pixels within ``reach``, times ``decay ** (|dy| + |dx|)``.

    Each pair of pixels counts once. With :class:`Absolute` they make the bilateral
    total variation of Farsiu, Robinson, Elad and Milanfar.

    Examples
    --------
    >>> from srlib import penalties
    >>> len(penalties.bilateral(2).stencils)
    12
    """
    if not 0 < decay <= 1:
        raise ValueError(f"decay must be above 0 and at most 1, not {decay}")
    span = range(-check_count(reach, "reach"), reach + 1)
    shares = {s: decay ** (abs(s[0]) + abs(s[1])) for s in product(span, span)}
    return Differences(
        tuple({(0, 0): -c, step: c} for step, c in shares.items() if step > (0, 0))
    )


class Potential(Protocol):
    r"""The price :math:`\rho(t)` of a difference of size :math:`t \ge 0`.

    Examples
    --------
    >>> from srlib import penalties
    >>> huber = penalties.Huber(2)
    >>> [float(a) for a in (huber.value(8), huber.weight(8), huber.keep(8, 1))]
    [28.0, 0.25, 0.75]
    """

    def value(self, t: Array) -> Array:
        r""":math:`\rho(t)`."""

    def weight(self, t: Array) -> Array:
        r""":math:`\rho'(t) / 2t`: the parabola :math:`w t^2` with the same slope."""

    def keep(self, t: Array, c: float) -> Array:
        r""":math:`u / t`, where :math:`u` minimises :math:`(u - t)^2 + c \rho(u)`."""


@dataclass(frozen=True)
class Quadratic:
    r""":math:`\rho(t) = t^2`: a Gaussian prior, and Tikhonov's penalty.

    Examples
    --------
    >>> from srlib import penalties
    >>> penalties.Quadratic().value(3.0)
    9.0
    """

    def value(self, t: Array) -> Array:
        return t**2

    def weight(self, t: Array) -> Array:
        return np.ones_like(t)

    def keep(self, t: Array, c: float) -> Array:
        return np.full_like(t, 1 / (1 + c))


@dataclass(frozen=True)
class Absolute:
    r""":math:`\rho(t) = t`: total variation. Its slope at zero is taken as zero.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import penalties
    >>> penalties.Absolute().keep(np.array([0.5, 4]), 2)
    array([0.  , 0.75])
    """

    def value(self, t: Array) -> Array:
        return t

    def weight(self, t: Array) -> Array:
        return 0.5 / np.where(t > 0, t, np.inf)

    def keep(self, t: Array, c: float) -> Array:
        return 1 - c / 2 / np.maximum(t, c / 2)


@dataclass(frozen=True)
class Huber:
    r""":math:`\rho(t) = t^2` up to the threshold :math:`T`, then :math:`2 T t - T^2`.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import penalties
    >>> penalties.Huber(2).value(np.array([1.0, 10]))
    array([ 1., 36.])
    """

    threshold: float

    def __post_init__(self) -> None:
        check_size(self.threshold, "threshold")

    def value(self, t: Array) -> Array:
        return t**2 - np.maximum(t - self.threshold, 0) ** 2

    def weight(self, t: Array) -> Array:
        return self.threshold / np.maximum(t, self.threshold)

    def keep(self, t: Array, c: float) -> Array:
        return 1 - c * self.threshold / np.maximum(t, (1 + c) * self.threshold)


@dataclass(frozen=True)
class Power:
    r"""A parabola below the threshold :math:`T` that grows as :math:`t^p` above it.

    .. math:: \rho(t) = \frac{2 T^2}{p} \left[(1 + t^2 / T^2)^{p/2} - 1\right]

    Exponents from 1 to 2 give the generalised Gaussian prior with its corner rounded,
    which is convex. Lower ones are not convex: 0 is the Lorentzian,
    :math:`T^2 \log(1 + t^2/T^2)`, and -2 is Geman and McClure's
    :math:`t^2 / (1 + t^2/T^2)`. ``keep`` has no closed form: it reweights until it
    reaches the nearest minimum.

    Examples
    --------
    >>> from srlib import penalties
    >>> float(penalties.Power(-2, 1).value(3.0))
    0.9
    """

    exponent: float
    threshold: float

    def __post_init__(self) -> None:
        check_size(self.threshold, "threshold")
        if not -np.inf < self.exponent <= 2:
            raise ValueError(f"exponent must be at most 2, not {self.exponent}")

    def value(self, t: Array) -> Array:
        log, half = np.log1p((t / self.threshold) ** 2), self.exponent / 2
        return self.threshold**2 * (np.expm1(half * log) / half if half else log)

    def weight(self, t: Array) -> Array:
        return (1 + (t / self.threshold) ** 2) ** (self.exponent / 2 - 1)

    def keep(self, t: Array, c: float) -> Array:
        share = np.ones_like(t)
        for _ in range(100):
            share, last = 1 / (1 + c * self.weight(share * t)), share
            if abs(share - last).max() < 1e-6:
                break
        return share


@dataclass(frozen=True)
class Penalty:
    """The sum of a potential over a picture's differences.

    Attributes
    ----------
    potential : Quadratic, Absolute, Huber or Power
    differences : Differences
    isotropic : bool
        Price the length of each pixel's vector of differences, not each one alone.

    Examples
    --------
    The total variation of a bright square is its contrast times its perimeter.

    >>> import numpy as np
    >>> from srlib import penalties
    >>> penalties.Penalty(penalties.Absolute()).value(np.pad(np.full((3, 3), 5.0), 2))
    60.0
    """

    potential: Potential
    differences: Differences = FIRST
    isotropic: bool = False

    def value(self, x: Array) -> float:
        """:math:`U(x)`."""
        sizes = self._sizes(self.differences.forward(x))
        return float(self.potential.value(sizes).sum(dtype=float))

    def gradient(self, x: Array) -> Array:
        r""":math:`\nabla U = L^T \rho'(L x)`."""
        d = self.differences.forward(x)
        return self.differences.adjoint(2 * self.potential.weight(self._sizes(d)) * d)

    def shrink(self, d: Array, c: float) -> Array:
        r"""Proximal map: the :math:`u` of least :math:`\|u - d\|^2 + c\sum\rho(u)`."""
        return d * self.potential.keep(self._sizes(d), c)

    def _sizes(self, d: Array) -> Array:
        return np.sqrt(np.square(d).sum(axis=0)) if self.isotropic else abs(d)


def _filter(x: Array, stencil: dict[tuple[int, int], float], sign: int) -> Array:
    rows = np.atleast_2d(x)
    total = np.zeros_like(rows)
    for (dy, dx), share in stencil.items():
        moved = np.roll(rows, (sign * dy, sign * dx), (0, 1)) if dy or dx else rows
        total += share * moved
    return total.reshape(x.shape)
