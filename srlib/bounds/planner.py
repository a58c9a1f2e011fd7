"""Planning a capture: how many frames, which shifts, and what factor."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from srlib._arrays import Array, Seed, check_count, check_size
from srlib.bounds.conditional import Scene, known_motion


@dataclass(frozen=True)
class FramePlan:
    """How many frames bring the bound on ``z`` down to a target.

    Attributes
    ----------
    frames : int
        Needed under random motion.
    probability : float
        Share of the simulated bursts of that length that meet the target.
    probability_error : float
        Its standard error.
    frames_controlled : int
        Needed if the camera can be moved to :func:`best_shifts`.

    Examples
    --------
    >>> from srlib import bounds
    >>> plan = bounds.frames_needed(2.0, 2, noise=2.0, probability=0.9, rng=0)
    >>> plan.frames > plan.frames_controlled, plan.probability >= 0.9
    (True, True)
    """

    frames: int
    probability: float
    probability_error: float
    frames_controlled: int


@dataclass(frozen=True)
class FactorPlan:
    """How far it is worth raising the factor.

    Attributes
    ----------
    factor : int
        The largest useful factor.
    limit : str
        What rules out the next one: ``"blur and noise"``, ``"frames"``, or ``"search"``
        if every factor tried was useful.
    recovered : dict of factor to float
        For each factor tried, the share of its new detail that can be recovered.

    Examples
    --------
    >>> from srlib import bounds
    >>> plan = bounds.useful_factor(6, noise=1, contrast=50)
    >>> plan.factor, plan.limit
    (2, 'frames')
    """

    factor: int
    limit: str
    recovered: dict[int, float]


def random_motion(sets: int, n: int, ndim: int = 2, *, rng: Seed = None) -> Array:
    """Motion sets ``(sets, n, ndim)``, uniform over a frame pixel, each starting at 0.

    This is the random motion of section IV-C of Robinson and Milanfar (2006). With one
    seed, a larger ``n`` adds frames to the same sets.

    Examples
    --------
    >>> from srlib import bounds
    >>> sets = bounds.random_motion(1000, 8, rng=0)
    >>> bounds.known_motion(sets, 2, noise=1).shape
    (1000,)
    """
    size = (check_count(n, "the number of frames"), check_count(sets, "sets"))
    shifts = np.random.default_rng(rng).random((*size, _check_ndim(ndim)))
    shifts[0] = 0
    return shifts.swapaxes(0, 1)


def frames_needed(
    target: float,
    factor: int,
    noise: float,
    *,
    probability: float = 0.95,
    image: ArrayLike | None = None,
    ndim: int = 2,
    sets: int = 400,
    most: int = 1000,
    rng: Seed = None,
) -> FramePlan:
    """The fewest frames whose bound meets ``target`` with the given probability.

    This reads Fig. 6 of Robinson and Milanfar (2006) backwards. The target is the RMSE
    of the fused picture ``z``, before any deblurring.

    Parameters
    ----------
    target, noise : float
        In the same units.
    factor : int
    probability : float
    image : array, optional
        A typical ``z``, to charge for registration as well. Without one, registration
        costs one spare frame and nothing more, which suits large pictures.
    ndim : int
        1 for signals and 2 for pictures, when there is no ``image``.
    sets : int
        Random bursts to simulate.
    most : int
        Give up, with a ValueError, beyond this many frames.
    rng : seed or Generator

    Examples
    --------
    >>> from srlib import bounds
    >>> plan = bounds.frames_needed(1.0, 2, noise=2.0, rng=0)
    >>> plan.frames_controlled, plan.frames
    (16, 22)
    """
    target, noise = check_size(target, "target"), check_size(noise, "noise", zero=True)
    factor, sets = check_count(factor, "factor"), check_count(sets, "sets")
    if not 0 < probability < 1 or sets * (1 - probability) < 1 - 1e-9:
        raise ValueError(
            f"probability must be above 0 and at most 1 - 1/sets = {1 - 1 / sets:g}, "
            f"not {probability}"
        )
    scene = None if image is None else Scene(image, factor)
    d = _check_ndim(ndim if image is None else np.ndim(image))
    goal, seed = target * (1 + 1e-9), np.random.default_rng(rng).integers(2**63).item()

    def meets(shifts: Array, scene: Scene | None) -> bool:
        if known_motion(shifts, factor, noise) > goal:
            return False
        if scene is None:
            return True
        bound = scene.bound(shifts, noise)
        if "flat" in bound.reason:
            raise ValueError(f"no number of frames will do for {bound.reason}")
        return bound.rmse <= goal

    @cache
    def chance(n: int, scene: Scene | None) -> float:
        """The share of bursts that meet the target, or 0 once it must be too low."""
        hits = sets
        for shifts in random_motion(sets, n, d, rng=seed):
            hits -= not meets(shifts, scene)
            if hits / sets < probability:
                return 0
        return hits / sets

    def first(enough: Callable[[int], bool], start: float) -> int:
        """Gallop up from ``start``, then bisect: another frame never does harm."""
        low = high = int(np.ceil(min(start, check_count(most, "most") + 1)))
        while high > most or not enough(high):
            if high >= most:
                raise ValueError(
                    f"an error of {target:g} needs more than {most} frames at factor "
                    f"{factor} and noise {noise:g}"
                )
            low, high = high + 1, min(high + 2 * (high - low + 1), most)
        return bisect_left(range(high), True, low, key=enough)

    ratio = min(noise / goal, most)
    least = max(factor**d * ratio**2, factor**d + (factor > 1))  # from equation (46)
    controlled = first(lambda n: meets(best_shifts(n, factor, d), scene), least)
    known = first(lambda n: chance(n, None) > 0, least)  # a cheap head start
    frames = first(lambda n: chance(n, scene) > 0, known)
    share = chance(frames, scene)
    return FramePlan(frames, share, (share * (1 - share) / sets) ** 0.5, controlled)


def best_shifts(n: int, factor: int, ndim: int = 2) -> Array:
    """Shifts ``(n, ndim)`` that reach the least known-motion bound, for any ``n``.

    They satisfy equation (46) of Robinson and Milanfar (2006) exactly. In 1-D they are
    equally spaced. In 2-D they are the lattice ``k * (1, g) / n``, whose step ``g`` is
    chosen to cancel the aliases furthest out as well. That is nearly the best for
    unknown motion too, provided that ``n`` exceeds ``factor**ndim``.

    Examples
    --------
    >>> from srlib import bounds
    >>> bounds.best_shifts(5, 2).tolist()
    [[0.0, 0.0], [0.2, 0.4], [0.4, 0.8], [0.6, 0.2], [0.8, 0.6]]
    """
    factor, ndim = check_count(factor, "factor"), _check_ndim(ndim)
    n = check_count(n, f"the number of frames at factor {factor}", least=factor**ndim)
    # Frames cannot tell apart two frequencies that differ by (my, mx) cycles a frame
    # pixel exactly when my + g * mx is a multiple of n.
    g, mx = np.arange(n)[:, None], np.arange(1, int(2 * n**0.5) + 1)
    my = abs((g * mx + n // 2) % n - n // 2)
    nearest = np.maximum(my, mx).min(axis=1)
    step = np.lexsort([-np.hypot(my, mx).min(axis=1), -nearest])[0]
    return np.outer(np.arange(n), [1, step][:ndim]) % n / n


def useful_factor(
    n: int,
    noise: float,
    contrast: float,
    *,
    blur: float = 0,
    cutoff: float | None = None,
    fill: float = 1,
    share: float = 0.25,
) -> FactorPlan:
    """The largest factor, up to 8, at which ``n`` well-spread frames add real detail.

    Each step up in the factor adds a band of frequencies. The step is useful if the
    Bayesian bound, equation (50) of Robinson and Milanfar (2006), recovers at least
    ``share`` of the scene's variance in that band, and if there are more frames than
    aliases. The scene's power falls as ``1 / f**2``.

    Parameters
    ----------
    n : int
    noise : float
    contrast : float
        Standard deviation of the scene over 256 by 256 frame pixels, in the noise's
        units, counting the frequencies that one frame can hold.
    blur : float
        Standard deviation of the lens's Gaussian blur, in frame pixels.
    cutoff : float, optional
        Diffraction limit of a round lens, in cycles per frame pixel: the pixel pitch
        divided by the wavelength times the f-number.
    fill : float
        Share of a pixel's area that gathers light.
    share : float

    Examples
    --------
    >>> from srlib import bounds
    >>> plan = bounds.useful_factor(30, noise=2, contrast=50, blur=0.4)
    >>> plan.factor, plan.limit
    (2, 'blur and noise')
    """
    n = check_count(n, "the number of frames")
    blur = check_size(blur, "blur", zero=True)
    ratio = check_size(noise, "noise") / check_size(contrast, "contrast")
    if not (0 <= fill <= 1 and 0 < share < 1):
        raise ValueError(
            f"fill and share must lie between 0 and 1, not {fill}, {share}"
        )
    base = np.add.outer(*[fft.fftfreq(256) ** 2] * 2)
    fy, fx = np.meshgrid(*[(np.arange(256) + 0.5) / 64] * 2)  # cycles per frame pixel
    radius = np.hypot(fy, fx)
    power = radius**-2 / (np.sum(1 / base[base > 0]) / base.size)
    gain = np.exp(-2 * (np.pi * blur * radius) ** 2)
    gain *= np.sinc(fill**0.5 * fy) * np.sinc(fill**0.5 * fx)
    if cutoff is not None:
        angle = np.arccos(np.minimum(radius / check_size(cutoff, "cutoff"), 1))
        gain *= (2 * angle - np.sin(2 * angle)) / np.pi
    signal, band = n * gain**2 * power, np.ceil(2 * np.maximum(fy, fx))
    wiener = signal / (signal + np.clip(ratio, 1e-100, 1e100) ** 2)
    recovered = {
        factor: float(np.average(wiener, weights=power * (band == factor)))
        for factor in range(2, 9)
    }
    for factor in recovered:
        if recovered[factor] < share:
            return FactorPlan(factor - 1, "blur and noise", recovered)
        if n <= factor**2:
            return FactorPlan(factor - 1, "frames", recovered)
    return FactorPlan(max(recovered), "search", recovered)


def _check_ndim(ndim: int) -> int:
    if check_count(ndim, "ndim") > 2:
        raise ValueError(f"ndim must be 1 or 2, not {ndim}")
    return ndim
