"""The choices that ``super_resolve`` makes from the frames alone."""

from dataclasses import dataclass

import numpy as np

from srlib._arrays import Array
from srlib.fallback import neighbourly
from srlib.model import Motion, optics
from srlib.motion import register
from srlib.problem import Problem
from srlib.solvers import QuadraticSolver

GOOD_LENS = 0.25  # width of its Gaussian blur, in frame pixels


def choose_motion(
    motion: str | Motion, values: Array, good: Array, factor: int, reference: int
) -> Motion:
    """Estimate a named motion model, or check a given motion against the frames."""
    if isinstance(motion, str):
        return register(
            values, factor=factor, model=motion, reference=reference, mask=good
        )
    if not isinstance(motion, Motion):
        raise ValueError(
            "motion must be a model's name or a Motion, such as Motion(shifts)"
        )
    if motion.shifts.shape != (len(values), 2):
        raise ValueError(
            f"there are {len(values)} frames, but the motion has shifts of shape "
            f"{motion.shifts.shape}"
        )
    return motion.relative_to(reference, values.shape[1:3])


@dataclass(frozen=True)
class Blur:
    """How much blur to undo: ``psf`` and ``fill``, as a camera takes them."""

    psf: optics.Psf
    fill: float = 1.0
    given: bool = True


def choose_blur(problems: list[Problem]) -> Blur:
    """A cautious blur, from parts of a burst posed with no optics in the model.

    Assuming too little blur leaves a picture slightly soft, but assuming too much
    makes it ring, and the frames cannot tell a soft lens from a soft scene. So the
    optics get the width that the spectra show, up to that of a good lens. That is no
    wider than the detector's box, so undoing it by mistake does less harm than undoing
    nothing.

    Two kinds of frame have usually been sharpened by the camera already: those crisper
    than any sensor could record, and soft ones whose noise has been smoothed too. For
    them even the box is left in the picture.
    """
    spectra = [problem.spectrum for problem in problems]
    softness, exponent = np.median([(s.softness, s.exponent) for s in spectra], axis=0)
    # Print and other fine patterns have a flat spectrum with a steep end, which looks
    # like blur. The allowance was fitted on pictures that the benchmarks do not use.
    variance = softness**2 + 0.04 * (exponent - 2.9)
    share = np.interp(variance, [-0.095, -0.075], [0, 1])
    if share < 1 and all(_starry(problem.frames) for problem in problems):
        share = np.float64(1)
    if softness > 0.45:
        smoothed = np.median([_noise_correlation(problem) for problem in problems])
        share -= np.interp(softness, [0.45, 0.52], [0, 1]) * np.interp(
            smoothed, [0.04, 0.1], [0, 1]
        )
    width = min(np.sqrt(max(variance, 0)), GOOD_LENS)
    return Blur(float(max(share, 0) * width), float(max(share, 0.05)), False)


def _starry(frames: Array) -> bool:
    """Whether the scene is points on a dark sky, whose spectrum really is flat."""
    low, sky, high = np.quantile(frames, [0.005, 0.5, 0.995])
    return bool(high - sky > 8 * (sky - low))


def _noise_correlation(problem: Problem) -> float:
    """How alike neighbouring pixels' residuals are, at a typical place."""
    trust = problem.camera.motion.reliability
    if trust is not None and trust[trust.any(axis=(1, 2))].mean() < 0.9:
        return 0.0  # the residual would show the motion's errors, and not the noise
    solver = QuadraticSolver(problem.camera, problem.stiffness)
    left = problem.residual(solver.solve(problem.frames, problem.start, steps=4))
    floor = (
        0.01 * problem.spectrum.contrast
    ) ** 2  # nearly perfect frames do not count
    power = np.mean(left**2, axis=0) + floor + 1e-30
    return float(np.median(neighbourly(left).mean(axis=0) / power))
