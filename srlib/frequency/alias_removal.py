"""Undoing aliasing when the shifts are known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, check_count, check_size
from srlib.frequency._inputs import as_periodic
from srlib.frequency.padding import PaddedBurst, truncated_inverse
from srlib.model import Aliases, Motion, Result, optics
from srlib.model.schur import TOLERANCE, separate
from srlib.problem import Problem
from srlib.solvers import Callback


def remove_aliases(frames: ArrayLike, shifts: ArrayLike, factor: int) -> Array:
    """The periodic picture ``z`` that fits the frames best, given their shifts.

    At each frame frequency the frames are ``n`` known mixtures of ``factor**d``
    aliases, and least squares unmixes them. This is Tsai and Huang's method, as
    described by Borman and Stevenson (1998), and equation (51) of Robinson and
    Milanfar (2006). Where the shifts cannot tell the aliases apart, the result is the
    best fit of least norm. It is exact for a ``z`` with nothing at the Nyquist
    frequency.

    Parameters
    ----------
    frames : (n, w) or (n, h, w) array
    shifts : (n,) or (n, d) array
        In frame pixels.
    factor : int

    Examples
    --------
    >>> from srlib import frequency
    >>> frequency.remove_aliases([[1, 3], [4, 2]], [0, 0.5], 2).round(6)
    array([1., 2., 3., 4.])
    """
    aliases, frames, shifts = as_periodic(frames, shifts, factor)
    return aliases.merge(_unmix(aliases, frames, shifts))


def restore_aliases(
    frames: ArrayLike,
    shifts: ArrayLike,
    factor: int,
    *,
    psf: optics.Psf = 0,
    fill: float | None = 1.0,
    cutoff: float = 0.0,
) -> Array:
    """The sharp periodic picture ``x`` that fits blurred, noisy frames best.

    This is the method of Tekalp, Ozkan and Sezan, equation (4) of Borman and Stevenson
    (1998). Each alias's column of the steering matrix is multiplied by the blur's gain,
    and each frame frequency is solved by least squares. If no pattern is dropped, the
    result equals :func:`remove_aliases` followed by an inverse filter.

    Parameters
    ----------
    frames, shifts, factor
        As for :func:`remove_aliases`.
    psf, fill
        As for :class:`~srlib.Camera`.
    cutoff : float
        Drop patterns with singular values below this, so that none amplifies the noise
        by more than ``1 / cutoff``. The original drops none.

    Examples
    --------
    >>> from srlib import Camera, frequency
    >>> shifts, blur = [0, 0.3, 0.7], {"psf": [1, 4, 1], "fill": None}
    >>> frames = Camera((1,), 3, shifts, periodic=True, **blur).forward([1, 5, 2])
    >>> frequency.restore_aliases(frames, shifts, 3, **blur).round(6)
    array([1., 5., 2.])
    """
    aliases, frames, shifts = as_periodic(frames, shifts, factor)
    gain = aliases.gather(optics.otf(psf, aliases.image_shape, factor, fill))
    basis, root = np.linalg.qr(aliases.steering(shifts % 1))  # a row an alias, at most
    floor = max(
        check_size(cutoff, "cutoff", zero=True), TOLERANCE * float(np.linalg.norm(root))
    )
    inverse = truncated_inverse(root * gain.T[:, None], floor)
    data = basis.conj().T @ aliases.align(frames, shifts)
    return aliases.merge(np.einsum("uml,lu->mu", inverse, data))


@dataclass(frozen=True, eq=False)
class Solvability:
    """How well a set of shifts tells the aliases apart.

    Attributes
    ----------
    strengths : (factor**d,) array
        The steering matrix's singular values, largest first; zero for each pattern of
        aliases that no frame sees.

    Examples
    --------
    >>> from srlib import frequency
    >>> whole_pixels = frequency.solvability([0, 1, 2], 2)
    >>> whole_pixels.rank, whole_pixels.solvable, whole_pixels.noise_gain
    (1, False, inf)
    """

    strengths: Array

    @property
    def rank(self) -> int:
        """How many patterns the frames see."""
        return int(np.count_nonzero(self.strengths))

    @property
    def solvable(self) -> bool:
        """Whether they see all of them, so that the solution is unique."""
        return self.rank == len(self.strengths)

    @property
    def noise_gain(self) -> float:
        """RMSE of :func:`remove_aliases` for noise of 1; ``inf`` if not solvable."""
        return float(np.mean(self.strengths**-2) ** 0.5) if self.solvable else np.inf


def solvability(shifts: ArrayLike, factor: int) -> Solvability:
    """Whether these shifts determine ``z``, and at what cost in noise.

    Equation (3) of Borman and Stevenson (1998) has one solution if the steering matrix
    has full column rank. In 1-D that takes ``factor`` shifts with different fractional
    parts. In 2-D, ``factor**2`` different ones are necessary but not enough; ``factor``
    different ``dy``, each with ``factor`` different ``dx``, are enough.

    Examples
    --------
    >>> from srlib import frequency
    >>> round(frequency.solvability([0, 0.25], 2).noise_gain, 3)
    1.414
    >>> frequency.solvability([[s, s] for s in (0, 0.25, 0.5, 0.75)], 2).rank
    3
    """
    shifts, factor = Motion(np.asarray(shifts)).shifts, check_count(factor, "factor")
    steering = Aliases((1,) * shifts.shape[1], factor).steering(shifts % 1)
    values = np.linalg.svd(steering, compute_uv=False)
    values = values[values > TOLERANCE * values[0]]
    return Solvability(np.pad(values, (0, steering.shape[1] - len(values))))


def dealias(problem: Problem, *, steps: int = 2, callback: Callback = None) -> Result:
    """Tsai and Huang's method on real frames: remove the aliases, and then deblur.

    The solve is that of :func:`remove_aliases`, equation (3) of Borman and Stevenson
    (1998). We add the padding, the truncation of patterns that hold more noise than
    signal (see :class:`PaddedBurst`), and the deblurring. ``steps`` is the number of
    times that the padding is filled.

    Examples
    --------
    >>> from srlib import Problem, datasets, frequency, metrics, simulate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, rng=0)
    >>> result = frequency.dealias(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    burst = PaddedBurst(problem)

    def method(frames: Array) -> Array:
        return burst.restore(_unmix(burst.aliases, frames, burst.shifts))

    return burst.solve(method, steps, callback)


def dealias_with_blur(
    problem: Problem, *, steps: int = 2, callback: Callback = None
) -> Result:
    """Tekalp, Ozkan and Sezan's method on real frames: aliases and blur in one solve.

    The model is that of :func:`restore_aliases`, equation (4) of Borman and Stevenson
    (1998). We add the padding, and drop the patterns that hold more noise than signal
    (see :class:`PaddedBurst`). There is no separate deblurring step.

    Examples
    --------
    >>> from srlib import Problem, datasets, frequency, metrics, simulate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, rng=0)
    >>> result = frequency.dealias_with_blur(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    burst = PaddedBurst(problem)

    def method(frames: Array) -> Array:
        blocks = _unmix(burst.aliases, frames, burst.shifts)
        return burst.aliases.merge(burst.truncate(blocks))

    return burst.solve(method, steps, callback)


def _unmix(aliases: Aliases, frames: Array, shifts: Array) -> Array:
    unmix, _ = separate(aliases.steering(shifts % 1))
    return unmix @ aliases.align(frames, shifts)
