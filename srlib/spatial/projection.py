"""Projection on to convex sets: section 3.6.1 of Borman and Stevenson (1998)."""

from __future__ import annotations  # Sphinx would evaluate the names below

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, check_size
from srlib.constraints import Bands, ConvexSet, sweep
from srlib.model import Motion, Result
from srlib.model.footprints import Footprints
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver
from srlib.spatial.minimise import first_picture
from srlib.spatial.stopping import iterate

if TYPE_CHECKING:
    from srlib.motion.local import Layer


def pocs(
    problem: Problem,
    *,
    band: float = 1.0,
    sets: Sequence[ConvexSet] = (),
    relaxation: float | None = None,
    aperture: float = 0.0,
    order: Sequence[int] | None = None,
    start: Array | None = None,
    steps: int = 8,
    stop: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Project on to each frame pixel's noise band, then on to any other sets.

    A pixel with the reading :math:`y_i`, the footprint :math:`a_i` and the weight
    :math:`w_i` allows the pictures with :math:`|y_i - a_i^T x| \le \delta / w_i`. These
    are the sets of Tekalp, Ozkan and Sezan, the review's (63), with Patti, Sezan and
    Tekalp's space-varying :class:`~srlib.model.footprints.Footprints`. It is faithful
    to both: pixels whose footprints are disjoint are projected together, which only
    fixes the order of the sets.

    Parameters
    ----------
    problem : Problem
    band : float
        :math:`\delta`, in multiples of ``problem.noise``.
    sets : sequence of convex sets
        What else is known of the picture, from :mod:`srlib.constraints`. They end each
        round, and are not relaxed.
    relaxation : float, optional
        The share of each projection on to a band that is taken, above 0 and below 2.
        The default is at most 1, and is such that eight rounds sharpen about as much
        as a Wiener filter does. Its two constants were fitted over factors 1 to 4,
        2 to 40 frames and noise 0 to 20, on pictures that the benchmarks do not use.
    aperture : float
        How long the shutter is open, from 0 to 1 of the time between frames. Motion
        blur can be mistaken for noise, so give the problem its ``noise`` if you can.
    order : sequence of int, optional
        The frames that a round visits, by default all in turn.
    start : array, optional
        A picture on the canvas. The result depends on it.
    steps : int
        The most rounds to make.
    stop : bool
        End once the residual has fallen to :func:`~srlib.spatial.stopping.discrepancy`.
        That test knows nothing of motion blur, so it is left out with an ``aperture``.
    callback : callable, optional
        Called with ``x``, on the canvas, after each round.

    Examples
    --------
    >>> from srlib import Problem, constraints, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion)
    >>> result = spatial.pocs(problem, sets=[constraints.Amplitude(0, 255)])
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    camera, count = problem.camera, len(problem.frames)
    check_size(band, "band", zero=True)
    visits = range(count) if order is None else list(order)
    if not visits or not set(visits) <= set(range(count)):
        raise ValueError(f"order must list frames from 0 to {count - 1}, not {order}")
    footprints, delta = Footprints(camera, aperture=aperture), band * problem.noise
    if relaxation is None:
        relaxation = min(1.0, (0.4 + 0.5 * band) * _pace(problem, footprints))

    def bands() -> Iterator[Bands]:
        for k in visits:
            readings, weights = problem.frames[k].ravel(), camera.weights[k].ravel()
            for group in footprints.groups(k):
                widths = delta / weights[group.pixels].astype(float)
                yield Bands(group.places, group.taps, readings[group.pixels], widths)

    def update(x: Array, residual: Array) -> Array:
        return sweep(sweep(x, bands(), relaxation=relaxation), sets)

    x, stop = first_picture(problem, start), stop and not aperture
    history = iterate(problem, x, update, steps=steps, stop=stop, callback=callback)
    return problem.result(history)


def algebraic_reconstruction(problem: Problem, **options: Any) -> Result:
    """Stark and Oskoui's POCS, in which each reading is a hyperplane.

    These are the review's equations (53) to (55), and with no further ``sets`` it is
    Kaczmarz's method. It is :func:`pocs` with ``band=0``, and takes the same options.
    Their projections are not relaxed: for those, give ``relaxation=1``.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.algebraic_reconstruction(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    return pocs(problem, band=0, **options)


def validity_pocs(
    problem: Problem, *, valid: ArrayLike | None = None, **options: Any
) -> Result:
    """Eren, Sezan and Tekalp's POCS, which drops the sets whose motion is in doubt.

    ``valid`` is their validity map, ``(n, h, w)``. By default it is true where
    :func:`~srlib.motion.local.reliability` is at least a half. The other options are
    those of :func:`pocs`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> shot.frames[4, 10:20, 10:20] += 90  # something flies past
    >>> result = spatial.validity_pocs(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    from srlib.motion.local import reliability

    weights, motion = problem.camera.weights, problem.camera.motion
    if valid is None:
        first = _reference(problem)
        trust = reliability(problem.frames, motion, reference=first, mask=weights > 0)
        valid = trust >= 0.5
    if np.shape(valid) != weights.shape:
        raise ValueError(f"valid must be {weights.shape}, not {np.shape(valid)}")
    return pocs(_trusting(problem, motion, np.asarray(valid, bool)), **options)


def object_pocs(
    problem: Problem, *, layers: Sequence[Layer] | None = None, **options: Any
) -> Result:
    """Eren, Sezan and Tekalp's POCS of each object alone, with its own motion.

    Each of the ``layers`` has a ``support`` on the reference, which is its part of the
    segmentation map, and a ``motion``, whose reliability gives its validity map. By
    default :func:`~srlib.motion.local.segment` finds them: they translate if the
    problem's motion does, and are affine otherwise. The first layer is the background,
    and each later one is pasted over it. The other options are those of :func:`pocs`;
    the callback sees each layer in turn, and the history is the background's.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> result = spatial.object_pocs(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    from srlib.motion.local import segment

    camera, results = problem.camera, []
    sliding = layers is None and camera.motion.model == "translation"
    if layers is None:
        first, good = _reference(problem), camera.weights > 0
        model = "translation" if sliding else "affine"
        layers = segment(problem.frames, reference=first, mask=good, model=model).layers
    if not layers or any(np.shape(each.support) != camera.shape for each in layers):
        raise ValueError(f"give one or more layers, with supports of {camera.shape}")
    for layer in layers:
        trust = layer.motion.reliability
        valid = np.array(True) if trust is None else trust >= 0.5
        motion = Motion(layer.motion.shifts) if sliding else layer.motion
        results.append(pocs(_trusting(problem, motion, valid), **options))
    image, block = results[0].image, np.ones((camera.factor,) * len(camera.shape))
    for layer, result in zip(layers[1:], results[1:]):
        image = np.where(np.kron(layer.support, block), result.image, image)
    return replace(results[0], image=image)


def _pace(problem: Problem, footprints: Footprints) -> float:
    r"""Rounds times relaxation that it takes to move as far as a Wiener filter does.

    Small steps add up to gradient descent with the step size
    :math:`\text{relaxation} / \|a\|^2`, which must total about the posterior variance.
    """
    weights = problem.camera.weights
    live = np.flatnonzero(weights.reshape(len(weights), -1).any(axis=1)).tolist()
    size = np.mean([np.square(next(footprints.groups(k)).taps[0]).sum() for k in live])
    spectrum = problem.spectrum
    if footprints.aperture:  # the fit took the motion blur for softness in the scene
        spectrum = replace(spectrum, softness=0.0)
    stiffness = spectrum.stiffness(problem.aliases, problem.noise)
    variance = QuadraticSolver(problem.camera, stiffness).variance.mean()
    return float(size * variance * weights.max() ** 2)


def _trusting(problem: Problem, motion: Motion, valid: Array) -> Problem:
    weights = problem.camera.weights * valid
    return problem.variant(motion=motion, weights=weights, noise=problem.given_noise)


def _reference(problem: Problem) -> int:
    """The frame that has moved least, among those that have good pixels."""
    camera = problem.camera
    if len(camera.shape) != 2:
        raise ValueError("the maps of 1-D signals cannot be estimated; give them")
    places = (
        camera.motion.positions(k, camera.shape) for k in range(len(camera.motion))
    )
    moved = [abs(each - np.indices(camera.shape)).max() for each in places]
    return int(np.where(camera.weights.any(axis=(1, 2)), moved, np.inf).argmin())
