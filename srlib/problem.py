"""One plane of a burst with its camera: what every reconstruction starts from."""

from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array
from srlib.model import Aliases, Camera, Motion, Result, optics
from srlib.model.overlap import Overlap, busiest, cut, find_overlap, inpaint
from srlib.model.spectrum import Spectrum, fit_spectrum, taper
from srlib.solvers import History, QuadraticSolver

PROBE = 80  # side of the patch on which the noise is measured by trial solves


class Problem:
    """Grey frames or 1-D signals, their camera, and what they say about the scene.

    Every method takes one of these. Its estimates are made when first read, so methods
    that share a problem share that work. Pictures called ``x`` lie on the camera's
    canvas, and are in single precision if the frames are.

    Parameters
    ----------
    frames : (n, h, w) or (n, length) array
        Pixels that are masked or not finite get no weight.
    factor : int
    motion : Motion or array of shifts
    weights : array, optional
        A mask that is true where a pixel is good, or a weight for each pixel.
    noise : float, optional
        Standard deviation of a pixel of weight 1. By default it is estimated.
    **camera
        ``psf``, ``fill``, ``periodic`` and ``margin``, as for :class:`~srlib.Camera`.

    Attributes
    ----------
    frames : array
        With each bad pixel filled from its neighbours.
    camera : Camera
    aliases : Aliases
        Alias blocks of the canvas.
    given_noise : float or None

    Examples
    --------
    >>> from srlib import Problem, datasets, simulate
    >>> shot = simulate.burst(datasets.siemens_star(128), 2, 9, noise=3, rng=0)
    >>> round(Problem(shot.frames, 2, shot.motion).noise)
    3
    """

    def __init__(
        self,
        frames: ArrayLike,
        factor: int,
        motion: Motion | ArrayLike,
        *,
        weights: ArrayLike | None = None,
        noise: float | None = None,
        **camera: Any,
    ) -> None:
        values = np.asarray(frames)
        if values.ndim not in (2, 3):
            raise ValueError(
                f"a problem holds grey frames or 1-D signals, not shape {values.shape}"
            )
        if noise is not None and not 0 <= noise < np.inf:
            raise ValueError(f"noise must be 0 or more, not {noise}")
        count = len(motion if isinstance(motion, Motion) else np.atleast_1d(motion))
        if count != len(values):
            raise ValueError(f"there are {len(values)} frames, but motion for {count}")
        good = np.isfinite(values) & ~np.ma.getmask(frames)
        given = good if weights is None else good * np.asarray(weights, np.float32)
        self.camera = Camera(values.shape[1:], factor, motion, weights=given, **camera)
        totals = self.camera.weights.reshape(count, -1).sum(axis=1)
        self._live, self._best = totals > 0, int(totals.argmax())
        if not self._live.any():
            raise ValueError("no good pixel lies in the reference's field")
        kind = np.float32 if values.dtype == np.float32 else float
        self.frames = inpaint(values.astype(kind, copy=False), given > 0)
        self.aliases, self.given_noise = self.camera.aliases, noise

    def residual(self, x: Array) -> Array:
        """Weighted misfit of each frame pixel: :math:`W y - A x`."""
        return self.camera.weights * (self.frames - self.camera.predict(x))

    def gradient(self, x: Array) -> Array:
        """Gradient of half the squared residual: :math:`A^T (A x - W y)`."""
        return -self.camera.adjoint(self.residual(x))

    def result(self, history: History) -> Result:
        """The last picture of a history, cropped to the reference's field."""
        image = np.array(self.camera.crop(history.x))
        return Result(image, self.camera.motion, self.noise, np.array(history.changes))

    def variant(
        self,
        *,
        frames: Array | None = None,
        motion: Motion | None = None,
        weights: Array | None = None,
        noise: float | None = None,
        **blur: Any,
    ) -> Problem:
        """A problem on the same canvas, with some parts replaced.

        ``blur`` may hold a new ``psf`` and ``fill``. Unless the noise is given again,
        it is estimated anew. A new motion's reliability is ignored.

        Examples
        --------
        >>> from srlib import Problem
        >>> problem = Problem([[1, 3, 5], [2, 4, 6]], 2, [0, -0.5], psf=0.5)
        >>> sharp = problem.variant(psf=0)
        >>> sharp.camera.psf, sharp.start.shape == problem.start.shape
        (array([1.]), True)
        """
        camera = self.camera
        return Problem(
            self.frames if frames is None else frames,
            camera.factor,
            replace(motion or camera.motion, reliability=None),  # it is in the weights
            weights=camera.weights if weights is None else weights,
            noise=noise,
            periodic=camera.periodic,
            margin=camera.margin,
            **{"psf": camera.psf, "fill": camera.fill} | blur,
        )

    @cached_property
    def passes(self) -> int:
        """Conjugate-gradient steps that a Wiener solve needs.

        The edges settle last, and the cleaner the frames the better they must settle.
        """
        motion, trust = self.camera.motion, self.camera.motion.reliability
        even = motion.model == "translation" and (trust is None or trust[0].size == 1)
        least = 16 if self.camera.graded else 3 if even else 8
        return int(np.clip(0.45 * np.sqrt(self.start.std() / self.noise), least, 16))

    @cached_property
    def start(self) -> Array:
        """A soft first picture: the mean of the frame pixels that saw each place.

        It covers the margin too. A start that disagreed with the frames there would
        leave stripes along the edges.
        """
        camera = self.camera
        votes = camera.weights > 0 if camera.graded else camera.weights**2
        seen = camera.warp.spread(votes.astype(self.frames.dtype))
        total = camera.warp.spread(votes * self.frames)
        if (camera.fill or 0) < 1:  # small detectors leave gaps between them
            width = 0.45 * camera.factor * (1 - (camera.fill or 0)) ** 0.5
            seen, total = (
                ndimage.gaussian_filter(a, width, mode="wrap") for a in (seen, total)
            )
        known = seen > 0.5 * seen.max() / np.count_nonzero(self._live)
        return inpaint((total / np.where(known, seen, 1))[None], known[None])[0]

    @cached_property
    def spectrum(self) -> Spectrum:
        """The scene's power spectrum, and the noise, that best explain the frames."""
        camera = self.camera
        overlap, spoilt = self._shared_patch()
        patch = overlap.cut(self.frames)
        shifts = camera.motion.shifts[overlap.members] - overlap.whole
        window = taper(overlap.shape, shifts)
        patch = (patch - patch.mean()) * (window / np.sqrt(np.mean(window[0] ** 2)))
        aliases = Aliases(overlap.shape, camera.factor, half=True)
        otf = optics.otf(camera.psf, aliases.image_shape, camera.factor, camera.fill)
        aligned, gain = aliases.align(patch, shifts), aliases.gather(otf)
        contrast = float(self.frames[self._best].std(dtype=float))

        def fit(noise: float | None) -> Spectrum:
            found = fit_spectrum(aligned, aliases, shifts, gain, noise)
            return replace(found, contrast=contrast)

        given = self.given_noise
        found = fit(None if given is None else given / self._usual_weight)
        if given is None and spoilt:
            # One frame can mistake texture for noise, so first err the other way.
            found = fit(self._measure_noise(fit(found.noise / 2)))
        return replace(found, noise=found.noise * self._usual_weight)

    @cached_property
    def noise(self) -> float:
        """Standard deviation of the misfit that even the true picture would leave.

        Unless it was given, it is no less than the motion's errors would cause. It is
        never below a thousandth of the frames' contrast, as no model is that exact.
        """
        if self.given_noise:
            return float(self.given_noise)
        live = self._live
        frame, errors = self.frames[self._best], self.camera.motion.shift_errors
        floor = (
            1e-3 * float(frame.std(dtype=float))
            or 1e-6 * float(abs(frame).max())
            or 1.0
        )
        if errors is not None and self.given_noise is None:
            slopes = [
                np.diff(frame, axis=a).std(dtype=float) for a in range(frame.ndim)
            ]
            smear = np.median(np.linalg.norm(errors[live].clip(max=1) * slopes, axis=1))
            floor = max(floor, float(smear))
        return max(self.spectrum.noise, floor)

    @cached_property
    def stiffness(self) -> Array:
        """Noise power over scene power, as blocks: the Wiener filter's penalty."""
        return self.spectrum.stiffness(self.aliases, self.noise)

    @cached_property
    def _usual_weight(self) -> float:
        weights = self.camera.weights
        return float(np.sum(weights**2, dtype=float) / weights.sum(dtype=float))

    def _shared_patch(self) -> tuple[Overlap, bool]:
        """The patch to fit the spectrum on, and whether it misjudges the noise.

        Spectra line up only between whole, shifted copies of one scene. If there are
        too few of those, or holes leave them little in common, one frame serves alone.
        """
        camera, shifts = self.camera, self.camera.motion.shifts
        good, largest = camera.weights > 0, max(camera.shape)
        overlap = find_overlap(good, shifts, largest)
        trusted = overlap.cut(camera.weights >= self._usual_weight / 2)
        share = trusted.reshape(len(trusted), -1).mean(axis=1)
        whole = (share > 0.98) & (camera.motion.model == "translation")
        room = prod(camera.shape - np.ptp(shifts[overlap.members], axis=0))
        few = not whole.all() and whole.sum() <= camera.factor ** len(camera.shape)
        alone = few or prod(overlap.shape) < 0.7 * room
        if alone or not whole.all():
            use = self._best if alone else overlap.members[whole]
            good[np.setdiff1d(np.arange(len(good)), use)] = False
            overlap = find_overlap(good, shifts, largest)
        return overlap, bool(alone or share[whole].min() < 1)

    def _measure_noise(self, fit: Spectrum) -> float:
        """Measure the noise where holes or general motion spoil the spectral fit.

        A Wiener solve absorbs some of the noise. Solving for frames of pure noise
        shows how much, so the real residual can be scaled up to match.
        """
        camera, rng = self.camera, np.random.default_rng(0)
        shape = tuple(min(size, PROBE) for size in camera.shape)
        # Errors of the model show where there is detail.
        origin = busiest(self.frames[self._best], shape)
        corners = camera.motion.corners(origin, shape, camera.shape)
        frames, weights = (
            cut(a, corners, shape) for a in (self.frames, camera.weights)
        )
        motion = camera.motion.cropped(corners, origin, shape)
        options: dict[str, Any] = {"psf": camera.psf, "fill": camera.fill, "margin": 8}
        weights /= self._usual_weight
        if not Camera(
            shape, camera.factor, motion, weights=weights, **options
        ).weights.any():
            return fit.noise
        white = rng.standard_normal(frames.shape).astype(frames.dtype)
        if camera.graded:  # such weights say how noisy each pixel is
            white /= np.where(weights > 0, weights, 1)
        real = Problem(frames, camera.factor, motion, weights=weights, **options)
        x = real.start
        noise = max(fit.noise, 0.01 * float(frames.std(dtype=float)))
        for _ in range(2 if noise else 0):
            solver = QuadraticSolver(real.camera, fit.stiffness(real.aliases, noise))
            x = solver.solve(real.frames, x, steps=8)
            fitted = real.camera.predict(solver.solve(white, 0 * x, steps=8))
            left = real.camera.weigh(white - fitted)
            freedom = float(np.vdot(left, real.camera.weigh(white)))
            assumed = noise
            noise = float(np.linalg.norm(real.residual(x)) / np.sqrt(max(freedom, 1)))
            # Another round matters if this one smoothed too much or left too little.
            if noise > assumed and freedom > np.count_nonzero(weights) / 2:
                break
        return noise
