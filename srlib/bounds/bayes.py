"""The bound on any estimate at all, averaged over the pictures of a Gaussian prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, check_size
from srlib.bounds._inputs import aliases_of, as_shifts
from srlib.bounds.priors import as_prior
from srlib.model import optics, schur


@dataclass(frozen=True, eq=False)
class BayesianBound:
    """Root-mean-square errors over pictures and noise; arrays for many motion sets.

    Attributes
    ----------
    rmse : float
        Of the sharp picture ``x``.
    rmse_blurred : float
        Of ``z = H x``. Without a blur the two are equal.
    motion_rmse : float
        Of one component of a shift, in frame pixels; ``inf`` if the prior's pictures
        are flat in some direction.

    Examples
    --------
    >>> from srlib import bounds
    >>> prior = bounds.laplacian_prior((64,), weight=0.01)
    >>> bound = bounds.bayesian(prior, [0, 0.5], 2, noise=1, psf=[1, 2, 1])
    >>> bound.rmse_blurred < bound.rmse
    True
    """

    rmse: Any
    rmse_blurred: Any
    motion_rmse: Any


def bayesian(
    prior: ArrayLike,
    shifts: ArrayLike,
    factor: int,
    noise: float,
    *,
    psf: optics.Psf = 0,
) -> BayesianBound:
    """The Bayesian Cramér-Rao bound, which holds for biased estimators too.

    These are equations (40), (41) and (50) of Robinson and Milanfar (2006), with the
    factor ``1 / factor**d`` that (41) lacks. The bound on the picture charges nothing
    for registration: it is exactly the error of the Wiener filter that knows the
    shifts. It is finite for any shifts and any blur.

    Parameters
    ----------
    prior : (N,) or (H, W) array
        Variance of each DFT coefficient of ``x``, as from :func:`laplacian_prior`,
        :func:`power_law_prior` or :func:`learned_prior`.
    shifts, factor, noise
        As for :func:`cramer_rao`, but the noise must be above zero.
    psf : float or array
        The whole blur, as for :func:`restoration`.

    Examples
    --------
    >>> from srlib import bounds
    >>> prior = bounds.laplacian_prior((64,), weight=0.01)
    >>> round(bounds.bayesian(prior, [0, 0.5], 2, noise=1, psf=[0, 1, 1]).rmse, 1)
    2.2
    """
    prior, noise = as_prior(prior), check_size(noise, "noise")
    aliases, d = aliases_of(prior.shape, factor), prior.ndim
    shifts = as_shifts(shifts, d, factor)
    gain = abs(aliases.gather(optics.otf(psf, prior.shape, factor, fill=None))).T
    size = np.sqrt(aliases.gather(prior)).T / noise  # (frame frequency, alias)
    # Scale each alias by what would be left of it if no other alias interfered.
    with np.errstate(divide="ignore"):
        alone = 1 / np.hypot(1 / size, gain)
    seen, assumed = alone * gain, 1 / np.hypot(1, size * gain)

    errors = []
    for steering in aliases.steering(shifts.reshape(-1, *shifts.shape[-2:])):
        variances = _inverse_diagonal(steering, seen, assumed)
        errors.append([np.mean(variances * scale**2) for scale in (alone, seen)])
    sharp, blurred = noise * np.sqrt(errors).T

    power = np.where(np.isinf(size), 0, size * gain).T
    slopes = schur.slopes(aliases, power).imag.reshape(d, -1)
    values = np.linalg.eigvalsh(slopes @ slopes.T / factor**d)
    motion = np.mean(1 / values) ** 0.5 if values[0] > 1e-14 * values[-1] else np.inf
    motion = np.full(len(sharp), motion if shifts.shape[-2] > 1 else 0.0)
    if shifts.ndim == 2:
        return BayesianBound(sharp.item(), blurred.item(), motion.item())
    return BayesianBound(sharp, blurred, motion)


def _inverse_diagonal(steering: Array, seen: Array, assumed: Array) -> Array:
    """Diagonal of the inverse of ``seen G seen + assumed**2``, block by block."""
    triangle, count = np.linalg.qr(steering, mode="r"), steering.shape[1]
    share = len(steering) / count
    if np.allclose(steering.conj().T @ steering, share * np.eye(count), 0, 1e-12):
        return 1 / (share * seen**2 + assumed**2)
    parts = []
    for start in range(0, len(seen), 4096):
        # Square roots, so that a faint prior still counts where G is singular.
        data, prior = (rows[start : start + 4096, None] for rows in (seen, assumed))
        stacked = np.concatenate([triangle * data, np.eye(count) * prior], axis=1)
        inverse = np.linalg.inv(np.linalg.qr(stacked, mode="r"))
        parts.append((abs(inverse) ** 2).sum(axis=2))
    return np.concatenate(parts)
