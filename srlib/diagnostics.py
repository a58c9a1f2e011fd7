"""Checks on a reconstruction that need no truth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import ndimage

from srlib import bounds, metrics
from srlib._arrays import Array
from srlib.choices import Blur
from srlib.job import GREY, Job
from srlib.methods import METHODS
from srlib.model import Camera, Result
from srlib.model.overlap import inpaint
from srlib.resize import bicubic
from srlib.verdict import Verdict, judge

PATCH = 256  # side, in frame pixels, of the part of a large burst that is checked


@dataclass(frozen=True)
class HeldOut:
    """How well frames that a reconstruction never saw were predicted.

    Attributes
    ----------
    frames : tuple of int
    error : float
        RMS error of their pixels, predicted from a reconstruction of the others. It
        cannot fall below the noise.
    bicubic : float
        The same when they are interpolated from the reference alone.

    Examples
    --------
    >>> import srlib
    >>> scene = srlib.datasets.photograph("gravel", 96)
    >>> shot = srlib.simulate.burst(scene, 2, 9, noise=2, rng=0)
    >>> check = srlib.super_resolve(shot.frames).diagnostics.held_out
    >>> check.error < check.bicubic
    True
    """

    frames: tuple[int, ...]
    error: float
    bicubic: float


class Diagnostics:
    """The checks behind ``result.diagnostics``. Each is computed when first read.

    All but the uncertainty look at brightness alone, and at the most detailed patch of
    frames more than 256 pixels across.

    Examples
    --------
    >>> import srlib
    >>> scene = srlib.datasets.photograph("gravel", 112)
    >>> shot = srlib.simulate.burst(scene, 2, 12, psf=0.2, noise=2, rng=0)
    >>> checks = srlib.super_resolve(shot.frames).diagnostics
    >>> checks.verdict.aliased, checks.verdict.covered
    (True, True)
    >>> checks.held_out.error < checks.held_out.bicubic / 2
    True
    """

    def __init__(self, job: Job, result: Result) -> None:
        self._job, self._result = job, result

    @property
    def settings(self) -> dict[str, Any]:
        """The run's options, with ``None`` for a ``psf`` or ``noise`` not given."""
        job = self._job
        names = [name for name, method in METHODS.items() if method is job.method]
        return {
            "factor": job.factor,
            "method": names[0] if names else repr(job.method),
            "psf": job.blur and job.blur.psf,
            "reference": job.reference,
            "noise": job.noise,
        }

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the frames are aliased and well shifted, and the factor they support.

        Factors above 4 are considered only if one was asked for.
        """
        job = self._done.busiest(64)[1]
        # Measuring the noise afresh is quick only under translation.
        plain = job.motion.model == "translation"
        noise = job.noise if plain else self._result.noise
        job = replace(job, factor=max(job.factor, 4), noise=noise)
        return judge(job.screened().problem().problem)

    @cached_property
    def uncertainty(self) -> Array:
        """How far each pixel would move from capture to capture.

        Each of eight trials adds fresh noise to the frames, and fresh errors to the
        shifts. It adds only a share of each, so that the method still works as it did.
        """
        job, result, trials, share = self._job, self._result, 8, 0.4
        rng, total = np.random.default_rng(0), np.zeros(result.image.shape)
        motion, errors = job.motion, job.motion.shift_errors
        good = job.good & ~job.repeats()[:, None, None]
        for _ in range(trials):
            noise = share * result.noise * rng.standard_normal(job.values.shape, "f")
            if errors is not None and motion.model == "translation":
                slips = rng.normal(
                    0, np.where(np.isfinite(errors), errors, 0).clip(0, 1)
                )
                motion = replace(motion, shifts=job.motion.shifts + share * slips)
            trial = replace(job, values=job.values + noise, good=good, motion=motion)
            total += (trial.run(None, abs).image - result.image) ** 2
        # Neighbours pool their few trials.
        return np.sqrt(ndimage.gaussian_filter(total, 1, axes=(0, 1)) / trials) / share

    @cached_property
    def region(self) -> tuple[slice, ...]:
        """The rows and columns of the reference frame that the other checks cover."""
        origin, job = self._patch
        return tuple(
            map(slice, origin.tolist(), (origin + job.good.shape[1:]).tolist())
        )

    @cached_property
    def before(self) -> Array:
        """That region of the reference frame, enlarged by bicubic interpolation."""
        job = self._job
        part: Any = job.reference, *self.region
        planes = np.moveaxis(np.atleast_3d(job.values[part]), 2, 0).astype(float)
        planes = inpaint(planes, np.broadcast_to(job.good[part], planes.shape))
        return bicubic(np.moveaxis(planes, 0, 2), job.factor).reshape(self.after.shape)

    @property
    def after(self) -> Array:
        """That region of the result."""
        M = self._job.factor
        return self._result.image[
            *(slice(M * s.start, M * s.stop) for s in self.region)
        ]

    @cached_property
    def weights(self) -> Array:
        """Each frame's say in the picture: 1 for a whole good frame, 0 if dropped."""
        return np.mean(self._camera.weights**2, axis=(1, 2))

    @cached_property
    def residuals(self) -> Array:
        """Each frame minus what the picture predicts of it: ``(n, h, w)``.

        It is NaN for bad pixels, and for those that look beyond the picture.
        """
        return self._residuals(self._camera, self._picture)

    @cached_property
    def held_out(self) -> HeldOut | None:
        """Leave out a fifth of the frames and predict them; ``None`` if under three."""
        live = np.flatnonzero(self.weights > 0.1)
        others = live[live != self._job.reference]
        if len(others) < 2:
            return None
        out, job = others[len(others) % 5 // 2 :: 5], self._patch[1]
        M, kept = job.factor, ~np.isin(np.arange(len(job.values)), out)
        # The enlarged reference still has its blur, so it is only sampled again.
        points = Camera(job.good.shape[1:], M, job.motion, fill=0)
        plain = bicubic(self._frames[job.reference], M)
        trust = self._camera.weights[out] ** 2
        errors = []
        for camera, image in (self._camera, self._using(kept)), (points, plain):
            left = np.ma.masked_invalid(self._residuals(camera, image)[out])
            errors.append(float(np.ma.average(left**2, weights=trust)) ** 0.5)
        return HeldOut(tuple(out.tolist()), *errors)

    @cached_property
    def ring_correlation(self) -> metrics.RingCorrelation | None:
        """Between pictures from alternate frames; ``None`` if there is only one.

        Frequencies are in cycles per output pixel. The halves are Wiener estimates,
        since a cleverer prior would sharpen both alike. They share their motion, and if
        the shifts do not cover the pixel their aliases too, so this is an upper limit.
        """
        rank = np.cumsum(self.weights > 0.1)
        if rank[-1] < 2:
            return None
        linear: Any = {"method": METHODS["wiener"]}
        halves = np.array([self._using(rank % 2 == half, **linear) for half in (0, 1)])
        # Where the filter passes nothing, the halves would agree on their leakage.
        dust = np.random.default_rng(0).normal(0, self._result.noise / 20, halves.shape)
        return metrics.ring_correlation(*(halves + dust))

    @cached_property
    def bound(self) -> bounds.Bound:
        """The Cramér-Rao bound on the blurred picture ``z``, for this capture.

        The result stands in for the scene, and other motion for its shift at the
        centre. It binds unbiased estimators only, and a prior can do better.
        """
        camera, use = self._camera, self.weights >= self.weights.max() / 10
        z = camera.crop(camera.blur(camera.extend(self._picture)))
        shifts = camera.motion.shifts[use]
        noise = self._result.noise / (3**0.5 if self._result.image.ndim == 3 else 1)
        return bounds.cramer_rao(z, shifts - shifts[0], camera.factor, noise)

    @property
    def _done(self) -> Job:
        """The job, with whatever the run found out about its outliers."""
        return replace(self._job, motion=self._result.motion)

    @cached_property
    def _patch(self) -> tuple[Array, Job]:
        origin, job = self._done.busiest(PATCH)
        job, result = job.screened(), self._result
        blur = job.blur or Blur(np.asarray(result.psf), result.fill, given=False)
        return origin, replace(job, values=_brightness(job.values, 3), blur=blur)

    @cached_property
    def _camera(self) -> Camera:
        job = self._patch[1]
        return job.problem(GREY, job.blur).problem.camera

    @cached_property
    def _frames(self) -> Array:
        plane = self._patch[1].problem()
        return plane.unit * plane.problem.frames.astype(float)

    @cached_property
    def _picture(self) -> Array:
        return _brightness(self.after, 2)

    def _using(self, frames: Array, **changes: Any) -> Array:
        job = self._patch[1]
        return replace(job, weights=frames * job.weights, **changes).solve().image

    def _residuals(self, camera: Camera, image: Array) -> Array:
        left = self._frames - camera.predict(camera.extend(image))
        last = np.reshape(camera.shape, (2, 1, 1)) - 1.01
        for k, frame in enumerate(left):
            places = camera.motion.positions(k, camera.shape)
            frame[((places < 0.01) | (places > last)).any(axis=0)] = np.nan
        return np.where(self._patch[1].good, left, np.nan)


def _brightness(values: Array, axes: int) -> Array:
    """Grey that keeps the units: the mean of any channels beyond so many ``axes``."""
    return values.mean(axis=-1) if values.ndim > axes else values
