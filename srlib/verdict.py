"""Whether a burst holds any detail that a single frame could not, in plain words."""

from dataclasses import dataclass

import numpy as np

from srlib._arrays import Array
from srlib.model import Camera
from srlib.model.aliases import coverage
from srlib.problem import Problem
from srlib.solvers import QuadraticSolver

COVERED = 0.4  # the coverage of two frames a little over a fifth of a pixel apart


@dataclass(frozen=True)
class Verdict:
    """What the frames can support. ``print`` it for the same in words.

    Attributes
    ----------
    aliased : bool
        Whether the frames hold aliases that well-spread shifts would lift above the
        noise.
    coverage : (float, float)
        How well the shifts cover the pixel, down and across: 0 for whole pixels, and 1
        for evenly spread fractions.
    detail : float
        Values that the burst determines, along one frame pixel's side. A single frame
        cannot exceed 1.
    factor : int
        The smallest factor that holds all that detail. It is 1 where super-resolution
        cannot help, and the best result is a clean stack.
    frames : int
        How many distinct frames were usable.

    Examples
    --------
    >>> from srlib.verdict import Verdict
    >>> Verdict(True, (0.9, 0.0), detail=1.3, factor=2, frames=9).findings["shifts"]
    'The shifts do not cover the pixel horizontally.'
    """

    aliased: bool
    coverage: tuple[float, float]
    detail: float
    factor: int
    frames: int

    @property
    def covered(self) -> bool:
        """Whether the shifts cover the pixel on both axes."""
        return min(self.coverage) >= COVERED

    @property
    def findings(self) -> dict[str, str]:
        """One sentence each on the aliasing, the shifts and the factor."""
        aliasing = (
            "The frames are aliased, so they hold detail finer than their pixels."
            if self.aliased
            else "The frames are too soft, noisy or changeable to show any aliasing."
        )
        ways = zip(("vertically", "horizontally"), self.coverage)
        poor = [way for way, share in ways if share < COVERED]
        if self.frames == 1:
            aliasing = "One frame cannot tell aliasing from noise."
            shifts = "There is only one distinct frame, so there are no shifts."
        elif len(poor) == 2:
            shifts = "The shifts do not cover the pixel: all are close to whole pixels."
        elif poor:
            shifts = f"The shifts do not cover the pixel {poor[0]}."
        else:
            shifts = "The shifts cover the pixel."
        if self.factor > 1:
            factor = f"The data support a factor of {self.factor}."
        else:
            result = "a clean stack" if self.frames > 1 else "that frame"
            factor = f"Super-resolution cannot help: the picture is {result}, enlarged."
            if self.aliased and self.covered:
                factor = f"The frames are too few, or differ too much. {factor}"
        return {"aliasing": aliasing, "shifts": shifts, "factor": factor}

    def __str__(self) -> str:
        return " ".join(self.findings.values())


def judge(problem: Problem) -> Verdict:
    """Count what a Wiener filter would recover, given the spectrum that a burst shows.

    At each frequency the filter recovers a share of the scene's power, from 0 to 1.
    The shares add up to the number of values that the frames determine. The problem
    should have no optics, and a factor high enough not to be the limit.
    """
    weights = np.sqrt(np.mean(problem.camera.weights**2, axis=(1, 2)))
    live = weights > 0
    shifts, count = problem.camera.motion.shifts[live], int(live.sum())
    camera = Camera(
        (9, 9),
        problem.camera.factor,
        shifts,
        weights=weights[live, None, None],
        periodic=True,
    )
    stiffness = problem.spectrum.stiffness(camera.aliases, problem.noise)
    real = 1 - stiffness * QuadraticSolver(camera, stiffness + 1e-9).variance
    passed = abs(camera.aliases.gather(camera.otf)) ** 2 / camera.factor**2
    passed *= max(np.sum(weights**2), 4)  # as if the shifts were evenly spread
    ideal = passed / (passed + stiffness + 1e-30)
    down, across = coverage(shifts)[:2].tolist()
    aliased = _factor(_detail(ideal)) > 1
    factor = min(_factor(_detail(real)), camera.factor) if aliased else 1
    return Verdict(aliased, (down, across), _detail(real), factor, count)


def _detail(shares: Array) -> float:
    return float(np.sqrt(shares.clip(0).sum(axis=0).mean()))


def _factor(detail: float) -> int:
    """The recovered frequencies fill a disc with a soft edge, which needs some room."""
    return int(np.ceil(1.25 * detail)) if detail > 1.02 else 1
