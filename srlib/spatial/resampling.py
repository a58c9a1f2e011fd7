"""Fusion by iteration: correct a picture until it agrees with the scattered samples.

These methods treat each frame pixel as a point sample, :math:`y = S z` with
:math:`S = D F`. They stop by :func:`~srlib.spatial.stopping.discrepancy`, and then
deblur.
"""

from functools import reduce

import numpy as np
from scipy import ndimage

from srlib._arrays import Array
from srlib.model import Camera, Result
from srlib.model.warps import convolve
from srlib.problem import Problem
from srlib.solvers import Callback
from srlib.spatial import _samples
from srlib.spatial.correction import safe_step
from srlib.spatial.deblurring import density, finish
from srlib.spatial.stopping import iterate


def voronoi_iteration(
    problem: Problem,
    *,
    cutoff: float | None = None,
    start: Array | None = None,
    steps: int = 10,
    stop: bool = True,
    sharpen: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Spread each sample's error over the pixels nearest to it, and band-limit that.

    .. math:: z \leftarrow z + \beta\, B V (y - S z).

    A common form of Sauer and Allebach's iteration, which Borman and Stevenson name in
    section 3.2 but do not describe.
    :math:`V` is nearest-neighbour interpolation and :math:`B` an ideal low-pass filter.
    Ours approximates :math:`V` on the output grid: a pixel averages the samples within
    one pixel of it, and if there are none it copies the nearest pixel that has some. A
    fixed :math:`\beta` can diverge if the samples leave gaps, so each step takes the
    one that fits them best.

    Parameters
    ----------
    problem : Problem
    cutoff : float, optional
        Of :math:`B` on each axis, in cycles per frame pixel. By default it is 85% of
        the Nyquist frequency of an even grid with as many samples.
    start : array, optional
        A first ``z`` on the canvas.
    steps : int
        The most that are taken.
    stop : bool
        Whether to stop as soon as the frames are matched to within their noise.
    sharpen, callback
        As for :func:`shift_and_add`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 16, rng=0)
    >>> result = spatial.voronoi_iteration(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    points, shape = _samples.points(problem), problem.camera.image_shape
    band, weights = _band(points, cutoff), points.weights.ravel()
    wet = _samples.drops(_samples.places(points), shape, 1)
    share = wet @ weights**2
    nearest = ndimage.distance_transform_edt(
        share.reshape(shape) == 0, return_distances=False, return_indices=True
    )
    owner = np.ravel_multi_index(tuple(nearest), shape)

    def update(z: Array, residual: Array) -> Array:
        total = wet @ (weights * residual.ravel())
        change = convolve((total[owner] / share[owner]).astype(z.dtype), band)
        effect = points.forward(change)
        size = np.sum(effect**2, dtype=float) or 1
        return z + float(np.sum(effect * residual, dtype=float) / size) * change

    z = problem.camera.blur(problem.start) if start is None else start
    history = iterate(
        problem, z, update, steps=steps, stop=stop, camera=points, callback=callback
    )
    return finish(problem, history, sharpen)


def sample_projections(
    problem: Problem,
    *,
    relaxation: float | None = None,
    cutoff: float | None = None,
    start: Array | None = None,
    steps: int = 6,
    stop: bool = True,
    sharpen: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Visit the frames in turn, each time making the least change that matches one.

    .. math:: z \leftarrow z + \beta\, \frac{\|r\|^2}{\|B S_k^T r\|^2}\, B S_k^T r,
              \qquad r = y_k - S_k z.

    Yeh and Stark's projections (Borman and Stevenson, section 3.2), a frame at a time.
    Matching one sample adds a sinc centred on it. If :math:`B` passes the whole output
    band, the sincs of a shifted frame are orthogonal, the fraction is 1, and the step
    is the same as matching that frame's samples one by one. Otherwise it projects on
    to one plane that holds every band-limited picture that matches the frame.

    ``relaxation`` is :math:`\beta`, between 0 and 2. A full projection, 1, copies each
    frame's noise into the picture, so the default falls as frames grow plentiful. A
    step is one visit to every frame. The other options are those of
    :func:`voronoi_iteration`.

    Examples
    --------
    >>> from srlib import Problem, spatial
    >>> problem = Problem([[1, 3, 5], [2, 4, 6]], 2, [0, -0.5], periodic=True)
    >>> result = spatial.sample_projections(problem, cutoff=1, steps=1, sharpen=False)
    >>> result.image.round(6)
    array([1., 2., 3., 4., 5., 6.])
    """
    camera = problem.camera
    if relaxation is None:
        relaxation = min(1 / density(camera), 1)
    if not 0 < relaxation < 2:
        raise ValueError(f"relaxation must lie between 0 and 2, not {relaxation}")
    live = [k for k, weights in enumerate(camera.weights) if weights.any()]
    singles = [
        _samples.points(
            problem,
            frames=problem.frames[one],
            motion=camera.motion.select(one),
            weights=camera.weights[one],
        )
        for one in (slice(k, k + 1) for k in live)
    ]
    band, beta = _band(camera, cutoff), relaxation / float(camera.weights.max()) ** 2

    def sweep(z: Array, _: Array) -> Array:
        for single, frame in zip(singles, problem.frames[live]):
            error = single.weights * (frame - single.predict(z))
            if error.any():
                sincs = convolve(single.adjoint(error), band)
                length = np.linalg.norm(error) / np.linalg.norm(sincs)
                z = z + beta * (float(single.weights.max() * length) ** 2) * sincs
        return z

    points = _samples.points(problem)
    z = camera.blur(problem.start) if start is None else start
    history = iterate(
        problem, z, sweep, steps=steps, stop=stop, camera=points, callback=callback
    )
    return finish(problem, history, sharpen)


def landweber_interpolation(
    problem: Problem,
    *,
    cutoff: float | None = None,
    start: Array | None = None,
    steps: int = 40,
    stop: bool = True,
    sharpen: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Add back a little of every sample's error at once.

    .. math:: z \leftarrow z + \alpha\, B S^T (y - S z).

    Aizawa, Komatsu, Saito and Igarashi's method, (19) in Borman and Stevenson. We add
    the low-pass filter :math:`B`, which by default acts only if frames are few. Without
    it this is :func:`landweber` for a camera with no blur. :func:`multi_aperture` is
    their extension to unlike cameras. The options are those of
    :func:`voronoi_iteration`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 16, rng=0)
    >>> result = spatial.landweber_interpolation(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    points = _samples.points(problem)
    band, alpha = _band(points, cutoff), 1.5 * safe_step(points)

    def update(z: Array, residual: Array) -> Array:
        return z + alpha * convolve(points.adjoint(residual), band)

    z = problem.camera.blur(problem.start) if start is None else start
    history = iterate(
        problem, z, update, steps=steps, stop=stop, camera=points, callback=callback
    )
    return finish(problem, history, sharpen)


def _band(camera: Camera, cutoff: float | None) -> Array:
    """The gain of an ideal low-pass filter on the canvas."""
    if cutoff is None:
        per_axis = camera.factor * density(camera) ** (1 / len(camera.shape))
        cutoff = max(0.85 * per_axis, 1) / 2
    if not cutoff >= 0.5:
        raise ValueError(f"cutoff must be at least a frame's own, 0.5, not {cutoff}")
    passed = [camera.factor * abs(f) <= cutoff for f in _samples.frequencies(camera)]
    return reduce(np.logical_and, passed)
