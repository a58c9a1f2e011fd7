"""Restoring several sharp frames as one unknown, under a prior that spans time."""

from itertools import pairwise
from typing import Any

import numpy as np

from srlib._arrays import Array, check_count, check_size
from srlib.denoisers import sliding_dct
from srlib.model import Camera, optics
from srlib.video._inputs import checked
from srlib.video._links import link
from srlib.video.sliding import sliding_window

RHO = 0.3  # pull towards the clean picture, where a frame pulls with strength 1
THRESHOLD = 1.0  # of the denoiser, in standard deviations of the noise


def simultaneous(
    frames: Any,
    factor: int = 2,
    *,
    radius: int = 3,
    psf: optics.Psf = 0,
    weight: float = 10.0,
    steps: int = 2,
) -> Array:
    r"""Restore all the frames of a short clip together, with a temporal prior.

    Section 5 of the review proposes this, and the method is ours. Each sharp frame must
    explain its own frame, stay near a clean picture :math:`u_k`, and agree with the
    frame before it along the motion :math:`G_k`:

    .. math:: \min \sum_k M^2 \|y_k - B x_k\|^2 + \rho \|x_k - u_k\|^2
              + \mu \|T_k (x_k - G_k x_{k-1})\|^2 .

    :math:`T_k` is the motion's reliability, which is zero at occlusions and cuts. At
    first :math:`u_k` comes from :func:`sliding_window`. After each solve it becomes the
    denoised :math:`x_k`, as in :func:`~srlib.spatial.plug_and_play`. The whole clip is
    held in memory.

    Parameters
    ----------
    frames : (n, h, w) array
        Grey, with no bad pixels.
    factor : int
    radius : int
        Of the sliding window that gives the start.
    psf : float or array
        As for :class:`~srlib.Camera`.
    weight : float
        :math:`\mu`. Larger values give steadier video, until errors in the motion show.
    steps : int
        How many times to solve and denoise.

    Returns
    -------
    (n, h * factor, w * factor) array

    Examples
    --------
    >>> from srlib import datasets, simulate, video
    >>> shot = simulate.burst(datasets.photograph("gravel", 80), 2, 3, noise=1, rng=0)
    >>> video.simultaneous(shot.frames, 2).shape
    (3, 64, 64)
    """
    from scipy.sparse.linalg import LinearOperator, cg

    check_size(weight, "weight", zero=True)
    steps, clip = check_count(steps, "steps"), list(checked(frames, plain=True))
    results = list(sliding_window(clip, factor, radius=radius, psf=psf))
    camera = Camera(clip[0].shape, factor, [[0, 0]], psf=psf)
    warps = [link(a.image, b.image, camera) for a, b in pairwise(results)]
    u = np.array([camera.extend(result.image) for result in results])
    shape = u.shape

    def back(frame: Array) -> Array:
        return factor**2 * camera.adjoint(frame.reshape(1, *camera.shape))

    def normal(vector: Array) -> Array:
        x = vector.reshape(shape)
        total = RHO * x + [back(camera.forward(each)) for each in x]
        for k, warp in enumerate(warps, 1):
            if warp:
                gap = weight * warp.weights * (x[k] - warp.predict(x[k - 1]))
                total[k] += (warp.weights * gap)[0]
                total[k - 1] -= warp.adjoint(gap)
        return total.ravel()

    seen = np.array([back(frame) for frame in clip])
    for step in range(steps):
        slope = (seen + RHO * u).ravel() - normal(u)
        size = abs(slope).max() or 1  # so that single precision is enough
        operator = LinearOperator((u.size, u.size), normal, dtype=np.float32)
        change, _ = cg(operator, (slope / size).astype("f4"), rtol=0.01, maxiter=15)
        x = u + size * change.reshape(shape)
        for k, result in enumerate(results):
            u[k] = sliding_dct(x[k], THRESHOLD * result.noise, size=8, turn=step)
    return np.array([camera.crop(each) for each in u])
