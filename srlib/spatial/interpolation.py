"""Fusion by passing a smooth surface through the scattered samples."""

from functools import partial
from math import prod

import numpy as np
from scipy import ndimage

from srlib._arrays import Array, Shape, check_count
from srlib.model import Result
from srlib.model.overlap import inpaint
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver
from srlib.spatial import _samples
from srlib.spatial.deblurring import density, finish


def warped_sinc(
    problem: Problem, *, sharpen: bool = True, callback: Callback = None
) -> Result:
    r"""Pretend that the samples are evenly spaced, interpolate, and undo the pretence.

    .. math:: \hat z(p) = \sum_m y_m \operatorname{sinc}(\gamma(p) - m),
              \qquad \gamma(p_m) = m.

    Aizawa, Komatsu and Saito's first method, (17) in Borman and Stevenson, simplified.
    Scattered points in a plane have no natural order, so we lay down a lattice about as
    dense as the samples, and take :math:`y_m` and :math:`p_m` to be the mean value and
    mean place of those in cell :math:`m`. Between them :math:`\gamma^{-1}` is linear,
    and a quintic spline stands in for the sinc. The options are those of
    :func:`shift_and_add`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 16, rng=0)
    >>> result = spatial.warped_sinc(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 4
    True
    """
    camera, canvas = problem.camera, np.array(problem.camera.image_shape)
    lattice = np.ceil(canvas * min(density(camera) ** (1 / len(canvas)), 1)).astype(int)
    scale = (lattice / canvas)[:, None]
    values, offsets, spread = _lattice(problem, scale, tuple(lattice))

    read = partial(ndimage.map_coordinates, mode="grid-wrap")
    wanted = gamma = scale * np.indices(camera.image_shape).reshape(len(canvas), -1)
    for _ in range(8):  # solve gamma + offset(gamma) = wanted
        miss = wanted - gamma - [read(offset, gamma, order=1) for offset in offsets]
        gamma = gamma + 0.6 * miss
    z = read(values, gamma, order=5).reshape(canvas)

    history = History(problem.start, callback)
    history(z.astype(problem.frames.dtype))
    radius = sum(f**2 for f in _samples.frequencies(camera)) / scale.mean() ** 2
    return finish(problem, history, sharpen, np.exp(-2 * np.pi**2 * spread * radius))


def _lattice(
    problem: Problem, scale: Array, shape: Shape
) -> tuple[Array, list[Array], float]:
    """Each cell's mean value and mean offset, and the variance of places in a cell."""
    places = scale * _samples.places(problem.camera)
    weights = problem.camera.weights.ravel().astype(float) ** 2
    cells = _samples.cells(places, shape)

    def total(values: Array | int) -> Array:
        sums = np.bincount(cells, weights * values, prod(shape)).reshape(shape)
        # A faint echo gives an empty cell the means of the samples round it.
        return sums + 1e-4 * ndimage.gaussian_filter(sums, 0.6, mode="wrap", radius=1)

    share = total(1)
    known = share > 0

    def mean(values: Array) -> Array:
        return total(values) / np.where(known, share, 1)

    offsets, spread = [], 0.0
    for place, index, size in zip(places, np.indices(shape), shape):
        turn = 2 * np.pi / size  # places are averaged as angles, since they wrap round
        arrow = mean(np.cos(turn * place)) + 1j * mean(np.sin(turn * place))
        arrow *= np.exp(-1j * turn * index)
        offsets.append(np.angle(arrow) * known / turn)
        spread += 2 * np.mean(1 - abs(arrow[known])) / turn**2 / len(shape)
    return inpaint(mean(problem.frames.ravel())[None], known[None])[0], offsets, spread


def thin_plate_spline(
    problem: Problem,
    *,
    smoothing: float | None = None,
    steps: int = 10,
    sharpen: bool = True,
    callback: Callback = None,
) -> Result:
    r"""Fit the surface that bends least, then deblur it.

    .. math:: \hat z = \arg\min \|W (y - D F z)\|^2
              + \lambda \iint z_{yy}^2 + 2 z_{xy}^2 + z_{xx}^2 .

    Franke's interpolator, as Tekalp, Ozkan and Sezan use it (Borman and Stevenson,
    section 3.2). The usual form has one radial function for each sample and a dense
    system, which no burst would fit. We minimise the same cost over pictures on the
    output grid, where the bending is a filter.

    Parameters
    ----------
    problem : Problem
    smoothing : float, optional
        :math:`\lambda`, with lengths in output pixels. By default it is the noise's
        variance over the bending per pixel that ``problem.spectrum`` predicts.
    steps : int
        Of preconditioned conjugate gradients.
    sharpen, callback
        As for :func:`shift_and_add`.

    Examples
    --------
    >>> from srlib import Problem, datasets, metrics, simulate, spatial
    >>> shot = simulate.burst(datasets.photograph("coffee", 128), 2, 9, rng=0)
    >>> result = spatial.thin_plate_spline(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    camera, aliases = problem.camera, problem.aliases
    squares = [(2 * np.pi * f) ** 2 for f in _samples.frequencies(camera)]
    bending: Array = np.square(sum(squares[1:], squares[0]))
    if smoothing is None:
        ratio = problem.spectrum.power(aliases) / problem.noise**2 + 1e-6
        seen = aliases.gather(bending * abs(camera.otf) ** 2) * ratio
        smoothing = 1 / float(seen.mean())
    if not 0 < smoothing < np.inf:
        raise ValueError(f"smoothing must be positive, not {smoothing}")
    check_count(steps, "steps")
    history = History(camera.blur(problem.start), callback)
    solver = QuadraticSolver(
        _samples.points(problem), smoothing * aliases.gather(bending)
    )
    solver.solve(problem.frames, history.x, steps=steps, callback=history)
    gain = 1 / (1 + smoothing * bending / density(camera))
    return finish(problem, history, sharpen, gain)
