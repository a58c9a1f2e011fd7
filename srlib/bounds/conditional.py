"""The bound on every unbiased estimate of one given picture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array, check_count, check_size
from srlib.bounds._inputs import aliases_of, as_image, as_shifts
from srlib.bounds._reasons import OTF_ZEROS, why_singular
from srlib.model import Aliases, optics, schur


@dataclass(frozen=True, eq=False)
class Bound:
    """Errors that no unbiased estimator can beat; ``inf`` where there is none.

    For many motion sets, every attribute is an array whose first axis is the set.

    Attributes
    ----------
    rmse : float
        Root-mean-square error of the picture, when the motion must be estimated too.
    rmse_known_motion : float
        The same if the shifts are given: the paper's weak bound.
    motion_rmse : float
        Root-mean-square error of one component of one moving frame's shift, in frame
        pixels.
    shift_errors : (n, d) array
        The same for each shift by itself; zero for the reference.
    reason : str
        Why ``rmse`` is infinite, or empty if it is not.

    Examples
    --------
    >>> from srlib import bounds, datasets
    >>> z = datasets.power_law((60,), rng=0)
    >>> bound = bounds.cramer_rao(z, [0, 0.25, 0.5, 0.75], 2, noise=1)
    >>> bound.per_pixel_known_motion[:4].round(2)
    array([0.71, 0.71, 0.71, 0.71])
    """

    rmse: Any
    rmse_known_motion: Any
    motion_rmse: Any
    shift_errors: Array = field(repr=False)
    reason: Any
    _map: Callable[[bool], Array] = field(repr=False)

    @cached_property
    def per_pixel(self) -> Array:
        """Least standard deviation of each pixel, computed when first read."""
        return self._map(False)

    @cached_property
    def per_pixel_known_motion(self) -> Array:
        """The same if the shifts are given. It repeats every ``factor`` pixels."""
        return self._map(True)


def cramer_rao(image: ArrayLike, shifts: ArrayLike, factor: int, noise: float) -> Bound:
    """The conditional Cramér-Rao bound on ``z`` and on the motion.

    These are equations (12), (42) and (43) of Robinson and Milanfar (2006), for frames
    ``D F_k z + noise``. They cost one FFT of the image, and then a few small matrices
    for each motion set.

    Parameters
    ----------
    image : (N,) or (H, W) array
        ``z``, on the output grid. Its sides must be multiples of the factor.
    shifts : (n, d) or (sets, n, d) array
        In frame pixels, with a row for every frame and the first zero. One set of 1-D
        shifts may be flat.
    factor : int
    noise : float
        Standard deviation of a frame pixel's white Gaussian noise.

    Examples
    --------
    >>> from srlib import bounds, datasets
    >>> z = datasets.power_law((60,), rng=0)
    >>> bound = bounds.cramer_rao(z, [0, 0.25, 0.5, 0.75], 2, noise=1)
    >>> round(bound.rmse_known_motion, 2), round(bound.rmse, 2)
    (0.71, 0.76)
    >>> bound = bounds.cramer_rao(z, [0, 0.5, 1, 1.5], 2, noise=1)
    >>> bound.rmse, bound.reason.split(":")[0]
    (inf, 'shifts on the grid')
    """
    return Scene(image, factor).bound(shifts, noise)


def restoration(
    image: ArrayLike, shifts: ArrayLike, factor: int, noise: float, psf: optics.Psf
) -> Bound:
    """The conditional bound on the sharp picture ``x``, seen through a known blur.

    This is equation (14) of Robinson and Milanfar (2006). Here ``image`` is ``x``, and
    ``psf`` is the whole blur, with no detector's box implied: an odd-sized kernel on
    the output grid, or a Gaussian's standard deviation in frame pixels. The other
    arguments are those of :func:`cramer_rao`.

    Examples
    --------
    >>> from srlib import bounds, datasets
    >>> x, shifts = datasets.power_law((60,), rng=0), [0, 0.25, 0.5, 0.75]
    >>> round(bounds.restoration(x, shifts, 2, 1, psf=[1, 4, 1]).rmse_known_motion, 2)
    1.32
    >>> bounds.restoration(x, shifts, 2, 1, psf=[0, 1, 1]).reason.split(":")[0]
    'zeros of the OTF'
    """
    return Scene(image, factor, psf=psf).bound(shifts, noise)


def known_motion(shifts: ArrayLike, factor: int, noise: float) -> Any:
    """The bound on ``z`` when the shifts are given, which needs no picture at all.

    This is equation (43) of Robinson and Milanfar (2006). The arguments are those of
    :func:`cramer_rao`, and the result is a float, or an array for many motion sets.

    Examples
    --------
    >>> from srlib import bounds, simulate
    >>> round(bounds.known_motion(simulate.grid_shifts(4), 2, noise=1), 6)
    0.5
    """
    d = 2 if np.ndim(shifts) > 1 and np.shape(shifts)[-1] > 1 else 1
    factor, noise = check_count(factor, "factor"), check_size(noise, "noise", zero=True)
    steering = Aliases((1,) * d, factor).steering(as_shifts(shifts, d, factor))
    values = np.linalg.svd(steering, compute_uv=False)
    good = values > schur.TOLERANCE * values[..., :1]
    rmse = noise * np.sqrt(np.mean(np.where(good, values, 1) ** -2.0, axis=-1))
    rmse = np.where(good.sum(axis=-1) == steering.shape[-1], rmse, np.inf)
    return rmse if rmse.ndim else float(rmse)


class Scene:
    """A picture, transformed once so that each bound on it costs next to nothing.

    Use it to try motion sets of different lengths. Without ``psf`` its bounds are those
    of :func:`cramer_rao`, and with one those of :func:`restoration`.

    Examples
    --------
    >>> from srlib import bounds, datasets, simulate
    >>> scene = bounds.Scene(datasets.power_law((64, 96), rng=0), 2)
    >>> [round(scene.bound(simulate.grid_shifts(k), 1).rmse, 2) for k in (2, 3, 4)]
    [inf, 0.67, 0.5]
    """

    def __init__(
        self, image: ArrayLike, factor: int, *, psf: optics.Psf | None = None
    ) -> None:
        image = as_image(image)
        self._aliases = aliases = aliases_of(image.shape, factor)
        # Only the motion bound feels the picture's scale, and none feels its mean.
        self._scale = float(max(image.max(), -image.min())) or 1.0
        image /= self._scale
        image -= image.flat[0]
        if max(image.max(), -image.min()) < 1e-14:  # flat, but for rounding
            image[:] = 0
        self._blocks = aliases.split(image)
        # What deblurring multiplies each alias by, and a Gram matrix for each.
        self._boost, self._erased = np.ones((len(self._blocks), 1)), False
        self._grams: list[Array] = []
        if psf is not None:
            gain = aliases.gather(optics.otf(psf, image.shape, factor, fill=None))
            self._blocks *= gain
            self._erased = bool(abs(gain).min() < 1e-13)
            if not self._erased:
                self._boost = 1 / gain
                sharpened = (self._blocks * abs(row) for row in self._boost)
                self._grams = [schur.slope_gram(aliases, b) for b in sharpened]
        self._gram = schur.slope_gram(aliases, self._blocks)
        self._noise_gain = np.mean(abs(self._boost) ** 2, axis=1)

    def bound(self, shifts: ArrayLike, noise: float) -> Bound:
        """The bound for one motion set or many, as :func:`cramer_rao` takes them."""
        shifts = as_shifts(shifts, len(self._gram), self._aliases.factor)
        noise = check_size(noise, "noise", zero=True)
        if shifts.ndim == 2:
            return self._bound(shifts, noise)
        each = [self._bound(one, noise) for one in shifts]
        names = ("rmse", "rmse_known_motion", "motion_rmse", "shift_errors", "reason")
        stacked = {name: np.array([getattr(b, name) for b in each]) for name in names}
        return Bound(**stacked, _map=partial(self._maps, shifts, noise))

    def _bound(self, shifts: Array, noise: float) -> Bound:
        d, steering = shifts.shape[1], self._aliases.steering(shifts)
        parts = schur.eliminate(steering, self._gram)
        maps = partial(self._maps, shifts, noise)
        known, errors = np.inf, np.full(shifts.shape, np.inf)
        errors[0] = 0
        if parts.rank == len(parts.unmix) and not self._erased:
            variance = np.mean(self._noise_gain * (abs(parts.unmix) ** 2).sum(axis=1))
            known = noise * float(np.sqrt(variance))
        if self._erased:
            return Bound(np.inf, known, np.inf, errors, OTF_ZEROS, maps)
        if not parts.regular:
            reason = why_singular(shifts, self._aliases.factor, self._gram, parts)
            return Bound(np.inf, known, np.inf, errors, reason, maps)

        # How much picture error each pair of shift errors causes: (42)'s second term.
        damage: Any
        if self._grams:
            damage = sum(
                schur.overlaps(steering, gram)
                * schur.by_component(np.outer(row.conj(), row), d)
                for row, gram in zip(parts.unmix, self._grams)
            )
        else:
            pairs = parts.unmix.conj().T @ parts.unmix
            damage = parts.overlaps * schur.by_component(pairs, d)
        extra = np.vdot(parts.root, np.real(damage) @ parts.root) / self._blocks.size
        errors, unit = parts.shift_errors(d), noise / self._scale
        motion = unit * float(np.linalg.norm(errors)) / max(len(parts.root), 1) ** 0.5
        rmse = noise * float(np.sqrt(variance + extra))
        return Bound(rmse, known, motion, unit * errors, "", maps)

    def _maps(self, shifts: Array, noise: float, known: bool) -> Array:
        """The square root of the diagonal of equation (42), or of its first term."""
        if shifts.ndim == 3:
            return np.array([self._maps(one, noise, known) for one in shifts])
        aliases, d = self._aliases, shifts.shape[1]
        steering, count = aliases.steering(shifts), len(self._blocks)
        parts = schur.eliminate(steering, self._gram)
        if self._erased or parts.rank < count or not (known or parts.regular):
            return np.full(aliases.image_shape, np.inf)

        # The noise in a pixel depends only on its place within a frame pixel.
        places = np.indices((aliases.factor,) * d).reshape(d, -1).T / aliases.factor
        spread = np.linalg.qr(self._boost.T, mode="r") / self._boost.shape[1] ** 0.5
        paths = aliases.steering(places).conj()[:, None] * spread @ parts.unmix
        pattern = (abs(paths) ** 2).sum(axis=(1, 2)).reshape((aliases.factor,) * d)
        variance = np.tile(pattern, aliases.shape)
        if not known:
            # Each independent pattern of shift errors adds its own picture of error.
            slopes = schur.slopes(aliases, self._blocks).reshape(d * count, -1)
            bins = aliases.gather(np.arange(variance.size)).ravel().argsort()
            for errors in parts.root.T:
                moved = errors.reshape(-1, d, 1) * steering[1:, None]
                blocks = parts.unmix[:, 1:] @ moved.reshape(-1, d * count) @ slopes
                blocks *= self._boost
                spectrum = blocks.take(bins).reshape(variance.shape)
                error = fft.ifftn(spectrum, norm="ortho", overwrite_x=True)
                variance += error.real**2 + error.imag**2
        return noise * np.sqrt(variance)
