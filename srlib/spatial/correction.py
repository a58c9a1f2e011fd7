"""Simulate the frames from a guess, and correct the guess by their errors.

None of these methods has a prior. They stop by
:func:`~srlib.spatial.stopping.discrepancy`, before they have fitted the noise.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from srlib._arrays import Array, check_count
from srlib.model import Camera, Result, optics
from srlib.problem import Problem
from srlib.solvers import Callback, History
from srlib.spatial.stopping import discrepancy, iterate, smooth_start


def landweber(
    problem: Problem,
    *,
    rate: float = 1.5,
    start: Array | None = None,
    steps: int = 60,
    stop: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Steepest descent on the squared residual, with a fixed step.

    .. math:: x \leftarrow x + \alpha\, A^T (W y - A x).

    This is (26) in Borman and Stevenson, with the adjoint as back-projection. Left to
    run, it reaches the least-squares solution nearest to the start. With motion from
    :func:`~srlib.motion.local.candidate_sets` it is Shah and Zakhor's method.

    Parameters
    ----------
    problem : Problem
    rate : float
        :math:`\alpha` times the largest eigenvalue of :math:`A^T A`: between 0 and 2.
    start : array, optional
        A picture on the canvas; by default
        :func:`~srlib.spatial.stopping.smooth_start`.
    steps : int
        The most that are taken.
    stop : bool
        Whether to stop as soon as the frames are matched to within their noise.
    callback : callable, optional
        Called with ``x``, on the canvas, after each step.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 9, rng=0)
    >>> result = spatial.landweber(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    camera = problem.camera
    alpha = _check_rate(rate) * safe_step(camera)

    def update(x: Array, residual: Array) -> Array:
        return x + alpha * camera.adjoint(residual)

    x = smooth_start(problem) if start is None else start
    return problem.result(
        iterate(problem, x, update, steps=steps, stop=stop, callback=callback)
    )


def iterative_backprojection(
    problem: Problem,
    *,
    kernel: optics.Psf | None = None,
    rate: float = 1.5,
    start: Array | None = None,
    steps: int = 60,
    stop: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Correct each pixel by a weighted mean of the errors of the pixels that saw it.

    .. math:: x \leftarrow x + \text{rate} \cdot B (W y - A x) \,/\, B W 1 .

    Irani and Peleg's method, (29) in Borman and Stevenson. :math:`B` is the adjoint of
    a camera that has ``kernel`` in place of the real optics, so it spreads each error
    over the detector's box and then by that kernel. Dividing by a coverage
    :math:`B W 1` that ripples can diverge, so we take its largest value nearby, and for
    detectors that do not fill their pixels we take the step of :func:`landweber`.

    ``kernel`` is given as a ``psf`` is. The default is the camera's own, which makes
    this :func:`landweber` wherever the frames cover the picture evenly. A narrower one
    gets to fine detail, and to noise, in fewer steps. One whose gain has the opposite
    sign to the optics' at some frequency diverges there. The other options are those
    of :func:`landweber`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 9, psf=0.3, rng=0)
    >>> problem = Problem(shot.frames, 2, shot.motion, psf=0.3)
    >>> result = spatial.iterative_backprojection(problem, kernel=0)
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    camera = problem.camera
    back = camera if kernel is None else problem.variant(psf=kernel).camera
    seen = back.adjoint(camera.weights.astype(problem.frames.dtype))
    coverage = ndimage.maximum_filter(seen / seen.max(), 5)
    # Only full boxes tile the picture, so that low coverage means few frames.
    least = 1 / min(len(camera.motion), 4) if camera.fill == 1 else 1
    scale = _check_rate(rate) * safe_step(camera) / np.maximum(coverage, least)

    def update(x: Array, residual: Array) -> Array:
        return x + scale * back.adjoint(residual)

    x = smooth_start(problem) if start is None else start
    return problem.result(
        iterate(problem, x, update, steps=steps, stop=stop, callback=callback)
    )


def multi_aperture(
    problem: Problem,
    *,
    others: Sequence[Problem] = (),
    steps: int = 60,
    stop: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Landweber's iteration for one scene seen by cameras with unlike pixels.

    .. math:: x \leftarrow x + \alpha \sum_c A_c^T (W_c y_c - A_c x) / \sigma_c^2 .

    After Komatsu, Igarashi, Aizawa and Saito (Borman and Stevenson, section 3.2). Boxes
    of different widths have their zeros at different frequencies, so each camera sees
    patterns that another cannot. They share no blurred picture :math:`z`, so each
    camera's blur is inside the iteration and no deblurring follows.

    ``others`` are the further cameras' problems. They may differ in factor, fill, lens,
    noise and number of frames, but must have the same output grid, with their motion
    measured from it. With none this is :func:`landweber`, which describes the options.

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate, spatial
    >>> scene = datasets.siemens_star(96)
    >>> def problem(M):
    ...     shot = simulate.burst(scene, M, 9, shape=(72 // M, 72 // M), rng=M)
    ...     return Problem(shot.frames, M, shot.motion)
    >>> spatial.multi_aperture(problem(3), others=[problem(4)]).image.shape
    (72, 72)
    """
    problems = [problem, *others]
    grids = [each.camera.crop(each.start).shape for each in problems]
    if len(set(grids)) > 1:
        raise ValueError(f"the problems must share one output grid, not {grids}")
    # Each camera's canvas is a window on one that is large enough for them all.
    cameras = [each.camera for each in problems]
    sizes = np.array([c.image_shape for c in cameras])
    margins = np.array([[c.factor * w.start for w in c.window] for c in cameras])
    corners = margins.max(axis=0) - margins
    views = [tuple(map(slice, at, at + size)) for at, size in zip(corners, sizes)]
    spare = (corners + sizes).max(axis=0) - corners[0] - sizes[0]
    start = smooth_start(problem)
    x = np.pad(start, np.transpose([corners[0], spare]), mode="edge")

    trust = [(problem.noise / each.noise) ** 2 for each in problems]
    alpha = 1.5 / sum(t / safe_step(each.camera) for t, each in zip(trust, problems))
    enough = sum(t * discrepancy(each) ** 2 for t, each in zip(trust, problems))
    history = History(start, callback)
    for step in range(check_count(steps, "steps")):
        residuals = [each.residual(x[view]) for each, view in zip(problems, views)]
        misfit = sum(t * np.sum(r**2, dtype=float) for t, r in zip(trust, residuals))
        if stop and step and misfit <= enough:
            break
        for each, view, t, residual in zip(problems, views, trust, residuals):
            x[view] += alpha * t * each.camera.adjoint(residual)
        history(x[views[0]].copy())
    return problem.result(history)


def safe_step(camera: Camera) -> float:
    """About one over the largest eigenvalue of :math:`A^T A`, by power iteration.

    The first product, with a flat picture, also finds any small crowded spot that the
    later ones would be slow to reach. They would be as slow to reach fine patterns, so
    we allow for a blur whose gain exceeds 1, as a very small detector's does.
    """
    x = camera.adjoint(camera.forward(np.ones(camera.image_shape, np.float32)))
    largest = float(x.max())
    for _ in range(4):
        x = camera.adjoint(camera.forward(x / np.linalg.norm(x)))
    gain = float(abs(camera.otf).max())
    return 1 / max(largest, float(np.linalg.norm(x))) / gain**2


def _check_rate(rate: float) -> float:
    if not 0 < rate < 2:
        raise ValueError(f"rate must lie between 0 and 2, not {rate}")
    return float(rate)
