"""Several cameras that look at one stack of planes: the solver of this package."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from srlib._arrays import Array, check_count
from srlib._descent import descend
from srlib.denoisers import sliding_dct
from srlib.model import Camera
from srlib.solvers import Callback, History, QuadraticSolver


@dataclass(frozen=True, eq=False)
class View:
    """Frames that one camera took of a mixture of the unknown planes.

    A subclass can replace the squared error by overriding the last two methods.
    """

    camera: Camera
    frames: Array = field(repr=False)
    mixture: Array = field(default_factory=lambda: np.ones(1, np.float32))

    def predict(self, x: Array) -> Array:
        """The frames that the planes ``x`` would give."""
        return self.camera.predict(np.tensordot(self.mixture.astype(x.dtype), x, 1))

    def spread(self, misfit: Array) -> Array:
        """The adjoint of :meth:`predict`, after weighting the misfit twice."""
        back = self.camera.adjoint(self.camera.weigh(misfit))
        return np.multiply.outer(self.mixture.astype(back.dtype), back)

    def misfit(self, predicted: Array) -> Array:
        """Downhill slope of the cost, by each predicted pixel."""
        return self.frames - predicted

    def curvature(self, change: Array) -> Array:
        """How much of that slope a change in the prediction takes away."""
        return change


def fit(
    views: Sequence[View],
    solvers: Sequence[QuadraticSolver],
    x: Array,
    *,
    towards: Array | float = 0.0,
    steps: int,
) -> Array:
    r"""Conjugate gradients from ``x`` on the views' cost plus :math:`\|x - u\|_R^2`.

    Here :math:`u` is ``towards``. Each plane has a solver, which gives its stiffness
    :math:`R` and its preconditioner, and whose camera need only resemble the views.
    """

    def penalty(planes: Array) -> Array:
        parts = [
            s.aliases.merge(s.stiffness.astype(x.dtype) * s.aliases.split(plane))
            for s, plane in zip(solvers, planes)
        ]
        return np.array(parts)

    def normal(planes: Array) -> Array:
        pushes = (v.spread(v.curvature(v.predict(planes))) for v in views)
        return sum(pushes, penalty(planes))

    def precondition(planes: Array) -> Array:
        return np.array([s.precondition(plane) for s, plane in zip(solvers, planes)])

    slope = sum((v.spread(v.misfit(v.predict(x))) for v in views), penalty(towards - x))
    return descend(x, slope, normal, precondition, steps)


def restore(
    views: Sequence[View],
    linear: Sequence[QuadraticSolver],
    start: Array,
    noise: float,
    *,
    steps: int = 8,
    passes: int = 2,
    callback: Callback = None,
) -> History:
    """:func:`srlib.spatial.plug_and_play`, with its constants, for any set of views.

    ``linear`` holds each plane's Wiener solver, which sets how hard it is denoised.
    Each step takes ``passes`` of conjugate gradients.
    """
    history = History(start, callback)
    x = u = fit(views, linear, start, steps=6 * passes)
    variances = np.array([solver.variance.mean() for solver in linear], float)
    solvers = [QuadraticSolver(s.camera, 0.8 / v) for s, v in zip(linear, variances)]
    for step, t in enumerate(np.geomspace(2.7, 1.1, check_count(steps, "steps"))):
        last, size = u, (4, 8)[step % 2]
        planes = zip(x, t * noise * np.sqrt(variances))
        u = np.array([sliding_dct(*pair, size=size, turn=step) for pair in planes])
        history(u)
        if step < steps - 1:
            x = fit(views, solvers, x, towards=u + (u - last) / 2, steps=passes)
    return history


def measure_noise(
    views: Sequence[View],
    wiener: Callable[[float], Sequence[QuadraticSolver]],
    start: Array,
    guess: float,
) -> float:
    """The residual of a Wiener solve, scaled up by the share that pure noise keeps.

    ``wiener`` makes the solvers for a noise level. The frames must have about unit
    contrast, of which the result is at least a thousandth.
    """
    rng, x, noise = np.random.default_rng(0), start, guess
    probes = [
        replace(v, frames=rng.standard_normal(v.frames.shape).astype(start.dtype))
        for v in views
    ]

    def residuals(views: Sequence[View], x: Array) -> list[Array]:
        return [v.camera.weigh(v.misfit(v.predict(x))) for v in views]

    for _ in range(4):
        linear, last = wiener(noise), noise
        x = fit(views, linear, x, steps=8)
        left = residuals(probes, fit(probes, linear, 0 * x, steps=5))
        freedom = sum(
            np.vdot(r, v.camera.weigh(v.frames)) for r, v in zip(left, probes)
        )
        squares = sum(np.sum(r**2) for r in residuals(views, x))
        noise = max(float(np.sqrt(squares / max(freedom, 1))), 1e-3)
        if noise > 0.7 * last:
            break
    return noise
